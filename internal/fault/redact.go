package fault

import "slices"

// MarkPrivate returns err with its whole text operator-only. Local users see no
// change. Call it on every error that leaves code which reads files, resolves a
// profile or starts a client, so that no single message there needs marking.
func MarkPrivate(err error) error {
	if err == nil {
		return nil
	}
	copied := *From(err)
	copied.isPrivate = true
	copied.cause = err
	return &copied
}

// IsPublic reports whether a remote caller may see all of e. Three codes never
// are: their messages come from clients and the operating system.
func (e *Error) IsPublic() bool {
	return e.Detail == "" && !e.hasPrivateMessage()
}

func (e *Error) hasPrivateMessage() bool {
	return e.isPrivate || !e.isRedacted && (e.Code == ConnectFailed || e.Code == ClientMissing || e.Code == Internal)
}

// Redact returns what a remote caller may see of e: never the detail or the
// cause, and for a private error only the code, with a fixed text.
func (e *Error) Redact() *Error {
	if !e.hasPrivateMessage() {
		return &Error{Code: e.Code, Message: e.Message, Hint: e.Hint, isRedacted: true}
	}
	return &Error{Code: e.Code, Message: getGenericMessage(e.Code), Hint: "Ask the server's operator: the cause is in its log.", isRedacted: true}
}

func getGenericMessage(code Code) string {
	switch code {
	case ConnectFailed:
		return "the server cannot connect to the database"
	case ClientMissing:
		return "the server has no client for this database"
	case Policy:
		return "the server's policy does not allow the call, or needs its operator's attention"
	case Timeout:
		return "the call timed out or was cancelled"
	case Internal:
		return "the server failed; the SQL and the arguments are not at fault"
	default:
		return "the server cannot complete the call"
	}
}

// hasPrivateError reports whether any formatting argument is an error whose text
// may name a path or a host: every error but a public [*Error].
func hasPrivateError(args []any) bool {
	return slices.ContainsFunc(args, func(arg any) bool {
		if known, ok := arg.(*Error); ok {
			return !known.IsPublic()
		}
		_, isError := arg.(error)
		return isError
	})
}
