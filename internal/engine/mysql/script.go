package mysql

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	// delimiter ends a line of statements. The client sends such a line as one
	// message, and the server skips all that follows a statement that fails, so no
	// query runs unless the settings before it took effect.
	delimiter = "$$"
	// failureSuffix is added to the marker that ends the output of a failed script.
	failureSuffix = "_failed"
	resetCharset  = "SET NAMES utf8mb4"
)

// A script is the statements of one round trip. Its output is divided by
// markers: one-row results whose first column has a random name.
type script struct {
	server *server
	marker string
	text   []byte
	// inTransaction is set once the script starts a transaction.
	inTransaction bool
}

func newScript(server *server) *script {
	return &script{server: server, marker: "m" + rand.Text(), text: make([]byte, 0, 2048)}
}

// add appends statements that hold no text of the user's.
func (s *script) add(statements ...string) {
	for _, statement := range statements {
		s.text = append(append(s.text, statement...), ';')
	}
}

// addMarker appends a marker whose row holds the values of expressions.
func (s *script) addMarker(expressions ...string) {
	s.add(buildMarkerQuery(s.marker, expressions) + " LIMIT 1")
}

// addMarkerAndClearWarnings is [script.addMarker] for the position before a
// statement whose warnings are read. MariaDB keeps earlier warnings until a
// statement uses a table.
func (s *script) addMarkerAndClearWarnings() {
	s.add(buildMarkerQuery(s.marker, nil) + " FROM (SELECT 1) t LIMIT 1")
}

func buildMarkerQuery(name string, expressions []string) string {
	if len(expressions) == 0 {
		return "SELECT 1 AS " + name
	}
	items := []string{expressions[0] + " AS " + name}
	for _, expression := range expressions[1:] {
		items = append(items, expression+" AS v")
	}
	return "SELECT " + strings.Join(items, ",")
}

// addPrepared applies assignments, then runs sql as a prepared statement. That
// is exactly one statement, and the client sees only hex digits of it.
func (s *script) addPrepared(sql string, assignments ...string) {
	if s.server.isMariaDB {
		if len(assignments) > 0 {
			s.add("SET " + strings.Join(assignments, ","))
		}
		s.add("EXECUTE IMMEDIATE " + encodeText(sql))
		return
	}
	// MySQL prepares only from a literal or a variable.
	s.add("SET "+strings.Join(append(assignments, "@dbcli="+encodeText(sql)), ","), "PREPARE dbcli FROM @dbcli", "EXECUTE dbcli")
}

// buildAssertion returns a statement that fails with [errInvalidValue] unless condition is true.
func buildAssertion(condition string) string {
	return "SET sql_notes=IF((" + condition + "\n),0,2)" // 2 is not a valid boolean
}

// encodeText returns a literal that has the same value under every sql_mode.
func encodeText(text string) string { return "_utf8mb4 X'" + hex.EncodeToString([]byte(text)) + "'" }

// begin applies settings and starts a read-only transaction. Every setting that
// safety depends on is applied each time, since a stored function can change it.
func (s *script) begin(settings []setting) {
	items := []string{resetCharset}
	for _, setting := range settings {
		items = append(items, "SESSION "+setting.name+"="+setting.value)
	}
	s.add(strings.Join(items, ","))
	if s.server.hasReadOnlyMode {
		s.add("START TRANSACTION READ ONLY")
	} else {
		s.add("START TRANSACTION")
	}
	s.inTransaction = true
}

// end closes the transaction and adds the last marker. If the server has a
// diagnostics area, the marker's row is as [parseWarnings] expects.
func (s *script) end() {
	values := []string{s.server.getLockRelease()}
	if s.server.hasDiagnostics {
		// A number that is out of range leaves its variable unchanged, and does not fail.
		s.add("GET DIAGNOSTICS @dbcli0=NUMBER")
		for i, condition := range []string{"1", "2", "@dbcli0"} {
			s.add(fmt.Sprintf("GET DIAGNOSTICS CONDITION %s @dbcli%d=MESSAGE_TEXT", condition, i+1))
		}
		values = append(values, "@dbcli0", "@dbcli1", "@dbcli2", "@dbcli3")
	}
	s.add(s.server.getRollback(), resetCharset)
	s.addMarker(values...)
}

// buildRecovery returns the statements to send after the script has failed. They
// clean up and select the failure marker. Its row holds the error's number and
// text, since the client prints no text that the server sent as UTF-32.
func (s *script) buildRecovery() string {
	recovery := script{server: s.server, marker: s.marker + failureSuffix}
	var values []string
	if s.inTransaction {
		values = []string{s.server.getLockRelease()}
		if s.server.hasDiagnostics {
			recovery.add("GET DIAGNOSTICS @dbcli0=NUMBER", "GET DIAGNOSTICS CONDITION @dbcli0 @dbcli1=MYSQL_ERRNO,@dbcli2=MESSAGE_TEXT")
			values = append(values, "@dbcli1", "@dbcli2")
		}
		recovery.add(s.server.getRollback())
	}
	recovery.add(resetCharset)
	recovery.addMarker(values...)
	return string(recovery.text)
}
