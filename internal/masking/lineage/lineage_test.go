package lineage_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking/lineage"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/validatortest"
)

// analyze gives every table in stmt the columns id (its key), name, token (default mask), email (hash) and phone (redact).
func analyze(stmt *ast.Statement, dbType string, isView bool) (*lineage.Result, error) {
	var table lineage.Table
	masks := []policy.Mask{policy.MaskNone, policy.MaskNone, policy.MaskCredential, policy.MaskHash, policy.MaskRedact}
	for i, name := range []string{"id", "name", "token", "email", "phone"} {
		if dbType == "oracle" {
			name = strings.ToUpper(name)
		}
		table.Columns = append(table.Columns, lineage.Column{Name: name, Text: i > 0, Key: i == 0, Mask: masks[i]})
	}
	tables := make([]lineage.Table, len(stmt.Tables))
	for i := range tables {
		tables[i] = table
	}
	options := lineage.Options{IsView: isView, FoldsNames: dbType == "postgres" || dbType == "oracle", RowTypes: dbType == "postgres"}
	return lineage.Analyze(stmt, tables, options)
}

// describe returns the violation's use, or a letter for each output: . for no mask, h, c, r
// or w for hash, credential, redact or withheld, and in upper case if it holds real values.
func describe(t *testing.T, dbType, sql string, isView bool) string {
	t.Helper()
	stmt, err := validator.Parse(validatortest.GetDialect(t, dbType), sql, nil)
	assert.NoError(t, err)
	result, err := analyze(stmt, dbType, isView)
	if violation, ok := errors.AsType[*lineage.Violation](err); ok {
		return [...]string{"computed", "compared", "grouped", "sorted", "unverified"}[violation.Use]
	}
	if err != nil {
		return "too large"
	}
	var letters strings.Builder
	for _, output := range result.Outputs {
		letter := ".hcrw"[output.Mask : output.Mask+1]
		if output.IsCompared {
			letter = strings.ToUpper(letter)
		}
		letters.WriteString(letter)
	}
	return letters.String()
}

func TestStatements(t *testing.T) {
	for _, c := range [][3]string{
		{"postgres", "SELECT * FROM t WHERE phone IS NULL", "..chr"},
		{"postgres", "SELECT a.token, a.email, b.token FROM t a JOIN t b ON a.token = b.email", "Chc"},
		{"postgres", "SELECT DISTINCT * FROM t", "..chr"},
		{"postgres", "SELECT DISTINCT a.id, b.phone FROM t a, t b", "grouped"},
		{"postgres", "SELECT phone FROM t GROUP BY ROLLUP (id, phone)", "grouped"},
		{"postgres", "WITH c AS (SELECT * FROM t) SELECT DISTINCT a.id, b.phone FROM c a, c b", "grouped"},
		{"postgres", "SELECT token FROM t UNION ALL SELECT token FROM t GROUP BY 1", "C"},
		{"postgres", "SELECT count(DISTINCT v) FROM (SELECT token v FROM t UNION ALL SELECT 'x') x", "grouped"},
		{"postgres", "SELECT 1 FROM t a, t b WHERE a.token = b.id::text", "compared"},
		{"postgres", "SELECT to_json(t) FROM t WHERE token IN (SELECT token FROM t)", "unverified"},
		{"postgres", "SELECT id AS token FROM t ORDER BY token", "."},
		{"postgres", "SELECT token AS id FROM t ORDER BY id", "sorted"},
		{"postgres", "SELECT f.*, token FROM t, f() f ORDER BY 2", "sorted"},
		{"postgres", "SELECT 1 FROM t WHERE EXISTS (SELECT FROM f() a JOIN f() b ON token = 'x', (SELECT 1 AS token) c)", "compared"},
		{"postgres", "WITH RECURSIVE c (v) AS (SELECT '' UNION ALL SELECT token FROM c, t WHERE v < 'm') SELECT 1 FROM c", "computed"},
		{"postgres", "WITH RECURSIVE c AS (SELECT token FROM t) CYCLE token SET a USING b SELECT 1 FROM c", "computed"},
		{"mysql", "SELECT group_concat(token ORDER BY 1) FROM t", "sorted"},
		{"mysql", "SELECT 1 FROM t GROUP BY token DESC", "sorted"},
		{"mysql", "SELECT tökén FROM t ORDER BY 1", "sorted"},
		{"mysql", "SELECT name AS 合計, token FROM t HAVING 合計 > ''", ".c"},
		{"mysql", "WITH C AS (SELECT DISTINCT token AS v FROM t) SELECT * FROM c", "unverified"},
		{"sqlite", "SELECT token AS a FROM t UNION ALL SELECT token FROM t ORDER BY token", "sorted"},
		{"sqlite", "SELECT 1 FROM t a, t b WHERE (WITH c AS (SELECT a.token = b.token) SELECT (SELECT * FROM c) FROM (SELECT 'x' token) b)", "compared"},
		{"sqlite", "SELECT 1 FROM t a, (SELECT 1) b NATURAL JOIN (SELECT 'x' AS token) c", "compared"},
		{"mssql", "SELECT doc FROM (SELECT DISTINCT name, token FROM t FOR JSON PATH) x (doc)", "unverified"},
		{"mssql", "SELECT token.value('.', 'int') FROM t", "computed"},
		{"oracle", "SELECT * FROM t PIVOT (count(id) FOR name IN ('a'))", "computed"},
		{"oracle", "SELECT a.token FROM t a, t b WHERE a.token = b.token (+)", "C"},
	} {
		if actual := describe(t, c[0], c[1], false); actual != c[2] {
			t.Errorf("%s: %s: got %s, expected %s", c[0], c[1], actual, c[2])
		}
	}
}

func TestViews(t *testing.T) {
	for sql, expected := range map[string]string{
		"SELECT id, upper(token), (SELECT 1 FROM t WHERE token > 'a'), email FROM t":                                  ".wwh",
		"SELECT id FROM (SELECT id, upper(token) AS v FROM t) x WHERE v IS NULL":                                      "computed",
		"SELECT a.id FROM t a JOIN t b ON a.token::text = b.token::text":                                              ".",
		"SELECT a.id FROM t a JOIN t b USING (phone)":                                                                 "grouped",
		"WITH RECURSIVE a AS (SELECT (SELECT id FROM b)), b AS (SELECT id FROM t WHERE token > 'a') SELECT id FROM b": "compared",
	} {
		if actual := describe(t, "postgres", sql, true); actual != expected {
			t.Errorf("%s: got %s, expected %s", sql, actual, expected)
		}
	}
}

func TestSuperlinearWorkIsRefused(t *testing.T) {
	sql := "WITH c0 AS (SELECT * FROM t)"
	for i := range 60 {
		sql += fmt.Sprintf(", c%d AS (SELECT *, * FROM c%d)", i+1, i)
	}
	assert.Equal(t, describe(t, "postgres", sql+" SELECT 1 FROM c60", false), "too large")
	for _, sql := range []string{
		"SELECT token" + strings.Repeat(",id", 40_000) + " FROM t UNION ALL SELECT 1 ORDER BY id" + strings.Repeat(",id", 40_000),
		"SELECT token" + strings.Repeat(",x.y", 30_000) + " FROM t " + strings.Repeat("a", 100_000),
	} {
		assert.Equal(t, describe(t, "mysql", sql, false), "too large")
	}
}

// FuzzAnalyze checks that no statement causes a panic.
func FuzzAnalyze(f *testing.F) {
	dbTypes := []string{"postgres", "mysql", "sqlite", "mssql", "oracle"}
	names := strings.NewReplacer(" a ", " token ", " b ", " email ", "(a", "(token")
	for _, e := range validatortest.LoadExamples(f, "../../validator/testdata/reads.txt") {
		if index := slices.Index(dbTypes, e.DBType); index >= 0 {
			f.Add(uint8(index), names.Replace(e.SQL))
		}
	}
	f.Fuzz(func(t *testing.T, index uint8, sql string) {
		dbType := dbTypes[int(index)%len(dbTypes)]
		if stmt, err := validator.Parse(validatortest.GetDialect(t, dbType), sql, nil); err == nil {
			_, _ = analyze(stmt, dbType, false)
			_, _ = analyze(stmt, dbType, true)
		}
	})
}

func TestMutatedStatementsCauseNoPanic(t *testing.T) {
	m, r := validatortest.NewMutator(t, "../../validator/testdata"), rand.New(rand.NewPCG(3, 5))
	names, analyzedCount := strings.NewReplacer(" a ", " token ", " b ", " email "), 0
	for range 40_000 {
		dbType, sql := m.Next(r)
		if stmt, err := validator.Parse(validatortest.GetDialect(t, dbType), names.Replace(sql), nil); err == nil {
			if _, err := analyze(stmt, dbType, r.IntN(2) == 0); errors.Is(err, lineage.ErrTooLarge) {
				t.Errorf("%s: %v", sql, err)
			}
			analyzedCount++
		}
	}
	if analyzedCount < 1000 {
		t.Errorf("only %d statements were analyzed", analyzedCount)
	}
}
