package mssql

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A reply is what the client printed for one script, apart from its data.
type reply struct {
	isDone        bool
	isPastTimeout bool // it ended after the client's timeout
	caughtError   *serverError
	// messages are the lines that are not records: warnings, errors that the script
	// could not catch, the client's own messages, and plans.
	messages []string
	// statementIndex is the index of the first message after the start record.
	statementIndex int
}

// maxOutputBytes bounds one record, and all the messages of a reply.
const maxOutputBytes = 32 << 20

// driverLogPrefix starts the lines that go-sqlcmd's driver logs. Most repeat an error.
const driverLogPrefix = "DRIVER:"

// readReply reads up to the end record, or the end of the client or its
// connection. It passes the records that hold data to handle.
func readReply(out *cli.Reader, marker string, handle func(record) error) (reply, error) {
	var r reply
	for remainingBytes := maxOutputBytes; ; {
		line, size, err := out.Until('\n', remainingBytes)
		if size > len(line) {
			return r, fault.New(fault.TooLarge, "a row or a plan is too large to read").WithHint("Select fewer columns.")
		}
		line = trimPrompts(bytes.TrimSpace(line))
		if err != nil || isConnectionLostMessage(line) {
			r.isDone = false
			r.messages = append(r.messages, string(bytes.TrimPrefix(line, []byte(driverLogPrefix))))
			return r, nil //nolint:nilerr // a reply that is not done reports the lost connection
		}
		fields, isRecord := bytes.CutPrefix(line, []byte(marker))
		if !isRecord {
			remainingBytes = max(0, remainingBytes-r.addMessage(line))
			continue
		}
		next, err := parseRecord(fields)
		if err != nil || next.kind == endRecord {
			return r, err
		}
		if err := r.addRecord(next, handle); err != nil {
			return r, err
		}
	}
}

// addMessage returns the bytes of memory that it used.
func (r *reply) addMessage(line []byte) int {
	// A warning can repeat for every row.
	isRepeat := len(r.messages) > r.statementIndex && r.messages[len(r.messages)-1] == string(line)
	if len(line) == 0 || isRepeat || bytes.HasPrefix(line, []byte(driverLogPrefix)) {
		return 0
	}
	const bytesPerMessage = 32
	r.messages = append(r.messages, string(line))
	return len(line) + bytesPerMessage
}

func (r *reply) addRecord(next record, handle func(record) error) error {
	switch {
	case r.isDone, r.caughtError != nil && next.kind != doneRecord:
		return newProtocolError("a record follows the last one")
	case next.kind == doneRecord:
		r.isDone = true
	case next.kind == startRecord:
		r.statementIndex = len(r.messages)
	case next.kind == errorRecord:
		texts, err := next.decodeTexts(errorRecord, 2)
		if err != nil {
			return err
		}
		r.caughtError = &serverError{number: texts[0], message: texts[1]}
	default:
		return handle(next)
	}
	return nil
}

// listWarnings returns the distinct messages about a statement that succeeded.
func (r *reply) listWarnings() (warnings []string) {
	const maxWarnings = 10
	for _, message := range r.messages[r.statementIndex:] {
		message = fmt.Sprintf("%.500s", message)
		if _, _, isHeader := parseMessageHeader(message); !isHeader && len(warnings) < maxWarnings && !slices.Contains(warnings, message) {
			warnings = append(warnings, message)
		}
	}
	return warnings
}

// getExitMessage returns the last messages of a client that lost its connection.
func (r *reply) getExitMessage() string {
	const maxMessages = 3
	text := strings.TrimSpace(strings.Join(r.messages[max(0, len(r.messages)-maxMessages):], " "))
	return fmt.Sprintf("%.300s", cmp.Or(text, "sqlcmd ended"))
}

// trimPrompts removes each "1> " that go-sqlcmd before 1.9 prints, even on a pipe.
func trimPrompts(line []byte) []byte {
	for {
		rest, hasPrompt := bytes.CutPrefix(bytes.TrimLeft(line, "0123456789"), []byte("> "))
		if !hasPrompt {
			return line
		}
		line = rest
	}
}

// isConnectionLostMessage recognises a broken connection, after which the end record
// may never come: ODBC needs the server to print it, and go-sqlcmd can hang.
func isConnectionLostMessage(line []byte) bool {
	if bytes.HasPrefix(line, []byte("<")) {
		return false // a plan may quote anything
	}
	return slices.ContainsFunc(
		[]string{"BeginRead failed", "intercepted panic", "Intercepted panic", "Communication link failure", "The connection is broken"},
		func(phrase string) bool { return bytes.Contains(line, []byte(phrase)) })
}
