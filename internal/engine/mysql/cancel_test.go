package mysql

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

func testStatementLimit(t *testing.T, f fixture) {
	s := f.open(t)
	for _, sql := range []string{
		"SELECT a.n FROM " + billionRows,
		"SELECT a.n FROM " + billionRows + " LIMIT 999999999",
		"SELECT a.n FROM " + billionRows + " LIMIT /* */ 999999999",
		"(SELECT a.n FROM " + billionRows + " LIMIT 999999999)",
		"(SELECT X'AB' FROM " + billionRows + " LIMIT 999999999)",
	} {
		req := enginetest.Request(sql)
		req.Limits.Rows, req.Timeout = 3, 8*time.Second
		table := enginetest.Query(t, s, req)
		assert.Equal(t, len(table.Rows), 3)
		assert.Equal(t, table.Truncation, result.TruncatedByRows)
		f.AwaitRunning(t, 0)
		if !s.Usable() { // a busy machine may not drain the rows in time
			s = f.open(t)
		}
		assertRow(t, s, "SELECT SLEEP(0.01)", "0") // it gives 1 when interrupted
	}
}

func testHugeValues(t *testing.T, f fixture) {
	s := f.open(t)
	req := enginetest.Request("SELECT REPEAT('<', 1000000), REPEAT(X'AB', 1000000) FROM " + billionRows)
	req.Limits = result.Limits{Rows: 100_000, Bytes: 1000, Cell: 100}
	req.Timeout = 10 * time.Second
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	table := enginetest.Query(t, s, req)
	runtime.ReadMemStats(&after)
	assert.Equal(t, table.Truncation, result.TruncatedByBytes)
	assert.Equal(t, table.Rows[1], []result.Cell{{Text: strings.Repeat("<", 100), FullLength: 1e6}, {Text: "0x" + strings.Repeat("ab", 50), FullLength: 1e6}})
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 50<<20 {
		t.Errorf("allocated %d MB", allocated>>20)
	}
	f.AwaitRunning(t, 0)

	// MariaDB's client may report a row that it cannot hold as a lost connection.
	_, err := engine.Collect(t.Context(), f.open(t), enginetest.Request("SELECT REPEAT('X', 35000000)"))
	if !fault.Is(err, fault.TooLarge) && (f.Connection.CLI != "mariadb" || !fault.Is(err, fault.ConnectFailed)) {
		t.Errorf("got %v, expected TOO_LARGE", err)
	}
}

func testSilentTimeouts(t *testing.T, f fixture) {
	statements := map[string]ast.Kind{"SELECT SLEEP(60)": ast.QueryStatement, "SELECT BENCHMARK(1e11, 1 + 1)": ast.QueryStatement}
	if !f.engine.MariaDB {
		statements["EXPLAIN ANALYZE "+slowQuery] = ast.Explain
	}
	for sql, kind := range statements {
		req := enginetest.Request(sql)
		req.Kind, req.Timeout = kind, 100*time.Millisecond
		if response, err := engine.Collect(t.Context(), f.open(t), req); !fault.Is(err, fault.Timeout) {
			t.Errorf("%s: got %v and %v, expected TIMEOUT", sql, response.Table, err)
		}
		f.AwaitRunning(t, 0)
	}
}

func testServerTimeout(t *testing.T, f fixture) {
	name, value := "max_execution_time", "200"
	if f.engine.MariaDB {
		name, value = "max_statement_time", "0.2"
	}
	f.Exec(t, "SET GLOBAL "+name+" = "+value)
	s := f.open(t)
	f.Exec(t, "SET GLOBAL "+name+" = 0")
	for _, sql := range []string{slowQuery, "SELECT SLEEP(60)"} {
		_, err := engine.Collect(t.Context(), s, enginetest.Request(sql))
		assert.ErrorCode(t, err, fault.Timeout, "200ms", name)
	}
	req := enginetest.Request(slowQuery)
	req.Timeout = 50 * time.Millisecond
	_, err := engine.Collect(t.Context(), s, req)
	assert.ErrorCode(t, err, fault.Timeout, "50ms", "timeoutSeconds")
}

func testSingleConnection(t *testing.T, f fixture) {
	f.Exec(t, "CREATE USER single WITH MAX_USER_CONNECTIONS 1; GRANT SELECT ON app.* TO single")
	defer f.Exec(t, "DROP USER single")
	c := f.Connection
	c.Username, c.Password = "single", ""
	s := enginetest.Open(t, f.engine, c, f.Clients())
	assert.Equal(t, s.(cli.ExclusiveResource).IsExclusive(), true)
	assert.Equal(t, f.open(t).(cli.ExclusiveResource).IsExclusive(), false)
	_, err := f.engine.Connect(t.Context(), c, engine.NewDirectEnv(f.Clients(), ""))
	assert.Equal(t, errors.Is(err, cli.ErrConnectionLimit), true)

	assert.Equal(t, queryTable(t, s, "SELECT n FROM digits WHERE n < 0").Columns, []string{"n"})
	assert.Equal(t, queryTable(t, s, "SELECT X'AB', X'', CAST(NULL AS BINARY)").Rows, [][]result.Cell{{{Text: "0xab"}, {Text: "0x"}, {Null: true}}})
	req := enginetest.Request("SELECT 1")
	req.IncludeTypes = true
	assert.Contains(t, strings.Join(listWarnings(t, s, req), "\n"), "limited to one connection")

	// No KILL can be sent, so the server stops the statement at its next write.
	ctx, cancel := context.WithCancel(t.Context())
	done := startQuery(ctx, s, "SELECT REPEAT('x', 5000), SLEEP(0.01) FROM thousand a, thousand b")
	f.AwaitRunning(t, 1)
	cancel()
	assert.Equal(t, errors.Is(<-done, context.Canceled), true)
	f.AwaitRunning(t, 0)
}

// testCancelAtRandomTimes mixes answers, errors and cancels, and checks that each call gets its own answer.
func testCancelAtRandomTimes(t *testing.T, f fixture) {
	random, s := rand.New(rand.NewPCG(3, 4)), f.open(t)
	for i := range 300 {
		if !s.Usable() {
			s.Close()
			s = f.open(t)
		}
		nonce := strconv.Itoa(i)
		switch random.IntN(20) {
		case 0:
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(600))*time.Microsecond)
			_, err := engine.Collect(ctx, s, enginetest.Request(slowQuery))
			cancel()
			assert.Equal(t, errors.Is(err, context.DeadlineExceeded), true)
		case 1, 2, 3:
			assert.Equal(t, assertSQLError(t, s, "SELECT c"+nonce).Name, "c"+nonce)
		case 4, 5:
			assert.Equal(t, queryTable(t, s, "SELECT n AS c"+nonce+" FROM digits WHERE n < 0").Columns, []string{"c" + nonce})
		default:
			assertRow(t, s, "SELECT "+nonce, nonce)
		}
	}
	f.AwaitRunning(t, 0)
}

func testKillChecksServer(t *testing.T, f fixture) {
	s := f.open(t).(*session)
	s.server.checksum += "1" // as if a load balancer had chosen another server
	assert.Equal(t, s.control.kill(killConnection), false)
	assertRow(t, s, "SELECT 1", "1")
}

func testLostConnections(t *testing.T, f fixture) {
	assertLost := func(s *session, err error, isStale bool) {
		t.Helper()
		assert.ErrorCode(t, err, fault.ConnectFailed)
		assert.Equal(t, errors.Is(err, cli.ErrStale), isStale)
		assert.Equal(t, s.Usable(), false)
	}
	kill := func(scope killScope, id uint64) { f.Exec(t, fmt.Sprint("KILL ", scope, " ", id)) }
	startSlowQuery := func() (*session, <-chan error) {
		s := f.open(t).(*session)
		done := startQuery(t.Context(), s, slowQuery)
		assert.WaitUntil(t, "the statement runs", func() bool {
			return f.Exec(t, "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE 'SELECT SUM%LIMIT 1001'") == "1"
		})
		return s, done
	}

	// An idle second client is replaced, and an idle first client is reported as stale.
	s := f.open(t).(*session)
	assert.Equal(t, queryTypes(t, s, "SELECT n FROM digits"), []string{"int"})
	f.Exec(t, "KILL "+f.Exec(t, "SELECT MAX(id) FROM information_schema.processlist WHERE command = 'Sleep'"))
	assert.Equal(t, queryTypes(t, s, "SELECT n FROM digits"), []string{"int"})
	kill(killConnection, s.server.connectionID)
	_, err := engine.Collect(t.Context(), s, enginetest.Request("SELECT 1"))
	assertLost(s, err, true)

	s, done := startSlowQuery()
	kill(killConnection, s.server.connectionID)
	assertLost(s, <-done, false)

	s, done = startSlowQuery()
	kill(killQuery, s.server.connectionID)
	assert.ErrorCode(t, <-done, fault.Busy, "KILL QUERY")
	assertRow(t, s, "SELECT 1", "1")

	// A client that exits leaves its query running, unless we stop it.
	s, done = startSlowQuery()
	s.Kill()
	assertLost(s, <-done, false)
	f.AwaitRunning(t, 0)
}
