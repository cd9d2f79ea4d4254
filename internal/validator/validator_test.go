package validator_test

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/mssql"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/mysql"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/oracle"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/sqlite"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/parser"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/validatortest"
)

var engines = engine.Set{postgres.Engine{}, mysql.Engine{}, mysql.Engine{MariaDB: true}, sqlite.Engine{}, mssql.Engine{}, oracle.Engine{}}

func getEngine(t testing.TB, dbType string) engine.Engine {
	t.Helper()
	e, err := engines.Lookup(dbType)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func accept(t testing.TB, dbType, sql string) *ast.Statement {
	t.Helper()
	stmt, err := validator.Parse(getEngine(t, dbType).Describe().Dialect(), sql, nil)
	if err != nil {
		t.Fatalf("%s: %.200s: %v", dbType, sql, err)
	}
	return stmt
}

func loadExamples(t testing.TB, file string) []validatortest.Example {
	t.Helper()
	return validatortest.LoadExamples(t, "testdata/"+file)
}

func TestReadsAreAccepted(t *testing.T) {
	for _, e := range loadExamples(t, "reads.txt") {
		for _, sql := range []string{e.SQL, "\r\n\t" + e.SQL + "\r\n;\r\n"} {
			if _, err := validator.Validate(getEngine(t, e.DBType).Describe().Dialect(), sql, nil); err != nil {
				t.Errorf("%s: %q: %v", e.DBType, sql, err)
			}
		}
	}
}

func TestOtherStatementsAreRefused(t *testing.T) {
	for _, e := range loadExamples(t, "refusals.txt") {
		_, err := validator.Validate(getEngine(t, e.DBType).Describe().Dialect(), e.SQL, nil)
		if !fault.Is(err, e.Code) || fault.From(err).Hint == "" {
			t.Errorf("%s: %q: got %#v, expected %s and a hint", e.DBType, e.SQL, err, e.Code)
		}
	}
}

func TestRefusalNamesConstructAndPosition(t *testing.T) {
	for _, c := range []struct{ dbType, sql, want string }{
		{"postgres", "SELECT 'é'\r\nFROM é FOR  UPDATE", `"FOR  UPDATE" takes locks that block others (line 2, column 8)`},
		{"postgres", "SELECT pg_sleep(1)", `the function "pg_sleep" is not allowed: it only waits or burns time (line 1, column 8)`},
		{"postgres", "SELECT 1 --\r; DROP TABLE t", "a second statement follows the first (line 1, column 15)"},
		{"mssql", "SELECT 1 --\rCOMMIT", "cannot read a comment with a line break other than LF or CRLF (line 1, column 10)"},
		{"mssql", "SELECT a FROM t WITH (NOLOCK, UPDLOCK)", `"UPDLOCK" takes locks that block others (line 1, column 31)`},
		{"sqlite", "SELECT \uFEFFa", "cannot read a byte order mark (U+FEFF) (line 1, column 8)"},
		{"mysql", "SELECT '\x00'", "cannot read a NUL character (line 1, column 9)"},
		{"mysql", "SELECT '\xbf\\''", "cannot read a byte that is not UTF-8 (line 1, column 9)"},
	} {
		if _, err := validator.Validate(getEngine(t, c.dbType).Describe().Dialect(), c.sql, nil); err == nil || err.Error() != c.want {
			t.Errorf("%q: got %v, expected %s", c.sql, err, c.want)
		}
	}
}

func TestRefusalGivesTheNextStep(t *testing.T) {
	for _, c := range []struct{ dbType, sql, message, hint string }{
		{"mssql", "SELECT a FROM t LIMIT 5", "no LIMIT here (line 1, column 17)", "TOP"},
		{"oracle", "SELECT a FROM t ORDER BY a LIMIT 5", "no LIMIT here", "FETCH FIRST"},
		{"postgres", "SELECT TOP 5 a FROM t", "no TOP here (line 1, column 8)", "LIMIT"},
		{"mysql", "SELECT a FROM t FULL OUTER JOIN u ON 1", "no FULL here", "UNION ALL"},
		{"mariadb", "SELECT a::int FROM t", "no :: here", "CAST"},
		{"mysql", "SELECT a, load FROM t", `"load"`, "quotes"},
		{"mssql", "USE app; SELECT 1", `"USE"`, "before each table"},
		{"mssql", "EXEC sp_help t", `"EXEC"`, "describeTable"},
		{"sqlite", "PRAGMA user_version = 2", "PRAGMA", "no value"},
	} {
		_, err := validator.Validate(getEngine(t, c.dbType).Describe().Dialect(), c.sql, nil)
		if err == nil || !strings.Contains(err.Error(), c.message) || !strings.Contains(fault.From(err).Hint, c.hint) {
			t.Errorf("%s: got %#v, expected %s and %s", c.sql, err, c.message, c.hint)
		}
	}
}

func TestAllowFunctions(t *testing.T) {
	for _, c := range []struct {
		call, entry string
		want        bool
	}{
		{"tax_rate(1)", "tax_rate", true},
		{"billing.tax_rate(1)", "tax_rate", true},
		{"billing.tax_rate", "Billing.Tax_Rate", true},
		{"utl_http.request('x')", "utl_http.request", true},
		{"tax_rate(1)", "billing.tax_rate", false},
		{"other.tax_rate(1)", "billing.tax_rate", false},
		{"billing.tax_rate(1)", "billing", false},
	} {
		stmt, err := validator.Parse(oracle.Engine{}.Describe().Dialect(), "SELECT "+c.call+" FROM t", []string{c.entry})
		if got := err == nil && stmt.Functions[0].Allowed; got != c.want {
			t.Errorf("%s under %s: allowed is %v (%v)", c.call, c.entry, got, err)
		}
	}
}

func TestSizeAndNestingAreLimited(t *testing.T) {
	const n = 10_000
	for _, e := range engines {
		for _, sql := range []string{
			"SELECT '" + strings.Repeat("a", validator.MaxBytes) + "'",
			"SELECT " + strings.Repeat("(", n) + "1" + strings.Repeat(")", n),
			"SELECT " + strings.Repeat("CASE WHEN ", n),
			"SELECT " + strings.Repeat("1 BETWEEN ", n) + "1",
			"SELECT 1 FROM " + strings.Repeat("(", n),
			strings.Repeat("WITH c AS (", parser.MaxWithDepth+1) + "SELECT 1" + strings.Repeat(") SELECT 1", parser.MaxWithDepth+1),
		} {
			if _, err := validator.Validate(e.Describe().Dialect(), sql, nil); !fault.Is(err, fault.TooLarge) {
				t.Errorf("%s: %.30s: got %v", e.Describe().Type, sql, err)
			}
		}
	}
}

func TestLongStatementsAreAccepted(t *testing.T) {
	for _, dbType := range engines.Types() {
		for _, parts := range [][3]string{
			{"SELECT a FROM t WHERE a IN (1", ",1", ")"},
			{"SELECT 1 FROM t", " JOIN t ON a=b", ""},
			{"SELECT 1 FROM t JOIN u ON a=b", " AND t.a=u.b", ""},
			{"SELECT 1 FROM t", " UNION SELECT 1 FROM t", ""},
			{"WITH c AS (SELECT 1 FROM t)", ",c AS (SELECT 1 FROM c)", " SELECT 1 FROM c"},
			{"SELECT t", ".a", " FROM t"},
			{"SELECT 1 FROM t WHERE", " NOT", " a"},
		} {
			accept(t, dbType, parts[0]+strings.Repeat(parts[1], (validator.MaxBytes-100)/len(parts[1]))+parts[2])
		}
		accept(t, dbType, "SELECT "+strings.Repeat("(", 200)+"1"+strings.Repeat(" + 1)", 200)+" FROM t")
	}
}

func BenchmarkValidate(b *testing.B) {
	for name, sql := range map[string]string{
		"short": "SELECT name, composer FROM track WHERE track_id = 42",
		"typical": `SELECT c.country, count(*) AS invoices, sum(i.total) AS revenue FROM customer c
			JOIN invoice i ON i.customer_id = c.customer_id WHERE i.invoice_date >= '2024-01-01'
			GROUP BY c.country ORDER BY revenue DESC LIMIT 10`,
	} {
		b.Run(name, func(b *testing.B) {
			dialect := postgres.Engine{}.Describe().Dialect()
			b.ReportAllocs()
			for b.Loop() {
				if _, err := validator.Validate(dialect, sql, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
