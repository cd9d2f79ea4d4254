package query_test

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/diagnostics"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestMySQLStoredCode(t *testing.T) {
	for name, start := range map[string]testdb.Starter{"mariadb": testdb.MariaDB, "mysql": testdb.MySQL, "5.7": testdb.MySQL57} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			assertPlainTableNeedsNoLookUp(t, server)
			loadScript(t, server, "rentals_mysql.sql")
			maxConnections := server.Exec(t, "SELECT @@global.max_connections")
			f := newCodeFixture(t, server)
			f.assertValues(t, `SELECT titles FROM film_list => A'\, B'\
				SELECT n FROM app.stock => 1
				SELECT GET_STOCK(2) + app.double_of(1) => 3
				SELECT count(*) FROM sys.version => 1
				SELECT count(*) > 0 FROM mysql.user => 1
				SELECT count(*) > 0 FROM information_schema.tables => 1`)
			f.assertRefusals(t, `SELECT set_global() => function "app.set_global", which runs SET GLOBAL
				SELECT app.SET_GLOBAL() => SET GLOBAL
				SELECT set_second() => SET @@global.max_connections
				SELECT set_session() => SET time_zone
				SELECT set_after_block() => SET time_zone
				SELECT * FROM sys.added => view "sys.added" -> function "app.set_global"
				SELECT * FROM over_added => view "sys.added"
				SELECT call_kill() => function "app.call_kill" -> procedure "app.kill_session", which runs KILL
				SELECT write_file() => INTO OUTFILE
				SELECT take_lock() => "GET_LOCK", which takes or releases locks
				SELECT call_spaced() => "app.count"
				SELECT other_mode() => "app.set_global"
				SELECT * FROM outer_view => view "app.outer_view" -> view "app.setter" -> function "app.set_global"
				SELECT * FROM server_file => reaches files
				SELECT read_view() => "app.setter"`)
			f.assertTableRefused(t, "setter", "n")
			_, err := f.run(t, query.Statement{SQL: "SELECT misspelled() FROM film"})
			assert.ErrorCode(t, err, fault.SQLError, "misspelled")

			if name == "mariadb" {
				server.Exec(t, "SET sql_mode = ORACLE; CREATE VIEW oracle_mode AS SELECT concat('a', NULL) AS n")
				f.assertValues(t, "SELECT n FROM oracle_mode => a")
				// The server evaluates ROUND's scale when it opens the view, even to list its columns.
				server.Exec(t, "CREATE VIEW rounded AS SELECT round(1.5, set_global()) AS n; SET GLOBAL max_connections = "+maxConnections)
				newCodeFixture(t, server).assertRefusals(t, "SELECT n FROM rounded => SET GLOBAL")
				assertListingColumnsRunsNoHarmfulCode(t, server)
				server.Exec(t, "DROP VIEW rounded")
			}
			t.Run("changes", func(t *testing.T) { assertMySQLChangesAreSeenFirst(t, server, f) })
			t.Run("privileges", func(t *testing.T) { assertUnreadableCodeNeedsPrivilege(t, server) })
			assert.Equal(t, server.Exec(t, "SELECT @@global.max_connections"), maxConnections)

			switch name {
			case "mysql": // a component's functions are not listed in mysql.func
				server.Exec(t, `INSTALL COMPONENT 'file://component_audit_api_message_emit'`)
				f.assertRefusals(t, "SELECT AUDIT_API_MESSAGE_EMIT_UDF (1) => loadable\nSELECT `áudit_api_message_emit_udf`(1) => loadable")
			default: // the server has no library to load, so this is only the record of one
				server.Exec(t, "INSERT INTO mysql.func VALUES ('double_of', 2, 'native.so', 'function')")
				f.assertRefusals(t, "SELECT DOUBLE_OF (1) => loadable\nSELECT `dóuble_of`(1) => loadable")
			}
		})
	}
}

// assertListingColumnsRunsNoHarmfulCode needs the view rounded, whose column's type depends on set_global.
func assertListingColumnsRunsNoHarmfulCode(t *testing.T, server *testdb.Server) {
	t.Helper()
	const settingQuery = "SELECT @@global.max_connections"
	expected := server.Exec(t, settingQuery)
	server.Exec(t, "CREATE VIEW over_rounded AS SELECT n FROM rounded; SET GLOBAL max_connections = "+expected)
	f := newCodeFixture(t, server)
	assertUnchanged := func(step string) {
		t.Helper()
		if actual := server.Exec(t, settingQuery); actual != expected {
			t.Errorf("%s: max_connections is %s, expected %s", step, actual, expected)
			server.Exec(t, "SET GLOBAL max_connections = "+expected)
		}
	}
	for _, sql := range []string{"DESCRIBE rounded", "SHOW COLUMNS FROM over_rounded FROM app", "SHOW CREATE VIEW rounded"} {
		_, err := f.run(t, query.Statement{SQL: sql})
		assert.ErrorCode(t, err, fault.FunctionNotAllowed, "SET GLOBAL")
		assertUnchanged(sql)
	}
	assertRuns(t, f, "DESCRIBE film", "DESCRIBE stock", "DESCRIBE server_file")
	assert.NoError(t, f.use(t, func(db *query.Database) error {
		_, err := db.Describe(t.Context(), "stock", 4096)
		assert.NoError(t, err)
		assertUnchanged("loading the schema")
		_, err = db.Describe(t.Context(), "over_rounded", 4096)
		assert.ErrorCode(t, err, fault.FunctionNotAllowed, "SET GLOBAL")
		assertUnchanged("describing the view")
		_, err = diagnostics.Run(t.Context(), db, diagnostics.Request{MaxBytes: 4096})
		assert.NoError(t, err)
		assertUnchanged("diagnosing")
		_, err = db.TakeSnapshot(t.Context())
		assertUnchanged("taking a snapshot")
		return err
	}))
	server.Exec(t, "DROP VIEW over_rounded")
}

func assertMySQLChangesAreSeenFirst(t *testing.T, server *testdb.Server, f *codeFixture) {
	t.Helper()
	server.Exec(t, `CREATE FUNCTION inner_value() RETURNS int DETERMINISTIC RETURN 1; CREATE VIEW calling AS SELECT inner_value() AS n;
		CREATE VIEW replaced AS SELECT 1 AS n; CREATE TABLE swapped AS SELECT 1 AS n`)
	for _, c := range [][2]string{
		{"SELECT n FROM calling", "DROP FUNCTION inner_value; CREATE FUNCTION inner_value() RETURNS int DETERMINISTIC RETURN set_global()"},
		{"SELECT n FROM replaced", "CREATE OR REPLACE VIEW replaced AS SELECT set_global() AS n"},
		{"SELECT n FROM swapped", "DROP TABLE swapped; CREATE VIEW swapped AS SELECT set_global() AS n"},
	} {
		f.assertValues(t, c[0]+" => 1")
		server.Exec(t, c[1])
		f.assertRefusals(t, c[0]+" => SET GLOBAL")
	}
}

func assertUnreadableCodeNeedsPrivilege(t *testing.T, server *testdb.Server) {
	t.Helper()
	grant := func(sql string) *codeFixture { // a connection keeps the privileges that it logged in with
		server.Exec(t, strings.ReplaceAll(sql, "READER", testdb.SelectOnlyUser))
		return newCodeFixture(t, server.AsSelectOnly(t))
	}
	reader := newCodeFixture(t, server.AsSelectOnly(t))
	reader.assertValues(t, "SELECT count(*) FROM film => 2")
	reader.assertRefusals(t, "SELECT * FROM setter => GRANT SHOW VIEW\nSELECT unknown_function(1) => may be a loadable one")

	reader = grant("GRANT SHOW VIEW, EXECUTE ON app.* TO READER")
	reader.assertValues(t, `SELECT titles FROM film_list => A'\, B'\`)
	reader.assertRefusals(t, `SELECT set_global() => is its definer
		SELECT * FROM outer_view => "app.set_global"
		SELECT double_of(1) => any SQL as "CURRENT_USER" ->`) // it could call set_global

	// With no code of another account in reach, the login's own privileges decide.
	reader = grant("REVOKE EXECUTE ON app.* FROM READER; GRANT EXECUTE ON FUNCTION double_of TO READER")
	reader.assertRefusals(t, "SELECT * FROM setter => cannot see")
	server.Exec(t, "DROP VIEW over_added, setter, outer_view, server_file, stock, calling, replaced, swapped")
	reader.assertValues(t, "SELECT double_of(2) => 4")
	grant("GRANT FILE ON *.* TO READER").assertRefusals(t, "SELECT double_of(2) => global privilege")
}
