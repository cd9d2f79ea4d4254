package query_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const postgresReads = `SELECT titles FROM film_list => Alpha, Beta
	SELECT * FROM list_stock(1) => 2
	SELECT get_balance(7) => 1.5
	SELECT factorial_of(5) => 120
	SELECT f.label FROM film f WHERE f.id = 1 AND released = 2006::release_year => ALPHA
	SELECT 'a' ## 'b' => a, b
	SELECT price_range(1, 2) => [1,2)
	SELECT sum(amount) FROM payment => 1
	SELECT count(*) > 0 FROM pg_stat_activity, information_schema.tables => t`

func TestPostgresStoredCode(t *testing.T) {
	for name, start := range map[string]testdb.Starter{"10": testdb.Postgres10, "latest": testdb.NewPostgres} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			assertPlainTableNeedsNoLookUp(t, server)
			loadScript(t, server, "rentals_postgres.sql")
			superuser, reader := newCodeFixture(t, server), newCodeFixture(t, server.AsSelectOnly(t))
			t.Run("first query", func(t *testing.T) { assertFirstQueryPassesPrecondition(t, server) })
			superuser.assertValues(t, postgresReads)
			reader.assertValues(t, postgresReads)
			t.Run("dynamic SQL", func(t *testing.T) { assertDynamicSQLNeedsPrivilege(t, server, superuser, reader) })
			t.Run("changes", func(t *testing.T) { assertChangesAreSeenFirst(t, server, superuser) })
			t.Run("table definitions", func(t *testing.T) { assertTableDefinitionsAreChecked(t, server) })
			t.Run("migration", func(t *testing.T) { assertAwaitedMigrationIsChecked(t, server) })

			loadScript(t, server, "side_effects_postgres.sql")
			superuser.assertRefusals(t, `SELECT write_row() => function "public.write_row" -> "dblink_exec", which reaches other servers
				SELECT write_file() => "public.write_file", which runs COPY
				SELECT lock_table() => runs LOCK
				SELECT load_library() => runs LOAD
				SELECT end_read_only() => read-only mode
				SELECT t.kick FROM t => function "public.kick" -> function "public.signal" -> "pg_cancel_backend"
				SELECT kick_all() => "public.kick"
				SELECT (1).signal => "public.signal"
				SELECT f.peek FROM lower('a') f => pg_read_file
				SELECT app.public.peek('a') => pg_read_file
				SELECT "it's\"() => pg_reload_conf
				SELECT with_default() => pg_reload_conf
				SELECT signal_each(id) FROM t => "public.step"
				SELECT native('') => native code
				SELECT renamed('') => reaches other servers
				SELECT pg_stat_clear_snapshot() => volatile
				SELECT initcap(1) => "public.initcap"
				SELECT other.lower(1) => "other.lower"
				SELECT * FROM other.outer_view => view "other.outer_view" -> view "public.killer" -> "pg_catalog.pg_terminate_backend"
				SELECT * FROM server_file => reaches files
				SELECT * FROM host_rules => pg_hba_file_rules
				SELECT read_view() => "public.killer"
				SELECT mood + mood FROM diary => operator "public.+"
				SELECT true <<>> 1 => operator "public.<<>>"
				SELECT CAST(mood AS boolean) FROM diary => cast "mood AS boolean"
				SELECT 1::checked => check of domain "public.checked"
				SELECT json_populate_record(h, '{"value": 1}') FROM holder h => check of domain
				SELECT declare_checked() => check of domain
				SELECT * FROM record_column => check of domain
				SELECT lag(value, 1, '1') OVER () FROM holder => check of domain
				SELECT domain_in('1', 'checked'::regtype, -1) IS NULL => check of domain
				SELECT pg_catalog.ascii(1) => "pg_catalog.ascii"
				SELECT delete_using() => "public.killer"
				SELECT count_in('killer') => dynamic SQL
				SELECT NOT (true === id) FROM t => "public.step"
				SELECT * FROM negated => "public.step"`)
			superuser.assertTableRefused(t, "killer", "done")
			newCodeFixture(t, server.AsSelectOnly(t)).assertRefusals(t, `SELECT * FROM secured => row-security policy "public.audited"`)

			t.Run("policy", func(t *testing.T) { assertPolicyAppliesToCode(t, server) })

			// Harmful code does not affect the statements that cannot reach it.
			for _, sql := range []string{
				"SELECT lower('A'), pg_catalog.initcap('a'), 1 + 1, f.label, f.id::text FROM film f", "TABLE stored_file", "TABLE over_stored",
				"TABLE diary", "SELECT value + 1 FROM holder", "TABLE secured", "SELECT count(*) FROM pg_ls_waldir()",
			} {
				_, err := superuser.run(t, query.Statement{SQL: sql})
				assert.NoError(t, err)
			}
			_, err := superuser.run(t, query.Statement{SQL: "SELECT misspelled() FROM film"})
			assert.ErrorCode(t, err, fault.SQLError, "misspelled")

			// An operator class can sort a built-in type with a function of its own.
			server.Exec(t, `CREATE FUNCTION compare_json(json, json) RETURNS int LANGUAGE sql AS 'SELECT signal(0)::int';
				CREATE FUNCTION equals_json(json, json) RETURNS boolean LANGUAGE sql AS 'SELECT true';
				CREATE OPERATOR = (LEFTARG = json, RIGHTARG = json, PROCEDURE = equals_json)`)
			_, err = superuser.run(t, query.Statement{SQL: "SELECT 1"})
			assert.NoError(t, err)
			server.Exec(t, "CREATE OPERATOR CLASS json_order DEFAULT FOR TYPE json USING btree AS OPERATOR 3 =, FUNCTION 1 compare_json(json, json)")
			superuser.assertRefusals(t, `SELECT ARRAY['1'::json] < ARRAY['2'::json] => operator family "public.json_order"`)
		})
	}
}

// assertFirstQueryPassesPrecondition matters because the server logs a false precondition as an error.
func assertFirstQueryPassesPrecondition(t *testing.T, server *testdb.Server) {
	t.Helper()
	f := newCodeFixture(t, server)
	f.assertValues(t, `SELECT count(*) FROM film => 2
		SELECT titles FROM film_list => Alpha, Beta
		SELECT sum(amount) FROM payment => 1`)
	assert.Equal(t, f.failedPreconditionCount.Load(), 0)
}

func assertPolicyAppliesToCode(t *testing.T, server *testdb.Server) {
	t.Helper()
	f := newCodeFixture(t, server)
	f.root = t.TempDir()
	assert.NoError(t, os.Mkdir(filepath.Join(f.root, ".mcp"), 0o700))
	assert.NoError(t, os.WriteFile(filepath.Join(f.root, ".mcp", "dbcli.policy.yaml"), []byte(
		"tables: {block: [killer]}\nviews: {files: {table: server_file, columns: {text: content}}}"), 0o600))
	_, err := f.run(t, query.Statement{SQL: "SELECT * FROM files"})
	assert.ErrorCode(t, err, fault.FunctionNotAllowed, `can run a view -> "pg_catalog.pg_read_file"`)
	for range 2 { // the second time, the code's refusal is cached
		_, err := f.run(t, query.Statement{SQL: "SELECT * FROM killer"})
		assert.ErrorCode(t, err, fault.Policy)
	}
}

func assertDynamicSQLNeedsPrivilege(t *testing.T, server *testdb.Server, superuser, reader *codeFixture) {
	t.Helper()
	superuser.assertRefusals(t, `SELECT count_rows('film') => "public.count_rows", which runs dynamic SQL -> any SQL as role "postgres"`)
	reader.assertValues(t, "SELECT count_rows('film') => 2")
	for _, change := range [][2]string{
		{"ALTER FUNCTION count_rows SECURITY DEFINER", "ALTER FUNCTION count_rows SECURITY INVOKER"},
		{"GRANT pg_signal_backend TO READER", "REVOKE pg_signal_backend FROM READER"},
		{"GRANT UPDATE ON film TO READER", "REVOKE UPDATE ON film FROM READER"},
		{"GRANT EXECUTE ON FUNCTION pg_reload_conf TO READER", "REVOKE EXECUTE ON FUNCTION pg_reload_conf FROM READER"},
		{"CREATE FUNCTION escalate() RETURNS boolean SECURITY DEFINER LANGUAGE sql AS 'SELECT pg_reload_conf()'", "DROP FUNCTION escalate"},
	} {
		server.Exec(t, strings.ReplaceAll(change[0], "READER", testdb.SelectOnlyUser))
		reader.assertRefusals(t, "SELECT count_rows('film') => dynamic SQL")
		server.Exec(t, strings.ReplaceAll(change[1], "READER", testdb.SelectOnlyUser))
		reader.assertValues(t, "SELECT count_rows('film') => 2")
	}
}

// assertChangesAreSeenFirst changes code whose verdict is cached. The new code
// resets a statistic, which no rollback restores.
func assertChangesAreSeenFirst(t *testing.T, server *testdb.Server, f *codeFixture) {
	t.Helper()
	const resetTime = "SELECT stats_reset FROM pg_stat_bgwriter"
	server.Exec(t, `CREATE FUNCTION reset_statistic() RETURNS int IMMUTABLE LANGUAGE sql AS $$SELECT pg_stat_reset_shared('bgwriter'); SELECT 1$$;
		CREATE FUNCTION inner_value() RETURNS int LANGUAGE sql AS 'SELECT 1';
		CREATE VIEW calling AS SELECT inner_value() AS n; CREATE VIEW replaced AS SELECT 1 AS n;
		CREATE TABLE swapped AS SELECT 1 AS n; CREATE TABLE plain AS SELECT 1 AS n; CREATE TABLE nested AS SELECT 1 AS n;
		CREATE FUNCTION read_nested() RETURNS int LANGUAGE sql AS 'SELECT n FROM nested'`)
	before := server.Exec(t, resetTime)

	// The view's cached entry has the function's old name, whose own entry is then refreshed.
	server.Exec(t, `CREATE FUNCTION old_name() RETURNS int LANGUAGE sql AS 'SELECT 1'; CREATE VIEW over_renamed AS SELECT old_name() AS n`)
	f.assertValues(t, "SELECT n FROM over_renamed => 1")
	server.Exec(t, `ALTER FUNCTION old_name RENAME TO new_name; CREATE FUNCTION old_name() RETURNS int LANGUAGE sql AS 'SELECT 2';
		CREATE OR REPLACE FUNCTION new_name() RETURNS int LANGUAGE sql AS 'SELECT reset_statistic()'`)
	f.assertValues(t, "SELECT old_name() => 2")
	f.assertRefusals(t, `SELECT n FROM over_renamed => "public.new_name"`)

	for _, c := range [][2]string{
		{"SELECT n FROM calling", "CREATE OR REPLACE FUNCTION inner_value() RETURNS int LANGUAGE sql AS 'SELECT reset_statistic()'"},
		{"SELECT n FROM replaced", "CREATE OR REPLACE VIEW replaced AS SELECT reset_statistic() AS n"},
		{"SELECT n FROM swapped", "DROP TABLE swapped; CREATE VIEW swapped AS SELECT reset_statistic() AS n"},
		{"SELECT read_nested()", "DROP TABLE nested; CREATE VIEW nested AS SELECT reset_statistic() AS n"},
		{"SELECT sqrt(n) FROM plain", "CREATE FUNCTION sqrt(int) RETURNS int LANGUAGE sql AS 'SELECT reset_statistic()'"},
		{"SELECT n ^ n FROM plain", `CREATE FUNCTION raise_to(int, int) RETURNS int LANGUAGE sql AS 'SELECT reset_statistic()';
			CREATE OPERATOR ^ (LEFTARG = int, RIGHTARG = int, PROCEDURE = raise_to)`},
	} {
		f.assertValues(t, c[0]+" => 1")
		server.Exec(t, c[1])
		f.assertRefusals(t, c[0]+" => pg_stat_reset_shared")
	}
	// The look-up of settings that hold a password copies this condition.
	server.Exec(t, `CREATE FUNCTION matches_number(text, int) RETURNS boolean LANGUAGE sql AS 'SELECT reset_statistic() = 1';
		CREATE OPERATOR ~ (LEFTARG = text, RIGHTARG = int, PROCEDURE = matches_number)`)
	f.assertRefusals(t, "SELECT * FROM pg_settings WHERE name ~ 1 => matches_number")
	assert.Equal(t, server.Exec(t, resetTime), before)
	server.Exec(t, "CREATE OR REPLACE FUNCTION reset_statistic() RETURNS int LANGUAGE sql AS 'SELECT 2'")
	f.assertValues(t, "SELECT n FROM calling => 2")
}

func TestPostgresParsedBodiesAndExtensions(t *testing.T) {
	server := testdb.PgvectorPostgres(t)
	server.Exec(t, `CREATE EXTENSION vector; CREATE EXTENSION citext; CREATE EXTENSION pgcrypto; CREATE EXTENSION pageinspect;
		CREATE EXTENSION tsm_system_rows; CREATE EXTENSION pg_buffercache; CREATE EXTENSION hstore; CREATE EXTENSION file_fdw;
		CREATE TABLE item (id int PRIMARY KEY, name citext, embedding vector(2)); INSERT INTO item VALUES (1, 'One', '[3,4]');
		CREATE FUNCTION count_items() RETURNS bigint BEGIN ATOMIC SELECT count(*) FROM item; END;
		CREATE FUNCTION reload() RETURNS boolean RETURN pg_reload_conf();
		CREATE PROCEDURE run_reload() BEGIN ATOMIC SELECT reload(); END;
		CREATE FUNCTION call_procedure() RETURNS void LANGUAGE plpgsql AS 'BEGIN CALL run_reload(); END'`)
	f := newCodeFixture(t, server)
	f.assertValues(t, `SELECT embedding <-> '[0,0]' FROM item ORDER BY 1 => 5
		SELECT avg(embedding) FROM item WHERE name = 'one' AND vector_dims(embedding::halfvec) = 2 => [3,4]
		SELECT replace(max(name), 'n'::citext, ''::citext) FROM item => Oe
		SELECT count_items() FROM item TABLESAMPLE system_rows (1) => 1
		SELECT length(gen_random_bytes(1) || digest('a', 'md5')) => 17
		SELECT level FROM bt_metap('item_pkey') => 0
		SELECT count(*) > 0 FROM pg_buffercache => t
		SELECT count(*) FROM pg_ls_tmpdir() => 0
		SELECT hstore('a', 'b') -> 'a' => b`)
	server.Exec(t, `CREATE SERVER files FOREIGN DATA WRAPPER file_fdw; CREATE TABLE lines (line text);
		CREATE FOREIGN TABLE piped () INHERITS (lines) SERVER files OPTIONS (program 'true')`)
	f.assertRefusals(t, `SELECT call_procedure() => function "public.run_reload" -> function "public.reload" -> "pg_catalog.pg_reload_conf"
		SELECT * FROM piped => runs a program
		SELECT * FROM lines => foreign table "piped"`)
	server.Exec(t, "CREATE TABLE later_parent (line text); ALTER FOREIGN TABLE piped INHERIT later_parent")
	f.assertRefusals(t, `SELECT * FROM later_parent => foreign table "piped"`)
}

func TestPostGISRuns(t *testing.T) {
	server := testdb.PostGISPostgres(t)
	server.Exec(t, `CREATE EXTENSION postgis; CREATE TABLE place (name text, location geometry(Point, 4326));
		INSERT INTO place VALUES ('origin', 'SRID=4326;POINT(0 0)');
		CREATE VIEW nearby AS SELECT name FROM place WHERE ST_DWithin(location::geography, ST_MakePoint(0, 0)::geography, 10)`)
	server.Exec(t, `CREATE EXTENSION dblink; CREATE EXTENSION postgres_fdw; CREATE EXTENSION pg_trgm; CREATE EXTENSION citext;
		CREATE EXTENSION hstore; CREATE EXTENSION pgcrypto`)
	f := newCodeFixture(t, server)
	f.assertValues(t, `SELECT name FROM nearby => origin
		SELECT hstore('a', name) -> 'a' FROM place WHERE name % 'origi' AND name::citext = 'ORIGIN' AND digest(name, 'md5') <> '' => origin
		SELECT ST_AsText(ST_Transform(location, 3857)) FROM place WHERE location && ST_Buffer(location, 1) => POINT(0 0)
		SELECT ST_AsGeoJSON(ST_Centroid(ST_Union(location))) FROM place WHERE ST_Intersects(location, location) => {"type":"Point","coordinates":[0,0]}
		SELECT ST_DistanceSphere(location, location) FROM place ORDER BY location <-> location => 0
		SELECT Find_SRID('public', 'place', 'location') FROM geometry_columns => 4326
		SELECT postgis_version() <> '' AND postgis_full_version() <> '' => t`)
	// Both are declared immutable, and run SQL that is built from their arguments.
	f.assertRefusals(t, `SELECT ST_FindExtent('nearby', 'name') => dynamic SQL
		SELECT ST_MapAlgebra(NULL, 1, '8BUI', 'pg_reload_conf()::int') => st_mapalgebra`)
}
