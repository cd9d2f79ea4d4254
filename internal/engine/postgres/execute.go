package postgres

import (
	"context"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// An execution is one attempt to run a statement.
type execution struct {
	stmt *statement
	sink result.RowSink

	engine.Outcome
	columns  []column
	failure  *report // the server's error, or nil
	stderr   string
	sinkErr  error
	duration time.Duration

	hasStarted    bool // the setup succeeded, so the statement may have run
	inTransaction bool // an error leaves a transaction to roll back
	isComplete    bool // all output arrived; psql 15 reports no failure of a COPY that has begun
	hasNewType    bool // a column's type is newer than the session's facts
}

// execute runs stmt once. An error that the server reported is in the execution.
func (s *session) execute(ctx context.Context, stmt *statement, sink result.RowSink) (*execution, error) {
	e := &execution{stmt: stmt, sink: sink}
	buildScript, readOutput := s.buildCursorScript, s.readCursorOutput
	if s.features.hasCopy {
		buildScript, readOutput = s.buildCopyScript, s.readCopyOutput
	}
	startTime := time.Now()
	err := s.Exchange(ctx, buildScript(stmt), func() error {
		if err := readOutput(e); err != nil {
			return err
		}
		return s.readEnd(e)
	}, s.cancel)
	e.duration = time.Since(startTime)
	if s.maxFieldBytes >= cli.ErrorLogSize {
		s.MarkBroken() // psql never releases the memory that a huge value took
	}
	switch {
	case errors.Is(err, errTooManyDiscardedRows):
		s.cancel()
		return e, nil
	case cli.IsClientExit(err):
		e.stderr, _, _ = s.Errors.Until()
		return e, e.newConnectionError()
	case errors.Is(err, errSessionEnded):
		return e, e.newConnectionError()
	}
	return e, err
}

// errSessionEnded reports a lost connection that psql has not noticed yet.
var errSessionEnded = errors.New("the server ended the session")

func (e *execution) newConnectionError() error {
	// A full error log may have dropped the notice.
	if e.hasStarted || strings.Contains(e.stderr, startNotice) || len(e.stderr) >= cli.ErrorLogSize {
		return engine.NewConnectionLostError(extractExitMessage(e.stderr))
	}
	return engine.NewStaleConnectionError(extractExitMessage(e.stderr))
}

// readCopyOutput decodes the output of [session.buildCopyScript].
func (s *session) readCopyOutput(e *execution) error {
	startRow, found, err := s.readControlRow()
	if !found {
		return err
	}
	e.hasStarted = true
	if err := s.recordStartRow(startRow); err != nil {
		return err
	}
	null := s.nullToken
	if !e.stmt.isUtility {
		null = ""
		typesRow, found, err := s.readControlRow()
		if !found {
			return err
		}
		if err := s.recordTypesRow(e, typesRow); err != nil {
			return err
		}
	}
	e.inTransaction = true
	if err := s.readResult(e, null); err != nil {
		return err
	}
	closingRow, found, err := s.readControlRow()
	e.isComplete = found
	if len(closingRow) > 0 && e.stmt.fingerprint != "" {
		e.Fingerprint, e.HasFingerprint = closingRow[0], true
	}
	return err
}

// recordTypesRow sets e.columns from the values of [buildTypesRow].
func (s *session) recordTypesRow(e *execution, values []string) error {
	// A record is a column count, and then a type's OID and a length for each column.
	const countBytes, columnBytes = 4, 8
	if len(values) == 0 {
		return engine.NewProtocolError("psql", "an empty types row")
	}
	record, _, err := decodeBinary(nil, []byte(values[0]), len(values[0]))
	if err != nil || len(record)%columnBytes != countBytes {
		return engine.NewProtocolError("psql", "a malformed types row")
	}
	var typeNames []string
	if len(values) > 1 && values[1] != "" && json.Unmarshal([]byte(values[1]), &typeNames) != nil {
		return engine.NewProtocolError("psql", "malformed type names")
	}
	for description := range slices.Chunk(record[countBytes:], columnBytes) {
		c := column{typeOID: binary.BigEndian.Uint32(description)}
		c.isBinary = slices.Contains(s.facts.binaryTypeOIDs, c.typeOID)
		if len(e.columns) < len(typeNames) {
			c.Type = typeNames[len(e.columns)]
		}
		e.hasNewType = e.hasNewType || c.typeOID > s.facts.maxTypeOID
		e.columns = append(e.columns, c)
	}
	return nil
}

// readResult writes the statement's result, if there is one, to the sink.
func (s *session) readResult(e *execution, null string) (err error) {
	names, found, err := s.readHeader()
	if !found {
		return err
	}
	if e.stmt.isUtility {
		e.columns = make([]column, len(names))
	}
	if len(names) != len(e.columns) {
		return engine.NewProtocolError("psql", "a header whose width differs from the query's")
	}
	for i, name := range names {
		e.columns[i].Name = name
		if e.stmt.isUtility && e.stmt.IncludeTypes {
			e.columns[i].Type = e.stmt.getUtilityType()
		}
	}
	format := rowFormat{columns: e.columns, null: null}
	if expected := e.stmt.oversizedColumns; expected != nil {
		if !slices.EqualFunc(expected, e.columns, func(a, b column) bool { return a.typeOID == b.typeOID }) {
			return fault.New(fault.Busy, "the query's columns changed while it ran").WithHint("Try again when the migration has ended.")
		}
		format.columns, format.isShortened = expected, true
	}
	e.Truncation, e.sinkErr, err = s.readRows(format, e.stmt.Limits, e.sink)
	return err
}

// readEnd reads the marker and the server's reports, and ends a failed transaction.
func (s *session) readEnd(e *execution) error {
	hasFailed, err := s.readStatus()
	if err != nil {
		return err
	}
	if e.stderr, _, err = s.Errors.Until(s.marker); err != nil {
		return err
	}
	s.maxFieldBytes = max(s.maxFieldBytes, len(e.stderr))
	if e.isComplete && !hasFailed {
		e.Warnings = listServerWarnings(e.stderr)
		return nil
	}
	e.failure = findFailure(e.stderr)
	if e.failure == nil || strings.HasPrefix(e.failure.state, sessionEndedClass) {
		return errSessionEnded
	}
	if !e.inTransaction {
		return nil
	}
	// The statement may have failed because the unlock function is not allowed, or before there was anything to clean up.
	cleanup := e.stmt.plan.cleanup
	isIdle := (s.features.hasAdvisoryUnlock || cleanup != nil) && s.recoverTransaction(true, cleanup)
	if !isIdle && len(e.stmt.PlanOptions.HypotheticalIndexes) == 0 { // those would stay in the session
		isIdle = s.recoverTransaction(false, nil)
	}
	if !isIdle {
		s.MarkBroken()
	}
	return nil
}

// recoverTransaction reports whether the session is idle again.
func (s *session) recoverTransaction(releasesAdvisoryLocks bool, cleanup []string) bool {
	_, _ = s.Write(buildRecoveryScript(releasesAdvisoryLocks, cleanup, s.marker)) // if psql has exited, the read fails too
	hasFailed, err := s.readStatus()
	if err == nil {
		_, _, err = s.Errors.Until(s.marker)
	}
	return err == nil && !hasFailed
}
