package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A phase is the part of an execution's script that the server has reached.
type phase int

const (
	phaseSetup   phase = iota // the settings and the start of the transaction
	phaseChecks               // the precondition and the fingerprint query
	phaseHeader               // the statement with no rows, for its column names
	phaseExecute              // the statement, until its columns arrive
	phaseRows
)

// An execution runs one request in one round trip.
//
// The rows come as UTF-32, in which the client prints no column names (see
// [rowDecoder]). The names come from a form of the statement that reads no rows.
type execution struct {
	session *session
	req     engine.Request
	sink    result.RowSink

	stmt        *ast.Statement // nil if req.SQL has no query that the parser accepts
	isPlan      bool           // the result is text that the server generates, so it needs no UTF-32
	isSizeProbe bool           // the rows come as UTF-8, and are only measured
	assignments []string       // the sql_mode and collation of the statement
	header      editedSQL
	query       editedSQL
	hasNullFlag []bool

	phase            phase
	names            []string
	decoder          *rowDecoder
	canceler         resultCanceler
	hasDiscardedRows bool
	outcome          engine.Outcome
	resultErr        error // from the sink, or from reading the columns
	ownVariables     variableDetector
}

func newExecution(s *session, req engine.Request, sink result.RowSink) *execution {
	e := &execution{session: s, req: req, sink: sink, isPlan: req.Plan || req.Kind == ast.Explain, canceler: resultCanceler{session: s}}
	dialect := s.dialect.WithSyntax(req.Syntax)
	if stmt, err := validator.ParseSyntax(dialect, req.SQL); err == nil && stmt.Query != nil {
		e.stmt = stmt
	}
	e.header = applyEdits(req.SQL)
	e.query = e.header
	switch {
	case req.Plan:
		e.query = applyEdits(req.SQL, edit{text: s.server.getExplainPrefix(req.PlanOptions)})
	case e.stmt != nil && !e.isPlan: // a limit would show in a plan
		e.query = applyEdits(e.stmt.SQL, limitRows(e.stmt, e.stmt.Query, uint64(req.Limits.Rows)+1)...)
		if s.server.isMariaDB {
			e.header = buildEmptyQuery(cutAfterFirstTerm(dialect, e.stmt))
		} else {
			e.header = buildEmptyQuery(e.stmt)
		}
	}

	e.assignments = []string{"sql_mode=" + encodeText(s.server.getSQLMode(req.Syntax, req.SQL))}
	if req.Syntax != 0 {
		assignments, warnings := buildCollationAssignments(s.launcher.config.Options, req.SQL)
		e.assignments = append(e.assignments, assignments...)
		e.outcome.Warnings = warnings
	}
	e.assignments = slices.Clip(e.assignments)
	return e
}

func (e *execution) hasChecks() bool { return e.req.Precondition != "" || e.req.FingerprintQuery != "" }

func (e *execution) isUTF32() bool { return e.session.server.hasUTF32 && !e.isPlan && !e.isSizeProbe }

// canUseNullFlags reports whether a second execution can resolve an ambiguous binary NULL.
func (e *execution) canUseNullFlags() bool {
	return e.isUTF32() && e.hasNullFlag == nil && e.req.Kind == ast.QueryStatement
}

func (e *execution) needsNullFlags() bool {
	return e.decoder != nil && e.decoder.hasAmbiguousNull && e.canUseNullFlags()
}

// useNullFlags makes e select the IS NULL value of each column that was binary in first.
func (e *execution) useNullFlags(first *execution) {
	withEnd := 0
	if e.stmt != nil && e.stmt.Query.WithSpan.End > e.stmt.Query.WithSpan.Start {
		withEnd = e.stmt.Query.WithSpan.End // the edit of the row limit comes after it
	}
	e.hasNullFlag = first.decoder.isBinary
	e.query = editedSQL{text: e.session.server.buildNullFlagQuery(e.query.text, withEnd, first.names, e.hasNullFlag)}
}

func (e *execution) buildScript() *script {
	script := e.session.server.newTransaction(e.req.Timeout)
	script.addMarker()
	if e.req.Precondition != "" {
		script.addPrepared(buildAssertion(e.req.Precondition))
	}
	if e.req.FingerprintQuery != "" {
		script.addPrepared(e.req.FingerprintQuery)
	}
	if e.hasChecks() {
		script.addMarker()
	}
	if e.isPlan {
		script.addPrepared(e.query.text, e.assignments...)
		script.end()
		return script
	}

	e.addHeaderQuery(script, e.header.text)
	script.addMarkerAndClearWarnings()
	var assignments []string
	if e.stmt == nil {
		assignments = append(assignments, "sql_select_limit="+noRowLimit)
	}
	if e.isUTF32() {
		assignments = append(assignments, "character_set_results=utf32")
	}
	script.addPrepared(e.query.text, assignments...)
	script.end()
	return script
}

func (e *execution) addHeaderQuery(script *script, sql string) {
	if e.stmt == nil {
		script.addPrepared(sql, append(e.assignments, "sql_select_limit=0")...)
	} else {
		script.addPrepared(sql, e.assignments...)
	}
}

func (e *execution) run(ctx context.Context) (engine.Outcome, error) {
	s := e.session
	queryCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var watch *lockWatch
	startedAt := time.Now()
	err := s.exchange(queryCtx, e.buildScript(), func(out *outputReader) error {
		if err := e.readChecks(out); err != nil {
			return err
		}
		watch = e.startLockWatch(queryCtx, cancel)
		return e.readResult(queryCtx, out)
	}, s.abort)
	duration := time.Since(startedAt) // never less than the server measured
	watch.stop()
	e.canceler.finish(ctx)

	failure, isFailure := errors.AsType[*clientError](err)
	if isFailure && failure.code == 0 && e.phase > phaseSetup && !e.hasDiscardedRows {
		s.control.kill(killConnection) // the client has exited, and the server may not notice
	}
	switch {
	case e.resultErr != nil:
		err = e.resultErr
	case isFailure && e.hasDiscardedRows:
		err = nil // it came after every row that was requested
	case isFailure:
		err = e.translateError(ctx, failure)
	case errors.Is(err, context.Canceled) && ctx.Err() == nil:
		err = context.Cause(queryCtx)
	case err == nil && !e.hasDiscardedRows && duration >= s.server.limitTimeout(e.req.Timeout):
		// At the timeout SLEEP, BENCHMARK and EXPLAIN ANALYZE return a wrong value, and no error.
		err = s.server.newTimeoutError(e.req.Timeout)
	}
	if err == nil && !e.isPlan && e.decoder.hasAmbiguousNull && !e.canUseNullFlags() {
		e.addWarning("this server and client print NULL like some other values (the text 'NULL', or an empty binary value); test a column with IS NULL to be certain")
	}
	e.outcome.Warnings = append(e.outcome.Warnings, e.ownVariables.listWarnings()...)
	return e.outcome, err
}

func (e *execution) addWarning(format string, args ...any) {
	e.outcome.Warnings = append(e.outcome.Warnings, fmt.Sprintf(format, args...))
}

// readChecks consumes the output that precedes the statement's.
func (e *execution) readChecks(out *outputReader) error {
	if _, err := out.readSection(); err != nil {
		return err
	}
	if e.hasChecks() {
		e.phase = phaseChecks
		output, err := out.readSection()
		if err != nil {
			return err
		}
		// The fingerprint's column name may span lines, so its value is found from the end.
		if lines := output.lines; len(lines) >= 2 {
			e.outcome.HasFingerprint = true
			if value := lines[len(lines)-1]; value != nullText && value != hexPrefix {
				e.outcome.Fingerprint = splitRow(value)[0]
			}
		}
	}
	e.phase = phaseHeader
	if e.isPlan {
		e.phase = phaseExecute
	}
	return nil
}
