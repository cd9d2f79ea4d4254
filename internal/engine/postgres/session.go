package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A session is one psql.
type session struct {
	*cli.Process
	decoder
	login

	settings      sessionSettings
	isControl     bool // it watches or cancels another session's statement
	clientVersion int
	serverVersion string

	features       features
	facts          *serverFacts // nil until a statement has read them
	serverTimeouts serverTimeouts
}

// IsExclusive implements [cli.ExclusiveResource]. It is false before the first statement.
func (s *session) IsExclusive() bool { return s.facts != nil && s.facts.isExclusive }

// Run implements [engine.Session].
func (s *session) Run(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	stmt, err := newStatement(req)
	if err != nil {
		return engine.Outcome{}, err
	}
	if req.Plan {
		if stmt.plan, err = s.buildPlanScript(stmt); err != nil {
			return engine.Outcome{}, err
		}
	}
	watchedCtx, watchdog := s.startWatchdog(ctx)
	e, err := s.executeWithRetries(watchedCtx, stmt, sink)
	locks := watchdog.stop()
	switch {
	case errors.Is(err, context.Canceled) && ctx.Err() == nil && locks.waiter != "":
		return engine.Outcome{}, engine.NewYieldError(locks.waiter)
	case err != nil:
		return engine.Outcome{}, err
	case e.sinkErr != nil:
		return e.Outcome, e.sinkErr
	case e.failure != nil:
		return e.Outcome, s.convertFailure(ctx, e, locks.blocker)
	}
	e.Warnings = append(e.Warnings, s.listSettingWarnings(stmt)...)
	return e.Outcome, nil
}

// executeWithRetries runs stmt again if our script, and not the server or the
// statement, kept it from giving its result. Each cause is retried once.
func (s *session) executeWithRetries(ctx context.Context, stmt *statement, sink result.RowSink) (*execution, error) {
	hasNegotiated, hasReloadedFacts := false, false
	for {
		e, err := s.execute(ctx, stmt, sink)
		isOversized := e.failure != nil && e.failure.isRaisedFor(oversizedRowText) && len(e.columns) > 0
		switch {
		case err != nil || e.sinkErr != nil:
			return e, err
		case e.hasNewType && (e.failure == nil || isOversized) && !hasReloadedFacts && s.Usable(): // it may be a domain over bytea
			s.facts, hasReloadedFacts = nil, true
		case e.failure == nil:
			return e, nil
		case isOversized && stmt.oversizedColumns == nil:
			stmt.oversizedColumns = e.columns
		case e.isScriptFailure() && !hasNegotiated:
			hasNegotiated = true
			failedFeatures := s.features
			if err := s.negotiateFeatures(ctx, stmt.Timeout); err != nil || s.features == failedFeatures {
				return e, err
			}
		default:
			return e, nil
		}
	}
}

// getTimeouts returns the limits to set, unless the server's own are lower.
func (s *session) getTimeouts(stmt *statement) (statementTimeout, lockTimeout time.Duration) {
	return selectLowerTimeout(stmt.Timeout, s.settings.statementTimeout), selectLowerTimeout(engine.LockTimeout, s.settings.lockTimeout)
}

// selectLowerTimeout returns the lower of two timeouts. An optional one of zero is no limit.
func selectLowerTimeout(timeout, optional time.Duration) time.Duration {
	if optional > 0 {
		return min(timeout, optional)
	}
	return timeout
}

// convertFailure returns the error for e.failure. blocker describes the session
// whose lock the statement was last seen to wait for, if any.
func (s *session) convertFailure(ctx context.Context, e *execution, blocker string) error {
	timeout, _ := s.getTimeouts(e.stmt)
	timeout = selectLowerTimeout(timeout, s.serverTimeouts.statement)
	isTimeout := e.failure.state == queryCanceled && e.duration >= timeout
	switch state := e.failure.state; {
	case e.failure.isRaisedFor(preconditionText) && e.columns == nil:
		return engine.ErrPreconditionFailed
	case blocker != "" && (isTimeout || state == lockNotAvailable):
		return engine.NewLockWaitError(blocker)
	case state == lockNotAvailable:
		return engine.NewLockWaitError(s.findLikelyBlocker(ctx, e.stmt))
	case isTimeout && timeout < e.stmt.Timeout:
		return engine.NewServerTimeoutError("statement_timeout", timeout)
	case isTimeout:
		return engine.NewTimeoutError(timeout)
	case state == queryCanceled, state == serializationFailure, state == deadlockDetected:
		return fault.New(fault.Busy, "the server stopped the query: %s", e.failure.message).
			WithHint("The query itself is not at fault. An administrator, or a conflict with replication or another transaction, ended it.")
	}
	return e.failure.toSQLError(e.stmt)
}
