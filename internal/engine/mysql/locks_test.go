package mysql

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// waitForStatement returns the id of the session that runs a statement like pattern.
func (f fixture) waitForStatement(t *testing.T, pattern string) (id string) {
	t.Helper()
	assert.WaitUntil(t, "a statement like "+pattern+" runs", func() bool {
		id = f.Exec(t, "SELECT id FROM information_schema.processlist WHERE info LIKE '"+pattern+"'")
		return id != ""
	})
	return id
}

func testYield(t *testing.T, f fixture) {
	f.Exec(t, `CREATE TABLE migrated (n int); INSERT INTO migrated VALUES (1), (2);
		CREATE VIEW migrated_view AS SELECT n FROM migrated;
		CREATE TABLE legacy (n int) ENGINE=MyISAM; INSERT INTO legacy VALUES (1), (2)`)
	defer f.Exec(t, "DROP VIEW migrated_view; DROP TABLE migrated, legacy")
	for _, c := range []struct {
		login                engine.Config
		table, write, waiter string
	}{
		{f.AsSelectOnly(t).Connection, "migrated_view", "ALTER TABLE migrated ADD m int", "another session"},
		{f.Connection, "legacy", "UPDATE legacy SET n = n + 1", `(user "admin")`},
	} {
		s := enginetest.Open(t, f.engine, c.login, f.Clients())
		done := startQuery(t.Context(), s, slowQuery+", "+c.table+" e WHERE e.n + a.n > 0")
		f.waitForStatement(t, "SELECT SUM%LIMIT 1001")
		started := time.Now()
		f.Exec(t, "SET lock_wait_timeout = 20; "+c.write)
		t.Logf("%s waited %v", c.write, time.Since(started))
		assert.ErrorCode(t, <-done, fault.Busy, "waiting for its locks", c.waiter)
		f.AwaitRunning(t, 0)
	}

	// A statement that blocks nobody runs past several checks.
	assertRow(t, f.open(t), "SELECT SLEEP(1.3) FROM digits WHERE n = 1", "0")
}

func testSerializableTakesNoRowLocks(t *testing.T, f fixture) {
	f.Exec(t, "SET GLOBAL TRANSACTION ISOLATION LEVEL SERIALIZABLE")
	s := f.open(t)
	f.Exec(t, "SET GLOBAL TRANSACTION ISOLATION LEVEL REPEATABLE READ")
	ctx, cancel := context.WithCancel(t.Context())
	done := startQuery(ctx, s, "SELECT SLEEP(60) FROM digits")
	f.waitForStatement(t, "SELECT SLEEP%LIMIT 1001")
	f.Exec(t, "SET innodb_lock_wait_timeout = 1; BEGIN; DELETE FROM digits; ROLLBACK")
	cancel()
	assert.Equal(t, errors.Is(<-done, context.Canceled), true)
	f.AwaitRunning(t, 0)
}

func testLockWait(t *testing.T, f fixture) {
	superuser := f.open(t)
	reader := enginetest.Open(t, f.engine, f.AsSelectOnly(t).Connection, f.Clients())
	var holder sync.WaitGroup
	holder.Go(func() { f.Exec(t, "LOCK TABLES digits WRITE; DO SLEEP(30)") })
	id := f.waitForStatement(t, "DO SLEEP%")
	defer holder.Wait()
	defer f.Exec(t, "KILL QUERY "+id)

	started := time.Now()
	superuserDone := startQuery(t.Context(), superuser, "SELECT * FROM digits")
	readerDone := startQuery(t.Context(), reader, "SELECT * FROM digits")
	assert.ErrorCode(t, <-superuserDone, fault.Busy, "waited for a lock", "session "+id+" ")
	assert.ErrorCode(t, <-readerDone, fault.Busy, "waited for a lock", "cannot identify")
	t.Logf("the queries failed after %v", time.Since(started))
	assertRow(t, superuser, "SELECT 1", "1")
}
