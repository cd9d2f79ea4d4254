package postgres

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// The SQLSTATEs that change how an error is handled.
const (
	invalidTextRepresentation = "22P02"
	serializationFailure      = "40001"
	deadlockDetected          = "40P01"
	syntaxError               = "42601"
	undefinedColumn           = "42703"
	undefinedTable            = "42P01"
	lockNotAvailable          = "55P03"
	queryCanceled             = "57014"
	sessionEndedClass         = "57P" // shutdown, pg_terminate_backend and idle timeouts
)

// lastField starts the last line of each of PostgreSQL's reports.
const lastField = "\nLOCATION:  "

// A report is an error, a warning or a notice, as psql prints it in verbose form.
type report struct {
	severity string // in the server's language
	state    string
	message  string
	fields   string // the labelled lines after the message
}

var (
	reportStartPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^([^\s:]+):  ([0-9A-Z]{5}): `) })
	fieldStartPattern  = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\n(?:LINE \d+: |(?:DETAIL|HINT|QUERY|CONTEXT|[A-Z]+ NAME|LOCATION):  |$)`)
	})
	caretPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\n(LINE (\d+): )(\.\.\.)?.*\n( *)\^`) })
)

// parseReports splits psql's standard error into reports.
func parseReports(stderr string) []report {
	const maxMessageBytes = 4096
	// A message may quote a value that looks like a report; a real one follows another's last field.
	var starts [][]int
	hasLastField, previousEnd := strings.Contains(stderr, lastField), 0
	for _, match := range reportStartPattern().FindAllStringSubmatchIndex(stderr, -1) {
		if starts == nil || !hasLastField || strings.Contains(stderr[previousEnd:match[0]], lastField) {
			starts = append(starts, match)
		}
		previousEnd = match[1]
	}
	reports := make([]report, len(starts))
	for i, match := range starts {
		end := len(stderr)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		r := report{severity: stderr[match[2]:match[3]], state: stderr[match[4]:match[5]], message: stderr[match[1]:end]}
		if field := fieldStartPattern().FindStringIndex(r.message); field != nil {
			r.message, r.fields = r.message[:field[0]], r.message[field[0]:]
		}
		r.message = strings.ToValidUTF8(r.message[:min(len(r.message), maxMessageBytes)], "")
		reports[i] = r
	}
	return reports
}

// findFailure returns the server's error that ended a script, or nil if psql itself
// failed. psql's own variables miss an error within a COPY, so it is read from stderr.
func findFailure(stderr string) *report {
	reports := parseReports(stderr)
	if len(reports) > 0 {
		last := &reports[len(reports)-1]
		// A notice can have any state. If psql 13 loses the connection within a COPY, it says so after the notice.
		_, trailer, _ := strings.CutLast(last.fields, lastField)
		if strings.Contains(last.message, startNotice) || strings.Contains(trailer, "COPY data transfer failed") {
			return nil
		}
		return last
	}
	if len(stderr) >= cli.ErrorLogSize {
		return &report{message: "the statement failed with an error that is too long to read, and likely quotes a large value"}
	}
	return nil
}

// isRaisedFor reports whether r is the failed cast of text, with which a script raises an error.
func (r *report) isRaisedFor(text string) bool {
	return r.state == invalidTextRepresentation && strings.Contains(r.message, text)
}

// findPosition returns the position in stmt.sql that r points at. The column is
// negative if it is not known, and the line is lineCount just past the statement.
func (r *report) findPosition(stmt *statement) (position tokenPosition, isInStatement bool) {
	match := caretPattern().FindStringSubmatch(r.fields)
	// With a QUERY field, the caret points into the body of a function.
	if match == nil || strings.Contains(r.fields, "\nQUERY:  ") {
		return position, false
	}
	label, lineNumber, ellipsis, indentation := match[1], match[2], match[3], match[4]
	line, _ := strconv.Atoi(lineNumber) // an overflow is outside the statement
	position = tokenPosition{line: line - firstStatementLine, column: len(indentation) - len(label)}
	if ellipsis != "" {
		position.column = -1
	}
	isAtEnd := position == tokenPosition{line: stmt.sql.lineCount}
	return position, isAtEnd || position.line >= 0 && position.line < stmt.sql.lineCount
}

// toSQLError returns r in terms of stmt.SQL.
func (r *report) toSQLError(stmt *statement) *engine.SQLError {
	err := &engine.SQLError{Message: r.message, Hint: r.getHint()}
	position, isInStatement := r.findPosition(stmt)
	if !isInStatement {
		return err
	}
	err.Position = stmt.sql.findSourcePosition(position)
	switch {
	case r.state == syntaxError && position.line == stmt.sql.lineCount:
		err.Message = "syntax error at end of input" // the server quotes our closing parenthesis
	case r.state == undefinedColumn:
		err.Missing, err.Name = engine.MissingColumn, extractMissingName(r.message, "column ")
	case r.state == undefinedTable:
		err.Missing, err.Name = engine.MissingTable, extractMissingName(r.message, "relation ")
	}
	return err
}

// getHint returns the first lines of the DETAIL and HINT fields.
func (r *report) getHint() string {
	fields, _, _ := strings.Cut(r.fields, "\nQUERY:  ")
	var lines []string
	for _, label := range []string{"\nDETAIL:  ", "\nHINT:  "} {
		if _, rest, found := strings.Cut(fields, label); found {
			line, _, _ := strings.Cut(rest, "\n")
			lines = append(lines, line)
		}
	}
	return strings.ToValidUTF8(strings.Join(lines, " "), "")
}

func extractMissingName(message, kind string) string {
	name, isKind := strings.CutPrefix(message, kind)
	name, isMissing := strings.CutSuffix(name, " does not exist")
	if !isKind || !isMissing {
		return ""
	}
	return strings.Trim(name, `"`)
}

// extractExitMessage returns the part of psql's standard error that says why it
// exited. What precedes it may be a query's notices.
func extractExitMessage(stderr string) string {
	for _, start := range []string{"FATAL:  ", "server closed the connection", "could not receive data", "out of memory"} {
		if _, after, found := strings.CutLast(stderr, start); found {
			line, _, _ := strings.Cut(start+after, "\n")
			return reportStartPattern().ReplaceAllString(line, "")
		}
	}
	return "psql exited"
}
