package access_test

import (
	"context"
	"io/fs"
	"log/slog"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

const privatePath = "/srv/private/client.key"

// A failingEngine is a real engine whose login fails with connectErr.
type failingEngine struct {
	engine.Engine
	connectErr error
}

func (e failingEngine) Connect(context.Context, engine.Config, engine.ConnectEnv) (engine.Session, error) {
	return nil, e.connectErr
}

// A fakeRegistry resolves every id to target.
type fakeRegistry struct {
	connection.Registry
	target connection.Target
}

func (r fakeRegistry) Resolve(context.Context, string) (connection.Target, error) {
	return r.target, nil
}

func (fakeRegistry) GetProject() (connection.Project, error) { return connection.Project{}, nil }

// newScopes returns a local and a remote scope on one failing connection, and their shared log.
func newScopes(t *testing.T, origin connection.Origin, connectErr error) (local, remote access.Scope, log *strings.Builder) {
	t.Helper()
	sqlite, err := all.Engines().Lookup("sqlite")
	assert.NoError(t, err)
	target := connection.NewTarget(failingEngine{sqlite, connectErr}, engine.Config{Type: "sqlite"})
	target.Origin = origin
	log = &strings.Builder{}
	logger := slog.New(slog.NewTextHandler(log, nil))
	local = access.Scope{Connections: fakeRegistry{target: target}, Queries: query.NewService(query.Settings{Audit: logger.Handler()})}
	t.Cleanup(local.Queries.Close)
	remote = local
	remote.Remote = &access.Remote{Log: logger, Audit: logger}
	return local, remote, log
}

// None of these errors is marked as private where it is created.
func TestLoginErrorsAreRedactedForRemoteCallers(t *testing.T) {
	for _, c := range []struct {
		connectErr error
		code       fault.Code
	}{
		{fault.New(fault.BadArgument, "cannot read %s", privatePath), fault.BadArgument},
		{fault.New(fault.Policy, "not approved").WithHint("Approve %s.", privatePath), fault.Policy},
		{engine.NewLoginError("could not load "+privatePath, engine.LoginUnreachable), fault.ConnectFailed},
		{engine.NewLoginError("no entry in "+privatePath, engine.LoginRefused), fault.ConnectFailed},
		{engine.NewProtocolError(privatePath, "no marker"), fault.Internal},
		{&fs.PathError{Op: "open", Path: privatePath, Err: fs.ErrPermission}, fault.Internal},
	} {
		for _, origin := range []connection.Origin{connection.OriginProfile, connection.OriginTemporary} {
			local, remote, log := newScopes(t, origin, c.connectErr)
			_, err := remote.PingConnection(t.Context(), "test", "")
			assert.ErrorCode(t, err, c.code)
			assert.NotContains(t, err.Error()+fault.From(err).Hint, privatePath)
			assert.Contains(t, log.String(), privatePath)
			if origin == connection.OriginTemporary && strings.HasPrefix(c.connectErr.Error(), "no entry") {
				assert.ErrorCode(t, remote.RedactError(t.Context(), err), c.code, "Check the username and password")
			}
			_, err = local.PingConnection(t.Context(), "test", "")
			assert.ErrorCode(t, err, c.code, privatePath)
		}
	}
}

func TestPanicIsInternalAndAudited(t *testing.T) {
	local, remote, log := newScopes(t, connection.OriginProfile, nil)
	raisePanic := func(*query.Database) error { panic(privatePath) }
	assert.ErrorCode(t, local.Use(t.Context(), "test", "", raisePanic), fault.Internal, privatePath)
	assert.Contains(t, log.String(), "verdict=INTERNAL")
	err := remote.Use(t.Context(), "test", "", raisePanic)
	assert.ErrorCode(t, err, fault.Internal)
	assert.NotContains(t, err.Error(), privatePath)
}
