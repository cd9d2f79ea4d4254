package sqlite

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

const createTableSQL = `CREATE TABLE "t(" ([a b] INTEGER PRIMARY KEY AUTOINCREMENT, -- CHECK (no)
	c decimal(9, 2) DEFAULT 'CHECK (no)' check (CAST(c AS text) IN (',', ')')), "d""" AS (c * (2)) STORED,
	CONSTRAINT "is positive" CHECK (c > 0)) STRICT`

func TestSplitTable(t *testing.T) {
	assert.Equal(t, Engine{}.parseStatement(createTableSQL).splitTable(engine.RelationName{}), []engine.Definition{
		{Kind: engine.ColumnDefinition, Name: "a b", Text: "AUTOINCREMENT"},
		{Kind: engine.CheckDefinition, Name: "#1", Text: "CHECK (CAST(c AS text) IN (',', ')'))"},
		{Kind: engine.ColumnDefinition, Name: `d"`, Text: "GENERATED ALWAYS AS (c * (2)) STORED"},
		{Kind: engine.CheckDefinition, Name: "is positive", Text: "CHECK (c > 0)"},
		{Kind: engine.PropertyDefinition, Name: "options", Text: "STRICT"},
	})
}

func FuzzParseStatement(f *testing.F) {
	f.Add(createTableSQL)
	f.Add("CREATE UNIQUE INDEX i ON t (a) WHERE")
	f.Add("(CHECK")
	f.Fuzz(func(t *testing.T, sql string) {
		statement := Engine{}.parseStatement(sql)
		statement.splitTable(engine.RelationName{})
		statement.getIndexText()
		assert.Contains(t, sql, statement.getTextAfter("WHERE"))
	})
}
