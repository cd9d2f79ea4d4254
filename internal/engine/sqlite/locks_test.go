package sqlite_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// openApplication opens the connection of an application that has read the table t.
func openApplication(t *testing.T, server *testdb.Server) *sqlite3.Conn {
	t.Helper()
	conn, err := sqlite3.Open(server.Connection.Database)
	assert.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	assert.NoError(t, conn.Exec("PRAGMA synchronous = OFF; SELECT * FROM t"))
	return conn
}

// A callbackSink calls onFirstResult once, while the query holds its lock.
type callbackSink struct {
	result.Table
	onFirstResult func()
}

func (s *callbackSink) SetColumns(columns []result.Column) error {
	if s.onFirstResult != nil {
		s.onFirstResult()
		s.onFirstResult = nil
	}
	return s.Table.SetColumns(columns)
}

func listFiles(t *testing.T, server *testdb.Server) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(server.Connection.Database))
	assert.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestQueryYieldsToWriter(t *testing.T) {
	for _, slowQuery := range []string{"SELECT count(*) FROM t, generate_series(1, 1e15)", "SELECT " + longInstr + " FROM t"} {
		server := testdb.SQLite(t)
		server.Exec(t, "CREATE TABLE t AS SELECT 1 AS n")
		application := openApplication(t, server)
		assert.NoError(t, application.BusyTimeout(20*time.Second))
		writeErr := make(chan error, 1)
		sink := &callbackSink{onFirstResult: func() {
			go func() { writeErr <- application.Exec("INSERT INTO t VALUES (2)") }()
		}}
		_, err := openSession(t, server).Run(t.Context(), enginetest.Request("SELECT n FROM t UNION ALL "+slowQuery), sink)
		assert.ErrorCode(t, err, fault.Busy, "waiting for its locks")
		assert.NoError(t, <-writeErr)
	}
}

func TestQueryDoesNotYieldToWALWriter(t *testing.T) {
	server := testdb.SQLite(t)
	server.Exec(t, "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1 AS n")
	assert.NoError(t, openApplication(t, server).Exec("BEGIN IMMEDIATE; INSERT INTO t VALUES (2)"))
	req := enginetest.Request("SELECT count(*) FROM t, generate_series(1, 1e15)")
	req.Timeout = engine.BlockerCheckInterval + 300*time.Millisecond
	_, err := engine.Collect(t.Context(), openSession(t, server), req)
	assert.ErrorCode(t, err, fault.Timeout)
}

func TestLockWaitFailsBeforeTimeout(t *testing.T) {
	t.Parallel()
	server := testdb.SQLite(t)
	server.Exec(t, "CREATE TABLE t AS SELECT 1 AS n")
	application := openApplication(t, server)
	assert.NoError(t, application.Exec("BEGIN EXCLUSIVE"))
	session := openSession(t, server)
	start := time.Now()
	_, err := engine.Collect(t.Context(), session, enginetest.Request("SELECT n FROM t"))
	assert.ErrorCode(t, err, fault.Busy, "waited for a lock held by")
	if elapsed := time.Since(start); elapsed >= 2*engine.LockTimeout {
		t.Errorf("the query waited for %v, expected one lock timeout", elapsed)
	}
	assert.NoError(t, application.Exec("COMMIT"))
	assert.Equal(t, queryValue(t, session, "SELECT n FROM t"), "1")
}

func TestIdleWALDatabaseGetsNoFiles(t *testing.T) {
	server := testdb.SQLite(t)
	server.Exec(t, "CREATE TABLE t AS SELECT 1 AS n")
	session := openSession(t, server)
	assert.Equal(t, queryValue(t, session, "SELECT n FROM t"), "1")

	server.Exec(t, "PRAGMA journal_mode = WAL; UPDATE t SET n = 2")
	assert.Equal(t, queryValue(t, session, "SELECT n FROM t"), "2")
	assert.Equal(t, listFiles(t, server), []string{"app.db"})

	server.Exec(t, "UPDATE t SET n = 3")
	assert.Equal(t, queryValue(t, session, "SELECT n FROM t"), "3")
}

func TestWALWithoutIndexFileIsRead(t *testing.T) {
	source, backup := testdb.SQLite(t), testdb.SQLite(t)
	source.Exec(t, "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1 AS n")
	assert.NoError(t, openApplication(t, source).Exec("UPDATE t SET n = 2"))
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(source.Connection.Database + suffix)
		assert.NoError(t, err)
		assert.NoError(t, os.WriteFile(backup.Connection.Database+suffix, data, 0o600))
	}
	session := openSession(t, backup)
	assert.Equal(t, queryValue(t, session, "SELECT n FROM t"), "2")
	session.Close()
	assert.Equal(t, listFiles(t, backup), []string{"app.db", "app.db-wal"})
}

func TestCheckpointDuringPrivateIndexReadIsRetried(t *testing.T) {
	server := testdb.SQLite(t)
	server.Exec(t, "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1 AS n, zeroblob(3000) FROM generate_series(1, 3)")
	sink := &callbackSink{onFirstResult: func() { server.Exec(t, "UPDATE t SET n = 2; PRAGMA wal_checkpoint(TRUNCATE)") }}
	_, err := openSession(t, server).Run(t.Context(), enginetest.Request("SELECT n FROM t"), sink)
	assert.NoError(t, err)
	assert.Equal(t, sink.Rows, [][]result.Cell{{{Text: "2"}}, {{Text: "2"}}, {{Text: "2"}}})
}

func TestIdleWALSessionReleasesItsLock(t *testing.T) {
	t.Parallel()
	server := testdb.SQLite(t)
	server.Exec(t, "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1 AS n")
	session := openSession(t, server)
	assert.Equal(t, queryValue(t, session, "SELECT n FROM t"), "1")
	server.Exec(t, "PRAGMA busy_timeout = 30000; PRAGMA locking_mode = EXCLUSIVE; UPDATE t SET n = 2")
	assert.Equal(t, queryValue(t, session, "SELECT n FROM t"), "2")
}
