package enginetest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// Querier returns an [engine.CatalogQuerier] on one session.
func Querier(session engine.Session) engine.CatalogQuerier {
	return func(ctx context.Context, sql string) (*result.Table, error) {
		req := Request(sql)
		req.Limits = result.Limits{Rows: 1_000_000, Bytes: 256 << 20, Cell: 1 << 20}
		response, err := engine.Collect(ctx, session, req)
		return response.Table, err
	}
}

// Load returns the tables of a session's database, by name.
func Load(t testing.TB, e engine.Engine, session engine.Session) map[string]*engine.Table {
	t.Helper()
	schema, err := e.Catalog().LoadSchema(t.Context(), Querier(session))
	if err != nil {
		t.Fatal(err)
	}
	tables := map[string]*engine.Table{}
	for _, table := range schema.Tables {
		tables[table.Name] = table
	}
	return tables
}

// quoteNames turns each <name> in sql into the engine's quoted name.
func (t *fixture) quoteNames(sql string) string {
	for {
		before, rest, found := strings.Cut(sql, "<")
		if !found {
			return sql
		}
		name, after, _ := strings.Cut(rest, ">")
		sql = before + t.Engine.SQLBuilder().QuoteName(name) + after
	}
}

func testCatalog(t *fixture) {
	exec := func(sql string) { t.Exec(t, t.quoteNames(sql)) }
	// The keys' order is neither the column order nor alphabetical.
	exec("CREATE TABLE <Cat Order> (<no> int NOT NULL, <région> int NOT NULL, <select> varchar(20), PRIMARY KEY (<région>, <no>))")
	defer exec("DROP TABLE <Cat Order>")
	exec("CREATE TABLE <cat_line> (<id> int NOT NULL PRIMARY KEY, <a> int DEFAULT 7, <b> int, CONSTRAINT <cat_key> FOREIGN KEY (<b>, <a>) REFERENCES <Cat Order> (<région>, <no>))")
	defer exec("DROP TABLE <cat_line>")
	exec("CREATE UNIQUE INDEX <cat_pair> ON <cat_line> (<b>, <a>)")
	exec("CREATE VIEW <cat_view> AS SELECT <id> FROM <cat_line>")
	defer exec("DROP VIEW <cat_view>")

	tables := Load(t, t.Engine, t.getSession())
	order, line, view := tables["Cat Order"], tables["cat_line"], tables["cat_view"]
	if order == nil || line == nil || view == nil {
		t.Fatalf("a table is missing from %v", tables)
	}
	var columns []string
	for _, column := range order.Columns {
		columns = append(columns, fmt.Sprint(column.Name, " ", column.Nullable))
	}
	assert.Equal(t, columns, []string{"no false", "région false", "select true"})
	assert.Equal(t, strings.HasSuffix(order.Columns[2].Type, "(20)"), true)
	assert.Equal(t, strings.Trim(line.Columns[1].Default, "() "), "7")
	assert.Equal(t, []bool{order.InSearchPath, order.View, view.View}, []bool{true, false, true})
	assert.Equal(t, order.PrimaryKey, []string{"région", "no"})
	assert.Equal(t, line.Indexes, []engine.Index{{Name: "cat_pair", Columns: []string{"b", "a"}, Unique: true}})
	keyName := "cat_key"
	if t.Engine.Describe().IsEmbedded() { // SQLite's catalog keeps no constraint names
		keyName = "#0"
	}
	assert.Equal(t, line.ForeignKeys, []engine.ForeignKey{
		{Name: keyName, Columns: []string{"b", "a"}, TargetSchema: order.Schema, TargetTable: order.Name, TargetColumns: []string{"région", "no"}},
	})
	assert.Equal(t, len(view.Columns), 1)
	definitions, err := t.Engine.Catalog().LoadDefinitions(t.Context(), Querier(t.getSession()), engine.RelationName{Schema: view.Schema, Name: view.Name})
	assert.NoError(t, err)
	assert.Contains(t, fmt.Sprint(definitions), "cat_line")

	exec("INSERT INTO <Cat Order> VALUES (1, 2, 'x')")
	exec("INSERT INTO <Cat Order> VALUES (1, 3, 'x')")
	sql := "SELECT v FROM (" + t.Engine.SQLBuilder().BuildLimitedSelect(1, t.quoteNames(t.Engine.SQLBuilder().BuildTextCast("<no>")+" AS v FROM <Cat Order>")) + ") s"
	if _, err := validator.Validate(t.Engine.Describe().Dialect(), sql, nil); err != nil {
		t.Errorf("%s: %v", sql, err)
	}
	assert.Equal(t, t.runQuery(sql).Rows, [][]result.Cell{{{Text: "1"}}})
}

func testSchemaVersion(t *fixture) {
	var last engine.SchemaVersion
	var seen []uint64
	for _, change := range []string{
		"CREATE TABLE cat_version (a int)",
		"ALTER TABLE cat_version ADD b int",
		"CREATE INDEX cat_version_a ON cat_version (a)",
		"ALTER TABLE cat_version DROP COLUMN b",
		"DROP TABLE cat_version",
	} {
		t.Exec(t, change)
		now, err := t.Engine.Catalog().GetSchemaVersion(t.Context(), Querier(t.getSession()), last)
		if err != nil || slices.Contains(seen, now.Schema) {
			t.Errorf("%s: got %v or an earlier schema version, expected a new one", change, err)
		}
		last = now
		seen = append(seen, now.Schema)
	}
}
