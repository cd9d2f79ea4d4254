package explain

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A predicate is a condition that an index on its key can serve.
type predicate struct {
	key
	isRange bool
	// condition and operand, its part that is the key, are nil if the values are unknown.
	condition, operand *ast.Expr
	valueCount         int // in an IN list

	// outer supplies the values of a join.
	outer *scan
	// isRescanned is set if the table is read once per row of outer, as in a correlated subquery.
	isRescanned bool

	// selectivity is the fraction of rows that match, for one value if it is a join.
	selectivity float64
}

// newPredicate returns nil unless condition compares a key with values that are the same for every row.
func (f *scanFinder) newPredicate(condition *ast.Expr) (*predicate, ast.ItemRef) {
	p := &predicate{condition: condition, operand: condition}
	var values []*ast.Expr
	if len(condition.Operands) > 0 {
		p.operand = condition.Operands[0]
		values = condition.Operands[1:]
	}
	switch operator := condition.Operator; {
	case condition.Kind == ast.ColumnRef, condition.Kind == ast.Not && p.operand.Kind == ast.ColumnRef: // a boolean
	case condition.Kind == ast.IsNull, condition.Kind == ast.In && operator == "IN":
	case condition.Kind == ast.Between && operator == "BETWEEN":
		p.isRange = true
	case condition.Kind == ast.Comparison && operator == "LIKE":
		pattern, isText := f.stmt.StringValue(values[0])
		if !isText || strings.IndexAny(pattern, "%_") == 0 {
			return nil, ast.ItemRef{}
		}
		p.isRange = true
	case condition.Kind == ast.Comparison && slices.Contains([]string{"=", "<", "<=", ">", ">="}, operator):
		p.isRange = operator != "="
		if _, isKey := f.resolveKey(p.operand); !isKey {
			p.operand = condition.Operands[1]
			values = condition.Operands[:1]
		}
	default:
		return nil, ast.ItemRef{}
	}
	reference, isKey := f.resolveKey(p.operand)
	if !isKey || reference.function != "" && f.rules.FunctionKeyFormat == "" {
		return nil, ast.ItemRef{}
	}
	p.key = reference.key
	p.isPattern = condition.Operator == "LIKE"
	p.isRange = p.isRange || condition.Operator == "IS NOT NULL"
	p.valueCount = len(values)

	hasColumn := false
	for _, value := range values {
		value.Walk(func(node *ast.Expr) bool {
			hasColumn = hasColumn || node.Kind == ast.ColumnRef || node.Kind == ast.Subquery && condition.Kind == ast.In
			// A sample must not run a subquery or stored code that the caller did not ask to run.
			if node.Kind == ast.Placeholder || node.Query != nil || node.Call != nil && !node.Call.Known {
				p.condition = nil
			}
			return true
		})
	}
	if hasColumn {
		return nil, ast.ItemRef{}
	}
	return p, reference.item
}
