package mysql

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestCatalog(t *testing.T) {
	for name, start := range map[string]testdb.Starter{"mysql": testdb.MySQL, "mariadb": testdb.MariaDB} {
		t.Run(name, func(t *testing.T) {
			server, e := start(t), Engine{MariaDB: name == "mariadb"}
			if empty := enginetest.Load(t, e, enginetest.Open(t, e, server.Connection, server.Clients())); len(empty) > 0 {
				t.Errorf("an empty database has %v", empty)
			}
			server.Exec(t, `
				CREATE DATABASE other;
				CREATE TABLE other.person (id int PRIMARY KEY);
				CREATE TABLE person (id int PRIMARY KEY AUTO_INCREMENT, mood enum('it''s', 'a\\b', '', ',)') COMMENT 'Today',
					FOREIGN KEY (id) REFERENCES other.person (id)) COMMENT 'People';
				CREATE TABLE event (day int) PARTITION BY HASH (day) PARTITIONS 3;
				CREATE TABLE gone (a int); CREATE VIEW broken AS SELECT a FROM gone; DROP TABLE gone;
				CREATE USER reader IDENTIFIED BY 'reader';
				GRANT SELECT ON app.event TO reader`)
			t.Run("tables", func(t *testing.T) { testCatalogTables(t, e, server) })
			t.Run("slow ALTER", func(t *testing.T) { testVersionAfterSlowAlter(t, e, server) })
			t.Run("keywords", func(t *testing.T) { testPlainKeywords(t, e, server) })
		})
	}
}

func testCatalogTables(t *testing.T, e Engine, server *testdb.Server) {
	open := func(c engine.Config) engine.Session { return enginetest.Open(t, e, c, server.Clients()) }
	reader, nowhere := server.Connection, server.Connection
	reader.Username, reader.Password, nowhere.Database = "reader", "reader", ""

	if _, err := e.GetSchemaVersion(t.Context(), enginetest.Querier(open(reader)), engine.SchemaVersion{}); err != nil {
		t.Errorf("a login with few rights has no version: %v", err)
	}
	everywhere, err := e.LoadSchema(t.Context(), enginetest.Querier(open(nowhere)))
	if err != nil {
		t.Fatal(err)
	}
	var keys []string
	for _, table := range everywhere.Tables {
		if table.InSearchPath || table.Schema != "app" && table.Schema != "other" {
			t.Errorf("with no database, got %+v", table)
		}
		for _, key := range table.ForeignKeys {
			keys = append(keys, table.Schema+" to "+key.TargetSchema)
		}
	}
	tables := enginetest.Load(t, e, open(server.Connection))
	person := tables["person"]
	for _, pair := range [][2]any{
		{slices.Sorted(maps.Keys(tables)), []string{"broken", "event", "person"}},
		{slices.Sorted(maps.Keys(enginetest.Load(t, e, open(reader)))), []string{"event"}},
		{keys, []string{"app to other"}},
		{[]any{person.Comment, person.Columns[0].Default, len(person.ForeignKeys)}, []any{"People", "auto_increment", 0}},
		{person.Columns[1], engine.Column{Name: "mood", Type: "enum", Nullable: true, Comment: "Today", Enum: []string{"it's", `a\b`, "", ",)"}}},
	} {
		if diff := cmp.Diff(pair[1], pair[0]); diff != "" {
			t.Errorf("-expected +actual:\n%s", diff)
		}
	}
}

// testVersionAfterSlowAlter takes one version after the server has counted a statement,
// and one after that has taken effect.
func testVersionAfterSlowAlter(t *testing.T, e Engine, server *testdb.Server) {
	db := enginetest.Querier(enginetest.Open(t, e, server.Connection, server.Clients()))
	var others sync.WaitGroup
	holder := enginetest.Open(t, e, server.Connection, server.Clients())
	holding, release := context.WithCancel(t.Context())
	defer release()
	others.Go(func() {
		_, _ = engine.Collect(holding, holder, enginetest.Request("SELECT SLEEP(60), (SELECT COUNT(*) FROM event)"))
	})
	server.AwaitRunning(t, 1)
	others.Go(func() { server.Exec(t, "/* migration */ alter TABLE event ADD note text") })
	server.AwaitRunning(t, 2)
	during, duringErr := e.GetSchemaVersion(t.Context(), db, engine.SchemaVersion{})
	release()
	others.Wait()
	after, err := e.GetSchemaVersion(t.Context(), db, during)
	if duringErr != nil || err != nil || after == during {
		t.Errorf("got %v, %v, then %v, %v; expected two versions", during, duringErr, after, err)
	}
}

// testPlainKeywords has the server read each keyword that we would leave unquoted.
func testPlainKeywords(t *testing.T, e Engine, server *testdb.Server) {
	session := enginetest.Open(t, e, server.Connection, server.Clients())
	for word := range strings.FieldsSeq(server.Exec(t, "SELECT word FROM information_schema.keywords")) {
		if !e.IsPlainName(word) {
			continue
		}
		result, err := engine.Collect(t.Context(), session, enginetest.Request("SELECT "+word+" FROM (SELECT 7 AS `"+word+"`) t"))
		if err != nil || result.Table.Rows[0][0].Text != "7" {
			t.Errorf("%s needs quotes", word)
		}
	}
}

func FuzzSplitEnum(f *testing.F) {
	f.Add("it's", `a\b`)
	f.Add("", "','")
	f.Fuzz(func(t *testing.T, a, b string) {
		splitEnum(a + "('" + b)
		name, values := splitEnum("set(" + quoteLiteral(a) + "," + quoteLiteral(b) + ")")
		if name != "set" || !slices.Equal(values, []string{a, b}) {
			t.Errorf("got %s %q", name, values)
		}
	})
}
