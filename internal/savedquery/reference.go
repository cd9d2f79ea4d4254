package savedquery

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A reference is one :name in a query's SQL.
type reference struct {
	lexer.Span
	parameterIndex int
}

// findReferences uses the engine's lexer, so a :name inside a string, a quoted name or a comment is not one.
func (q *Query) findReferences(dialect *validator.Dialect) ([]reference, error) {
	tokens, err := validator.Tokens(dialect, q.SQL)
	if err != nil {
		return nil, err
	}
	var references []reference
	bracketDepth := 0
	for first := 1; first < len(tokens)-1; first++ {
		previous, token := tokens[first-1], tokens[first]
		switch token.Key {
		case "[":
			bracketDepth++
		case "]":
			bracketDepth--
		}
		last := first
		if token.Key == ":" && tokens[first+1].Kind == lexer.Word && tokens[first+1].Start == token.End {
			last++
		} else if token.Kind != lexer.Variable || q.SQL[token.Start] != ':' { // SQLite's lexer makes one token of it
			continue
		}
		span := lexer.Span{Start: token.Start, End: tokens[last].End}
		name := q.SQL[span.Start+1 : span.End]
		index := q.findParameter(name)
		followsOperand := previous.Kind != lexer.Symbol || previous.Key == ")" || previous.Key == "]"
		switch {
		case followsOperand && previous.End == token.Start, index < 0 && (bracketDepth > 0 || previous.Kind == lexer.String):
			// The colon is a separator, as in tags[1:n] or JSON_OBJECT('id':id).
			continue
		case index < 0:
			return nil, validator.Refuse(fault.BadArgument, q.SQL, span.Start, "parameter :%.60s is not declared", name).
				WithHint("Add `-- param: %.60s TYPE` above the statement.", name)
		case q.Parameters[index].IsList && (first < 2 || tokens[first-2].Key != "IN" || previous.Key != "(" || tokens[last+1].Key != ")"):
			return nil, validator.Refuse(fault.BadArgument, q.SQL, span.Start, "parameter :%s is a list", name).WithHint("Use it as IN (:%s).", name)
		}
		references = append(references, reference{span, index})
	}
	for index, parameter := range q.Parameters {
		if !slices.ContainsFunc(references, func(r reference) bool { return r.parameterIndex == index }) {
			return nil, fault.New(fault.BadArgument, "parameter %s is declared but not used", parameter.Name).
				WithHint("Write :%s outside quotes and comments, with no name or value directly before it.", parameter.Name)
		}
	}
	return references, q.checkPositions(dialect, references)
}

// checkPositions refuses a reference where the engine would not read a literal as
// a value: SQLite takes a string as a table or a column, and ORDER BY 2 selects a column.
func (q *Query) checkPositions(dialect *validator.Dialect, references []reference) error {
	if len(references) == 0 {
		return nil
	}
	// A number is never a name. It has the reference's length, so that every offset stays valid.
	probe := []byte(q.SQL)
	for _, r := range references {
		copy(probe[r.Start:], " 0"+strings.Repeat(" ", r.End-r.Start-len(" 0")))
	}
	stmt, err := validator.ParseSyntax(dialect, string(probe))
	if fault.Is(err, fault.FunctionNotAllowed) { // the policy decides this when the statement runs
		return nil
	}
	if fault.Is(err, fault.Unparsable) {
		return fault.From(err).WithHint("%s A parameter can only stand for a value, not for a name or a keyword.", fault.From(err).Hint)
	}
	if err != nil {
		return err
	}
	for _, key := range listKeyExprs(stmt) {
		index, _ := slices.BinarySearchFunc(references, key.Start, func(r reference, offset int) int { return r.End - 1 - offset })
		if index < len(references) && references[index].Start < key.End && isConstant(key) {
			return validator.Refuse(fault.BadArgument, q.SQL, references[index].Start, "a parameter cannot be a whole ORDER BY or GROUP BY key").
				WithHint("To choose a column, write CASE :name WHEN 'a' THEN a ELSE b END.")
		}
	}
	return nil
}

// listKeyExprs returns the expressions in which a number is the position of a column.
func listKeyExprs(stmt *ast.Statement) (exprs []*ast.Expr) {
	var keys []ast.SortKey
	queries := []*ast.Query{stmt.Query}
	for _, cte := range stmt.CTEs {
		queries = append(queries, cte.Query)
	}
	for _, expr := range stmt.Exprs {
		queries = append(queries, expr.Query)
	}
	for _, block := range stmt.Blocks {
		keys = append(keys, block.GroupBy...)
		exprs = append(exprs, block.DistinctOn...)
		for _, item := range block.Items {
			queries = append(queries, item.Subquery)
		}
	}
	for i := 0; i < len(queries); i++ {
		if queries[i] == nil {
			continue
		}
		keys = append(keys, queries[i].OrderBy...)
		for _, term := range queries[i].Terms {
			queries = append(queries, term.Query)
		}
	}
	for _, key := range keys {
		exprs = append(exprs, key.Expr)
		if key.Expr.Kind == ast.Row {
			exprs = append(exprs, key.Expr.Operands...)
		}
	}
	return exprs
}

func isConstant(expr *ast.Expr) bool {
	hasVariableOperand := slices.ContainsFunc(expr.Operands, func(operand *ast.Expr) bool { return !isConstant(operand) })
	return (expr.Kind == ast.Literal || expr.Kind == ast.Operation) && !hasVariableOperand
}
