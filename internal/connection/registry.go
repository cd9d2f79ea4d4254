// Package connection knows the connections that a caller may use: saved,
// temporary and discovered. It picks the default one, and decides where a
// secret may go.
//
// Neither the project's files nor a tool's arguments are trusted. approvals.go
// holds what a file may do without approval, and request.go what a model may.
// Nothing that a [Registry] returns shows a password; see [OpenLogin].
package connection

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

// A Resolver finds the connection for a call.
type Resolver interface {
	// Resolve returns the connection with an id, or the default one if id is empty.
	// It sees every edit of the files that the connection came from.
	Resolve(ctx context.Context, id string) (Target, error)
}

// A Registry holds the connections of one caller. [LocalRegistry] serves the user
// who started dbcli-mcp, and [RemoteRegistry] one caller over HTTP. Both are
// safe for concurrent use.
type Registry interface {
	Resolver
	// Find is Resolve, but also describes a connection that cannot be used.
	Find(ctx context.Context, id string) (Entry, error)
	// List returns every connection.
	List(ctx context.Context) (Listing, error)
	// Scan returns the connections that the project's files describe, under path if it is not empty.
	Scan(ctx context.Context, path string) (Listing, error)
	// Save creates a profile, or changes the parts of one that request and limits give.
	Save(ctx context.Context, name string, request Request, limits profiles.Limits) (Change, error)
	// SetActive makes a profile the caller's default connection.
	SetActive(ctx context.Context, name string) (Change, error)
	// CreateTemporary adds a connection that is not saved. It expands no variables.
	// The same request gets the same id again.
	CreateTemporary(ctx context.Context, request Request) (Entry, error)
	// RemoveTemporary removes a temporary connection, and reports whether there was one.
	RemoveTemporary(id string) bool
	// GetProject returns the project whose policy applies. Remote callers must not be shown it.
	GetProject() (Project, error)
}

// A Change is the outcome of [Registry.Save] or [Registry.SetActive].
type Change struct {
	Entry    // its Err is set if it awaits approval or a variable
	IsActive bool
	// IsOverridden is set if the profile is active, but a flag names another default.
	IsOverridden      bool
	IsPasswordDropped bool
	// AreProgramsDropped is set if the profile lost its tunnel, container or password command.
	AreProgramsDropped bool
}
