package postgres_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

const slowQuery = "SELECT pg_sleep(600)"

type serverTest func(*testing.T, *testdb.Server)

func runOnServers(t *testing.T, starters map[string]testdb.Starter, test serverTest) {
	for name, start := range starters {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

func runOnEachVersion(t *testing.T, test serverTest) {
	runOnServers(t, map[string]testdb.Starter{
		"system": testdb.Postgres, "new": testdb.NewPostgres, "13": testdb.OldPostgres, "11": testdb.Postgres11, "10": testdb.Postgres10,
		"pgbouncer": testdb.PgBouncer,
	}, test)
}

func runDirectAndPooled(t *testing.T, test serverTest) {
	runOnServers(t, map[string]testdb.Starter{"direct": testdb.NewPostgres, "pgbouncer": testdb.PgBouncer}, test)
}

func openSession(t *testing.T, server *testdb.Server) engine.Session {
	t.Helper()
	return enginetest.Open(t, postgres.Engine{}, server.Connection, server.Clients())
}

func queryFirstValue(t *testing.T, session engine.Session, sql string) string {
	t.Helper()
	return enginetest.Query(t, session, newRequest(sql)).Rows[0][0].Text
}

// newRequest is [enginetest.Request] with the Kind that the validator would set.
func newRequest(sql string) engine.Request {
	req := enginetest.Request(sql)
	switch firstWord, _, _ := strings.Cut(sql, " "); firstWord {
	case "SHOW":
		req.Kind = ast.Show
	case "EXPLAIN":
		req.Kind = ast.Explain
	}
	return req
}

func collect(t *testing.T, session engine.Session, sql string) (engine.Response, error) {
	return engine.Collect(t.Context(), session, newRequest(sql))
}

func newSubject(server *testdb.Server) enginetest.Subject {
	return enginetest.Subject{
		Engine: postgres.Engine{}, Connection: server.Connection, Clients: server.Clients(),
		Exec: server.Exec, AwaitRunning: server.AwaitRunning,
		Binary:    func(hex string) string { return `'\x` + hex + "'::bytea" },
		Numbers:   "SELECT generate_series(1, 1000000000) AS n LIMIT 100000000",
		FailsLate: "SELECT 1 / (5 - n) FROM generate_series(1, 9) n",
		LongText:  "SELECT repeat('X', 100000)",
		Slow:      slowQuery,
		Values: map[string]string{
			`'{"a":9007199254740993,"b":1.10}'::json`: `{"a":9007199254740993,"b":1.10}`,
			"'NaN'::float8":                           "NaN",
			"'infinity'::timestamp":                   "infinity",
			"'2024-03-10 02:30:00.123456'::timestamp": "2024-03-10 02:30:00.123456",
			"12345678901234567890.123456789000":       "12345678901234567890.123456789000",
			"ARRAY['a b', NULL]":                      `{"a b",NULL}`,
			"ROW(1, NULL)":                            "(1,)",
			"''::bytea":                               "0x",
			"';'":                                     ";",
			`'|"|'`:                                   `|"|`,
		},
		ColumnTypes:  []string{"integer", "character varying"},
		StreamsRows:  true,
		WarningQuery: "SELECT plainto_tsquery('')", WarningText: "doesn't contain lexemes",
	}
}

// TestEachVersion shares one server of each version among the tests whose
// outcome depends on the version of psql or of the server.
func TestEachVersion(t *testing.T) {
	runOnEachVersion(t, func(t *testing.T, server *testdb.Server) {
		t.Run("Suite", func(t *testing.T) { enginetest.Run(t, newSubject(server)) })
		t.Run("ErrorDetails", func(t *testing.T) { testErrorDetails(t, server) })
		t.Run("EncodingMatchesServer", func(t *testing.T) { testEncodingMatchesServer(t, server) })
		t.Run("WideRowsAreStopped", func(t *testing.T) { testWideRowsAreStopped(t, server) })
		t.Run("LateStop", func(t *testing.T) { testLateStop(t, server) })
		t.Run("OversizedRow", func(t *testing.T) { testOversizedRow(t, server) })
		t.Run("DescriptionEvaluatesNothing", func(t *testing.T) { testDescriptionEvaluatesNothing(t, server) })
		t.Run("Precondition", func(t *testing.T) { testPrecondition(t, server) })
		t.Run("ServerTimeouts", func(t *testing.T) { testServerTimeouts(t, server) })
	})
}

func TestNoStateOutlivesAQuery(t *testing.T) {
	runDirectAndPooled(t, func(t *testing.T, server *testdb.Server) {
		session := openSession(t, server)
		for _, last := range []string{"1", "1 / (n - 1)", "repeat('x', 50000)", "misspelt"} {
			_, _ = collect(t, session, "SELECT pg_advisory_lock(1), set_config('work_mem', '77MB', false), "+last+" FROM generate_series(1, 1) n")
			assert.Equal(t, server.Exec(t, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"), "0")
			server.AwaitRunning(t, 0)
			assert.Equal(t, queryFirstValue(t, session, "SELECT current_setting('work_mem')"), "4MB")
		}
	})
}

func TestOnlyOneQueryIsAccepted(t *testing.T) {
	session := openSession(t, testdb.Postgres(t))
	for _, sql := range []string{
		"COMMIT", "SET TRANSACTION READ WRITE", "DO $$BEGIN END$$", "COPY (SELECT 1) TO STDOUT", `SELECT 1 \! true`, "SELECT 'open", "SELECT :VERSION_NUM",
		"SELECT 1) a) b; SELECT 2; SELECT * FROM (SELECT * FROM (SELECT 1", "SELECT $1", "", "SHOW port; COMMIT",
		"SELECT 1)) TO STDOUT --", "SELECT 1) q) TO STDOUT; COPY (SELECT * FROM (SELECT 1", "CREATE TABLE t ()", "SELECT 1 INTO t",
	} {
		for _, kind := range []ast.Kind{ast.QueryStatement, ast.Show} {
			req := enginetest.Request(sql)
			req.Kind = kind
			if _, err := engine.Collect(t.Context(), session, req); !engine.IsServerError(err) || strings.Contains(err.Error(), "dbcli") || !session.Usable() {
				t.Errorf("%s: error is %v, expected a plain SQLError", sql, err)
			}
		}
	}
}

func TestUnusualResults(t *testing.T) {
	server := testdb.Postgres(t)
	server.Exec(t, `CREATE DOMAIN picture AS bytea;
		CREATE FUNCTION raise_info() RETURNS int LANGUAGE plpgsql AS $$BEGIN RAISE INFO 'ERROR:  not one' USING HINT = 'A hint.'; RETURN 1; END$$;
		CREATE SCHEMA "My App"; CREATE TABLE "My App".t AS SELECT 7 AS q;
		ALTER DATABASE app SET standard_conforming_strings = off; ALTER DATABASE app SET bytea_output = escape;`)
	server.Connection.Options.Schema = "My App, public"
	session := openSession(t, server)
	for sql, expected := range map[string]string{
		`SELECT '\x015c41'::picture`: "0x015c41", `SELECT '\x01'::bytea::text`: `\001`, "TABLE t": "7", `SELECT 'a\'`: `a\`, "VALUES (3)": "3",
		"SELECT (ARRAY[1, 2, 3])[2:q] FROM t": "{2,3}", "EXPLAIN (COSTS off) TABLE t": "Seq Scan on t",
	} {
		assert.Equal(t, queryFirstValue(t, session, sql), expected)
	}
	for sql, expected := range map[string]string{
		"SELECT raise_info() FROM generate_series(1, 3)": "INFO: ERROR:  not one A hint.", `SELECT 'a\n'`: "standard_conforming_strings=off",
	} {
		response, err := collect(t, session, sql)
		assert.NoError(t, err)
		assert.Equal(t, len(response.Warnings), 1)
		assert.Contains(t, response.Warnings[0], expected)
	}

	server.Exec(t, "CREATE DOMAIN thumbnail AS picture")
	assert.Equal(t, queryFirstValue(t, session, "SELECT 'A'::thumbnail"), "0x41")

	noColumns := enginetest.Query(t, session, newRequest("SELECT FROM generate_series(1, 2)"))
	assert.Equal(t, []int{len(noColumns.Columns), len(noColumns.Rows)}, []int{0, 2})
	show := newRequest("SHOW ALL")
	show.Limits.Rows = 3
	settings := enginetest.Query(t, session, show)
	assert.Equal(t, len(settings.Columns), 3)
	assert.Equal(t, settings.Truncation, result.TruncatedByRows)
}

func TestSQLASCIIDatabase(t *testing.T) {
	runDirectAndPooled(t, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, `CREATE DATABASE legacy ENCODING 'SQL_ASCII' TEMPLATE template0;
			\connect legacy
			CREATE TABLE menu AS SELECT E'caf\xe9' AS latin, 'café' AS unicode; COMMENT ON TABLE menu IS E'caf\xe9'`)
		server.Connection.Database = "legacy"
		session := openSession(t, server)
		assert.Equal(t, enginetest.Query(t, session, newRequest("TABLE menu")).Rows, [][]result.Cell{{{Text: "0x636166e9"}, {Text: "café"}}})
		assert.Equal(t, enginetest.Load(t, postgres.Engine{}, session)["menu"].Comment, "0x636166e9")
	})
}

func testErrorDetails(t *testing.T, server *testdb.Server) {
	server.Exec(t, `CREATE TABLE album (title text);
		CREATE FUNCTION noisy(n int) RETURNS int LANGUAGE plpgsql AS $$BEGIN
			RAISE WARNING 'private' USING ERRCODE = '22000'; IF n = 2 THEN RAISE 'second' USING DETAIL = 'Why.'; END IF; RETURN n; END$$;
		CREATE FUNCTION broken() RETURNS int LANGUAGE plpgsql AS $$BEGIN RETURN (SELECT
			missing FROM album); END$$`)
	session := openSession(t, server)
	newMissingNil := func(position int) engine.SQLError {
		return engine.SQLError{Message: `column "nil" does not exist`, Position: position, Missing: engine.MissingColumn, Name: "nil"}
	}
	for sql, expected := range map[string]engine.SQLError{
		"SELECT 'é', titel FROM album": {
			Message: `column "titel" does not exist`, Hint: `Perhaps you meant to reference the column "album.title".`,
			Position: 14, Missing: engine.MissingColumn, Name: "titel",
		},
		"SELECT broken(), 1, 2, 3":                          {Message: `column "missing" does not exist`},
		"SELECT 1,\r\n nil":                                 newMissingNil(13),
		"SELECT 'a\nLOCATION:  b\nERROR:  42P01: c', nil":   newMissingNil(43),
		"-- a note\n\nSELECT /**/ 1 + nil":                  newMissingNil(28),
		"SELECT '日本'||nil":                                  newMissingNil(18),
		"SELECT " + strings.Repeat("1,", 200) + "nil, 2, 3": newMissingNil(408),
		"EXPLAIN SELECT nil":                                newMissingNil(16),
		"SELECT noisy(n) FROM generate_series(1, 3) n":      {Message: "second", Hint: "Why."},
		"SELECT 1 FROM":                                     {Message: "syntax error at end of input"},
		"SELECT 1 FROM FROM":                                {Message: `syntax error at or near "FROM"`, Position: 15},
		"SELECT 40000::int2":                                {Message: "smallint out of range"},
		"SELECT ('a\nERROR:  57014: b' || n)::numeric FROM generate_series(1, 1) n": {
			Message: "invalid input syntax for type numeric: \"a\nERROR:  57014: b1\"",
		},
	} {
		_, err := collect(t, session, sql)
		if actual, ok := errors.AsType[*engine.SQLError](err); !ok || *actual != expected {
			t.Errorf("%s: error is %#v, expected %#v", sql, err, expected)
		}
	}
}

// testDescriptionEvaluatesNothing counts the calls of a function that the planner folds.
func testDescriptionEvaluatesNothing(t *testing.T, server *testdb.Server) {
	server.Exec(t, `CREATE FUNCTION report_call() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE '%', clock_timestamp(); RETURN 1; END$$`)
	response, err := collect(t, openSession(t, server), "SELECT report_call()")
	assert.NoError(t, err)
	assert.Equal(t, len(response.Warnings), 1)
}

func testPrecondition(t *testing.T, server *testdb.Server) {
	session := openSession(t, server)
	for _, sql := range []string{"SELECT 1 / 0", "EXPLAIN SELECT 1 / 0"} {
		req := newRequest(sql)
		for _, req.Precondition = range []string{"false", "NULL::bool", `EXISTS (SELECT FROM pg_class WHERE relname = 'no\ne')`} {
			if _, err := engine.Collect(t.Context(), session, req); !errors.Is(err, engine.ErrPreconditionFailed) {
				t.Errorf("%s under %s: error is %v, expected ErrPreconditionFailed", sql, req.Precondition, err)
			}
		}
	}
	req := newRequest("SELECT nil")
	req.Precondition = strings.Repeat("1 = 1 AND ", 30) + "true"
	_, err := engine.Collect(t.Context(), session, req)
	assert.Equal[error](t, err, &engine.SQLError{Message: `column "nil" does not exist`, Position: 8, Missing: engine.MissingColumn, Name: "nil"})
}

func TestQueriesUseParallelWorkers(t *testing.T) {
	server := testdb.Postgres(t)
	server.Exec(t, `CREATE TABLE big AS SELECT generate_series(1, 100000) AS n; ANALYZE big;
		CREATE FUNCTION pid(int) RETURNS int LANGUAGE plpgsql PARALLEL SAFE AS 'BEGIN RETURN pg_backend_pid(); END';
		ALTER DATABASE app SET parallel_setup_cost = 0; ALTER DATABASE app SET min_parallel_table_scan_size = 0;
		ALTER DATABASE app SET parallel_leader_participation = off;`)
	session := openSession(t, server)
	if queryFirstValue(t, session, `SELECT max(pid(n)) FROM big WHERE n::text ~ '\d'`) == queryFirstValue(t, session, "SELECT pg_backend_pid()") {
		t.Error("the query ran in the session's own process")
	}
}

// testEncodingMatchesServer compares each generated expression, as the session
// encodes it, with the same text passed to the server's own parser as a string.
func testEncodingMatchesServer(t *testing.T, server *testdb.Server) {
	server.Exec(t, `CREATE FUNCTION evaluate(query text) RETURNS text LANGUAGE plpgsql AS $$DECLARE result text; c refcursor; BEGIN
		OPEN c FOR EXECUTE query; FETCH c INTO result; RETURN result; END$$`)
	session := openSession(t, server)
	pieces := []string{
		"'", "''", `"`, "(", ",", " ", "\n", "'\n'", "\r\n", "--", ":USER", ";", "$$", "/*", "*/", `\`, `\\`, `\'`, `\n`, `\v`, `\101`, `\x4`, `\u00e9`, `\0041`,
		"e", "1", "é", "|", "`true`", "\nquit\n", "\x1a", "\t", "!0041",
	}
	enclosures := [][2]string{
		{"'", "'"}, {"E'", "'"}, {"N'", "'"}, {"U&'", "'"}, {"U&'", "' UESCAPE '!'"}, {"$a$", "$a$"}, {`1 AS "`, `"`}, {"1 /*", "*/"}, {"1 --", "\n"},
	}
	random, validCount := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		enclosure := enclosures[random.IntN(len(enclosures))]
		sql := "SELECT " + enclosure[0]
		for range 1 + random.IntN(4) {
			sql += pieces[random.IntN(len(pieces))]
		}
		sql = "SELECT row_to_json(r)::text FROM (" + sql + enclosure[1] + ") r"
		actual, err := collect(t, session, sql)
		expected, expectedErr := collect(t, session, "SELECT evaluate("+postgres.Engine{}.QuoteText(sql)+")")
		if (err == nil) != (expectedErr == nil) || !session.Usable() {
			t.Fatalf("%q: error is %v, expected %v", sql, err, expectedErr)
		}
		if err == nil {
			assert.Equal(t, actual.Table.Rows, expected.Table.Rows)
			validCount++
		}
	}
	if validCount < 150 {
		t.Errorf("only %d of the queries were valid", validCount)
	}
}

func TestRowsArePrefixOfPsql(t *testing.T) {
	runOnServers(t, map[string]testdb.Starter{"new": testdb.NewPostgres, "11": testdb.Postgres11}, func(t *testing.T, server *testdb.Server) {
		newMode := func(name string, settings ...string) enginetest.ServerMode {
			return enginetest.ServerMode{Name: name, Enable: func(t *testing.T) {
				server.Exec(t, "ALTER DATABASE app SET "+strings.Join(settings, "; ALTER DATABASE app SET "))
				t.Cleanup(func() { server.Exec(t, "ALTER DATABASE app RESET ALL") })
			}}
		}
		enginetest.RunDifferential(t, enginetest.Differential{
			Engine: postgres.Engine{}, Connection: server.Connection, Clients: server.Clients(), Exec: server.Exec,
			QueryReference: func(t testing.TB, sql string) [][]result.Cell {
				return enginetest.SplitRows(server.Exec(t, "\\pset null NULL\n"+sql), "|")
			},
			Expressions: []string{
				"a.amount::float8 / 3", "(a.id / 7.0)::float4::text", "to_timestamp(a.id * 86400)", "to_timestamp(a.id * 3600)::date::text",
				"a.id * interval '-1 day 2 hours'", "convert_to(a.label || 'é', 'UTF8')::text", "ARRAY[a.id::text::bytea]", "a.amount::money",
				"ROW(a.id, NULL, a.bucket > 2)", "json_build_object('k', a.label)", `regexp_replace(a.id::text, E'(\\d)', $$<\1>$$)`,
				"(SELECT string_agg(b.label, ',' ORDER BY b.id) FROM diff_item b)",
			},
			Modes: []enginetest.ServerMode{
				newMode("formats", "extra_float_digits = -2", "bytea_output = escape", "DateStyle = 'German'", "IntervalStyle = sql_standard", "TimeZone = 'JST-9'"),
				newMode("strict", "default_transaction_isolation = serializable", "standard_conforming_strings = off", "client_min_messages = error",
					"extra_float_digits = 3", "parallel_setup_cost = 0", "min_parallel_table_scan_size = 0"),
			},
		})
	})
}

func TestOwnSettingsAreReported(t *testing.T) {
	server := testdb.Postgres(t)
	server.Exec(t, "ALTER DATABASE app SET statement_timeout = '5min'")
	session := openSession(t, server)
	for sql, expected := range map[string]string{
		"SHOW statement_timeout":                             "sets statement_timeout for its own queries. The server's value is 5m0s.",
		"SELECT current_setting('LOCK_TIMEOUT')":             "The server's value is 0 (no limit).",
		"SHOW TRANSACTION ISOLATION LEVEL":                   "default_transaction_isolation",
		"SELECT name, setting FROM pg_settings":              "statement_timeout, lock_timeout",
		"SHOW ALL":                                           "statement_timeout, lock_timeout",
		"SELECT current_setting('lock' || '_tim' || 'eout')": "statement_timeout, lock_timeout",
		"SHOW default_transaction_isolation":                 "",
		"SELECT current_setting('work_mem')":                 "",
		"SELECT 'statement_timeout'":                         "",
	} {
		response, err := collect(t, session, sql)
		assert.NoError(t, err)
		assert.Equal(t, len(response.Warnings), min(1, len(expected)))
		assert.Contains(t, strings.Join(response.Warnings, ""), expected)
	}
}

func TestRoundTripCounts(t *testing.T) {
	server := testdb.Postgres(t)
	server.Exec(t, "CREATE DOMAIN picture AS bytea; CREATE TABLE t (a int)")
	network := testdb.NewNetwork(t, server)
	session := openSession(t, network.Server)
	const loginTrips = 3 // the startup message and SCRAM's two, each after an answer
	assert.Equal(t, network.Trips(), loginTrips)
	assertTrips := func(description string, expected int, run func()) {
		before := network.Trips()
		run()
		if actual := network.Trips() - before; actual != expected {
			t.Errorf("%s took %d round trips, expected %d", description, actual, expected)
		}
	}
	assertTrips("the schema", 1, func() { enginetest.Load(t, postgres.Engine{}, session) })
	for sql, expected := range map[string]int{
		"SELECT 1": 1, `SELECT '\d' /* a */ -- b`: 1, "SELECT 'a'::bytea, 'b'::picture": 1, "EXPLAIN TABLE t": 1, "SHOW port": 1,
		"SELECT misspelt FROM t": 1, "SELECT 1 / n FROM generate_series(0, 1) n": 2,
	} {
		req := newRequest(sql)
		req.IncludeTypes, req.FingerprintQuery, req.Precondition = true, `SELECT E'\\'`, "true"
		assertTrips(sql, expected, func() { _, _ = engine.Collect(t.Context(), session, req) })
	}
	assert.Equal(t, network.Connections(), 1)
}
