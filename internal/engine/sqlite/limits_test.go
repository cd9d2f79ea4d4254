package sqlite_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// longInstr is one function call that runs for many minutes.
const longInstr = "instr(printf('%.8000000c', 'a'), printf('%.4000000c', 'a') || 'b')"

// assertTimesOut asserts that sql ends within a few seconds under a timeout of 100 ms.
func assertTimesOut(t *testing.T, session engine.Session, sql string) {
	t.Helper()
	req := enginetest.Request(sql)
	req.Timeout = 100 * time.Millisecond
	start := time.Now()
	_, err := engine.Collect(t.Context(), session, req)
	assert.ErrorCode(t, err, fault.Timeout)
	if elapsed := time.Since(start); elapsed > 5*time.Second {
		t.Fatalf("%.60s ended after %v", sql, elapsed)
	}
}

func TestTimeoutHoldsInsideOneFunctionCall(t *testing.T) {
	for _, journalMode := range []string{"DELETE", "WAL"} {
		server := testdb.SQLite(t)
		server.Exec(t, "PRAGMA journal_mode = "+journalMode+"; CREATE TABLE t AS SELECT 1 AS n")
		application := openApplication(t, server)
		session := openSession(t, server)
		for _, expression := range []string{
			longInstr,
			"printf('%.8000000c', 'a') LIKE '%' || printf('%.40000c', 'a') || 'b'",
			"ltrim(printf('%.4000000c', 'a'), printf('%.500000c', 'b') || 'a')",
		} {
			assertTimesOut(t, session, "SELECT "+expression+" FROM t")
			assert.NoError(t, application.Exec("UPDATE t SET n = n + 1")) // no lock is left
		}
		assert.Equal(t, queryValue(t, session, "SELECT n FROM t"), "4")
	}
}

func TestCancelHoldsInsideOneFunctionCall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(100*time.Millisecond, cancel).Stop()
	_, err := engine.Collect(ctx, openSession(t, testdb.SQLite(t)), enginetest.Request("SELECT "+longInstr))
	assert.Equal(t, errors.Is(err, context.Canceled), true)
}

func TestTimeoutHoldsWhileLoadingLargeSchema(t *testing.T) {
	server := testdb.SQLite(t)
	server.Exec(t, `CREATE TABLE t (a); PRAGMA writable_schema = ON;
		INSERT INTO sqlite_schema SELECT 'table', 't' || value, 't' || value, 2, 'CREATE TABLE t' || value || ' (a, b)' FROM generate_series(1, 200000)`)
	assertTimesOut(t, openSession(t, server), "SELECT * FROM t")
}

func TestMemoryLimit(t *testing.T) {
	session := openSession(t, testdb.SQLite(t))
	_, err := engine.Collect(t.Context(), session, enginetest.Request("SELECT randomblob(300000000)"))
	assert.ErrorCode(t, err, fault.TooLarge, "256 MB", "octet_length")
	assert.Equal(t, queryValue(t, session, "SELECT 1"), "1")
}

// A concurrencySink records whether two queries were ever in AddRow at once.
type concurrencySink struct {
	result.Table
	activeCount *atomic.Int32
	hasOverlap  bool
}

func (s *concurrencySink) AddRow(row []result.Cell) (bool, error) {
	s.hasOverlap = s.activeCount.Add(1) > 1
	time.Sleep(100 * time.Millisecond)
	s.activeCount.Add(-1)
	return s.Table.AddRow(row)
}

func TestLargeValuesAreLoadedOneAtATime(t *testing.T) {
	server := testdb.SQLite(t)
	const size = 40_000_000
	server.Exec(t, fmt.Sprintf("CREATE TABLE t AS SELECT printf('%%.%dc', 'x') AS body", size))
	req := enginetest.Request("SELECT body FROM t")
	req.Limits.Cell = 10
	sinks, errs := make([]concurrencySink, 3), make([]error, 3)
	var activeCount atomic.Int32
	var group sync.WaitGroup
	for i := range sinks {
		session := openSession(t, server)
		sinks[i].activeCount = &activeCount
		group.Go(func() { _, errs[i] = session.Run(t.Context(), req, &sinks[i]) })
	}
	group.Wait()
	assert.NoError(t, errors.Join(errs...))
	for _, sink := range sinks {
		assert.Equal(t, sink.hasOverlap, false)
		assert.Equal(t, sink.Rows, [][]result.Cell{{{Text: strings.Repeat("x", 10), FullLength: size}}})
	}
}

func TestTemporaryFileLimit(t *testing.T) {
	session := openSession(t, testdb.SQLite(t))
	const sort = "SELECT value, zeroblob(100000 + value) FROM generate_series(1, %d) ORDER BY -value"
	_, err := engine.Collect(t.Context(), session, enginetest.Request(fmt.Sprintf(sort, 25_000)))
	assert.ErrorCode(t, err, fault.TooLarge, "temporary files")
	// The failed query's files no longer count.
	assert.Equal(t, queryValue(t, session, fmt.Sprintf(sort, 200)), "200")
}
