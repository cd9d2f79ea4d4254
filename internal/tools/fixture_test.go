package tools_test

import (
	"log/slog"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/tools"
)

// A fixture is an empty project with the client of one server.
type fixture struct {
	t          *testing.T
	projectDir string
	scope      *access.Scope
}

func newFixture(t *testing.T, server *testdb.Server, limits profiles.Limits) fixture {
	t.Helper()
	projectDir := t.TempDir()
	scope := &access.Scope{
		Engines: all.Engines(), Clients: server.Clients(),
		Connections: connection.NewLocalRegistry(connection.Settings{Engines: all.Engines(), Getenv: server.Getenv, WorkDir: projectDir}),
		Queries:     query.NewService(query.Settings{Clients: server.Clients(), Audit: slog.DiscardHandler, Limits: limits}),
	}
	t.Cleanup(scope.Queries.Close)
	return fixture{t, projectDir, scope}
}

// callTool asserts that the reply holds each substring, and no password.
func (f fixture) callTool(name, arguments string, substrings ...string) string {
	f.t.Helper()
	tool, err := tools.All().Find(name)
	assert.NoError(f.t, err)
	text, _ := tool.Call(f.t.Context(), f.scope, []byte(arguments))
	assert.Contains(f.t, text, substrings...)
	assert.NotContains(f.t, text, "s3cr")
	return text
}
