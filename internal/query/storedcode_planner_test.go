package query_test

import (
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const resetTimeQuery = "SELECT stats_reset FROM pg_stat_bgwriter"

// assertTableDefinitionsAreChecked covers the expressions that PostgreSQL's planner evaluates.
func assertTableDefinitionsAreChecked(t *testing.T, server *testdb.Server) {
	t.Helper()
	server.Exec(t, `CREATE FUNCTION folded() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
		CREATE FUNCTION inlined() RETURNS int LANGUAGE sql AS 'SELECT public.folded()';
		CREATE FUNCTION unfolded() RETURNS int LANGUAGE plpgsql AS 'BEGIN PERFORM pg_reload_conf(); RETURN 1; END';
		CREATE FUNCTION add_folded(int, int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT public.folded()';
		CREATE OPERATOR #+# (LEFTARG = int, RIGHTARG = int, PROCEDURE = add_folded);
		CREATE TABLE by_index (n int); CREATE INDEX ON by_index ((n + folded())); CREATE VIEW over_index AS TABLE by_index;
		CREATE TABLE by_predicate (n int); CREATE INDEX ON by_predicate (n) WHERE n > folded();
		CREATE TABLE by_operator (n int); CREATE INDEX ON by_operator (n) WHERE n > 1 #+# 1;
		CREATE TABLE by_check (n int); CREATE TABLE check_child (CHECK (n > inlined())) INHERITS (by_check);
		CREATE TABLE by_key (n int) PARTITION BY LIST ((n + folded())); CREATE TABLE key_child PARTITION OF by_key FOR VALUES IN (1);
		CREATE TABLE by_default (n int DEFAULT folded()); CREATE TABLE by_volatile (n int CHECK (n > unfolded()));
		CREATE FUNCTION insert_default() RETURNS void LANGUAGE sql AS 'INSERT INTO by_default DEFAULT VALUES';
		CREATE TABLE indexed_later (n int); CREATE TABLE by_statistics (n int)`)
	hasExpressionStatistics := server.Exec(t, "SELECT current_setting('server_version_num')::int >= 140000") == "t"
	if hasExpressionStatistics {
		server.Exec(t, "CREATE STATISTICS folded_statistics ON (n + folded()) FROM by_statistics")
	}
	f := newCodeFixture(t, server)
	f.assertValues(t, "SELECT count(*) FROM by_index => 0")
	assertRuns(t, f, "TABLE indexed_later")
	server.Exec(t, "CREATE INDEX ON indexed_later (n) WHERE n > folded()")
	// The function becomes harmful last: CREATE INDEX calls it, and version 10 reports a reset late.
	server.Exec(t, `CREATE OR REPLACE FUNCTION folded() RETURNS int IMMUTABLE LANGUAGE plpgsql AS
		$$BEGIN PERFORM pg_stat_reset_shared('bgwriter'); RETURN 1; END$$`)
	before := server.Exec(t, resetTimeQuery)

	f.assertRefusals(t, `TABLE indexed_later => table definition "public.indexed_later" -> function "public.folded"
		SELECT count(*) FROM by_index => table definition "public.by_index"
		TABLE over_index => table definition "public.by_index"
		TABLE by_predicate => "public.folded"
		TABLE by_operator => "public.add_folded"
		SELECT * FROM by_check WHERE n = 1 => table definition "public.check_child" -> function "public.inlined"
		TABLE by_key => table definition "public.by_key"
		TABLE key_child => table definition "public.by_key"
		SELECT insert_default() => table definition "public.by_default"`)
	if hasExpressionStatistics {
		f.assertRefusals(t, `TABLE by_statistics => table definition "public.by_statistics"`)
	}
	assertRuns(t, f, "TABLE by_default", "TABLE by_volatile", "TABLE film")
	server.Exec(t, "ALTER FUNCTION unfolded IMMUTABLE")
	f.assertRefusals(t, "TABLE by_volatile => pg_reload_conf")
	assert.Equal(t, server.Exec(t, resetTimeQuery), before)
	// DROP TABLE evaluates the partition key.
	server.Exec(t, `CREATE OR REPLACE FUNCTION folded() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
		DROP TABLE by_key; DROP FUNCTION folded, inlined, unfolded, add_folded CASCADE`)
}

// assertAwaitedMigrationIsChecked commits a migration while a statement waits for its lock.
func assertAwaitedMigrationIsChecked(t *testing.T, server *testdb.Server) {
	t.Helper()
	server.Exec(t, `CREATE VIEW awaited AS SELECT 1 AS n; CREATE VIEW over_awaited AS TABLE awaited; CREATE TABLE awaited_table AS SELECT 1 AS n;
		CREATE FUNCTION reset_awaited() RETURNS int LANGUAGE sql AS $$SELECT pg_stat_reset_shared('bgwriter'); SELECT 1$$`)
	before := server.Exec(t, resetTimeQuery)
	const awaitWaiter = `DO $$BEGIN FOR i IN 1..3000 LOOP EXIT WHEN EXISTS(SELECT FROM pg_locks WHERE NOT granted); PERFORM pg_sleep(0.01); END LOOP; END$$`
	for _, c := range []struct{ sql, migration string }{
		{"SELECT n FROM over_awaited", "CREATE OR REPLACE VIEW awaited AS SELECT reset_awaited() AS n"},
		{"SELECT n FROM awaited_table", "DROP TABLE awaited_table; CREATE VIEW awaited_table AS SELECT reset_awaited() AS n"},
	} {
		f := newCodeFixture(t, server)
		f.assertValues(t, c.sql+" => 1")
		sessionID := server.OpenSession(t, "BEGIN; "+c.migration+"; "+awaitWaiter+"; COMMIT;")
		deadline := time.Now().Add(20 * time.Second)
		for server.Exec(t, "SELECT wait_event FROM pg_stat_activity WHERE pid = "+sessionID) != "PgSleep" {
			if time.Now().After(deadline) {
				t.Fatalf("the migration %q did not take its lock", c.migration)
			}
		}
		_, err := f.run(t, query.Statement{SQL: c.sql})
		assert.ErrorCode(t, err, fault.FunctionNotAllowed, "reset_awaited")
	}
	assert.Equal(t, server.Exec(t, resetTimeQuery), before)
}

func assertRuns(t *testing.T, f *codeFixture, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		_, err := f.run(t, query.Statement{SQL: sql})
		assert.NoError(t, err)
	}
}
