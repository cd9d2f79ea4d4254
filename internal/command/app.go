package command

import (
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/demo"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/tools"
)

// An app is what the commands share. open fills it in before any of them runs.
type app struct {
	version string
	getenv  func(string) string
	flags   sharedFlags

	log         *slog.Logger
	scope       *access.Scope
	tools       tools.Set
	demoShop    demo.Shop
	audit       slog.Handler
	auditFile   *os.File
	connections *connection.LocalRegistry
}

// open wires the packages together. It reads no project file and starts no
// client, so that a server starts at once whatever state those are in.
func (a *app) open(cmd *cobra.Command) (err error) {
	if err := readEnvironment(cmd.Root().PersistentFlags(), a.getenv); err != nil {
		return err
	}
	f := a.flags
	if err := f.limits.Check(); err != nil {
		return err
	}
	if f.ssh != "" && f.url == "" {
		return fault.New(fault.BadArgument, "--ssh needs --url").WithHint(`Give --url or DBCLI_URL, or write "ssh" in the profile's connection.`)
	}
	if a.tools, err = tools.All().Pick(f.tools); err != nil {
		return err
	}
	a.log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: f.logLevel}))
	audit, err := a.openAudit(cmd.ErrOrStderr())
	if err != nil {
		return err
	}

	workDir, _ := os.Getwd() // without one there is just no project
	engines, clients := all.Engines(), cli.NewHostLauncher(a.getenv)
	settings := connection.Settings{
		Engines: engines, Getenv: a.getenv, WorkDir: workDir,
		Project: f.project, Config: f.config, Connection: f.connection, URL: f.url, SSH: f.ssh, TrustProject: f.trustProject,
	}
	if f.demo {
		settings.Demo = a.demoShop.Path
	}
	connections := connection.NewLocalRegistry(settings)
	policies := &policy.Store{Getenv: a.getenv, Pending: connections.ListPending}
	a.audit, a.connections = audit, connections
	a.scope = &access.Scope{
		Version: a.version, Engines: engines, Clients: clients,
		Connections: connections,
		Queries:     query.NewService(query.Settings{Clients: clients, Limits: f.limits, Audit: audit, Policies: policies}),
	}
	return nil
}

func (a *app) openAudit(stderr io.Writer) (_ slog.Handler, err error) {
	switch a.flags.auditLog {
	case "":
		return a.log.Handler(), nil
	case "stderr", "-":
		return slog.NewJSONHandler(stderr, nil), nil
	}
	if a.auditFile, err = os.OpenFile(a.flags.auditLog, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return nil, fault.New(fault.BadArgument, "--audit-log: %w", err).WithHint("Name a file in a directory that you can write to.")
	}
	return slog.NewJSONHandler(a.auditFile, nil), nil
}

// getProtocolLog is for the MCP SDK, whose every message is of use only in debugging.
func (a *app) getProtocolLog() *slog.Logger {
	if a.flags.logLevel > slog.LevelDebug {
		return slog.New(slog.DiscardHandler)
	}
	return a.log
}

// getReportedConnection returns the id that a command's output must name, or an
// empty string. In a terminal, a flag is how the user names a connection.
func (a *app) getReportedConnection(db *query.Database) string {
	if !db.HasAlternatives || a.flags.connection != "" || a.flags.url != "" || a.flags.demo {
		return ""
	}
	return db.ID
}

// close stops every query and client.
func (a *app) close() {
	if a.scope != nil {
		a.scope.Queries.Close()
	}
	if a.auditFile != nil {
		_ = a.auditFile.Close() // every write has been checked
	}
	_ = a.demoShop.Remove() // what is left is in the system's temporary directory
}
