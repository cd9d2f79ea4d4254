// Package access is what one caller may do: use the connections that the policy
// allows, and see the errors that are meant for them. Tools and commands reach
// connections and databases through a [Scope].
package access

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

// A Scope belongs to one caller. It is safe for concurrent use.
type Scope struct {
	Caller      string // empty for the user who started dbcli-mcp
	Version     string
	Engines     engine.Set
	Clients     cli.Launcher
	Connections connection.Registry
	Queries     *query.Service
	Remote      *Remote // nil for the user who started dbcli-mcp
	// ObserveCall, if set, is called after each tool call.
	ObserveCall func(tool string, failure *fault.Error, duration time.Duration)
}

// Remote is the part of a [Scope] that only a caller over HTTP has.
type Remote struct {
	// TemporaryHosts are the servers to which the caller may create connections.
	TemporaryHosts []engine.HostPort
	// GetIdentity returns how the caller authenticated, and their current organisations.
	GetIdentity func() (mode string, organisations []string)
	// Log receives the errors that were redacted, and Audit the connections that
	// the caller creates.
	Log, Audit *slog.Logger
}

// Use passes a connection to use, and audits the call under the name of a tool.
func (s *Scope) Use(ctx context.Context, tool, connectionID string, use func(*query.Database) error) error {
	var origin connection.Origin
	call := query.Call{Caller: s.Caller, Tool: tool, Connections: s.Connections, ConnectionID: connectionID}
	err := s.Queries.Use(ctx, call, func(db *query.Database) (err error) {
		defer fault.Recover(tool, &err) // here, so that the call is still audited
		origin = db.Origin
		return use(db)
	})
	if err == nil {
		return nil
	}
	visible := s.RedactError(ctx, s.hideChoices(err))
	if s.Remote != nil && origin == connection.OriginTemporary && visible.Code == fault.ConnectFailed {
		// The caller can fix their own login, but a client's message may name this machine's files.
		if errors.Is(err, cli.ErrLoginRefused) {
			return visible.WithHint("The database refused the login. Check the username and password.")
		}
		return visible.WithHint("Check the database's name and the TLS settings. The cause is in the server's log.")
	}
	return visible
}

// RedactError returns as much of err as the caller may see. What a remote caller
// may not see is logged. Every error that leaves a tool passes through it.
func (s *Scope) RedactError(ctx context.Context, err error) *fault.Error {
	failure := fault.From(err)
	if s.Remote == nil {
		return failure
	}
	if !failure.IsPublic() {
		s.Remote.Log.WarnContext(ctx, "call failed", "caller", s.Caller, "code", failure.Code, "error", failure.Error(), "hint", failure.Hint)
	}
	return failure.Redact()
}
