package mysql

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const (
	billionRows = "thousand a, thousand b, thousand c"
	slowQuery   = "SELECT SUM(a.n + b.n + c.n + d.n) FROM " + billionRows + ", thousand d"
)

// A fixture is a server, and the client that connects to it.
type fixture struct {
	*testdb.Server
	engine       Engine
	clientServer *testdb.Server // whose client is used
}

func newFixture(server, clientServer *testdb.Server) fixture {
	f := fixture{server, Engine{MariaDB: server.Connection.Type == "mariadb"}, clientServer}
	f.Connection.CLI = clientServer.Connection.Type
	return f
}

func seedNumberTables(t *testing.T, server *testdb.Server) {
	server.Exec(t, `CREATE TABLE digits (n int PRIMARY KEY);
		INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
		CREATE TABLE thousand (n int PRIMARY KEY) SELECT a.n * 100 + b.n * 10 + c.n + 1 AS n FROM digits a, digits b, digits c`)
}

// forEachFixture runs test on both servers, with both clients.
func forEachFixture(t *testing.T, test func(*testing.T, fixture), options ...testdb.Option) {
	servers := []*testdb.Server{testdb.MariaDB(t, options...), testdb.MySQL(t, options...)}
	for _, server := range servers {
		seedNumberTables(t, server)
		for _, clientServer := range servers {
			f := newFixture(server, clientServer)
			t.Run(server.Connection.Type+" by "+clientServer.Connection.Type, func(t *testing.T) { test(t, f) })
		}
	}
}

type namedTest struct {
	name string
	run  func(*testing.T, fixture)
}

func (f fixture) runTests(t *testing.T, tests ...namedTest) {
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) { test.run(t, f) })
	}
}

// listValueTests returns the tests that run with every server version and client.
func listValueTests() []namedTest {
	return []namedTest{
		{"Suite", testSharedSuite},
		{"NamesWithoutRows", testNamesWithoutRows},
		{"BinaryOrText", testBinaryOrText},
		{"BinaryNull", testBinaryNull},
		{"NUL", testNULInText},
		{"OtherCharsets", testSchemaInOtherCharsets},
		{"ColumnTypes", testColumnTypes},
		{"ErrorDetails", testErrorDetails},
		{"RowLimitAndFunctions", testRowLimitKeepsFunctionValue},
		{"WholeValues", testWholeValues},
		{"Precondition", testPrecondition},
		{"SQLModes", testSQLModes},
		{"RoundTrips", testRoundTrips},
	}
}

func TestSessions(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		f.runTests(t, listValueTests()...)
		f.runTests(t, []namedTest{
			{"TextMode", testTextModeClient},
			{"HugeValues", testHugeValues},
			{"LostConnections", testLostConnections},
			{"Logins", testLogins},
			{"TLSModes", testTLSModes},
			{"ClientCertificate", testClientCertificate},
			{"Endpoint", testEndpoint},
		}...)
		if f.Server != f.clientServer { // the rest depends only on the server
			return
		}
		f.runTests(t, []namedTest{
			{"Differential", testRowsArePrefixOfClient},
			{"InternalQuerySyntax", testInternalQuerySyntax},
			{"HeaderReadsNoRows", testHeaderReadsNoRows},
			{"OwnVariables", testOwnVariablesAreReported},
			{"SessionOptions", testSessionOptions},
			{"FunctionChangesSettings", testFunctionChangesSettings},
			{"LocksReleased", testLocksReleased},
			{"StatementLimit", testStatementLimit},
			{"SilentTimeouts", testSilentTimeouts},
			{"ServerTimeout", testServerTimeout},
			{"CancelAtRandomTimes", testCancelAtRandomTimes},
			{"KillChecksServer", testKillChecksServer},
			{"SingleConnection", testSingleConnection},
			{"Yield", testYield},
			{"Serializable", testSerializableTakesNoRowLocks},
			{"LockWait", testLockWait},
			{"MissingFeatures", testMissingFeatures},
		}...)
	}, testdb.WithTLS)
}

func TestOlderVersions(t *testing.T) {
	for version, start := range map[string]testdb.Starter{"5.7": testdb.MySQL57, "8.0": testdb.MySQL80, "8.4": testdb.MySQL84} {
		t.Run(version, func(t *testing.T) {
			server := start(t)
			seedNumberTables(t, server)
			newFixture(server, server).runTests(t, listValueTests()...)
		})
	}
}

func testSharedSuite(t *testing.T, f fixture) {
	enginetest.Run(t, enginetest.Subject{
		Engine: f.engine, Connection: f.Connection, Clients: f.clientServer.Clients(), Exec: f.Exec, AwaitRunning: f.AwaitRunning,
		Binary:    func(hex string) string { return "X'" + hex + "'" },
		Numbers:   "SELECT n FROM thousand UNION ALL SELECT 1001 FROM thousand a, thousand b",
		FailsLate: "SELECT n, (SELECT 1 FROM digits d WHERE d.n < t.n - 500) FROM thousand t",
		LongText:  "SELECT REPEAT('X', 100000)",
		Slow:      slowQuery,
		LacksCTEs: !f.hasCTEs(t), NULInText: true, StreamsRows: true, ColumnTypes: []string{"int", "varchar(20)"},
		WarningQuery: "SELECT '12abc' + 0", WarningText: "12abc",
		Values: map[string]string{
			"1.10":                                   "1.10",
			"18446744073709551615":                   "18446744073709551615",
			"TIMESTAMP '2024-03-10 02:30:00.123456'": "2024-03-10 02:30:00.123456",
			"JSON_ARRAY(9007199254740993)":           "[9007199254740993]",
			"CONVERT('é' USING latin1)":              "é",
			"CONVERT('日本語' USING sjis)":              "日本語",
		},
	})
}

func (f fixture) open(t *testing.T) engine.Session {
	t.Helper()
	return enginetest.Open(t, f.engine, f.Connection, f.clientServer.Clients())
}

func queryTable(t *testing.T, s engine.Session, sql string) *result.Table {
	t.Helper()
	return enginetest.Query(t, s, enginetest.Request(sql))
}

// assertRow checks that a query gives one row with no NULL or truncated cell.
func assertRow(t *testing.T, s engine.Session, sql string, texts ...string) {
	t.Helper()
	var row []result.Cell
	for _, text := range texts {
		row = append(row, result.Cell{Text: text})
	}
	assert.Equal(t, queryTable(t, s, sql).Rows, [][]result.Cell{row})
}

func assertSQLError(t *testing.T, s engine.Session, sql string) *engine.SQLError {
	t.Helper()
	_, err := engine.Collect(t.Context(), s, enginetest.Request(sql))
	serverErr, ok := errors.AsType[*engine.SQLError](err)
	if !ok {
		t.Fatalf("%s: got %v, expected a SQLError", sql, err)
	}
	return serverErr
}

// hasCTEs reports whether the server is newer than MySQL 5.7.
func (f fixture) hasCTEs(t *testing.T) bool {
	return !strings.HasPrefix(f.Exec(t, "SELECT VERSION()"), "5.")
}

// newUserRequest returns the request for sql as validated by the session's lexical rules.
func newUserRequest(s engine.Session, sql string) engine.Request {
	req := enginetest.Request(sql)
	req.Syntax = s.(engine.SyntaxReporter).GetSyntax()
	return req
}

// startQuery runs sql in the background, and returns a channel for its error.
func startQuery(ctx context.Context, s engine.Session, sql string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := engine.Collect(ctx, s, enginetest.Request(sql))
		done <- err
	}()
	return done
}

// quoteLiteral quotes text for statements such as CREATE USER, which take no expression.
func quoteLiteral(text string) string {
	return engine.Enclose("'", strings.ReplaceAll(text, `\`, `\\`), "'")
}

func BenchmarkSession(b *testing.B) {
	for _, start := range []testdb.Starter{testdb.MariaDB, testdb.MySQL} {
		server := start(b, testdb.WithTLS)
		server.Exec(b, `CREATE TABLE t (id int PRIMARY KEY, name text, note text, price decimal(6,2))
			WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 500)
			SELECT n AS id, CONCAT('The name of number ', n) AS name, IF(n % 3, 'Rock & roll', NULL) AS note, n / 7 AS price FROM c`)
		e, name := Engine{MariaDB: server.Connection.Type == "mariadb"}, server.Connection.Type
		b.Run(name+"/login", func(b *testing.B) {
			for b.Loop() {
				enginetest.Open(b, e, server.Connection, server.Clients()).Close()
			}
		})
		for rows, sql := range map[string]string{"0": "WHERE id = 0", "1": "WHERE id = 7", "500": ""} {
			b.Run(name+"/rows="+rows, func(b *testing.B) {
				s := enginetest.Open(b, e, server.Connection, server.Clients())
				for b.Loop() {
					enginetest.Query(b, s, enginetest.Request("SELECT * FROM t "+sql))
				}
			})
		}
	}
}
