package savedquery

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query/querytest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

type fixture struct {
	*querytest.Project
	t *testing.T
}

func newFixture(t *testing.T, server *testdb.Server) *fixture {
	t.Helper()
	return &fixture{querytest.NewProject(t, server), t}
}

func (f *fixture) runQuery(text, encodedArguments string) (rows [][]result.Cell, err error) {
	f.t.Helper()
	q, err := parseQuery("q", text)
	assert.NoError(f.t, err)
	err = f.UseDatabase(f.t.Context(), func(db *query.Database) error {
		sql, err := q.Bind(f.t.Context(), db, decodeArguments(f.t, encodedArguments))
		if err != nil {
			return err
		}
		collected, err := db.Collect(f.t.Context(), query.Statement{SQL: sql})
		if err == nil {
			rows = collected.Table.Rows
		}
		return err
	})
	return rows, err
}

// assertRow asserts that a query returns one row.
func (f *fixture) assertRow(text, encodedArguments string, expected ...string) {
	f.t.Helper()
	rows, err := f.runQuery(text, encodedArguments)
	if err != nil {
		f.t.Fatalf("%s with %s: %v", text, encodedArguments, err)
	}
	var row []result.Cell
	for _, text := range expected {
		row = append(row, result.Cell{Text: text})
	}
	assert.Equal(f.t, rows, [][]result.Cell{row})
}

func decodeArguments(t *testing.T, encoded string) (arguments Arguments) {
	t.Helper()
	assert.NoError(t, json.Unmarshal([]byte(encoded), &arguments))
	return arguments
}

func writeFile(t *testing.T, projectDir, name, text string) {
	t.Helper()
	path := filepath.Join(projectDir, name)
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}
