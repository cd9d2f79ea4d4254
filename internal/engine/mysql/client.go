package mysql

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
)

// A client is a running mysql or mariadb.
//
// A script ends with a marker, so success costs one round trip. A script that
// fails never reaches it, and shows only on standard error. The goroutine that
// reads standard error then sends the script's recovery statements.
type client struct {
	*cli.Process
	proxy *tlsProxy // nil unless the client needs one
	// flushStatement follows each script, if the client needs it to flush its output.
	flushStatement string
	current        atomic.Pointer[script]
	failures       chan *clientError // closed when watchErrors returns
}

// A clientError is an error as the client printed it.
type clientError struct {
	code    int // zero if the client exited without one
	message string
	isFatal bool // the client or its connection has ended
}

func (e *clientError) Error() string { return e.message }

const clientExitMessage = "the client exited"

func isFatal(err error) bool {
	failure, ok := errors.AsType[*clientError](err)
	return ok && failure.isFatal
}

func hasErrorCode(err error, code int) bool {
	failure, ok := errors.AsType[*clientError](err)
	return ok && failure.code == code
}

// exchange sends s, which must end with a marker. read consumes the output through
// that marker. A [*clientError] says why the script failed; stop is as for
// [cli.Process.Exchange].
func (c *client) exchange(ctx context.Context, s *script, read func(*outputReader) error, stop func()) error {
	c.current.Store(s)
	message := bytes.TrimSuffix(slices.Concat(s.text, []byte(c.flushStatement)), []byte(";"))
	out := &outputReader{Reader: c.Out, marker: s.marker}
	var failure *clientError
	err := c.Exchange(ctx, append(message, delimiter+"\n"...), func() error {
		err := read(out)
		if !errors.Is(err, errScriptFailed) && !cli.IsClientExit(err) {
			return err
		}
		failure = cmp.Or(<-c.failures, &clientError{message: clientExitMessage, isFatal: true})
		if cli.IsClientExit(err) {
			c.MarkBroken()
		}
		return nil
	}, stop)
	if err != nil || failure == nil {
		return err
	}
	if row := out.failureRow; failure.message == "" && len(row) == 3 && row[1] == strconv.Itoa(failure.code) {
		failure.message = row[2]
	}
	failure.message = cmp.Or(failure.message, "server error "+strconv.Itoa(failure.code))
	return failure
}

// queryRows runs a script that has at most one result before its only marker.
func (c *client) queryRows(ctx context.Context, s *script) (rows [][]string, err error) {
	err = c.exchange(ctx, s, func(out *outputReader) error {
		output, err := out.readSection()
		rows = output.listRows()
		return err
	}, c.Kill)
	return rows, err
}

// watchErrors reports each error. It kills a client that cannot continue, which
// would otherwise wait for input after its connection has ended.
func (c *client) watchErrors() {
	defer close(c.failures)
	for isSynchronized := true; isSynchronized; {
		var failure *clientError
		failure, isSynchronized = c.readFailure()
		if !isSynchronized {
			c.Terminate() // the unread output tells whether the statement had started
		}
		select {
		case c.failures <- failure:
		default: // the previous failure was not consumed, so this one belongs to no script
			c.Kill()
			return
		}
	}
}

// readFailure reads "ERROR 1064 (42000) at line 3: message". An error at login has no line.
func (c *client) readFailure() (failure *clientError, isSynchronized bool) {
	before, head, err := c.readErrorHead("ERROR ")
	if err != nil {
		return &clientError{message: extractExitMessage(before), isFatal: true}, false
	}
	number, _, _ := strings.Cut(head, " ")
	failure = &clientError{}
	failure.code, _ = strconv.Atoi(number) // zero for an error of the client's own
	failed := c.current.Load()
	if failed == nil || !strings.Contains(head, " at line ") || endsConnection(failure.code) {
		failure.message, _, _ = c.Errors.Until("\n")
		failure.isFatal = true
		return failure, false
	}
	// A message may have many lines. An error that quotes the marker, as an unknown column, delimits it.
	recovery := failed.buildRecovery() + c.flushStatement + "SELECT " + failed.marker + delimiter + "\n"
	_, _ = c.Write([]byte(recovery)) // if the client has exited, the next read fails
	failure.message, _, _ = c.readErrorHead("\nERROR ")
	text, _, _ := c.Errors.Until("\n")
	return failure, strings.Contains(text, failed.marker)
}

// readErrorHead consumes standard error up to the message of the next error that
// has a number. One without follows each column description, whose rows are not read.
func (c *client) readErrorHead(start string) (before, head string, err error) {
	before, _, err = c.Errors.Until(start)
	for err == nil {
		head, _, err = c.Errors.Until(": ")
		if !strings.HasPrefix(head, "at line ") {
			break
		}
		_, _, err = c.Errors.Until("ERROR ")
	}
	return before, head, err
}

// extractExitMessage omits the warnings about flags that only some versions have.
func extractExitMessage(stderr string) string {
	lines := slices.DeleteFunc(strings.Split(stderr, "\n"), func(line string) bool {
		return line == "" || strings.Contains(line, "--loose-")
	})
	return cmp.Or(strings.Join(lines, "\n"), clientExitMessage)
}

// Close implements [cli.Resource].
func (c *client) Close() {
	c.Process.Close()
	c.proxy.close()
}
