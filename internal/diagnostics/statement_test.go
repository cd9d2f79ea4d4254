package diagnostics

import (
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A fakeFilter hides nothing if it is empty.
type fakeFilter struct{ visible, hidden []string }

func (f fakeFilter) HidesTables() bool              { return f.hidden != nil }
func (f fakeFilter) IsHiddenName(name string) bool  { return slices.Contains(f.hidden, name) }
func (f fakeFilter) IsVisibleName(name string) bool { return slices.Contains(f.visible, name) }

func getStatementSyntax(t testing.TB, dbType string) lexer.Syntax {
	t.Helper()
	e, err := all.Engines().Lookup(dbType)
	assert.NoError(t, err)
	return e.Describe().SQLRules.Syntax | e.Describe().Diagnostics().StatementSyntax
}

func TestRedactStatement(t *testing.T) {
	for _, test := range []struct{ dbType, sql, expected string }{
		{"postgres", "SELECT a, $2 FROM t -- secret\nWHERE b IN (1, 'x', $q$y$q$) GROUP BY 1, 2", "SELECT a, $2 FROM t WHERE b IN ($3, $4, $5) GROUP BY 1, 2"},
		{"postgres", "UPDATE t SET a = true WHERE b IS TRUE ORDER BY 42 = pin", "UPDATE t SET a = $1 WHERE b IS TRUE ORDER BY $2 = pin"},
		{"postgres", "SELECT 1, 'truncated secr", "SELECT $1, …"},
		{"postgres", "SELECT a /* truncated secr", "SELECT a …"},
		{"postgres", "SELECT a, 'secret \xc3", "SELECT a, …"},
		{"postgres", `SELECT 'a\' secret \'b'`, "SELECT …"},
		{"postgres", "BEGIN; SET app.token TO secret", "BEGIN; SET …"},
		{"postgres", "", noStatement},
		{"mysql", `INSERT INTO t VALUES ("secret", 0x41, x'41', -1.5e3)`, "INSERT INTO t VALUES (?, ?, ?, -?)"},
		{"mysql", `SELECT 'C:\', 'secret', '\'`, "SELECT …"},
		{"mysql", "SELECT /*!50000 'secret' */ 1", "SELECT …"},
		{"mysql", "CREATE USER a IDENTIFIED BY 'secret'", "CREATE …"},
		{"mssql", `SELECT [a] FROM t WHERE b = "secret" OR c = N'x' EXEC p secret`, "SELECT [a] FROM t WHERE b = ? OR c = ? EXEC …"},
		{"oracle", "SELECT q'[it's secret]', :name FROM t", "SELECT ?, :name FROM t"},
		{"oracle", `ALTER USER a IDENTIFIED BY "secret"`, "ALTER …"},
	} {
		assert.Equal(t, redactStatement(getStatementSyntax(t, test.dbType), fakeFilter{}, test.sql), test.expected)
	}
}

func TestRedactStatementHidesTables(t *testing.T) {
	filter := fakeFilter{visible: []string{"orders", "id"}, hidden: []string{"salaries"}}
	for sql, expected := range map[string]string{
		"SELECT id FROM orders":                    "SELECT id FROM orders",
		`SELECT id FROM orders, U&"s\0061laries"`:  hiddenStatement,
		"SELECT unlisted_column FROM other.table1": "SELECT _ FROM _._",
		"SELECT id FROM salar":                     "SELECT id FROM _",
	} {
		assert.Equal(t, redactStatement(getStatementSyntax(t, "postgres"), filter, sql), expected)
	}
}

// FuzzRedactStatement truncates a statement at any byte; no part of its literal may remain.
func FuzzRedactStatement(f *testing.F) {
	f.Add("it's", uint8(30))
	f.Add(`\`, uint8(200))
	f.Add("*/ -- \"\xff", uint8(36))
	syntaxes := []lexer.Syntax{getStatementSyntax(f, "postgres"), getStatementSyntax(f, "mysql"), getStatementSyntax(f, "mssql"), getStatementSyntax(f, "oracle")}
	f.Fuzz(func(t *testing.T, value string, length uint8) {
		for _, escaper := range []*strings.Replacer{strings.NewReplacer("'", "''"), strings.NewReplacer("'", `\'`, `\`, `\\`)} {
			literal := "'Z " + escaper.Replace(value) + " Z" + escaper.Replace(value) + "'"
			sql := "SELECT a FROM t WHERE b IN (" + literal + ", " + literal + ")"
			for _, syntax := range syntaxes {
				assert.NotContains(t, redactStatement(syntax, fakeFilter{}, sql[:min(len(sql), int(length))]), "Z")
				redactStatement(syntax, fakeFilter{hidden: []string{"t"}}, value)
			}
		}
	})
}

func TestChainsCoverCycles(t *testing.T) {
	graph := waitGraph{
		waitersOf:   map[string][]string{"1": {"2"}, "2": {"1", "3"}, "8": {"7"}, "9": {"8"}},
		waitSeconds: map[string]float64{"1": 1, "2": 1, "3": 1, "7": 1, "8": 1},
	}
	waiterCounts := map[string]int{}
	for root, links := range graph.listChains {
		waiterCounts[root] = len(links)
	}
	assert.Equal(t, waiterCounts, map[string]int{"1": 2, "9": 2})
}
