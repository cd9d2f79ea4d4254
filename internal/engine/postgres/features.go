package postgres

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// features are what a script relies on that a compatible server, a pooler or a
// login's privileges may lack.
type features struct {
	hasCopy             bool // the statements and functions of [session.buildCopyScript]
	hasAdvisoryUnlock   bool
	hasConnectionLimits bool // pg_roles and pg_database
}

// listFeatureSets returns the sets to try, best first. A session starts with the
// first, so a server that has every feature is never probed.
func listFeatureSets() []features {
	return []features{
		{hasCopy: true, hasAdvisoryUnlock: true, hasConnectionLimits: true},
		{hasCopy: true, hasConnectionLimits: true},
		{hasCopy: true, hasAdvisoryUnlock: true},
		{hasCopy: true},
		{hasAdvisoryUnlock: true},
		{},
	}
}

// negotiateFeatures adopts the first feature set with which a trivial query succeeds.
func (s *session) negotiateFeatures(ctx context.Context, timeout time.Duration) error {
	var e *execution
	for _, s.features = range listFeatureSets() {
		s.facts, s.serverTimeouts = nil, serverTimeouts{}
		var err error
		e, _, err = s.executeInternal(ctx, engine.Request{SQL: "SELECT 1", IncludeTypes: true, Timeout: timeout})
		if err != nil {
			return err
		}
		if e.failure == nil && !s.features.hasCopy {
			return s.readCursorFacts(ctx, timeout)
		}
		if e.failure == nil {
			return nil
		}
		if !s.Usable() {
			break
		}
	}
	s.MarkBroken()
	feature := "a cursor"
	if !e.hasStarted {
		feature = "a read-only transaction with the connection's settings"
	}
	return fault.New(fault.ConnectFailed, "the server (%s) does not allow %s: %s", s.serverVersion, feature, e.failure.message).
		WithHint("The SQL is not at fault. Check the connection's options and the login's privileges.")
}

// executeInternal runs a statement of our own once.
func (s *session) executeInternal(ctx context.Context, req engine.Request) (*execution, *result.Table, error) {
	stmt, err := newInternalStatement(req)
	if err != nil {
		return nil, nil, err
	}
	table := &result.Table{}
	e, err := s.execute(ctx, stmt, table)
	return e, table, err
}

// isScriptFailure reports whether e may have failed in our script, not in its statement.
func (e *execution) isScriptFailure() bool {
	if _, isInStatement := e.failure.findPosition(e.stmt); isInStatement {
		return false
	}
	if !e.hasStarted {
		return true
	}
	for _, function := range []string{"pg_advisory_unlock_all", "record_send", "pg_column_size", "format_type"} {
		if strings.Contains(e.failure.message, function) && !strings.Contains(e.stmt.SQL, function) {
			return true
		}
	}
	return false
}

// serverFacts are read along with a session's first statement.
type serverFacts struct {
	isExclusive         bool // the server or the login allows one connection
	hasBackslashEscapes bool // standard_conforming_strings is off
	binaryTypeOIDs      []uint32
	maxTypeOID          uint32
}

// serverTimeouts are those of the server, database or role. Zero is no limit.
type serverTimeouts struct {
	statement, lock time.Duration
	// A script for a server without COPY sets only those that are known to exist.
	hasStatement, hasLock bool
}

// buildFactExpressions returns the values that [session.recordStartRow] parses.
func (f features) buildFactExpressions() []string {
	// PGlite is compiled with Emscripten, and serves one connection whatever its settings say.
	isExclusive := "pg_catalog.current_setting('max_connections')='1' OR pg_catalog.version()~*'emscripten|wasm'"
	if f.hasConnectionLimits {
		isExclusive += " OR EXISTS(SELECT FROM pg_catalog.pg_roles,pg_catalog.pg_database WHERE rolname=session_user " +
			"AND datname=pg_catalog.current_database() AND NOT rolsuper AND 1 IN(rolconnlimit,datconnlimit))"
	}
	expressions := []string{
		isExclusive,
		"pg_catalog.current_setting('standard_conforming_strings')",
		// A domain has the output function of its base type.
		"ARRAY(SELECT oid FROM pg_catalog.pg_type WHERE typoutput='pg_catalog.byteaout'::pg_catalog.regproc)",
		"(SELECT pg_catalog.max(oid)FROM pg_catalog.pg_type)",
		// This fails on a server that does not run a message as one transaction.
		"1/(pg_catalog.current_setting('transaction_read_only')='on')::int",
	}
	if f.hasAdvisoryUnlock {
		expressions = append(expressions, unlockCall) // fails before the statement, not after it
	}
	return expressions
}

// recordStartRow keeps the values of [session.buildStartRow].
func (s *session) recordStartRow(values []string) error {
	const factCount = 4
	if len(values) < factsIndex || s.facts == nil && len(values) < factsIndex+factCount {
		return engine.NewProtocolError("psql", "a start row with too few values")
	}
	s.serverTimeouts.statement, _ = parseTimeout(values[statementTimeoutIndex]) // the server has parsed both
	s.serverTimeouts.lock, _ = parseTimeout(values[lockTimeoutIndex])
	if s.facts != nil {
		return nil
	}
	values = values[factsIndex:]
	s.facts = &serverFacts{isExclusive: values[0] == "t", hasBackslashEscapes: values[1] == "off", maxTypeOID: parseOID(values[3])}
	for oid := range strings.SplitSeq(strings.Trim(values[2], "{}"), ",") {
		s.facts.binaryTypeOIDs = append(s.facts.binaryTypeOIDs, parseOID(oid))
	}
	return nil
}

// parseOID returns zero, which is no object's OID, for any other text.
func parseOID(text string) uint32 {
	oid, _ := strconv.ParseUint(text, 10, 32)
	return uint32(oid)
}
