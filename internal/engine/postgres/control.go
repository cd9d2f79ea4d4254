package postgres

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// controlTimeout bounds a statement of a control session, and the login for a cancel.
const controlTimeout = 3 * time.Second

// openControl logs in a second time, to the server that l reached. The control
// session has none of the connection's settings: under another role it could not
// see or cancel the first session's statement.
func (l login) openControl(ctx context.Context) (*session, error) {
	l.applicationName += "_control"
	control := &session{login: l, isControl: true}
	if err := control.start(ctx); err != nil {
		return nil, err
	}
	return control, nil
}

// cancel stops the statement on the server, which killing psql would not.
func (s *session) cancel() {
	if s.isControl {
		s.Kill() // its statements are short
		return
	}
	if s.env.Launcher.Capabilities().Signals && s.Interrupt() == nil {
		// From version 15, a psql that is interrupted before a COPY has begun loops forever.
		s.KillAfterStderrMatch("Cancel request sent")
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), controlTimeout)
	defer cancel()
	control, err := s.openControl(ctx)
	if err != nil {
		return // statement_timeout still ends the statement
	}
	defer control.Close()
	_, _ = control.queryValues(ctx, "SELECT pg_catalog.pg_cancel_backend(pid) FROM pg_catalog.pg_stat_activity "+
		"WHERE state = 'active' AND application_name = '"+s.applicationName+"'")
}

// queryValues returns the first row of an internal query, or nil if it has none.
func (s *session) queryValues(ctx context.Context, sql string) ([]string, error) {
	stmt, err := newInternalStatement(engine.Request{SQL: sql, Timeout: controlTimeout})
	if err != nil {
		return nil, err
	}
	table := &result.Table{}
	e, err := s.executeWithRetries(ctx, stmt, table)
	if err != nil {
		return nil, err
	}
	if e.failure != nil {
		return nil, e.failure.toSQLError(stmt)
	}
	if len(table.Rows) == 0 {
		return nil, nil
	}
	var values []string
	for _, cell := range table.Rows[0] {
		values = append(values, cell.Text)
	}
	return values, nil
}

// lockConflicts describe the other sessions that a statement's locks involve.
type lockConflicts struct {
	waiter  string // waits for the statement
	blocker string // the statement waits for it
}

// describeSessionSQL describes the session l.pid from its row a of pg_stat_activity,
// without its SQL. Another role's state is visible only with pg_read_all_stats.
const describeSessionSQL = `CASE WHEN COALESCE(l.pid, 0) = 0 THEN 'a prepared transaction' ELSE 'session ' || l.pid || COALESCE(' (' || NULLIF(
  pg_catalog.concat_ws(', ', 'user ' || a.usename, 'application ' || NULLIF(a.application_name, ''), NULLIF(a.backend_type, 'client backend'), a.state,
    'transaction open for ' || pg_catalog.floor(pg_catalog.date_part('epoch', pg_catalog.now() - a.xact_start)) || ' s'), '') || ')', '') END`

// lockConflictsSQL finds a session by its application name, which PgBouncer
// passes on to whichever server connection it uses.
const lockConflictsSQL = `WITH own AS (SELECT pid FROM pg_catalog.pg_stat_activity WHERE application_name = '%s'),
waiting AS (SELECT pid, pg_catalog.pg_blocking_pids(pid) AS blockers FROM pg_catalog.pg_locks WHERE NOT granted)
SELECT (SELECT ` + describeSessionSQL + ` FROM waiting l LEFT JOIN pg_catalog.pg_stat_activity a USING (pid)
    WHERE EXISTS (SELECT FROM own WHERE own.pid = ANY (l.blockers)) AND l.pid NOT IN (TABLE own) LIMIT 1),
  (SELECT ` + describeSessionSQL + ` FROM (SELECT blockers[1] AS pid FROM waiting JOIN own USING (pid) WHERE blockers[1] IS NOT NULL) l
    LEFT JOIN pg_catalog.pg_stat_activity a USING (pid) LIMIT 1)`

// A watchdog checks the locks of a statement that runs for long. A short
// statement costs it one timer.
type watchdog struct {
	timer     *time.Timer
	cancel    context.CancelFunc
	done      chan struct{}
	conflicts lockConflicts
}

// startWatchdog returns a context that is cancelled when another session waits
// for the locks of s.
func (s *session) startWatchdog(ctx context.Context) (context.Context, *watchdog) {
	ctx, cancel := context.WithCancel(ctx)
	w := &watchdog{cancel: cancel, done: make(chan struct{})}
	isExclusive := s.IsExclusive()
	w.timer = time.AfterFunc(engine.BlockerCheckInterval, func() {
		defer close(w.done)
		if !isExclusive && w.waitForWaiter(ctx, s.login) {
			cancel()
		}
	})
	return ctx, w
}

// waitForWaiter returns true when a session waits for the locks of watched, and
// false when ctx ends. It has closed its control session by then, which frees
// the connection for a cancel.
func (w *watchdog) waitForWaiter(ctx context.Context, watched login) bool {
	// A server at its connection limit logs every refused login.
	const retryInterval = 5 * time.Second
	var control *session
	defer func() {
		if control != nil {
			control.Close()
		}
	}()
	for {
		var values []string
		var err error
		if control == nil {
			control, err = watched.openControl(ctx)
		}
		if err == nil {
			values, err = control.queryValues(ctx, fmt.Sprintf(lockConflictsSQL, watched.applicationName))
		}
		if len(values) == 2 {
			w.conflicts = lockConflicts{waiter: values[0], blocker: values[1]}
		}
		if w.conflicts.waiter != "" {
			return true
		}
		interval := engine.BlockerCheckInterval
		if err != nil {
			interval = retryInterval
		}
		if control != nil && !control.Usable() {
			control.Close()
			control = nil
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(interval):
		}
	}
}

// stop ends the checks, and returns what the last one found.
func (w *watchdog) stop() lockConflicts {
	w.cancel()
	if !w.timer.Stop() {
		<-w.done
	}
	return w.conflicts
}

// likelyBlockerSQL prefers a table that the statement names. Only an ACCESS
// EXCLUSIVE lock, held or requested, blocks a read.
const likelyBlockerSQL = `SELECT ` + describeSessionSQL + ` FROM pg_catalog.pg_locks l
JOIN pg_catalog.pg_class c ON c.oid = l.relation LEFT JOIN pg_catalog.pg_stat_activity a USING (pid)
WHERE l.mode = 'AccessExclusiveLock' AND c.relpersistence <> 't' AND COALESCE(a.datname, pg_catalog.current_database()) = pg_catalog.current_database()
ORDER BY pg_catalog.strpos(pg_catalog.lower(%s), pg_catalog.lower(c.relname)) > 0 DESC, l.granted DESC LIMIT 1`

// findLikelyBlocker describes the session that made stmt fail on a lock, where no
// watchdog saw the wait: the lock timeout was short, or the login allows one connection.
func (s *session) findLikelyBlocker(ctx context.Context, stmt *statement) string {
	var description string
	if s.Usable() {
		if values, _ := s.queryValues(ctx, fmt.Sprintf(likelyBlockerSQL, encodeText(stmt.SQL))); values != nil { // the lock error matters more
			description = values[0]
		}
	}
	return cmp.Or(description, "another session")
}
