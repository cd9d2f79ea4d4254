package mssql

import (
	"context"
	"fmt"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A sessionIdentity lets a second connection find a session on the server.
type sessionIdentity struct {
	id        int
	loginTime string // empty if the session cannot be identified
	// canSeeRequests is set if the login can see other sessions' requests.
	canSeeRequests bool
}

// buildFilter returns the FROM and WHERE clauses that select the session as s. They
// select nothing if its id was reused, or on another replica.
func (i sessionIdentity) buildFilter() string {
	return fmt.Sprintf("FROM sys.dm_exec_sessions AS s WHERE s.session_id = %d AND %s = '%s'", i.id, loginTime, i.loginTime)
}

// canConnectControl reports whether a second login can find this session without
// asking the user to log in again.
func (s *session) canConnectControl() bool {
	return s.identity.loginTime != "" && s.identity.canSeeRequests && !s.isInteractive
}

// startLockMonitor calls cancel if another session waits for this one's locks: under
// READ COMMITTED a read blocks writers, and under any isolation level it blocks DDL.
// It connects only once the query has run for [engine.BlockerCheckInterval].
// stop returns the last session that this one was seen to wait for, or "".
func (s *session) startLockMonitor(ctx context.Context, cancel context.CancelCauseFunc) (stop func() (blocker string)) {
	if !s.canConnectControl() {
		return func() string { return "" }
	}
	ctx, stopMonitor := context.WithCancel(ctx)
	lastBlocker := make(chan string, 1)
	timer := time.AfterFunc(engine.BlockerCheckInterval, func() { s.monitorLocks(ctx, cancel, lastBlocker) })
	return func() string {
		stopMonitor()
		if timer.Stop() {
			return ""
		}
		return <-lastBlocker
	}
}

// monitorLocks sends to lastBlocker once, when it ends. The query goes on if monitoring fails.
func (s *session) monitorLocks(ctx context.Context, cancel context.CancelCauseFunc, lastBlocker chan<- string) {
	var blocker string
	control, err := s.connector.connectControl(ctx)
	if err == nil {
		defer control.Close()
	}
	defer func() { lastBlocker <- blocker }()
	for err == nil {
		_, err = control.runBatches(ctx, control.script.buildLockCheck(s.identity), func(r record) error {
			ids, err := r.decodeTexts(locksRecord, 2)
			if err == nil && ids[0] != "" {
				cancel(engine.NewYieldError("session " + ids[0]))
			}
			if err == nil && ids[1] != "" {
				blocker = "session " + ids[1]
			}
			return err
		})
		select {
		case <-ctx.Done():
			return
		case <-time.After(engine.BlockerCheckInterval / 2):
		}
	}
}

// buildLockCheck returns the batch that prints a session that waits for target, and
// the one that target waits for. A parallel query can be listed as blocking itself.
func (s script) buildLockCheck(target sessionIdentity) string {
	const requests = " FROM sys.dm_exec_requests AS r WHERE r.blocking_session_id > 0 AND r.blocking_session_id <> r.session_id AND "
	return "DECLARE @waiter int, @blocker int;\n" +
		"SELECT @waiter = (SELECT MIN(r.session_id)" + requests + "r.blocking_session_id = s.session_id),\n" +
		"@blocker = (SELECT MIN(r.blocking_session_id)" + requests + "r.session_id = s.session_id)\n" + target.buildFilter() + ";\n" +
		s.buildPrint(locksRecord, buildTextField("@waiter"), buildTextField("@blocker")) + ";\n" + s.buildDone()
}

// killServerSession ends a batch whose client runs in a container, where it outlives
// the process that started it. If the login may not KILL, the client's timeout ends it.
func (s *session) killServerSession(ctx context.Context) {
	if s.connector.client.isOnHost || !s.canConnectControl() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	control, err := s.connector.connectControl(ctx)
	if err != nil {
		return
	}
	defer control.Close()
	_, _ = control.runBatches(ctx, control.script.buildKill(s.identity), func(record) error { return nil }) // there is no other way
}

func (s script) buildKill(target sessionIdentity) string {
	return fmt.Sprintf("IF EXISTS (SELECT 1 %s) KILL %d;\n", target.buildFilter(), target.id) + s.buildDone()
}

// connectControl logs in a second time. That session is never monitored or killed itself.
func (c *connector) connectControl(ctx context.Context) (*session, error) {
	control, err := c.connect(ctx)
	if err == nil {
		control.identity = sessionIdentity{}
	}
	return control, err
}
