package access

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

// ListConnections returns the connections that the policy allows.
func (s *Scope) ListConnections(ctx context.Context) (connection.Listing, error) {
	listing, err := s.Connections.List(ctx)
	// Without the config the listing would look complete, and not be.
	if err = cmp.Or(err, listing.ConfigErr); err != nil {
		return connection.Listing{}, err
	}
	return s.filterListing(ctx, listing), nil
}

// ScanConnections returns the discovered connections that the policy allows.
func (s *Scope) ScanConnections(ctx context.Context, path string) (connection.Listing, error) {
	listing, err := s.Connections.Scan(ctx, path)
	if err != nil {
		return connection.Listing{}, err
	}
	listing = s.filterListing(ctx, listing)
	listing.SkipStoppedServices(ctx, s.Clients)
	return listing, nil
}

// CreateTemporary adds a connection that is not saved, if the policy allows that.
func (s *Scope) CreateTemporary(ctx context.Context, request connection.Request) (connection.Entry, error) {
	if err := s.checkCreationAllowed(); err != nil {
		return connection.Entry{}, err
	}
	if strings.TrimSpace(request.From) != "" && s.Remote == nil {
		source, err := s.Connections.Find(ctx, request.From)
		if err != nil {
			return connection.Entry{}, s.hideChoices(err)
		}
		if err := cmp.Or(s.checkConnection(source)); err != nil {
			return connection.Entry{}, err
		}
	}
	entry, err := s.Connections.CreateTemporary(ctx, request)
	if err == nil && s.Remote != nil { // the audit record of a query has only the id
		s.Remote.Audit.InfoContext(ctx, "temporary connection", "caller", s.Caller, "connection", entry.ID, "address", entry.Address.Format())
	}
	return entry, err
}

// SaveProfile creates or changes a profile, if the policy allows new connections.
func (s *Scope) SaveProfile(ctx context.Context, name string, request connection.Request, limits profiles.Limits) (connection.Change, error) {
	if err := s.checkCreationAllowed(); err != nil {
		return connection.Change{}, err
	}
	return s.Connections.Save(ctx, name, request, limits)
}

// SetActiveProfile makes a profile the default, if the policy allows its use.
func (s *Scope) SetActiveProfile(ctx context.Context, name string) (connection.Change, error) {
	// If Find fails, SetActive does too, with a more specific error.
	if entry, err := s.Connections.Find(ctx, name); err == nil {
		if err := cmp.Or(s.checkConnection(entry)); err != nil {
			return connection.Change{}, err
		}
	}
	change, err := s.Connections.SetActive(ctx, name)
	return change, s.hideChoices(err)
}

// CloseConnection ends a connection's clients, and removes it if it is temporary.
func (s *Scope) CloseConnection(ctx context.Context, id string) (resolvedID string, isRemoved bool, err error) {
	entry, err := s.Connections.Find(ctx, id)
	if err != nil {
		return "", false, s.hideChoices(err)
	}
	isRemoved = s.Connections.RemoveTemporary(entry.ID)
	s.Queries.Disconnect(entry.PoolKey)
	return entry.ID, isRemoved, nil
}

// PingConnection logs in and runs one query, audited under the name of a tool.
// For a local caller it also returns the server's databases, where the policy allows that.
func (s *Scope) PingConnection(ctx context.Context, tool, id string) (databases []string, err error) {
	const timeout = 10 * time.Second // MCP clients abandon a call after a minute
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = s.Use(ctx, tool, id, func(db *query.Database) error {
		_, err := db.GetLoginInfo(ctx)
		if err == nil && s.Remote == nil {
			databases, _ = db.ListDatabases(ctx) // the connection answers, even if its catalog is denied
		}
		return err
	})
	if err != nil && ctx.Err() != nil {
		return nil, fault.New(fault.Timeout, "there was no answer within %v", timeout).WithHint("Check that the server is running, and its host and port.")
	}
	return databases, err
}
