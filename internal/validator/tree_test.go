package validator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// formatExpr prints a leaf as its text, and any other node as kind[operator](children).
func formatExpr(s *ast.Statement, e *ast.Expr) string {
	kinds := map[ast.ExprKind]string{
		ast.Operation: "op", ast.Field: "field", ast.FunctionCall: "call", ast.Cast: "cast", ast.Subquery: "subquery", ast.Exists: "exists",
		ast.Row: "row", ast.Case: "case", ast.Comparison: "compare", ast.IsNull: "null", ast.In: "in", ast.Between: "between",
		ast.And: "and", ast.Or: "or", ast.Not: "not", ast.Placeholder: "placeholder",
	}
	kind, isInner := kinds[e.Kind]
	if !isInner {
		return s.Text(e.Span)
	}
	operator := e.Operator
	if call := e.Call; call != nil {
		operator = call.BuiltIn + mark(call.IsAggregate, "aggregate") + mark(call.IsDistinct, "distinct") + mark(call.Window != nil, "window")
	}
	if operator != "" {
		kind += "[" + operator + "]"
	}
	return kind + "(" + formatExprs(s, e.Children()) + ")"
}

func formatExprs(s *ast.Statement, exprs []*ast.Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = formatExpr(s, e)
	}
	return strings.Join(texts, ", ")
}

func TestExpressionStructure(t *testing.T) {
	checkReports(t, []report{
		{"postgres", "SELECT a + 1 != b OR NOT c = $1 AND d IS NULL", "or(compare[<>](op[+](a, 1), b), and(not(compare[=](c, placeholder())), null[IS NULL](d)))"},
		{"postgres", "SELECT a NOT IN (1, 'x'), (a, b) IN (SELECT 1), a IN (b)", "in[NOT IN](a, 1, 'x'); in[IN](row(a, b), subquery()); in[IN](a, b)"},
		{"postgres", "SELECT a BETWEEN 1 AND b + 2, a NOT ILIKE 'x', a NOTNULL", "between[BETWEEN](a, 1, op[+](b, 2)); compare[NOT ILIKE](a, 'x'); null[IS NOT NULL](a)"},
		{"postgres", "SELECT a = b IS NULL, a = b COLLATE c, a <=> b", "op[=](a, b); compare[=](a, op[COLLATE](b)); op[<=>](a, b)"},
		{"postgres", "SELECT a::text, CAST(a AS int), (t).f, (t).f.g, EXISTS (SELECT), date '2020-01-01'", "cast(a); cast(a); field(t); op(field(t), field()); exists(); date '2020-01-01'"},
		{"postgres", "SELECT CASE WHEN a THEN b ELSE c END, CASE a WHEN b THEN c END", "case(a, b, c); op[CASE](a, b, c)"},
		{"postgres", "SELECT count(DISTINCT a) FILTER (WHERE b), f(a ORDER BY b), lower(a)", "call[COUNT aggregate distinct](a, b); call[ aggregate](a, b); call[LOWER](a)"},
		{"postgres", "SELECT rank() OVER (PARTITION BY a ORDER BY b ROWS 1 PRECEDING)", "call[RANK window](a, b, 1)"},
		{"mysql", "SELECT a <=> b, a = b && c, a || b", "compare[<=>](a, b); op[=](a, b, c); op[||](a, b)"},
		{"sqlite", "SELECT a IS NOT NULL, a IS NULL + 1, a IS b, a == b", "null[IS NOT NULL](a); op[IS](a, NULL, 1); compare[IS](a, b); compare[=](a, b)"},
	}, func(s *ast.Statement) (list []string) {
		for _, item := range s.Blocks[1].Select {
			list = append(list, formatExpr(s, item.Expr))
		}
		return list
	})
}

func TestClauses(t *testing.T) {
	s := accept(t, "postgres", `WITH c (x) AS (SELECT 1) SELECT DISTINCT ON (a) (b) AS n, t.* FROM t LEFT JOIN c ON d, (SELECT 2) q (y), f(e) g
		WHERE h GROUP BY i, ROLLUP (j) HAVING k WINDOW v AS (PARTITION BY l), w AS (ORDER BY m) UNION ALL (SELECT 3) ORDER BY 1 DESC OFFSET 4`)
	query := s.Query
	block := s.Blocks[query.Terms[0].Block]
	for _, c := range [][2]any{
		{s.Text(query.WithSpan), "WITH c (x) AS (SELECT 1)"},
		{query.With[0].ColumnAliases[0].Text, "x"},
		{formatExprs(s, block.DistinctOn), "a"},
		{s.Text(block.Select[0].Span) + "|" + s.Text(block.Select[0].ExprSpan) + "|" + block.Select[0].Alias.Text, "(b) AS n|(b)|n"},
		{block.Items[1].CTE, query.With[0]},
		{s.Text(block.Items[2].Subquery.Span) + "|" + block.Items[2].ColumnAliases[0].Text, "SELECT 2|y"},
		{formatExprs(s, block.Items[3].Exprs), "call(e)"},
		{s.Joins[block.Joins[0]].Kind, ast.LeftJoin},
		{formatExprs(s, []*ast.Expr{s.Joins[0].On, block.Where, block.GroupBy[0].Expr, block.Having}), "d, h, i, k"},
		{block.HasGroupingSets, true},
		{block.Windows[1].Name.Text + formatExprs(s, block.Windows[0].PartitionBy) + formatExpr(s, block.Windows[1].OrderBy[0].Expr), "wlm"},
		{query.Terms[1].Operator + mark(query.Terms[1].All, "ALL ") + s.Text(query.Terms[1].Query.Span), "UNION ALL SELECT 3"},
		{query.OrderBy[0].IsDescending, true},
		{query.Tail[0].Keyword, "OFFSET"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %v, expected %v", c[0], c[1])
		}
	}
}

func TestJoinOperands(t *testing.T) {
	checkReports(t, []report{
		{"postgres", "SELECT 1 FROM a, b JOIN c USING (x) JOIN d ON y", "0 1 2; 1 2 3; 1 3 4"},
		{"sqlite", "SELECT 1 FROM a, b JOIN c USING (x)", "0 1 2; 0 2 3"},
		{"postgres", "SELECT 1 FROM a JOIN b NATURAL JOIN c ON x JOIN (d JOIN e ON y) ON z", "0 1 3; 1 2 3; 0 3 5; 3 4 5"},
	}, func(s *ast.Statement) (list []string) {
		for _, join := range s.Joins {
			list = append(list, fmt.Sprint(join.LeftFirst, join.First, join.End))
		}
		return list
	})
}

func TestColumnResolution(t *testing.T) {
	// A table has the columns whose names start with its own.
	checkReports(t, []report{
		{"postgres", "SELECT a, x.b FROM t x", "a=t; x.b=t"},
		{"postgres", "SELECT t1, u1, other FROM t, u", "t1=t catalog; u1=u catalog; other"},
		{"postgres", "SELECT (SELECT x.a + y.a + t1 FROM u x) FROM t x, v y", "x.a=u; y.a=v; t1=t catalog"},
		{"postgres", "SELECT (SELECT t1 FROM (SELECT 1) d) FROM t", "t1"},
		{"postgres", "SELECT t1 AS t2 FROM t ORDER BY t2, t3", "t1=t; t2; t3=t"},
		{"postgres", "SELECT 1 FROM t x, (SELECT x.a) d, LATERAL (SELECT x.b) l", "x.a; x.b=t"},
		{"sqlite", "SELECT (WITH c AS (SELECT x.a) SELECT (SELECT * FROM c) FROM u x) FROM t x", "x.a"},
	}, func(s *ast.Statement) (list []string) {
		for _, column := range s.Columns {
			text := column.Name.String()
			ref := s.ResolveColumn(column, func(table int, name ast.Ident) bool {
				return strings.HasPrefix(name.Text, s.Tables[table].Name.String())
			})
			if item := s.Item(ref); item != nil {
				text += "=" + s.Tables[item.Table].Name.String() + mark(!column.Source.IsResolved(), "catalog")
			}
			list = append(list, text)
		}
		return list
	})
}

func TestFindRowLimit(t *testing.T) {
	checkReports(t, []report{
		{"postgres", "SELECT (SELECT 1 LIMIT 1) ORDER BY 1 OFFSET 2 FOR READ ONLY", "SELECT (SELECT 1 LIMIT 1) ORDER BY 1 OFFSET 2^ FOR READ ONLY offset"},
		{"postgres", "(SELECT 1 LIMIT 1) UNION (SELECT 2 LIMIT 2)", "(SELECT 1 LIMIT 1) UNION (SELECT 2 LIMIT 2)^"},
		{"postgres", "((SELECT 1 LIMIT 7 OFFSET 2))", "LIMIT 7|7 =7 offset"},
		{"postgres", "SELECT 1 LIMIT ALL", "LIMIT ALL|ALL"},
		{"postgres", "EXPLAIN SELECT 1 LIMIT (SELECT 1 OFFSET 1) + 2", "LIMIT (SELECT 1 OFFSET 1) + 2|(SELECT 1 OFFSET 1) + 2"},
		{"postgres", "SELECT 1 FETCH FIRST ROW ONLY", "FETCH FIRST ROW ONLY| =1"},
		{"postgres", "SELECT 1 ORDER BY 1 FETCH NEXT 3 ROWS WITH TIES", "FETCH NEXT 3 ROWS WITH TIES|3"},
		{"mysql", "SELECT 1 UNION SELECT 2 limit 5, /* c */ 10", "limit 5, /* c */ 10|10 =10 offset"},
		{"mariadb", "SELECT 1 LIMIT ROWS EXAMINED 9", "LIMIT ROWS EXAMINED 9|"},
		{"sqlite", "SELECT 1 LIMIT -1 OFFSET 3", "LIMIT -1 OFFSET 3|-1 offset"},
		{"mssql", "WITH c AS (SELECT TOP 1 a FROM t) SELECT TOP (5) a FROM c", "TOP (5)|5 =5"},
		{"mssql", "SELECT TOP 5 PERCENT a FROM t", "TOP 5 PERCENT|5"},
		{"mssql", "SELECT a FROM t ORDER BY a OFFSET 1 ROW FETCH NEXT 2 ROWS ONLY", "FETCH NEXT 2 ROWS ONLY|2 =2 offset"},
		{"mssql", "SELECT a FROM t ORDER BY a FOR JSON PATH OPTION (RECOMPILE)", "SELECT a FROM t ORDER BY a^ FOR JSON PATH OPTION (RECOMPILE)"},
	}, func(s *ast.Statement) []string {
		limit := s.FindRowLimit()
		text := s.SQL[:limit.InsertAt] + "^" + s.SQL[limit.InsertAt:]
		if limit.Keyword != "" {
			text = s.Text(limit.Span) + "|" + s.Text(limit.CountSpan)
		}
		return []string{text + mark(limit.IsConstant, fmt.Sprint("=", limit.Count)) + mark(limit.HasOffset, "offset")}
	})
}

// A treeCounter counts how often a traversal from the root reaches each column, star and block.
type treeCounter struct {
	stmt                   *ast.Statement
	columns, stars, blocks map[int]int
}

func (c *treeCounter) countExprs(exprs ...*ast.Expr) {
	for _, root := range exprs {
		root.Walk(func(e *ast.Expr) bool {
			switch e.Kind {
			case ast.ColumnRef, ast.Field:
				c.columns[e.Index]++
			case ast.StarRef:
				c.stars[e.Index]++
			}
			c.countQuery(e.Query)
			return true
		})
	}
}

func (c *treeCounter) countSortKeys(keys []ast.SortKey) {
	for _, key := range keys {
		c.countExprs(key.Expr)
	}
}

func (c *treeCounter) countQuery(query *ast.Query) {
	if query == nil {
		return
	}
	for _, cte := range query.With {
		c.countQuery(cte.Query)
		c.countExprs(cte.Exprs...)
	}
	for _, term := range query.Terms {
		c.countQuery(term.Query)
		if term.Block != ast.None {
			c.countBlock(term.Block)
		}
	}
	c.countSortKeys(query.OrderBy)
	for _, clause := range query.Tail {
		c.countExprs(clause.Exprs...)
	}
}

func (c *treeCounter) countBlock(index int) {
	c.blocks[index]++
	block := c.stmt.Blocks[index]
	for _, exprs := range [][]*ast.Expr{block.DistinctOn, block.Values, block.Other, {block.Where, block.Having}} {
		c.countExprs(exprs...)
	}
	c.countSortKeys(block.GroupBy)
	for _, item := range block.Select {
		c.countExprs(item.Expr)
	}
	for _, item := range block.Items {
		c.countExprs(item.Exprs...)
		c.countQuery(item.Subquery)
	}
	for _, join := range block.Joins {
		c.countExprs(c.stmt.Joins[join].On)
		for _, column := range c.stmt.Joins[join].Using {
			c.columns[column]++
		}
	}
	for _, window := range block.Windows {
		c.countExprs(append(window.Frame, window.PartitionBy...)...)
		c.countSortKeys(window.OrderBy)
	}
}

// assertTreeIsComplete checks that the tree holds each entry of the flat lists
// exactly once. Masking depends on that: it would not see a use that is missing.
func assertTreeIsComplete(t *testing.T, stmt *ast.Statement) {
	t.Helper()
	c := treeCounter{stmt, map[int]int{}, map[int]int{}, map[int]int{}}
	c.countBlock(0)
	c.countQuery(stmt.Query)
	stmt.FindRowLimit() // must not panic
	for i, column := range stmt.Columns {
		if c.columns[i] != 1 {
			t.Errorf("%q: column %s is in the tree %d times", stmt.SQL, column.Name, c.columns[i])
		}
	}
	for i, star := range stmt.Stars {
		if !star.Implicit && c.stars[i] != 1 {
			t.Errorf("%q: star at offset %d is in the tree %d times", stmt.SQL, star.Start, c.stars[i])
		}
	}
	for i := range stmt.Blocks {
		if c.blocks[i] != 1 {
			t.Errorf("%q: block %d is in the tree %d times", stmt.SQL, i, c.blocks[i])
		}
	}
}

func TestTreeIsComplete(t *testing.T) {
	for _, e := range loadExamples(t, "reads.txt") {
		assertTreeIsComplete(t, accept(t, e.DBType, e.SQL))
	}
}
