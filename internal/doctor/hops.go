package doctor

import (
	"cmp"
	"context"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

// addHops records each hop of a login, which succeeded if failure is nil. A client
// connects in one step, so the hop that failed is inferred from its error.
func (r *Report) addHops(ctx context.Context, db *query.Database, clients cli.Launcher, failure *fault.Error) {
	descriptor, entry := db.Engine.Describe(), r.findEntry(db.ID)
	var failedHop connection.Hop
	if failure != nil {
		failedHop, _ = connection.FindFailedHop(failure)
		failedHop = cmp.Or(failedHop, connection.HopLogin)
		redacted := *failure
		redacted.Message, redacted.Detail = redactUnknownHosts(failure.Message), redactUnknownHosts(failure.Detail)
		failure = &redacted
	}
	if descriptor.IsEmbedded() {
		var err error
		if failure != nil {
			err = failure
		}
		r.addResult("file", "", err)
		return
	}

	var tunnelErr, tlsErr error
	if !hasTunnel(entry) {
		tunnelErr = skipError("none is configured")
	}
	sslMode := cmp.Or(entry.Address.Options.SSLMode, engine.SSLPrefer)
	if !sslMode.Required() {
		tlsErr = skipError("sslmode " + string(sslMode) + " does not require it")
	}
	hasFailed := false
	for _, step := range []struct {
		hop    connection.Hop
		detail string
		err    error
	}{
		{connection.HopProgram, describeClient(ctx, descriptor, entry, clients), nil},
		{connection.HopTunnel, "", tunnelErr},
		{connection.HopServer, "", nil},
		{connection.HopTLS, "sslmode " + string(sslMode), tlsErr},
		{connection.HopLogin, "", nil},
	} {
		switch {
		case step.hop == failedHop:
			step.err, hasFailed = failure, true
		case hasFailed:
			step.err = skipError("the " + string(failedHop) + " check failed")
		}
		r.addResult(string(step.hop), step.detail, step.err)
	}
}

func hasTunnel(entry connection.Entry) bool {
	return strings.HasPrefix(entry.Address.Via, "ssh ") || strings.HasPrefix(entry.Address.Via, "tunnel ")
}

// describeClient returns the name and version of the client that entry uses.
func describeClient(ctx context.Context, descriptor *engine.Descriptor, entry connection.Entry, clients cli.Launcher) string {
	if entry.Address.Via != "" && !hasTunnel(entry) {
		return "the container's client"
	}
	status := probeClient(ctx, descriptor, entry.CLI, clients)
	if !status.Installed && entry.HasContainer {
		return "the container's client"
	}
	return status.CLI + " " + status.Version
}
