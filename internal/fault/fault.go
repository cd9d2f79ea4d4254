// Package fault defines the errors that users and models see: a stable code,
// the cause, and the next step.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// A Code names a kind of failure. Programs rely on these strings.
type Code string

// The codes of a failed tool call.
const (
	NotReadOnly        Code = "NOT_READ_ONLY"
	Unparsable         Code = "UNPARSABLE"
	FunctionNotAllowed Code = "FUNCTION_NOT_ALLOWED"
	Policy             Code = "POLICY"
	TooLarge           Code = "TOO_LARGE"
	BadArgument        Code = "BAD_ARGUMENT"
	NoConnection       Code = "NO_CONNECTION"
	ClientMissing      Code = "CLIENT_MISSING"
	ConnectFailed      Code = "CONNECT_FAILED"
	Timeout            Code = "TIMEOUT"
	Busy               Code = "BUSY"
	SQLError           Code = "SQL_ERROR"
	Internal           Code = "INTERNAL"
)

// An Error is a failure with a code. It never holds a password or a connection
// string. Local users see all of it; remote callers see [Error.Redact].
type Error struct {
	Code    Code
	Message string // the cause
	Hint    string // the next step; may be empty
	// Detail is the part of the cause that only the operator may see, such as a
	// path or a host name. Remote callers never receive it.
	Detail string

	isPrivate  bool // Message and Hint are operator-only too
	isRedacted bool // Redact returned it, so its text is public whatever its code
	cause      error
}

// New returns an Error whose message is formatted as by [fmt.Errorf], %w
// included. Formatting an error that is not wholly public makes the result private.
func New(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), isPrivate: hasPrivateError(args), cause: errors.Unwrap(err)}
}

// WithHint returns a copy of e that suggests a next step.
func (e *Error) WithHint(format string, args ...any) *Error {
	copied := *e
	copied.Hint = fmt.Sprintf(format, args...)
	copied.isPrivate = e.isPrivate || hasPrivateError(args)
	return &copied
}

// WithDetail returns a copy of e with an operator-only detail.
func (e *Error) WithDetail(format string, args ...any) *Error {
	copied := *e
	copied.Detail = fmt.Sprintf(format, args...)
	return &copied
}

// WithCause returns a copy of e that matches cause under [errors.Is], without
// changing its message.
func (e *Error) WithCause(cause error) *Error {
	copied := *e
	copied.cause = cause
	return &copied
}

// Error returns the message and the detail.
func (e *Error) Error() string {
	if e.Detail == "" {
		return e.Message
	}
	return e.Message + ": " + e.Detail
}

func (e *Error) Unwrap() error { return e.cause }

// From returns the Error in err's chain. An ended context is a [Timeout]. Any
// other error was not anticipated, so it is [Internal].
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return New(Timeout, "the call was cancelled").WithCause(err)
	}
	return New(Internal, "dbcli-mcp failed").WithDetail("%v", err).WithCause(err).WithHint(internalHint)
}

const internalHint = "The SQL and the arguments are not at fault. Run `dbcli-mcp doctor`, and report a bug if it finds no issue."

// Recover turns a panic inside operation into an [Internal] error in *err. It must be deferred directly.
func Recover(operation string, err *error) {
	if value := recover(); value != nil {
		*err = New(Internal, "dbcli-mcp failed inside %s", operation).WithDetail("%.200s", fmt.Sprint(value)).
			WithHint("The SQL and the arguments are not at fault. This is a bug; please report it.")
	}
}

// Is reports whether err carries the code.
func Is(err error, code Code) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Code == code
}
