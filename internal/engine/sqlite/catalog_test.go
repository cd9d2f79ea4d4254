package sqlite_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/sqlite"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestCatalogOfALooseSchema(t *testing.T) {
	server := testdb.SQLite(t)
	server.Exec(t, `
		CREATE TABLE Parent (ID INTEGER PRIMARY KEY AUTOINCREMENT);
		CREATE TABLE child (
			a REFERENCES PARENT, -- CHECK (a IN ('no'))
			b REFERENCES parent (id), c REFERENCES missing (id),
			mood TEXT DEFAULT 'CHECK (b IN (''no''))' check ( "Mood" in ('it''s', 'a,b') ));
		INSERT INTO Parent VALUES (1), (50);
		CREATE VIRTUAL TABLE notes USING fts5(body);
		CREATE VIEW broken AS SELECT * FROM gone;
		CREATE TABLE big AS WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 30000) SELECT i FROM n;
		ANALYZE big;
		PRAGMA writable_schema = ON;
		INSERT INTO sqlite_schema VALUES ('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING unknown(v)')`)
	tables := enginetest.Load(t, sqlite.Engine{}, enginetest.Open(t, sqlite.Engine{}, server.Connection, nil))

	rows := map[string]int64{}
	for name, table := range tables {
		rows[name] = table.Rows
	}
	toParent := func(name, column string) engine.ForeignKey {
		return engine.ForeignKey{Name: name, Columns: []string{column}, TargetSchema: "main", TargetTable: "Parent", TargetColumns: []string{"ID"}}
	}
	child := tables["child"]
	for _, pair := range [][2]any{
		{rows, map[string]int64{"Parent": 2, "child": 0, "notes": 0, "big": 30000, "vectors": -1}},
		{child.ForeignKeys, []engine.ForeignKey{toParent("#2", "a"), toParent("#1", "b")}},
		{[][]string{child.Columns[0].Enum, child.Columns[1].Enum, child.Columns[3].Enum}, [][]string{nil, nil, {"it's", "a,b"}}},
		{len(tables["notes"].Columns), 1},
	} {
		if diff := cmp.Diff(pair[1], pair[0]); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}
