package mysql

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

const (
	// probeLockTimeout is MySQL's lowest lock_wait_timeout.
	probeLockTimeout = time.Second
	// lockCheckInterval is below the other engines', since a check that finds a
	// waiter takes probeLockTimeout, and the first one also a login.
	lockCheckInterval = engine.BlockerCheckInterval * 2 / 3
	// lockCheckTimeout bounds one check, including its login.
	lockCheckTimeout = 10 * time.Second
	unknownSession   = "another session"
)

// A lockWatch stops a statement that makes another session wait. It does nothing
// until the statement has run for [lockCheckInterval].
//
// Most logins cannot see other sessions, and MariaDB does not list metadata locks
// by default. So the control client opens the statement's tables, without reading
// them. Lock requests queue, so that blocks only if a writer is waiting too.
type lockWatch struct {
	timer *time.Timer
	done  chan struct{}
}

// startLockWatch calls yield with the error for the caller, if the statement must stop.
func (e *execution) startLockWatch(ctx context.Context, yield context.CancelCauseFunc) *lockWatch {
	if e.stmt == nil || len(e.stmt.Tables)+len(e.stmt.Functions) == 0 {
		return nil
	}
	s, control := e.session, e.session.control
	watch := &lockWatch{done: make(chan struct{})}
	watch.timer = time.AfterFunc(lockCheckInterval, func() {
		for {
			// The statement's end does not cancel a check, which would end the control client.
			checkCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lockCheckTimeout)
			s.cancelLockCheck.Store(&cancel)
			waiter, err := "", ctx.Err()
			if err == nil {
				waiter, err = control.findWaiter(checkCtx, e.stmt, e.assignments)
			}
			cancel()
			if waiter != "" {
				yield(engine.NewYieldError(waiter))
			}
			if waiter != "" || err != nil { // a failed login is not repeated
				return
			}
			select {
			case <-watch.done:
				return
			case <-time.After(lockCheckInterval):
			}
		}
	})
	return watch
}

func (w *lockWatch) stop() {
	if w != nil {
		w.timer.Stop()
		close(w.done)
	}
}

func (s *session) stopLockWatch() {
	if cancel := s.cancelLockCheck.Load(); cancel != nil {
		(*cancel)()
	}
}

// findWaiter describes a session that waits for the locks of stmt, or returns "".
func (c *controlClient) findWaiter(ctx context.Context, stmt *ast.Statement, assignments []string) (string, error) {
	probe := c.newScript()
	probe.begin(c.server.listSettings(2*probeLockTimeout, probeLockTimeout))
	probe.addPrepared("SELECT 1 FROM DUAL WHERE 0 AND EXISTS ("+stmt.Text(stmt.Inner)+"\n)", assignments...)
	probe.end()
	_, err := c.queryRows(ctx, probe)
	// The server's own timeout may be below probeLockTimeout.
	isTimeout := hasErrorCode(err, errExecutionTimeout) || hasErrorCode(err, errStatementTimeout)
	if isTimeout {
		return "", nil
	} else if !hasErrorCode(err, errLockWaitTimeout) {
		return "", err
	}

	script := c.newScript()
	script.add(fmt.Sprintf(`SELECT id,user,command,state LIKE 'Waiting for%%' AND (state LIKE '%%lock' OR state LIKE '%%flush') AS w`+
		` FROM information_schema.processlist HAVING w OR id=%d ORDER BY id=%[1]d DESC,id LIMIT 2`, c.server.connectionID))
	script.addMarker()
	rows, err := c.queryRows(ctx, script)
	if err != nil || len(rows) == 0 || len(rows[0]) != 4 {
		return "", err
	}
	// The statement holds no lock if it has ended, and may hold none if it is waiting itself.
	if own := rows[0]; own[0] != strconv.FormatUint(c.server.connectionID, 10) || own[2] == "Sleep" || own[3] == "1" {
		return "", nil
	}
	if len(rows) == 1 {
		return unknownSession, nil
	}
	return describeSession(rows[1]), nil
}

func describeSession(row []string) string {
	return fmt.Sprintf("session %s (user %.40q)", row[0], row[1])
}

// findBlocker describes the session that holds a lock for which the statement waited.
func (e *execution) findBlocker(ctx context.Context) string {
	names := []string{"NULL"}
	mentions := []string{"0"}
	if e.stmt != nil {
		for _, table := range e.stmt.Tables {
			name := encodeText(strings.ToLower(table.Name.Last().Text))
			names = append(names, name)
			mentions = append(mentions, "LOCATE("+name+",LOWER(CONVERT(info USING utf8mb4)))")
		}
	}
	// A table may be read through a view, so a lock on another table counts if there is none on these.
	isNamedTable := func(column string) string {
		return "LOWER(CONVERT(" + column + " USING utf8mb4)) IN (" + strings.Join(names, ",") + ")"
	}
	// Each source may be absent, disabled or denied. Reading innodb_trx fails without
	// PROCESS, which a complete process list needs.
	const otherSessions = "SELECT id,user FROM information_schema.processlist WHERE id<>CONNECTION_ID() AND command IN ('Query','Execute','Sleep')" +
		" AND (SELECT COUNT(*) FROM information_schema.innodb_trx)>=0"
	const maxCandidates = 5
	for _, query := range []string{
		"SELECT t.processlist_id,t.processlist_user FROM performance_schema.metadata_locks m JOIN performance_schema.threads t ON t.thread_id=m.owner_thread_id" +
			" WHERE m.object_type='TABLE' AND m.lock_type IN ('EXCLUSIVE','SHARED_NO_READ_WRITE') AND t.processlist_id IS NOT NULL" +
			" ORDER BY " + isNamedTable("m.object_name") + " DESC,m.lock_status='GRANTED' DESC LIMIT 1",
		"SELECT p.id,p.user FROM information_schema.metadata_lock_info m JOIN information_schema.processlist p ON p.id=m.thread_id" +
			" WHERE m.lock_mode IN ('MDL_EXCLUSIVE','MDL_SHARED_NO_READ_WRITE') ORDER BY " + isNamedTable("m.table_name") + " DESC LIMIT 1",
		otherSessions + " AND LOWER(info) NOT REGEXP '^[[:space:](]*(select|with|execute|prepare|set)' AND (" + strings.Join(mentions, " OR ") + ") ORDER BY time DESC LIMIT 1",
		fmt.Sprintf("%s ORDER BY id LIMIT %d", otherSessions, maxCandidates+1),
	} {
		if !e.session.Usable() {
			break
		}
		script := newScript(e.session.server)
		script.addPrepared(query, "sql_mode="+encodeText(""))
		script.addMarker()
		rows, _ := e.session.queryRows(ctx, script) // the next source is tried
		var sessions []string
		for _, row := range rows {
			if len(row) == 2 {
				sessions = append(sessions, describeSession(row))
			}
		}
		if len(sessions) > 0 && len(sessions) <= maxCandidates {
			return strings.Join(sessions, " or ")
		}
	}
	return unknownSession + ", which this login cannot identify"
}
