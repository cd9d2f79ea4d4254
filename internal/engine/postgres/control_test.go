package postgres_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// A fakeContainerLauncher runs clients on this host, but reports a container's capabilities.
type fakeContainerLauncher struct{ cli.Launcher }

func (fakeContainerLauncher) Capabilities() cli.Capabilities { return cli.Capabilities{} }

const sleepingSessions = " FROM pg_stat_activity WHERE wait_event = 'PgSleep'"

func waitUntilSleeping(t *testing.T, server *testdb.Server) {
	t.Helper()
	assert.WaitUntil(t, "one session sleeps", func() bool { return server.Exec(t, "SELECT count(*)"+sleepingSessions) == "1" })
}

// startSlowQuery runs sql, which calls pg_sleep, and returns when the server is in that call.
func startSlowQuery(ctx context.Context, t *testing.T, server *testdb.Server, session engine.Session, sql string) <-chan error {
	t.Helper()
	ended := make(chan error, 1)
	go func() {
		_, err := engine.Collect(ctx, session, newRequest(sql))
		ended <- err
	}()
	waitUntilSleeping(t, server)
	return ended
}

// holdExclusiveLock locks a table from another session until the test ends.
func holdExclusiveLock(t *testing.T, server *testdb.Server, table string) {
	t.Helper()
	released := make(chan struct{})
	go func() {
		defer close(released)
		server.Exec(t, "SET application_name = migrator; DO $$BEGIN LOCK "+table+"; PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN END$$")
	}()
	waitUntilSleeping(t, server)
	t.Cleanup(func() {
		server.Exec(t, "SELECT pg_cancel_backend(pid)"+sleepingSessions)
		<-released
	})
}

func TestLocks(t *testing.T) {
	starters := map[string]testdb.Starter{
		"superuser": testdb.NewPostgres, "pgbouncer": testdb.PgBouncer,
		"select-only on 10": func(t testing.TB, _ ...testdb.Option) *testdb.Server { return testdb.Postgres10(t).AsSelectOnly(t) },
	}
	runOnServers(t, starters, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, "CREATE TABLE orders AS SELECT 1 AS id")
		for name, launcher := range map[string]cli.Launcher{"signals": server.Clients(), "no signals": fakeContainerLauncher{server.Clients()}} {
			t.Run("yield with "+name, func(t *testing.T) {
				session := enginetest.Open(t, postgres.Engine{}, server.Connection, launcher)
				ended := startSlowQuery(t.Context(), t, server, session, slowQuery+" FROM orders")
				assert.Contains(t, server.Exec(t, "SELECT query"+sleepingSessions), slowQuery+" FROM orders")
				startTime := time.Now()
				server.Exec(t, "SET application_name = migrator; SET lock_timeout = '20s'; ALTER TABLE orders ALTER id SET DEFAULT 2")
				t.Logf("the migration waited for %v", time.Since(startTime))
				assert.ErrorCode(t, <-ended, fault.Busy, "was waiting for its locks", "application migrator")
			})
		}
		t.Run("blocked", func(t *testing.T) {
			holdExclusiveLock(t, server, "orders")
			session := openSession(t, server)
			_, err := collect(t, session, "TABLE orders")
			assert.ErrorCode(t, err, fault.Busy, "held by session "+server.Exec(t, "SELECT pid"+sleepingSessions), "application migrator")
			assert.NotContains(t, err.Error(), "pg_sleep")
			assert.Equal(t, queryFirstValue(t, session, "SHOW lock_timeout"), "3s")
		})
	})
}

func TestCancelWithoutSignals(t *testing.T) {
	runDirectAndPooled(t, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, "CREATE ROLE viewer")
		c := server.Connection
		c.Options = c.Options.With("settings", "-c role=viewer")
		session := enginetest.Open(t, postgres.Engine{}, c, fakeContainerLauncher{server.Clients()})
		ctx, cancel := context.WithCancel(t.Context())
		ended := startSlowQuery(ctx, t, server, session, slowQuery)
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("error is %v, expected the context's", err)
		}
		session.Close()
		server.AwaitRunning(t, 0)
	})
}

func TestOneConnectionLogin(t *testing.T) {
	server := testdb.Postgres(t).AsSelectOnly(t)
	server.Exec(t, "CREATE TABLE orders (); ALTER ROLE select_only CONNECTION LIMIT 1; ALTER ROLE select_only SET lock_timeout = '100ms'")
	session := openSession(t, server)
	assert.Equal(t, queryFirstValue(t, session, "SELECT 'A'::bytea"), "0x41")
	assert.Equal(t, session.(cli.ExclusiveResource).IsExclusive(), true)
	if _, err := connect(t, server, server.Connection); !errors.Is(err, cli.ErrConnectionLimit) {
		t.Errorf("error is %v, expected ErrConnectionLimit", err)
	}
	t.Run("blocked", func(t *testing.T) {
		holdExclusiveLock(t, server, "orders")
		_, err := collect(t, session, "TABLE orders")
		assert.ErrorCode(t, err, fault.Busy, "application migrator")
	})
	ctx, cancel := context.WithCancel(t.Context())
	ended := startSlowQuery(ctx, t, server, session, slowQuery)
	cancel()
	assert.Equal(t, errors.Is(<-ended, context.Canceled), true)
	server.AwaitRunning(t, 0)
}

func TestOnlyAnUnstartedStatementIsRetried(t *testing.T) {
	starters := map[string]testdb.Starter{"new": testdb.NewPostgres, "13": testdb.OldPostgres, "pgbouncer": testdb.PgBouncer}
	runOnServers(t, starters, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, "ALTER DATABASE app SET client_min_messages = error")
		network := testdb.NewNetwork(t, server)
		terminate := func() {
			server.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE 'dbcli%'")
		}
		assertLost := func(err error, isStale bool) {
			t.Helper()
			assert.ErrorCode(t, err, fault.ConnectFailed, "the connection was lost")
			if errors.Is(err, cli.ErrStale) != isStale {
				t.Fatalf("%v: expected isStale to be %v", err, isStale)
			}
		}

		session := openSession(t, network.Server)
		queryFirstValue(t, session, "SELECT 1")
		network.Drop()
		_, err := collect(t, session, "SELECT 1")
		assertLost(err, true)

		ended := startSlowQuery(t.Context(), t, server, openSession(t, server), slowQuery)
		server.Exec(t, "SELECT pg_cancel_backend(pid)"+sleepingSessions)
		assert.ErrorCode(t, <-ended, fault.Busy, "the server stopped the query")

		for _, disconnect := range []func(){terminate, network.Drop} {
			ended := startSlowQuery(t.Context(), t, server, openSession(t, network.Server), slowQuery)
			disconnect()
			assertLost(<-ended, false)
			terminate()
			server.AwaitRunning(t, 0)
		}
	})
}

func TestIdleSessionThatTheServerEndedIsStale(t *testing.T) {
	server := testdb.Postgres(t)
	session := openSession(t, server)
	server.Exec(t, "SELECT pg_terminate_backend("+queryFirstValue(t, session, "SELECT pg_backend_pid()")+", 20000)")
	if _, err := collect(t, session, "SELECT 1"); !errors.Is(err, cli.ErrStale) {
		t.Errorf("error is %v, expected ErrStale", err)
	}
}
