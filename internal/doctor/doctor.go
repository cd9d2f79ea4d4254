// Package doctor checks the installed clients, a project's connections and, on
// request, one database. It reports each problem with its fix.
package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// Options are the inputs of [Run].
type Options struct {
	Version     string
	Engines     engine.Set
	Clients     cli.Launcher
	Connections connection.Registry
	// Filter, unless nil, removes the connections that the report must not name.
	Filter func(connection.Listing) connection.Listing
}

// A Report is the result of [Run].
type Report struct {
	ServerVersion string `json:"serverVersion"`
	// Project is empty while no project is known.
	Project           string            `json:"project,omitempty"`
	DefaultConnection string            `json:"defaultConnection,omitempty"`
	CLIStatus         []ClientStatus    `json:"cliStatus"`
	Connection        *ConnectionStatus `json:"connection,omitempty"`
	// Checks and MissingGrants are set by [Report.Connect].
	Checks        []Check        `json:"checks,omitempty"`
	MissingGrants []MissingGrant `json:"missingGrants,omitempty"`
	Issues        []Issue        `json:"issues"`

	// Only the text format shows these. A model calls listConnections instead.
	foundBy string
	entries []connection.Entry
}

// An Issue is one problem and its fix.
type Issue struct {
	Level   Level  `json:"level"`
	Problem string `json:"problem"`
	Fix     string `json:"fix,omitempty"`
}

// A Level is the severity of an [Issue].
type Level string

// The levels of an issue.
const (
	Error   Level = "error"   // something that the user set up does not work
	Warning Level = "warning" // does not affect the exit code
)

// Run checks the clients and the project, and opens no database; see [Report.Connect].
func Run(ctx context.Context, o Options) *Report {
	r := &Report{ServerVersion: o.Version, Issues: []Issue{}}
	probed := make(chan []ClientStatus)
	go func() { probed <- probeClients(ctx, o.Engines, o.Clients) }()
	r.checkProject(ctx, o)
	r.CLIStatus = <-probed
	for _, status := range r.CLIStatus {
		r.Add(Warning, status.runErr)
	}
	return r
}

// Add reports err, unless it is nil or already reported.
func (r *Report) Add(level Level, err error) {
	if err == nil {
		return
	}
	known := fault.From(err)
	switch i := slices.IndexFunc(r.Issues, func(issue Issue) bool { return issue.Problem == known.Error() }); {
	case i < 0:
		r.Issues = append(r.Issues, Issue{level, known.Error(), known.Hint})
	case level == Error:
		r.Issues[i].Level = Error
	}
}

// ListEntries returns the connections that were checked.
func (r *Report) ListEntries() []connection.Entry { return r.entries }

// IsHealthy reports whether no issue is an error.
func (r *Report) IsHealthy() bool {
	return !slices.ContainsFunc(r.Issues, func(issue Issue) bool { return issue.Level == Error })
}

func (r *Report) checkProject(ctx context.Context, o Options) {
	list, err := o.Connections.List(ctx)
	project, projectErr := o.Connections.GetProject()
	if err = cmp.Or(projectErr, err); err != nil {
		r.Add(Error, err)
		return
	}
	if project.IsKnown {
		r.Project, r.foundBy = project.Dir, project.FoundBy
	}
	if o.Filter != nil {
		list = o.Filter(list)
	}
	r.entries = list.Entries
	r.Add(Error, list.ConfigErr)
	for _, problem := range list.Problems {
		r.Add(Warning, fault.New(fault.BadArgument, "%s: %s", problem.File, problem.Cause).
			WithHint("Correct the file if its connection is missing from the list."))
	}
	for _, e := range list.Entries {
		level := Error
		if e.IsDefault {
			r.DefaultConnection = e.ID
		} else if e.Origin == connection.OriginDiscovered {
			level = Warning // the user may never have meant to use it
		}
		r.Add(level, e.Err)
		r.Add(Warning, e.Warning)
		if len(e.IgnoredKeys) > 0 {
			r.Add(Warning, fault.New(fault.BadArgument, "connection %s has unknown settings, which are ignored: %s", e.ID, strings.Join(e.IgnoredKeys, ", ")).
				WithHint("Check their spelling. If one changes what queries return, results here can differ from the application's."))
		}
		if e.Engine != nil && !e.Engine.Describe().IsEmbedded() && !e.HasContainer {
			_, err := engine.FindClient(e.Engine.Describe(), engine.Config{CLI: e.CLI}, o.Clients)
			r.Add(level, err)
		}
	}
	if list.RequestedDefault != "" {
		r.Add(Error, list.DefaultErr)
	} else {
		r.Add(Warning, list.DefaultErr)
	}
}
