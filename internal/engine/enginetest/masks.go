package enginetest

import (
	"context"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// MaskedSQL applies a policy with a fake catalog, for a server that cannot be
// installed. getRows returns the rows of a look-up, with | between values and NULL
// for NULL. expected has a part of what each query must become, or of its error.
// It returns all the SQL that a server would have been sent, for a parser to check.
func MaskedSQL(t *testing.T, e engine.Engine, getRows func(sql string) []string, expected map[string]string) (sent []string) {
	t.Helper()
	rules, err := policy.Parse([]byte("{mask: {users.email: hash}, tables: {block: [payroll]}}"))
	if err != nil {
		t.Fatal(err)
	}
	enforcer := masking.Enforcer{
		Policy: rules, Engine: e, Cache: &masking.Cache{},
		Key: func(context.Context) (string, error) { return "key", nil },
		DB: func(_ context.Context, sql string) (*result.Table, error) {
			sent = append(sent, sql)
			table := &result.Table{}
			for _, line := range getRows(sql) {
				var row []result.Cell
				for text := range strings.SplitSeq(line, "|") {
					row = append(row, result.Cell{Text: strings.TrimPrefix(text, "NULL"), Null: text == "NULL"})
				}
				table.Rows = append(table.Rows, row)
			}
			return table, nil
		},
	}
	for sql, part := range expected {
		stmt, err := validator.Parse(e.Describe().Dialect(), sql, nil)
		if err != nil {
			t.Fatal(err)
		}
		var actual string
		if rewritten, err := enforcer.Rewrite(t.Context(), stmt, false); err != nil {
			actual = err.Error()
		} else if actual, sent = rewritten.SQL, append(sent, rewritten.SQL); rewritten.FingerprintQuery != "" {
			sent = append(sent, rewritten.FingerprintQuery)
		}
		if !strings.Contains(actual, part) {
			t.Errorf("%s\nwant %s\ngot  %s", sql, part, actual)
		}
	}
	return sent
}
