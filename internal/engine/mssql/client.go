package mssql

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A sqlcmd is one of the two programs of that name: go-sqlcmd or the ODBC client.
type sqlcmd struct {
	path     string
	help     string // what it prints for -?
	isODBC   bool
	isOnHost bool   // not in a container
	goos     string // of the system on which it runs
	hostName string // of that system, if known
}

// findSqlcmd prefers go-sqlcmd, whose messages stay in English and whose rows have
// no size limit. Outside Windows, only the ODBC client has an integrated login.
func findSqlcmd(ctx context.Context, c engine.Config, launcher cli.Launcher) (sqlcmd, error) {
	found, err := engine.FindClient(descriptor(), c, launcher)
	if err != nil {
		return sqlcmd{}, err
	}
	first, err := inspectSqlcmd(ctx, found, launcher)
	if err != nil {
		return sqlcmd{}, err
	}
	needsODBC := c.Options.Get(optionLogin) == loginIntegrated && first.goos != "windows"
	program := descriptor().Client
	for client := first; ; {
		if err == nil && client.isODBC == needsODBC {
			return client, nil
		}
		program.ExcludedPaths = append(program.ExcludedPaths, found.Path)
		found, err = launcher.Find(program, c.CLI)
		if err != nil || slices.Contains(program.ExcludedPaths, found.Path) {
			return first, nil //nolint:nilerr // there is no other copy
		}
		client, err = inspectSqlcmd(ctx, found, launcher)
	}
}

func inspectSqlcmd(ctx context.Context, found cli.Client, launcher cli.Launcher) (sqlcmd, error) {
	help, err := launcher.GetVersion(ctx, descriptor().Client, found)
	client, ok := identifySqlcmd(found.Path, help) // whatever its exit status was
	switch {
	case !ok && ctx.Err() != nil:
		return sqlcmd{}, ctx.Err()
	case !ok:
		return sqlcmd{}, fault.New(fault.ClientMissing, "%s does not answer as Microsoft's sqlcmd does: %.200s", found.Path, help).
			WithCause(err).WithHint("Install it: %s", descriptor().Install.For(runtime.GOOS))
	}
	client.isOnHost, client.goos = launcher.Capabilities().HostFiles, "linux"
	if client.isOnHost {
		client.goos = runtime.GOOS
		client.hostName, _ = os.Hostname() // without it, the name counts as another machine's
	}
	return client, nil
}

func identifySqlcmd(path, help string) (client sqlcmd, ok bool) {
	client = sqlcmd{path: path, help: help}
	client.isODBC = !client.hasFlag("--authentication-method")
	return client, !client.isODBC || strings.Contains(help, "Microsoft") && strings.Contains(help, "SQL Server")
}

func (s sqlcmd) hasFlag(usage string) bool { return strings.Contains(s.help, usage) }

// isOwnHostName reports whether host is the name of the Windows machine on which
// the client runs, as in MYPC\SQLEXPRESS. Windows resolves that name without DNS.
func (s sqlcmd) isOwnHostName(host string) bool {
	return s.goos == "windows" && s.hostName != "" && strings.EqualFold(host, s.hostName)
}

func newClientTooOldError(action string) error {
	return fault.New(fault.ClientMissing, "this sqlcmd cannot %s", action).
		WithHint("Install the latest go-sqlcmd: %s", descriptor().Install.For(runtime.GOOS))
}
