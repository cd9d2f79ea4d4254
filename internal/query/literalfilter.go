package query

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A literalFilter is a condition that compares one column of a table with literals.
// table, column and condition are SQL, as the statement spells them.
type literalFilter struct {
	table, column, condition string
	literals                 []string // as written
	texts                    []string // the content of the string literals
	isPattern                bool
}

// listLiteralFilters returns the top-level conditions of each WHERE and ON that use =, IN or LIKE.
func (db *Database) listLiteralFilters(ctx context.Context, stmt *ast.Statement) (filters []literalFilter) {
	var conditions []*ast.Expr
	for _, block := range stmt.Blocks {
		conditions = append(conditions, block.Where.Conjuncts()...)
	}
	for _, join := range stmt.Joins {
		conditions = append(conditions, join.On.Conjuncts()...)
	}
	getTables := sync.OnceValue(func() []*engine.Table { return db.newEnforcer().ListCachedTables(ctx, stmt) })
	hasColumn := func(index int, name ast.Ident) bool {
		table := getTables()[index]
		return table != nil && slices.ContainsFunc(table.Columns, func(column engine.Column) bool { return strings.EqualFold(column.Name, name.Text) })
	}
	for _, condition := range conditions {
		filter, isFilter := parseLiteralFilter(stmt, condition, hasColumn)
		// That a lone key matches nothing is already the result.
		if isFilter && (len(filter.texts) > 0 || len(conditions) > 1) {
			filters = append(filters, filter)
		}
	}
	// Text is the likelier to be misspelt.
	slices.SortStableFunc(filters, func(a, b literalFilter) int { return min(1, len(b.texts)) - min(1, len(a.texts)) })
	return filters
}

func parseLiteralFilter(stmt *ast.Statement, e *ast.Expr, hasColumn func(int, ast.Ident) bool) (filter literalFilter, isFilter bool) {
	if e.Kind != ast.Comparison && e.Kind != ast.In || !slices.Contains([]string{"=", "IN", "LIKE", "ILIKE"}, e.Operator) {
		return filter, false
	}
	reference, literals := e.Operands[0], e.Operands[1:]
	if e.Operator == "=" && reference.Kind == ast.Literal {
		reference, literals = e.Operands[1], e.Operands[:1]
	}
	if reference.Kind != ast.ColumnRef || len(literals) == 0 {
		return filter, false
	}
	for _, literal := range literals {
		written := stmt.Text(literal.Span)
		if literal.Kind != ast.Literal || literal.Operator != "" {
			return filter, false
		}
		filter.literals = append(filter.literals, written)
		if quoted := strings.TrimLeft(written, "Nn"); strings.HasPrefix(quoted, "'") {
			text, _, _ := engine.CutQuoted(quoted)
			filter.texts = append(filter.texts, text)
		}
	}

	column := stmt.Columns[reference.Index]
	item := stmt.Item(stmt.ResolveColumn(column, hasColumn))
	if item == nil || item.Table == ast.None || redact.MayHoldCredential(column.Name.Last().Text) {
		return filter, false
	}
	table, parts := stmt.Tables[item.Table], column.Name.Parts
	isAttribute := len(parts) > 1 && !strings.EqualFold(parts[len(parts)-2].Text, item.Name.Text)
	if isAttribute || table.Form != ast.FromItem || table.Decorated() || table.MaybeCTE || table.ColumnAliases {
		return filter, false
	}
	tokens := stmt.TokensIn(column.Name.Span)
	filter.table, filter.column = stmt.Text(table.Name.Span), stmt.Text(tokens[len(tokens)-1].Span)
	filter.isPattern = strings.HasSuffix(e.Operator, "LIKE")
	filter.condition = filter.column + " " + e.Operator + " (" + strings.Join(filter.literals, ", ") + ")"
	// A token beyond the operands, such as ESCAPE, would change the meaning.
	hasEscape := slices.ContainsFunc(stmt.TokensIn(e.Span), func(token lexer.Token) bool { return token.Key == "ESCAPE" })
	return filter, !hasEscape
}
