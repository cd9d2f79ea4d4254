package mssql

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// newFakeCatalog answers the look-ups from a list of objects in the schema dbo.
func newFakeCatalog(t *testing.T, isSysadmin bool) storedcode.Querier {
	t.Helper()
	objects := map[string][2]string{
		"tax":       {"function", "CREATE FUNCTION dbo.tax(@n int) RETURNS int WITH EXECUTE AS OWNER AS BEGIN RETURN (SELECT x.c.value('a', 'int') FROM rates x) END"},
		"taxed":     {"view", "CREATE VIEW taxed AS SELECT dbo.tax(n) t FROM orders WITH (NOLOCK) CROSS APPLY dbo.pure(n)"},
		"pure":      {"safe assembly", ""},
		"shell":     {"function", "CREATE FUNCTION shell() RETURNS int AS BEGIN DECLARE @r int EXEC @r = master..xp_cmdshell 'dir' RETURN 1 END"},
		"nested":    {"view", "CREATE VIEW nested AS SELECT 1 n FROM orders o, (inner_v JOIN b ON 1 = 1)"},
		"inner_v":   {"view", "CREATE VIEW inner_v AS SELECT [dbo].[shell]() s"},
		"remote":    {"view", "CREATE VIEW remote AS SELECT * FROM OPENQUERY(other, 'SELECT 1')"},
		"alias":     {"synonym", "[other].[db].[dbo].[t]"},
		"locking":   {"view", "CREATE VIEW locking AS SELECT * FROM orders WITH (TABLOCKX)"},
		"native":    {"assembly", ""},
		"computed":  {"computed column", "([dbo].[native]([id]))"},
		"secured":   {"row-security policy", "([dbo].[shell]())"},
		"encrypted": {"view", ""},
	}
	branchPattern := regexp.MustCompile(`(?s)SELECT (\d+) key_index.*?OBJECT_ID\(N'[^']*?\[(\w+)\]'\)`)
	return func(_ context.Context, sql string) (*result.Table, error) {
		_, err := validator.Parse(descriptor().Dialect(), sql, nil)
		assert.NoError(t, err)
		found := &result.Table{}
		if strings.Contains(sql, "has_servers") || isSysadmin && strings.Contains(sql, "can_harm") {
			found.Rows = [][]result.Cell{{{Text: "1"}}}
		}
		for _, key := range branchPattern.FindAllStringSubmatch(sql, -1) {
			if object, exists := objects[key[2]]; exists {
				found.Rows = append(found.Rows, []result.Cell{{Text: key[1]}, {Text: "7"}, {Text: object[0]}, {Text: "dbo"}, {Text: key[2]}, {Text: object[1]}})
			}
		}
		return found, nil
	}
}

func TestStoredCodeWithFakeCatalog(t *testing.T) {
	for _, c := range []struct {
		sql        string
		isSysadmin bool
		expected   string
	}{
		{"SELECT dbo.tax(1), CAST(1 AS Phone) FROM taxed", true, ""},
		{"SELECT * FROM encrypted", false, ""},
		{"SELECT * FROM encrypted", true, "GRANT VIEW DEFINITION"},
		{"SELECT * FROM nested", false, `view "dbo.nested" -> view "dbo.inner_v" -> function "dbo.shell" -> "xp_cmdshell", which runs`},
		{"SELECT * FROM remote", true, `"OPENQUERY", which reaches other servers`},
		{"SELECT * FROM alias", true, `"other.db.dbo.t", which reaches other servers`},
		{"SELECT * FROM locking", true, "TABLOCKX"},
		{"SELECT * FROM computed", true, `CLR code "dbo.native"`},
		{"SELECT * FROM secured", true, "xp_cmdshell"},
		{"SELECT * FROM native(1)", true, "SAFE"},
	} {
		t.Run(c.sql, func(t *testing.T) {
			checker := storedcode.Checker{Catalog: codeCatalog{}, Query: newFakeCatalog(t, c.isSysadmin), Cache: &storedcode.Cache{}}
			stmt, err := validator.Parse(descriptor().Dialect(), c.sql, nil)
			assert.NoError(t, err)
			verdict, err := checker.Check(t.Context(), []*ast.Statement{stmt})
			if c.expected != "" {
				assert.ErrorCode(t, err, fault.FunctionNotAllowed, c.expected)
				return
			}
			assert.NoError(t, err)
			_, err = validator.Parse(descriptor().Dialect(), "SELECT 1 WHERE "+verdict.Precondition, nil)
			assert.NoError(t, err)
		})
	}
}

func FuzzScanDefinition(f *testing.F) {
	f.Add("EXEC @r = a..b; SELECT * FROM a.b.c.d, e CROSS APPLY f.g(1)")
	f.Fuzz(func(t *testing.T, text string) {
		object := &storedcode.Object{}
		codeCatalog{}.scanDefinition(object, "", "OPENQUERY(a, 'b');"+text)
		if object.Opaque == "" && object.References[0].Hazard == "" {
			t.Fatalf("the denied call before %q was not reported", text)
		}
	})
}
