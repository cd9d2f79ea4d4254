package engine

import (
	"errors"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A Missing is the kind of name that the database did not know.
type Missing int

// The kinds of unknown name.
const (
	NothingMissing Missing = iota
	MissingTable
	MissingColumn
)

// A SQLError is the server's rejection of a statement, without any text of the
// script around it.
type SQLError struct {
	Message string
	Hint    string // the database's own detail and hint
	// Position is one more than the byte offset in Request.SQL, or zero if unknown.
	Position int
	Missing  Missing
	Name     string // the unknown name as the database printed it, if it did
}

func (e *SQLError) Error() string { return e.Message }

// IsServerError reports whether err is a [*SQLError].
func IsServerError(err error) bool {
	_, ok := errors.AsType[*SQLError](err)
	return ok
}

// The limits that keep a read from delaying the application.
const (
	// LockTimeout is how long a statement may wait for another session's lock.
	LockTimeout = 3 * time.Second
	// BlockerCheckInterval is how long a statement runs before, and between,
	// checks for sessions that wait for its locks.
	BlockerCheckInterval = 750 * time.Millisecond
)

// NewTimeoutError is the error for a statement that ran past Request.Timeout.
func NewTimeoutError(timeout time.Duration) error {
	return fault.New(fault.Timeout, "the query was stopped after %v", timeout).
		WithHint("Narrow it with a WHERE clause, check its plan with explainQuery, or raise limits.timeoutSeconds.")
}

// NewServerTimeoutError is the error for a statement that ran past a lower
// timeout that the server, database or role sets.
func NewServerTimeoutError(setting string, timeout time.Duration) error {
	return fault.New(fault.Timeout, "the query was stopped after %v by the server's own %s", timeout, setting).
		WithHint("Narrow it with a WHERE clause, or check its plan with explainQuery. dbcli-mcp never raises that setting.")
}

// NewLockWaitError is the error for a statement that waited too long for a lock.
// blocker describes the session that holds it, and must not quote its SQL.
func NewLockWaitError(blocker string) error {
	return fault.New(fault.Busy, "the query waited for a lock held by %s", blocker).
		WithHint("The query itself is not at fault. Try again when that transaction has ended.")
}

// NewYieldError is the error for a statement that was stopped because another
// session waited for its locks. waiter describes that session, and must not quote its SQL.
func NewYieldError(waiter string) error {
	return fault.New(fault.Busy, "the query was stopped because %s was waiting for its locks", waiter).
		WithHint("The application has priority. Try again later, or make the query faster.")
}

// NewConnectionLostError is the error for a client or connection that ended
// after the statement may have started. The statement is not run again.
func NewConnectionLostError(detail string) error {
	return fault.New(fault.ConnectFailed, "the connection was lost: %s", strings.TrimSpace(detail)).
		WithHint("Check that the server is up, then try again.")
}

// NewStaleConnectionError is the error for a connection that had ended before
// the statement started. The pool runs the statement on a new client.
func NewStaleConnectionError(detail string) error {
	return fault.From(NewConnectionLostError(detail)).WithCause(cli.ErrStale)
}

// NewProtocolError is the error for client output that a decoder does not
// expect. problem must not quote the output, which may hold data.
func NewProtocolError(client, problem string) error {
	return fault.New(fault.Internal, "%s printed unexpected output: %s", client, problem).
		WithHint("The SQL is not at fault. Run `dbcli-mcp doctor --connect` to check this client.")
}

// A LoginFailure classifies a failed login.
type LoginFailure int

// The classes of failed login.
const (
	LoginUnreachable     LoginFailure = iota // the server, TLS or the database is at fault
	LoginRefused                             // the server rejected the credentials
	LoginPasswordMissing                     // the server requires a password, and none was given
	LoginConnectionLimit                     // the server or the account allows no more connections
)

// NewLoginError is the error for a client that could not connect. detail is the client's message.
func NewLoginError(detail string, failure LoginFailure) error {
	err := fault.New(fault.ConnectFailed, "%s", strings.Join(strings.Fields(detail), " "))
	switch failure {
	case LoginRefused:
		return err.WithCause(cli.ErrLoginRefused).WithHint("Check the user name and password.")
	case LoginPasswordMissing:
		return err.WithCause(cli.ErrLoginRefused).
			WithHint("No password was supplied. Put it in the URL or in the profile's password, as text, ${VARIABLE} or ${secret:NAME}.")
	case LoginConnectionLimit:
		return err.WithCause(cli.ErrConnectionLimit).WithHint("Close another connection, or raise the connection limit of the server or the account.")
	}
	return err.WithHint("Check that the server is running, and the host, port, database and TLS settings.")
}
