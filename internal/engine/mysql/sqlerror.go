package mysql

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// newSQLError converts the server's rejection of sql, which it received as sent.
func newSQLError(failure *clientError, sql string, sent editedSQL) *engine.SQLError {
	if failure.code == errSyntax {
		return newSyntaxError(failure.message, sql, sent)
	}
	e := &engine.SQLError{Message: failure.message}
	_, name, _ := strings.Cut(failure.message, "'")
	switch failure.code {
	case errUnknownColumn:
		e.Missing, e.Name = engine.MissingColumn, cutBeforeLast(name, "' in ")
	case errNoSuchTable:
		e.Missing, e.Name = engine.MissingTable, cutBeforeLast(name, "' doesn't exist")
	case errUnknownTableIn:
		e.Missing, e.Name = engine.MissingTable, cutBeforeLast(name, "' in ")
	case errUnknownQualifier:
		e.Missing, e.Name = engine.MissingTable, cutBeforeLast(name, "'")
	case errBadArguments:
		if strings.HasSuffix(failure.message, "EXECUTE") {
			e.Message, e.Hint = "the query has a ? with no value", "Write the value in its place."
		}
	case errNotPreparable:
		e.Message = "the server does not run this kind of statement in a prepared form, as dbcli-mcp sends it"
	}
	e.Position = findNamePosition(sql, e.Name)
	return e
}

func cutBeforeLast(text, suffix string) string { return text[:max(0, strings.LastIndex(text, suffix))] }

// newSyntaxError locates "... near 'TEXT' at line N", where TEXT is the rest of the statement.
func newSyntaxError(message, sql string, sent editedSQL) *engine.SQLError {
	_, rest, _ := strings.Cut(message, " near '")
	const lineLabel = "' at line "
	near := cutBeforeLast(rest, lineLabel)
	line, err := strconv.Atoi(strings.TrimPrefix(rest[len(near):], lineLabel))
	if err != nil || sent.text == "" {
		return &engine.SQLError{Message: message}
	}
	offset := len(sent.text) - len(near)
	const maxUntruncatedBytes = 70 // the servers quote about 80 bytes
	if len(near) > maxUntruncatedBytes || !strings.HasSuffix(sent.text, near) {
		lineStart := 0
		for range min(line-1, len(sent.text)) {
			lineStart += strings.IndexByte(sent.text[lineStart:], '\n') + 1
		}
		index := strings.Index(sent.text[lineStart:], strings.TrimSuffix(near, "..."))
		if index < 0 {
			return &engine.SQLError{Message: message}
		}
		offset = lineStart + index
	}
	offset = min(sent.getOriginalOffset(offset), len(sql))
	if offset == len(sql) {
		return &engine.SQLError{Message: "syntax error at the end of the query", Position: offset + 1}
	}
	near = result.TrimPartialRune(sql[offset:min(len(sql), offset+maxUntruncatedBytes)])
	return &engine.SQLError{Message: "syntax error near '" + near + "'", Position: offset + 1}
}

// findNamePosition finds a dotted name, or else its end, if sql has it just once.
// The servers give no position, and add the database to a table's name.
func findNamePosition(sql, name string) int {
	isNameRune := func(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	for ; name != ""; _, name, _ = strings.Cut(name, ".") {
		position, found := 0, 0
		for at := 0; ; at += len(name) {
			next := strings.Index(sql[at:], name)
			if next < 0 {
				break
			}
			at += next
			before, _ := utf8.DecodeLastRuneInString(sql[:at])
			after, _ := utf8.DecodeRuneInString(sql[at+len(name):])
			if !isNameRune(before) && !isNameRune(after) {
				position, found = len(strings.TrimSuffix(sql[:at], "`"))+1, found+1
			}
		}
		if found == 1 {
			return position
		}
	}
	return 0
}
