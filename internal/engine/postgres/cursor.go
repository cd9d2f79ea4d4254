package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// buildCursorScript runs stmt on a server or login that cannot run
// [session.buildCopyScript]. Each step is a round trip, and psql holds the whole
// result in memory. An empty control row follows each step that succeeds.
func (s *session) buildCursorScript(stmt *statement) []byte {
	var script script
	sendStep := func(terminated string) {
		script.send(terminated)
		script.text.WriteString(`\echo '` + controlPrefix + "'\n")
	}
	statementTimeout, lockTimeout := s.getTimeouts(stmt)
	setup := append([]string{"BEGIN " + transactionMode}, s.settings.statements...)
	if server := s.serverTimeouts; server.hasStatement {
		setup = append(setup, buildTimeoutSetting("statement_timeout", selectLowerTimeout(statementTimeout, server.statement)))
	}
	if server := s.serverTimeouts; server.hasLock {
		setup = append(setup, buildTimeoutSetting("lock_timeout", selectLowerTimeout(lockTimeout, server.lock)))
	}
	if s.facts != nil && s.facts.hasBackslashEscapes {
		setup = append(setup, "SET LOCAL standard_conforming_strings=on")
	}
	script.add(setup[:len(setup)-1]...)
	sendStep(setup[len(setup)-1] + ";")

	if stmt.lockQuery != "" {
		script.add("DECLARE locks CURSOR FOR" + stmt.lockQuery)
	}
	if stmt.precondition != "" {
		script.send("SELECT " + stmt.buildPreconditionCheck() + ` AS checked \gset`)
	}
	if stmt.isUtility {
		script.add(stmt.plan.setup...)
		sendStep(stmt.buildUtility() + ";")
		script.add(stmt.plan.cleanup...)
	} else {
		script.send("DECLARE result CURSOR FOR(" + stmt.getLines() + ");")
		sendStep(`FETCH 0 FROM result \gdesc`)
		sendStep("FETCH " + stmt.formatFetchCount() + " FROM result;")
	}
	if stmt.fingerprint != "" {
		sendStep("SELECT " + stmt.fingerprint + ";")
	}
	if s.features.hasAdvisoryUnlock {
		script.send("SELECT " + unlockCall + ` AS unlocked \gset`)
	}
	sendStep("ROLLBACK;")
	return script.finish(s.marker)
}

func buildTimeoutSetting(name string, timeout time.Duration) string {
	return fmt.Sprintf("SET LOCAL %s=%d", name, max(1, timeout.Milliseconds()))
}

// readCursorOutput decodes the output of [session.buildCursorScript].
func (s *session) readCursorOutput(e *execution) (err error) {
	e.inTransaction = true
	if _, e.hasStarted, err = s.readControlRow(); !e.hasStarted {
		return err
	}
	if !e.stmt.isUtility {
		description, err := s.readStepTable()
		if description == nil {
			return err
		}
		for _, row := range description.Rows {
			if len(row) != 2 {
				return engine.NewProtocolError("psql", "a malformed column description")
			}
			c := column{isBinary: row[1].Text == "bytea"} // a description names a domain's base type
			if e.stmt.IncludeTypes {
				c.Type = row[1].Text
			}
			e.columns = append(e.columns, c)
		}
	}
	if err := s.readResult(e, s.nullToken); err != nil {
		return err
	}
	if _, found, err := s.readControlRow(); !found {
		return err
	}
	if e.stmt.fingerprint != "" {
		table, err := s.readStepTable()
		if table == nil {
			return err
		}
		e.Fingerprint, e.HasFingerprint = getSingleValue(table)
	}
	_, e.isComplete, err = s.readControlRow()
	return err
}

// readStepTable returns the result of a step, or nil if the step failed.
func (s *session) readStepTable() (*result.Table, error) {
	table, err := s.readTable()
	if err != nil {
		return nil, err
	}
	if _, found, err := s.readControlRow(); !found {
		return nil, err
	}
	return table, nil
}

func getSingleValue(table *result.Table) (value string, found bool) {
	if len(table.Rows) != 1 || len(table.Rows[0]) != 1 {
		return "", false
	}
	return table.Rows[0][0].Text, true
}

// readCursorFacts reads the settings that [session.buildCursorScript] changes.
// One that the server does not have is left alone.
func (s *session) readCursorFacts(ctx context.Context, timeout time.Duration) error {
	values := map[string]string{}
	for _, name := range []string{"statement_timeout", "lock_timeout", "standard_conforming_strings"} {
		_, table, err := s.executeInternal(ctx, engine.Request{SQL: "SHOW " + name, Kind: ast.Show, Timeout: timeout})
		if err != nil {
			return err
		}
		values[name], _ = getSingleValue(table)
	}
	s.serverTimeouts.statement, s.serverTimeouts.hasStatement = parseTimeout(values["statement_timeout"])
	s.serverTimeouts.lock, s.serverTimeouts.hasLock = parseTimeout(values["lock_timeout"])
	s.facts = &serverFacts{hasBackslashEscapes: values["standard_conforming_strings"] == "off"}
	return nil
}
