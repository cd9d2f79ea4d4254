package validator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

type report struct{ dbType, sql, expected string }

// checkReports compares what describe lists for each statement.
func checkReports(t *testing.T, reports []report, describe func(*ast.Statement) []string) {
	t.Helper()
	for _, r := range reports {
		if got := strings.Join(describe(accept(t, r.dbType, r.sql)), "; "); got != r.expected {
			t.Errorf("%s: %s\n got: %s\nwant: %s", r.dbType, r.sql, got, r.expected)
		}
	}
}

func text(s *ast.Statement, span ast.Span) string { return s.SQL[span.Start:span.End] }

func mark(set bool, word string) string {
	if set {
		return " " + word
	}
	return ""
}

func TestTablesAreDistinguishedFromCTEs(t *testing.T) {
	checkReports(t, []report{
		{"postgres", `SELECT * FROM S."T", (TABLE u) x`, "s.T; u"},
		{"postgres", "SELECT * FROM " + strings.Repeat("a", 62) + "éb", strings.Repeat("a", 62)},
		{"postgres", "WITH t AS (SELECT * FROM t, u), u AS (TABLE t) SELECT * FROM T, u, s.t", "t; u; s.t"},
		{"postgres", "WITH RECURSIVE t AS (SELECT * FROM t, u), u AS (TABLE v) TABLE t", "v"},
		{"postgres", `(WITH t AS (SELECT 1) SELECT * FROM t, "T") UNION TABLE t`, "T; t"},
		{"mysql", "WITH RECURSIVE t AS (SELECT * FROM t, u), u AS (SELECT 1) SELECT * FROM T", "u maybe; T maybe"},
		{"mariadb", "WITH t AS (SELECT 1) SELECT (WITH u AS (SELECT * FROM t) SELECT 1 FROM u, t)", "t maybe"},
		{"sqlite", "WITH t AS (SELECT * FROM T, u), u AS (SELECT 1) SELECT 1 IN t, 1 IN v FROM f(1), json_each(1)", "v; f"},
		{"mssql", "WITH t AS (SELECT * FROM t) SELECT * FROM t, T, d..[u ]", "T maybe; d..u"},
		{"oracle", `WITH t AS (SELECT * FROM t) SELECT * FROM T, "t"`, "t"},
		{"mysql", "SHOW COLUMNS FROM t FROM d", "d.t"},
	}, func(s *ast.Statement) (list []string) {
		for _, table := range s.Tables {
			list = append(list, table.Name.String()+mark(table.MaybeCTE, "maybe"))
		}
		return list
	})
}

func TestTableSpans(t *testing.T) {
	checkReports(t, []report{
		{"postgres", "SELECT 1 FROM s . t, u AS x", "s . t||; u|AS x|"},
		{"postgres", "SELECT 1 FROM ONLY (t) x(a) TABLESAMPLE SYSTEM (1), u *", "ONLY (t)|x(a)|TABLESAMPLE SYSTEM (1) decorated renamed; u *|| decorated"},
		{"postgres", "SELECT 1 FROM (t CROSS JOIN u) j(a)", "t|| renamed; u|| renamed"},
		{"postgres", "SELECT 1 FROM (t CROSS JOIN u) j(a), v, ((w JOIN x ON true) k(a) JOIN y ON true) l(a)", "t|| renamed; u|| renamed; v||; w|| renamed; x|| renamed; y|| renamed"},
		{"postgres", "TABLE t", "TABLE t|| decorated"},
		{"mysql", "SELECT 1 FROM t PARTITION (p) x USE INDEX (i)", "t PARTITION (p)|x|USE INDEX (i) decorated"},
		{"mssql", "SELECT 1 FROM t (NOLOCK), u x WITH (NOLOCK)", "t||(NOLOCK) decorated; u|x|WITH (NOLOCK) decorated"},
	}, func(s *ast.Statement) (list []string) {
		for _, table := range s.Tables {
			list = append(list, text(s, table.Ref)+"|"+text(s, table.AliasSpan)+"|"+text(s, table.Tail)+
				mark(table.Decorated(), "decorated")+mark(table.ColumnAliases, "renamed"))
		}
		return list
	})
}

func TestColumnsAndStars(t *testing.T) {
	clauses := [...]string{"other", "select", "group", "on", "using", "order", "where", "having"}
	checkReports(t, []report{
		{
			"postgres", "SELECT a x, -b, t.*, count(*), f(u.*) FROM t JOIN u USING (c) WHERE (SELECT d) GROUP BY e ORDER BY g",
			"a 1 select bare x; b 1 select; c 1 using; d 2 select bare; e 1 group bare; g 1 order bare; t.* 1 select bare; u.* 1 select",
		},
		{"postgres", "SELECT (t).a, j.key, j.b, k.c FROM t, f() j, g() k(c)", "t 1 select; a 1 select field call; j.key 1 select bare; j.b 1 select bare call; k.c 1 select bare"},
		{"postgres", "TABLE t", "TABLE t 1 other implicit"},
		{"mysql", "SELECT _secret 'x', SQL_NO_CACHE, _rowid", "_secret 1 select bare x; SQL_NO_CACHE 1 select bare; _rowid 1 select bare indirect"},
		{"mssql", "SELECT n = a, b.value('.', 'int'), checksum(*)", "a 1 select bare n; b 1 select; * 1 select"},
		{"oracle", `SELECT "A""b" FROM t`, "A 1 select bare b call"},
	}, func(s *ast.Statement) (list []string) {
		for _, c := range s.Columns {
			list = append(list, fmt.Sprint(c.Name, " ", c.Block, " ", clauses[c.Clause], mark(c.IsWholeItem, "bare"), mark(c.Alias.Text != "", c.Alias.Text),
				mark(c.Field, "field"), mark(c.MayCall, "call"), mark(c.Indirect, "indirect")))
		}
		for _, star := range s.Stars {
			list = append(list, fmt.Sprint(text(s, star.Span), " ", star.Block, " ", clauses[star.Clause], mark(star.IsWholeItem, "bare"), mark(star.Implicit, "implicit")))
		}
		return list
	})
}

func TestBlocks(t *testing.T) {
	checkReports(t, []report{{
		"postgres", "WITH c AS (SELECT 1 FROM t) SELECT 1 FROM c, u x, f(), (SELECT 1) d GROUP BY 1 UNION SELECT 2",
		"in 0: t=0; in 0: c=-1 x=1 f=-1 d=-1 grouped; in 2:; in 0:",
	}}, func(s *ast.Statement) (list []string) {
		for _, block := range s.Blocks[1:] {
			words := []string{fmt.Sprintf("in %d:", block.Parent)}
			for _, item := range block.Items {
				words = append(words, fmt.Sprintf("%s=%d", item.Name.Text, item.Table))
			}
			list = append(list, strings.Join(words, " ")+mark(block.Grouped, "grouped"))
		}
		return list
	})
}

func TestJoinEqualitiesAreTopLevelConjuncts(t *testing.T) {
	const join = "SELECT 1 FROM a JOIN b ON "
	checkReports(t, []report{
		{"postgres", join + "(a.x = b.x AND c > 1) AND (d OR e) AND (y) = z", "1-2 a.x=b.x y=z"},
		{"postgres", join + "a.x = b.x AND c OR d", "1-2"},
		{"postgres", join + "NOT a.x = b.x AND c BETWEEN 1 AND y = z AND (y = z) IS FALSE AND y = z + 1", "1-2"},
		{"postgres", join + "CASE WHEN c AND y = z AND d THEN true END AND (SELECT y = z)", "1-2"},
		{"mysql", join + "a.x = b.x AND c || d", "1-2"},
		{"mysql", join + "a.x = b.x AND INTERVAL(1, 2) OR d", "1-2"},
		{"postgres", "SELECT 1 FROM a JOIN b JOIN c ON x = y ON v = w NATURAL JOIN d, e", "1-3 v=w; 2-3 x=y; 3-4 natural; 4-5"},
	}, func(s *ast.Statement) (list []string) {
		for _, join := range s.Joins {
			words := []string{fmt.Sprintf("%d-%d", join.First, join.End)}
			for _, e := range join.Equalities {
				words = append(words, s.Columns[e.Left].Name.String()+"="+s.Columns[e.Right].Name.String())
			}
			list = append(list, strings.Join(words, " ")+mark(join.Natural, "natural"))
		}
		return list
	})
}

func TestOnlyBuiltInsAreKnown(t *testing.T) {
	checkReports(t, []report{
		{"postgres", `SELECT LOWER(a), pg_catalog."lower"(a), "LOWER"(a), public.lower(a), system(a)::s.kind`, "lower known; pg_catalog.lower known; LOWER; public.lower; system; type s.kind"},
		{"mysql", "SELECT max(a), max (a), round (a), `round`(a), d.round(a)", "max known; max; round known; round; d.round"},
	}, func(s *ast.Statement) (list []string) {
		for _, function := range s.Functions {
			list = append(list, function.Name.String()+mark(function.Known, "known"))
		}
		for _, name := range s.Types {
			list = append(list, "type "+name.String())
		}
		return list
	})
}

func TestKinds(t *testing.T) {
	checkReports(t, []report{
		{"postgres", "SELECT 1 /* a */ ; -- b", "query; SELECT 1"},
		{"postgres", "EXPLAIN (COSTS OFF, ANALYZE) SELECT 1;", "explain analyze; SELECT 1"},
		{"postgres", "EXPLAIN (ANALYZE FALSE) (SELECT 1)", "explain; (SELECT 1)"},
		{"mssql", ";SELECT 1;", "query;  SELECT 1"},
		{"mysql", "DESC SELECT 1", "explain; SELECT 1"},
		{"mysql", "EXPLAIN t", "show; EXPLAIN t"},
		{"mariadb", "ANALYZE SELECT 1", "explain analyze; SELECT 1"},
	}, func(s *ast.Statement) []string {
		return []string{[...]string{"query", "explain", "show"}[s.Kind] + mark(s.Analyze, "analyze"), text(s, s.Inner)}
	})
}
