package lineage

import "github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"

// An argumentUse is what a built-in function does with one argument.
type argumentUse int

const (
	computes  argumentUse = iota
	counts                // only whether it is NULL matters, and the result is a number
	embeds                // the result holds it unchanged, or does not hold it
	coalesces             // as embeds, but whether it is NULL matters too
	ignores               // its value does not matter
)

// getArgumentUse returns the use of the argument with the given index. builtIn is empty for a stored function.
func getArgumentUse(builtIn string, index int) argumentUse {
	switch builtIn {
	case "COUNT", "COUNT_BIG":
		return counts
	case "GROUPING":
		return ignores
	case "COALESCE", "IFNULL", "NVL":
		return coalesces
	case "JSON_BUILD_ARRAY", "JSONB_BUILD_ARRAY", "JSON_ARRAY", "JSONB_ARRAY":
		return embeds
	case "TO_JSON", "TO_JSONB", "ROW_TO_JSON", "JSONB_PRETTY", "JSON_AGG", "JSONB_AGG", "JSON_ARRAYAGG", "JSON_GROUP_ARRAY", "ARRAY_AGG",
		"STRING_AGG", "GROUP_CONCAT", "LISTAGG", "ANY_VALUE", "FIRST_VALUE", "LAST_VALUE", "NTH_VALUE", "LAG", "LEAD":
		if index == 0 {
			return embeds
		}
	case "JSON_BUILD_OBJECT", "JSONB_BUILD_OBJECT", "JSON_OBJECT", "JSON_OBJECT_AGG", "JSONB_OBJECT_AGG", "JSON_OBJECTAGG", "JSON_GROUP_OBJECT":
		if isKey := index%2 == 0; !isKey { // masked keys would collide
			return embeds
		}
	case "IF", "IIF":
		if index > 0 {
			return embeds
		}
	}
	return computes
}

func (a *analyzer) evaluateCall(e *ast.Expr) value {
	call := e.Call
	var embedded []value
	for i, operand := range e.Operands {
		argument, use := a.evaluate(operand), getArgumentUse(call.BuiltIn, i)
		if operand.Kind == ast.StarRef && call.BuiltIn == "JSON_OBJECT" { // Oracle's JSON_OBJECT(*)
			use = embeds
		}
		switch {
		case use == computes:
			a.requireUnmasked(Computed, operand.Start, argument)
		case call.IsDistinct:
			a.requireGroupable(operand.Start, argument)
		case use == coalesces, use == counts && argument.fields == nil:
			a.testNull(operand.Start, argument)
		}
		if use == embeds || use == coalesces {
			embedded = append(embedded, argument)
		}
	}
	a.requireUnmaskedExprs(Computed, call.Receiver, call.Filter)
	a.analyzeSortKeys(call.OrderBy)
	for _, key := range call.OrderBy {
		if key.Expr.Kind == ast.Literal { // in MySQL's GROUP_CONCAT, the position of an argument
			a.requireUnmasked(Sorted, key.Expr.Start, mix(e.Start, embedded...))
		}
	}
	if call.Window != nil {
		a.analyzeWindow(call.Window)
	}
	return a.embed(e.Start, embedded...)
}

func (a *analyzer) analyzeWindow(window *ast.Window) {
	for _, key := range window.PartitionBy {
		a.requireGroupable(key.Start, a.evaluate(key))
	}
	a.analyzeSortKeys(window.OrderBy)
	a.requireUnmaskedExprs(Computed, window.Frame...)
}

// analyzeSortKeys covers the ORDER BY of an aggregate or a window.
func (a *analyzer) analyzeSortKeys(keys []ast.SortKey) {
	for _, key := range keys {
		a.requireUnmaskedExprs(Sorted, key.Expr)
	}
}
