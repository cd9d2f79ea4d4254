// Package querytest gives a test the one path to a database, without a connection registry.
package querytest

import (
	"context"
	"log/slog"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// A Project is an empty directory with one connection, whose id is "main".
type Project struct {
	Dir     string
	target  connection.Target
	queries *query.Service
}

// NewProject returns a Project whose clients end with the test.
func NewProject(t testing.TB, server *testdb.Server) *Project {
	t.Helper()
	e, err := all.Engines().Lookup(server.Connection.Type)
	assert.NoError(t, err)
	p := &Project{t.TempDir(), connection.NewTarget(e, server.Connection), query.NewService(query.Settings{Clients: server.Clients(), Audit: slog.DiscardHandler})}
	p.target.ID = "main"
	p.target.Root = p.Dir
	t.Cleanup(p.queries.Close)
	return p
}

// Resolve implements [connection.Resolver].
func (p *Project) Resolve(context.Context, string) (connection.Target, error) { return p.target, nil }

// UseDatabase passes the connection to use.
func (p *Project) UseDatabase(ctx context.Context, use func(*query.Database) error) error {
	return p.queries.Use(ctx, query.Call{Connections: p}, use)
}
