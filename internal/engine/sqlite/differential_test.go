package sqlite_test

import (
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/sqlite"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestRowsArePrefixOfPlainConnection(t *testing.T) {
	server := testdb.SQLite(t)
	newMode := func(name, enable, revert string) enginetest.ServerMode {
		return enginetest.ServerMode{Name: name, Enable: func(t *testing.T) {
			server.Exec(t, enable)
			t.Cleanup(func() { server.Exec(t, revert) })
		}}
	}
	enginetest.RunDifferential(t, enginetest.Differential{
		Engine: sqlite.Engine{}, Connection: server.Connection, Exec: server.Exec,
		QueryReference: func(t testing.TB, sql string) [][]result.Cell {
			return queryPlainConnection(t, server.Connection.Database, sql)
		},
		Expressions: []string{
			"a.amount / 3", "a.label + 0", "json_object('k', a.label)", "typeof(a.amount)", "date(a.id * 86400, 'unixepoch')",
			"(SELECT group_concat(b.label ORDER BY b.id) FROM diff_item b)", "9223372036854775807 - a.id", "a.label || char(0, 10) || 'x'",
			"(WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 5000) SELECT sum(i) FROM n)",
		},
		Modes: []enginetest.ServerMode{
			newMode("wal", "PRAGMA journal_mode = WAL", "PRAGMA journal_mode = DELETE"),
			newMode("analyzed", "CREATE INDEX diff_bucket ON diff_item (bucket); ANALYZE", "DROP INDEX diff_bucket"),
		},
	})
}

func queryPlainConnection(t testing.TB, path, sql string) (rows [][]result.Cell) {
	conn, err := sqlite3.Open(path)
	assert.NoError(t, err)
	defer conn.Close()
	stmt, _, err := conn.Prepare(sql)
	assert.NoError(t, err)
	for stmt.Step() {
		row := make([]result.Cell, stmt.ColumnCount())
		for i := range row {
			row[i] = result.Cell{Null: stmt.ColumnType(i) == sqlite3.NULL, Text: stmt.ColumnText(i)}
		}
		rows = append(rows, row)
	}
	assert.NoError(t, stmt.Close())
	return rows
}
