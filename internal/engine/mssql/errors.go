package mssql

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A serverError is one of SQL Server's numbered errors.
type serverError struct{ number, message string }

// The numbers of the errors that need special handling.
const (
	syntaxError           = "102"
	syntaxErrorAtKeyword  = "156"
	unknownColumn         = "207"
	unknownTable          = "208"
	deadlockVictim        = "1205"
	lockTimeout           = "1222"
	unknownQualifier      = "4104"
	cannotFetchType       = "16922"
	noCursorOnColumnstore = "35370"
	preconditionFailed    = "50999" // raised by our script
)

func (e *serverError) Error() string { return e.message }

// getErrorNumber returns the number of a [serverError], or "" for any other error.
func getErrorNumber(err error) string {
	if serverErr, ok := errors.AsType[*serverError](err); ok {
		return serverErr.number
	}
	return ""
}

// isSecondary reports whether the error only says that describing a query failed.
func (e *serverError) isSecondary() bool { return e.number == "11501" || e.number == "11529" }

// findPrintedError returns the first error that the client printed itself, and
// whether any was so severe that the server closed the connection.
func findPrintedError(messages []string) (first *serverError, isFatal bool) {
	const maxNoticeLevel, minFatalLevel = 10, 20
	for i, line := range messages[:max(0, len(messages)-1)] {
		number, level, ok := parseMessageHeader(line)
		if !ok {
			continue
		}
		if first == nil && level > maxNoticeLevel {
			first = &serverError{strconv.Itoa(number), messages[i+1]}
		}
		isFatal = isFatal || level >= minFatalLevel
	}
	return first, isFatal
}

func parseMessageHeader(line string) (number, level int, ok bool) {
	if !strings.HasPrefix(line, "Msg ") {
		return 0, 0, false
	}
	_, err := fmt.Sscanf(line, "Msg %d, Level %d,", &number, &level)
	return number, level, err == nil
}

// toSQLError returns the error as the server's rejection of sql.
func (e *serverError) toSQLError(sql string) *engine.SQLError {
	sqlErr := &engine.SQLError{Message: e.message}
	name := findQuotedName(e.message)
	switch e.number {
	case unknownColumn:
		sqlErr.Missing, sqlErr.Name = engine.MissingColumn, name
	case unknownTable:
		sqlErr.Missing, sqlErr.Name = engine.MissingTable, name
	case cannotFetchType:
		sqlErr.Hint = "Select each column of that type as CAST(name AS nvarchar(max))."
		return sqlErr
	case syntaxError, syntaxErrorAtKeyword, unknownQualifier:
	default:
		return sqlErr
	}
	sqlErr.Position = findPosition(sql, name)
	return sqlErr
}

// findQuotedName returns the name in a message, whose language is the login's.
func findQuotedName(message string) string {
	start, end := strings.IndexAny(message, `'"`), strings.LastIndexAny(message, `'"`)
	if start == end {
		return ""
	}
	return message[start+1 : end]
}

// findPosition returns one more than the offset of a dotted name in sql. The server
// gives no offset, so it is known only for a name that occurs once.
func findPosition(sql, name string) (position int) {
	tokens, _ := tokenize(sql) // without tokens there is no position
	for i, first := range tokens {
		rest := name
		for _, t := range tokens[i:] {
			var ok bool
			if rest, ok = strings.CutPrefix(rest, strings.Trim(t.text, `[]"`)); !ok || rest == name {
				break
			}
			if rest == "" {
				if position != 0 {
					return 0
				}
				position = first.start + 1
				break
			}
		}
	}
	return position
}
