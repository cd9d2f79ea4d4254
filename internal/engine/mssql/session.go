package mssql

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A session is one warm sqlcmd.
type session struct {
	*cli.Process
	script        script
	connector     *connector
	identity      sessionIdentity
	isInteractive bool // a login opens a browser
	// deadline is when the current request times out. The client enforces it.
	deadline time.Time
}

var errTimeout = errors.New("the client cancelled the batch at its timeout")

// A connectionLostError reports that the client or its connection ended.
type connectionLostError struct{ message string }

func (e *connectionLostError) Error() string { return e.message }

// Run implements [engine.Session].
func (s *session) Run(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	s.deadline = time.Now().Add(req.Timeout)
	runCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stopMonitor := s.startLockMonitor(runCtx, cancel)
	run := s.runQuery
	if req.Plan {
		run = s.runPlan
	}
	outcome, err := run(runCtx, req, sink)
	blocker := stopMonitor()

	if lost, ok := errors.AsType[*connectionLostError](err); ok {
		// fetchRows converts its own, so the statement was at most compiled.
		return outcome, engine.NewStaleConnectionError(lost.message)
	}
	serverErr, isServerError := errors.AsType[*serverError](err)
	switch {
	case errors.Is(err, errTimeout):
		err = engine.NewTimeoutError(req.Timeout)
	case errors.Is(err, context.Canceled) && ctx.Err() == nil:
		err = cmp.Or(context.Cause(runCtx), err)
	case !isServerError:
	case serverErr.number == preconditionFailed:
		err = engine.ErrPreconditionFailed
	case serverErr.number == lockTimeout:
		err = engine.NewLockWaitError(cmp.Or(blocker, "another session (naming it needs VIEW SERVER STATE)"))
	case serverErr.number == deadlockVictim:
		err = engine.NewYieldError(cmp.Or(blocker, "another session"))
	case req.FingerprintQuery != "" && !outcome.HasFingerprint:
		err = &engine.SQLError{Message: serverErr.message} // it has no position in req.SQL
	default:
		err = serverErr.toSQLError(req.SQL)
	}
	return outcome, err
}

// runQuery describes the columns of a query, and then fetches its rows.
func (s *session) runQuery(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	sql := prepareForCursor(req.SQL)
	columns, err := s.describeColumns(ctx, req.Precondition, sql)
	if number := getErrorNumber(err); number != "" && number != preconditionFailed && number != lockTimeout && s.Usable() {
		// A schema change may be the cause, so the caller still needs the fingerprint.
		outcome, checkErr := s.runChecks(ctx, req)
		return outcome, cmp.Or(checkErr, err)
	}
	if err != nil {
		return engine.Outcome{}, err
	}
	// Each of these two errors comes before the first row, and is handled at most once.
	var copied *ast.Statement
	for {
		source := rowSource{query: sql}
		if copied != nil {
			source = buildCopySource(copied, columns, req.Limits.Rows)
		}
		outcome, err := s.fetchRows(ctx, req, source, columns, sink)
		switch number := getErrorNumber(err); {
		case !s.Usable():
		case number == cannotFetchType && useJSONVariables(columns):
			continue
		case number == noCursorOnColumnstore && copied == nil:
			copied = parseQuery(sql)
			if copied != nil {
				continue
			}
		}
		return outcome, err
	}
}

func (s *session) describeColumns(ctx context.Context, precondition, sql string) ([]column, error) {
	var records [][]string
	_, err := s.runBatches(ctx, s.script.buildTransaction(precondition, "", s.script.buildDescribe(sql)), func(r record) error {
		texts, err := r.decodeTexts(columnRecord, 6)
		records = append(records, texts)
		return err
	})
	if err != nil {
		return nil, err
	}
	var serverErr *serverError
	for _, texts := range records {
		if texts[0] != "" && (serverErr == nil || serverErr.isSecondary()) {
			serverErr = &serverError{number: texts[0], message: texts[1]}
		}
	}
	if serverErr != nil {
		return nil, serverErr
	}
	if len(records) == 0 {
		return nil, &engine.SQLError{Message: "the statement returns no rows", Hint: "Send a SELECT."}
	}
	columns := make([]column, len(records))
	for i, texts := range records {
		columns[i], err = newColumn(texts[2], texts[3], texts[4], texts[5])
		if err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func (s *session) fetchRows(ctx context.Context, req engine.Request, source rowSource, columns []column, sink result.RowSink) (engine.Outcome, error) {
	decoder := newResultDecoder(columns, req, sink)
	batch := s.script.buildTransaction(req.Precondition, req.FingerprintQuery, s.script.buildCursorLoop(source, columns, req.Limits))
	r, err := s.runBatches(ctx, batch, decoder.handleRecord)
	if lost, ok := errors.AsType[*connectionLostError](err); ok {
		return decoder.outcome, engine.NewConnectionLostError(lost.message)
	}
	if err == nil || errors.Is(err, errRowsDiscarded) {
		decoder.outcome.Warnings = r.listWarnings()
		err = decoder.finish(req)
	}
	return decoder.outcome, err
}

// runChecks runs only the precondition and the fingerprint query of req.
func (s *session) runChecks(ctx context.Context, req engine.Request) (engine.Outcome, error) {
	if req.Precondition == "" && req.FingerprintQuery == "" {
		return engine.Outcome{}, nil
	}
	var decoder resultDecoder
	_, err := s.runBatches(ctx, s.script.buildTransaction(req.Precondition, req.FingerprintQuery, ""), decoder.handleRecord)
	if err == nil {
		err = decoder.finish(req)
	}
	return decoder.outcome, err
}

// runBatches is [session.exchange] for batches that must succeed.
func (s *session) runBatches(ctx context.Context, batches string, handle func(record) error) (reply, error) {
	r, err := s.exchange(ctx, batches, handle)
	printedErr, isFatal := findPrintedError(r.messages)
	switch {
	case err != nil:
		return r, err
	case !r.isDone && r.isPastTimeout:
		return r, errTimeout
	case isFatal || !r.isDone && printedErr == nil:
		s.Kill()
		return r, &connectionLostError{r.getExitMessage()}
	case r.caughtError != nil:
		return r, r.caughtError
	case printedErr != nil:
		return r, printedErr
	}
	return r, nil
}

// exchange runs batches, and passes their data to handle.
//
// To stop a query it ends the client, which works on Windows too: SQL Server
// aborts the batch of a connection that closes, and rolls its transaction back.
// That also cleans up after a batch that did not reach its end.
func (s *session) exchange(ctx context.Context, batches string, handle func(record) error) (r reply, err error) {
	const maxClientTimeout = 65534 * time.Second
	start := time.Now()
	timeout := min(max(s.deadline.Sub(start).Round(time.Second), time.Second), maxClientTimeout)
	err = s.Exchange(ctx, s.script.buildInput(batches, timeout), func() (err error) {
		r, err = readReply(s.Out, s.script.marker, handle)
		return err
	}, s.Kill)
	r.isPastTimeout = time.Since(start) >= timeout
	if !s.Usable() || err == nil && !r.isDone {
		s.Kill()
		if err != nil {
			s.killServerSession(ctx)
		}
	}
	return r, err
}
