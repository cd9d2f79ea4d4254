package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// The error numbers that are translated.
const (
	errTooManyConnections     = 1040
	errAccessDenied           = 1045
	errUnknownQualifier       = 1051
	errShutdown               = 1053
	errUnknownColumn          = 1054
	errSyntax                 = 1064
	errUnknownTableIn         = 1109
	errNoSuchTable            = 1146
	errTooManyUserConnections = 1203
	errLockWaitTimeout        = 1205
	errBadArguments           = 1210
	errUserLimit              = 1226
	errInvalidValue           = 1231
	errNotPreparable          = 1295
	errInterrupted            = 1317
	errTooManyStatements      = 1461
	errAccessDeniedNoPassword = 1698
	errConnectionKilled       = 1927 // MariaDB
	errStatementTimeout       = 1969 // MariaDB
	errPacketTooLarge         = 2020
	errTLS                    = 2026
	errAuthPlugin             = 2059
	errExecutionTimeout       = 3024 // MySQL
	errAccountLocked          = 3118 // MySQL
	errAccountBlocked         = 3955 // MySQL
	errIdleTimeout            = 4031 // MySQL
	errAccountLockedMariaDB   = 4151
)

func endsConnection(code int) bool {
	isClientError := code >= 2000 && code < 3000
	return isClientError || code == errShutdown || code == errConnectionKilled || code == errIdleTimeout
}

func classifyLoginError(failure *clientError) error {
	class := engine.LoginUnreachable
	switch failure.code {
	case errAccessDenied, errAccessDeniedNoPassword, errAccountLocked, errAccountBlocked, errAccountLockedMariaDB:
		class = engine.LoginRefused
		if strings.Contains(failure.message, "(using password: NO)") {
			class = engine.LoginPasswordMissing
		}
	case errTooManyConnections, errTooManyUserConnections:
		class = engine.LoginConnectionLimit
	case errUserLimit:
		if strings.Contains(failure.message, "max_user_connections") {
			class = engine.LoginConnectionLimit
		}
	case errAuthPlugin:
		if strings.Contains(failure.message, "mysql_clear_password") {
			return fault.New(fault.ConnectFailed, "the account needs its password in cleartext, which is sent only over verified TLS").
				WithHint("Use sslmode verify-full, or verify-ca with sslrootcert.")
		}
	}
	return engine.NewLoginError(failure.message, class)
}

// describeAuxiliaryFailure returns a suffix for a message. It quotes no text of the
// server's, which can name the login.
func describeAuxiliaryFailure(err error) string {
	if failure, ok := errors.AsType[*clientError](err); ok && failure.code != 0 {
		return fmt.Sprintf(" with error %d", failure.code)
	}
	if errors.Is(err, errSingleConnection) {
		return " because " + err.Error()
	}
	return ""
}

// newFeatureError is the error for one of our own statements that the server rejected.
func (s *server) newFeatureError(feature string, failure *clientError) error {
	name := "the server"
	if s.variables != nil {
		name += " " + s.getTitle()
	}
	return fault.New(fault.Internal, "%s rejected %s, which dbcli-mcp needs: %.300s", name, feature, failure.message).
		WithHint("The SQL is not at fault. docs/engines/mysql.md lists what a server must support.")
}

func (s *server) newTimeoutError(timeout time.Duration) error {
	if name, _, own := s.getTimeout(); own > 0 && own < timeout {
		return engine.NewServerTimeoutError(name, own)
	}
	return engine.NewTimeoutError(timeout)
}

// translateError converts the failure of the execution's script.
func (e *execution) translateError(ctx context.Context, failure *clientError) error {
	server := e.session.server
	switch {
	case failure.code == errPacketTooLarge:
		return newRowTooLargeError()
	case failure.isFatal && e.phase == phaseSetup:
		// The server sends the first marker before it prepares the statement.
		return engine.NewStaleConnectionError(failure.message)
	case failure.isFatal:
		return engine.NewConnectionLostError(failure.message)
	case failure.code == errExecutionTimeout || failure.code == errStatementTimeout:
		return server.newTimeoutError(e.req.Timeout)
	case failure.code == errInterrupted:
		return fault.New(fault.Busy, "another session stopped the query with KILL QUERY").
			WithHint("An administrator or a monitor ended it. Find out why before you run it again.")
	case failure.code == errLockWaitTimeout:
		return engine.NewLockWaitError(e.findBlocker(ctx))
	case e.phase == phaseSetup:
		return server.newFeatureError("the settings of a read-only transaction", failure)
	case failure.code == errTooManyStatements:
		return server.newFeatureError("a prepared statement", failure)
	case e.phase == phaseChecks && failure.code == errInvalidValue:
		return engine.ErrPreconditionFailed
	case e.phase == phaseChecks:
		return newSQLError(failure, e.req.SQL, editedSQL{})
	case e.phase == phaseHeader:
		return newSQLError(failure, e.req.SQL, e.header)
	}
	return newSQLError(failure, e.req.SQL, e.query)
}
