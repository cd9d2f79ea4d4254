package lineage

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

type hashLookup struct {
	value
	span ast.Span
}

// evaluate returns the value of e, and records how it uses masked columns.
func (a *analyzer) evaluate(e *ast.Expr) value {
	switch e.Kind {
	case ast.ColumnRef:
		return a.resolveColumn(a.stmt.Columns[e.Index]).value
	case ast.StarRef:
		return a.newRow(e.Start, a.newRelation(a.expandStarExpr(e)))
	case ast.Field:
		return a.evaluateField(e)
	case ast.FunctionCall:
		return a.evaluateCall(e)
	case ast.Subquery:
		columns := a.analyzeQuery(e.Query, nil)
		if len(columns) == 1 {
			return columns[0].value
		}
		return a.embed(e.Start, mixColumns(e.Start, columns))
	case ast.Exists:
		a.analyzeQuery(e.Query, nil)
	case ast.IsNull:
		a.testNull(e.Start, a.evaluate(e.Operands[0]))
	case ast.Comparison, ast.In:
		a.evaluateComparison(e)
	case ast.Between:
		a.requireUnmaskedExprs(Compared, e.Operands...)
	case ast.Case:
		return a.evaluateCase(e)
	case ast.Row, ast.Cast, ast.Operation:
		return a.evaluateOperation(e)
	default:
		a.requireUnmaskedExprs(Computed, e.Operands...)
	}
	return value{}
}

func (a *analyzer) evaluateAll(exprs []*ast.Expr) []value {
	values := make([]value, len(exprs))
	for i, e := range exprs {
		values[i] = a.evaluate(e)
	}
	return values
}

// requireUnmaskedExprs evaluates exprs, of which any may be nil, and records a violation for a masked one.
func (a *analyzer) requireUnmaskedExprs(use Use, exprs ...*ast.Expr) {
	for _, e := range exprs {
		if e != nil {
			a.requireUnmasked(use, e.Start, a.evaluate(e))
		}
	}
}

// expandStarExpr returns the columns of *, q.* or (x).*.
func (a *analyzer) expandStarExpr(e *ast.Expr) []column {
	if len(e.Operands) == 0 {
		if star := a.stmt.Stars[e.Index]; a.stmt.SQL[e.Start] != '.' {
			return a.expandStar(star)
		}
		return []column{newWildcard(value{})} // it follows other selectors, whose Operation covers the operand
	}
	row := a.evaluate(e.Operands[0])
	if row.fields == nil {
		a.requireUnmasked(Computed, e.Start, row)
		return []column{newWildcard(value{})}
	}
	columns := a.copyColumns(row.fields.columns)
	detachColumns(columns)
	return columns
}

func (a *analyzer) evaluateField(e *ast.Expr) (field value) {
	for _, operand := range a.evaluateAll(e.Operands) {
		if operand.fields != nil {
			indexes, isCertain := a.findNamed(operand.fields, a.stmt.Columns[e.Index].Name.Last().Text)
			if isCertain && len(indexes) == 1 {
				return operand.fields.columns[indexes[0]].value
			}
		}
		a.requireUnmasked(Computed, e.Start, operand)
	}
	return value{}
}

func (a *analyzer) evaluateCase(e *ast.Expr) value {
	var results []value
	for i, operand := range e.Operands {
		if isCondition := i%2 == 0 && i+1 < len(e.Operands); isCondition {
			a.requireUnmaskedExprs(Computed, operand)
		} else {
			results = append(results, a.evaluate(operand))
		}
	}
	return a.embed(e.Start, results...)
}

// evaluateOperation covers rows, casts and operators. A few of those keep their operands' values whole.
func (a *analyzer) evaluateOperation(e *ast.Expr) value {
	switch {
	case e.Operator == "(" && len(e.Operands) == 1: // Oracle's outer join marker
		return a.evaluate(e.Operands[0])
	case a.isLosslessCast(e):
		operand := a.evaluate(e.Operands[0])
		// PostgreSQL's view definitions cast each varchar operand to text, which changes no value.
		if a.RowTypes && a.stmt.Types[e.Index].Last().Text == "text" && operand.group != nil && a.getColumn(operand.origin).Text {
			return operand
		}
		return a.embed(e.Start, operand)
	case e.Kind == ast.Row, e.Operator == "ARRAY", a.isJSONKeyRemoval(e):
		return a.embed(e.Start, a.evaluateAll(e.Operands)...)
	}
	a.requireUnmaskedExprs(Computed, e.Operands...)
	return value{}
}

// isLosslessCast reports whether e is a cast to text or JSON with no length.
func (a *analyzer) isLosslessCast(e *ast.Expr) bool {
	if e.Kind != ast.Cast {
		return false
	}
	tokens := a.stmt.TokensIn(ast.Span{Start: a.stmt.Types[e.Index].Start, End: e.End})
	if len(tokens) > 1 && tokens[1].Key != ")" {
		return false
	}
	// On PostgreSQL, CHAR has length 1.
	return slices.Contains([]string{"TEXT", "VARCHAR", "JSON", "JSONB"}, tokens[0].Key) || tokens[0].Key == "CHAR" && !a.FoldsNames
}

// isJSONKeyRemoval reports whether e is to_jsonb(row) - 'key'.
func (a *analyzer) isJSONKeyRemoval(e *ast.Expr) bool {
	if e.Operator != "-" || len(e.Operands) < 2 || e.Operands[0].Call == nil || e.Operands[0].Call.BuiltIn != "TO_JSONB" {
		return false
	}
	for _, token := range a.stmt.TokensIn(ast.Span{Start: e.Operands[0].End, End: e.End}) {
		if token.Key != "-" && a.stmt.SQL[token.Start] != '\'' {
			return false
		}
	}
	return true
}

func (a *analyzer) evaluateComparison(e *ast.Expr) {
	switch e.Operator {
	case "=", "<>", "<=>", "IS", "IS NOT", "IS DISTINCT FROM", "IS NOT DISTINCT FROM", "IN", "NOT IN":
	default:
		a.requireUnmaskedExprs(Compared, e.Operands...)
		return
	}
	first, others := e.Operands[0], e.Operands[1:]
	if e.Kind == ast.Comparison && a.isHashLiteral(first) {
		first, others = others[0], e.Operands[:1]
	}
	left := a.evaluateTuple(first)
	if len(left) == 1 && left[0].mask == policy.MaskHash && left[0].group != nil && !a.IsView &&
		len(others) > 0 && !slices.ContainsFunc(others, func(other *ast.Expr) bool { return !a.isHashLiteral(other) }) {
		a.hashLookups = append(a.hashLookups, hashLookup{left[0].value, first.Span})
		return
	}
	for _, other := range others {
		if isQuantified(other) {
			other = other.Operands[0]
		}
		right := a.evaluateTuple(other)
		a.charge(len(left))
		if len(left) != len(right) || countPositioned(left) < len(left) || countPositioned(right) < len(right) {
			a.requireUnmaskedColumns(Compared, e.Start, slices.Concat(left, right))
			continue
		}
		for i := range left {
			a.compare(e.Start, left[i].value, right[i].value)
		}
	}
}

// isQuantified reports whether e is ANY, SOME or ALL with a subquery.
func isQuantified(e *ast.Expr) bool {
	isQuantifier := e.Kind == ast.Operation && (e.Operator == "ANY" || e.Operator == "SOME" || e.Operator == "ALL")
	return isQuantifier && len(e.Operands) == 1 && e.Operands[0].Kind == ast.Subquery && e.Operands[0].End == e.End
}

// evaluateTuple returns the parts of a row or a subquery, or else e as the only part.
func (a *analyzer) evaluateTuple(e *ast.Expr) (parts []column) {
	switch e.Kind {
	case ast.Subquery:
		parts = a.analyzeQuery(e.Query, nil)
		pinInferredPositions(e.Start, parts)
		return parts
	case ast.Row:
		for _, operand := range e.Operands {
			parts = append(parts, column{value: a.evaluate(operand), isWildcard: operand.Kind == ast.StarRef})
		}
		return parts
	}
	return []column{{value: a.evaluate(e)}}
}

// isHashLiteral reports whether e is a string in the form that the hash mask shows.
func (a *analyzer) isHashLiteral(e *ast.Expr) bool {
	text, ok := a.stmt.StringValue(e)
	return ok && len(text) == engine.HashDigits && strings.Trim(text, "0123456789abcdef") == ""
}
