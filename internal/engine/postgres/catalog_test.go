package postgres_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestCatalog(t *testing.T) {
	for name, start := range map[string]testdb.Starter{"new": testdb.NewPostgres, "old": testdb.OldPostgres} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			server.Exec(t, `
				CREATE TYPE mood AS ENUM ('sad', 'it''s "ok"');
				CREATE SCHEMA crm;
				CREATE TABLE crm.person (id serial PRIMARY KEY, moods mood[], seen timestamp(3) with time zone, born timestamp, gone int,
					email varchar(9), twice int GENERATED ALWAYS AS (id * 2) STORED);
				ALTER TABLE crm.person DROP gone;
				CREATE UNIQUE INDEX living ON crm.person (email, lower(email)) INCLUDE (id) WHERE born IS NOT NULL;
				COMMENT ON TABLE crm.person IS 'People';
				COMMENT ON COLUMN crm.person.born IS 'In UTC';
				CREATE TABLE event (day int, person int) PARTITION BY RANGE (day);
				CREATE TABLE event_a PARTITION OF event FOR VALUES FROM (0) TO (10);
				CREATE TABLE event_b PARTITION OF event FOR VALUES FROM (10) TO (99) PARTITION BY RANGE (day);
				CREATE TABLE event_c PARTITION OF event_b DEFAULT;
				ALTER TABLE event_a ADD FOREIGN KEY (person) REFERENCES crm.person;
				ALTER TABLE event_c ADD FOREIGN KEY (person) REFERENCES crm.person;
				INSERT INTO event SELECT generate_series(0, 39);
				CREATE MATERIALIZED VIEW days AS SELECT day FROM event;
				CREATE ROLE reader LOGIN PASSWORD 'reader';
				GRANT SELECT ON days, crm.person TO reader;
				ANALYZE event_a, event_c`)
			t.Run("tables", func(t *testing.T) { testCatalogTables(t, server) })
			t.Run("version", func(t *testing.T) { testSchemaVersion(t, server) })
			t.Run("keywords", func(t *testing.T) {
				for word := range strings.FieldsSeq(server.Exec(t, "SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T')")) {
					if (postgres.Engine{}).IsPlainName(word) {
						t.Errorf("%s needs quotes", word)
					}
				}
			})
		})
	}
}

func TestRowEstimateOfEmptyTable(t *testing.T) {
	server := testdb.NewPostgres(t)
	server.Exec(t, `CREATE TABLE analyzed (id int); ANALYZE analyzed; CREATE TABLE unanalyzed (id int)`)
	expected := int64(0)
	if server.Exec(t, "SELECT 'version ' || (current_setting('server_version_num')::int < 140000)") == "version true" {
		expected = -1
	}
	tables := enginetest.Load(t, postgres.Engine{}, openSession(t, server))
	assert.Equal(t, []int64{tables["analyzed"].Rows, tables["unanalyzed"].Rows}, []int64{expected, -1})
}

func testCatalogTables(t *testing.T, server *testdb.Server) {
	e := postgres.Engine{}
	tables := enginetest.Load(t, e, openSession(t, server))
	login := server.Connection
	login.Username, login.Password = "reader", "reader"
	readable := enginetest.Load(t, e, enginetest.Open(t, e, login, server.Clients()))
	event := tables["event"]
	for _, pair := range [][2]any{
		{slices.Sorted(maps.Keys(tables)), []string{"days", "event", "person"}},
		{slices.Sorted(maps.Keys(readable)), []string{"days"}},
		{[]any{event.InSearchPath, event.Rows, event.Partitions, len(event.ForeignKeys), tables["days"].View}, []any{true, int64(40), 2, 1, true}},
		{tables["person"], &engine.Table{
			Schema: "crm", Name: "person", Comment: "People", Rows: -1, PrimaryKey: []string{"id"},
			Columns: []engine.Column{
				{Name: "id", Type: "integer", Default: "nextval('crm.person_id_seq'::regclass)"},
				{Name: "moods", Type: "mood[]", Nullable: true, Enum: []string{"sad", `it's "ok"`}},
				{Name: "seen", Type: "timestamptz(3)", Nullable: true},
				{Name: "born", Type: "timestamp", Nullable: true, Comment: "In UTC"},
				{Name: "email", Type: "varchar(9)", Nullable: true},
				{Name: "twice", Type: "integer", Nullable: true, Default: "generated"},
			},
			Indexes: []engine.Index{{Name: "living", Columns: []string{"email", "(expression)"}, Unique: true, Partial: true, Predicate: "born IS NOT NULL"}},
		}},
	} {
		if diff := cmp.Diff(pair[1], pair[0]); diff != "" {
			t.Errorf("-expected +actual:\n%s", diff)
		}
	}
}

func testSchemaVersion(t *testing.T, server *testdb.Server) {
	db := enginetest.Querier(openSession(t, server))
	var last engine.SchemaVersion
	for _, step := range []struct {
		sql     string
		changes bool
	}{
		{"SELECT 1", true},
		{"SELECT 1", false},
		{"INSERT INTO event VALUES (1)", false},
		{"CREATE TEMPORARY TABLE scratch (id int PRIMARY KEY)", false},
		{"ALTER TYPE mood ADD VALUE 'glad'", true},
		{"COMMENT ON COLUMN crm.person.born IS 'Local'", true},
		{"ALTER TABLE crm.person ALTER email TYPE varchar(20)", true},
		{"ALTER TABLE event_a DROP CONSTRAINT event_a_person_fkey", true},
		{"ALTER SCHEMA crm RENAME TO sales", true},
		{"REVOKE SELECT ON days FROM reader", true},
	} {
		server.Exec(t, step.sql)
		now, err := postgres.Engine{}.GetSchemaVersion(t.Context(), db, last)
		if err != nil || (now.Schema != last.Schema) != step.changes {
			t.Errorf("%s: version is %v (%v) after %v", step.sql, err, now, last)
		}
		last = now
	}
}

func TestCatalogBeforeVersion12(t *testing.T) {
	runOnServers(t, map[string]testdb.Starter{"11": testdb.Postgres11, "10": testdb.Postgres10}, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, `CREATE TABLE person (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
			CREATE TABLE event (day int, person int) PARTITION BY RANGE (day);
			CREATE TABLE event_a PARTITION OF event FOR VALUES FROM (0) TO (10) PARTITION BY RANGE (day);
			CREATE TABLE event_b PARTITION OF event_a FOR VALUES FROM (0) TO (5);
			ALTER TABLE event_b ADD FOREIGN KEY (person) REFERENCES person`)
		session := openSession(t, server)
		tables := enginetest.Load(t, postgres.Engine{}, session)
		assert.Equal(t, slices.Sorted(maps.Keys(tables)), []string{"event", "person"})
		assert.Equal(t, []int{tables["event"].Partitions, len(tables["event"].ForeignKeys)}, []int{1, 1})
		assert.Equal(t, tables["person"].Columns[0].Default, "identity")

		_, loadedVersion, err := postgres.Engine{}.LoadVersionedSchema(t.Context(), enginetest.Querier(session))
		assert.NoError(t, err)
		version, err := postgres.Engine{}.GetSchemaVersion(t.Context(), enginetest.Querier(session), engine.SchemaVersion{})
		assert.NoError(t, err)
		assert.Equal(t, loadedVersion, version)
	})
}
