package tools

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
)

// A skippedSetting follows the connections of a scan, for a file or setting that gave none.
type skippedSetting struct {
	Source  string `json:"source"`
	Skipped string `json:"skipped"`
}

func defineScanProjectDbConfigs() Tool {
	type arguments struct {
		Path           string `json:"path" doc:"The project's folder, if none is known"`
		IncludeSkipped bool   `json:"includeSkipped"`
	}
	return defineTool("scanProjectDbConfigs", Reads, "Find the databases in the project's files. Each id is a connectionId.",
		func(ctx context.Context, c *call, a arguments) ([]any, error) {
			listing, err := c.scope.ScanConnections(ctx, a.Path)
			items := []any{}
			for _, summary := range listing.Summarize() {
				items = append(items, summary)
			}
			if !a.IncludeSkipped { // a program may take every item for a connection
				return items, err
			}
			const maxSkipped = 20
			for _, problem := range listing.Problems[:min(len(listing.Problems), maxSkipped)] {
				items = append(items, skippedSetting{problem.File, problem.Cause})
			}
			return items, err
		})
}

type listedConnection struct {
	connection.Summary
	Origin    connection.Origin `json:"origin"`
	Default   bool              `json:"default"`
	Answers   *bool             `json:"answers,omitempty"`
	Databases []string          `json:"databases,omitempty"`
}

func defineListConnections() Tool {
	type arguments struct {
		Check bool `json:"check" doc:"Also connect, and list databases"`
	}
	return defineTool("listConnections", Reads, "List every connection, and which is the default.",
		func(ctx context.Context, c *call, a arguments) ([]listedConnection, error) {
			listing, err := c.scope.ListConnections(ctx)
			if err != nil {
				return nil, err
			}
			listed := make([]listedConnection, len(listing.Entries))
			for i, entry := range listing.Entries {
				listed[i] = listedConnection{Summary: entry.Summarize(), Origin: entry.Origin, Default: entry.IsDefault}
			}
			if a.Check {
				pingConnections(ctx, c, listed)
			}
			if listing.RequestedDefault != "" && listing.DefaultErr != nil {
				listed = append(listed, listedConnection{ID: listing.RequestedDefault, ErrorInfo: connection.NewErrorInfo(listing.DefaultErr), Default: true})
			}
			return listed, nil
		})
}

// pingConnections records in each element of listed whether that connection answers.
func pingConnections(ctx context.Context, c *call, listed []listedConnection) {
	const maxParallelPings = 16
	var group errgroup.Group
	group.SetLimit(maxParallelPings)
	progress := newProgress(ctx, len(listed))
	for i := range listed {
		group.Go(func() error {
			defer progress.completeStep()
			item := &listed[i]
			if item.Stage != "" && !item.Default {
				item.Hint = "Not tried: a " + item.Stage + " database is used only when its id is given."
				return nil
			}
			databases, err := c.scope.PingConnection(ctx, c.toolName, item.ID)
			item.Answers, item.ErrorInfo = new(err == nil), connection.NewErrorInfo(err)
			item.Databases = databases
			return nil
		})
	}
	_ = group.Wait() // each outcome is in listed
}

type identityResult struct {
	Name           string   `json:"name"`
	Auth           string   `json:"auth"`
	Organisations  []string `json:"organisations"`
	Connections    []string `json:"connections"`
	Default        string   `json:"defaultConnection,omitempty"`
	TemporaryHosts []string `json:"temporaryHosts"`
}

// defineWhoami returns a tool that only remote callers have; see [Set.ForRemoteCallers].
func defineWhoami() Tool {
	return defineTool("whoami", Reads, "Say who the server takes you for, and which connections you may use.",
		func(ctx context.Context, c *call, _ struct{}) (identityResult, error) {
			listing, err := c.scope.ListConnections(ctx)
			if err != nil {
				return identityResult{}, err
			}
			identity := identityResult{Name: c.scope.Caller}
			identity.Auth, identity.Organisations = c.scope.Remote.GetIdentity()
			for _, host := range c.scope.Remote.TemporaryHosts {
				identity.TemporaryHosts = append(identity.TemporaryHosts, host.String())
			}
			for _, entry := range listing.Entries {
				identity.Connections = append(identity.Connections, entry.ID)
				if entry.IsDefault {
					identity.Default = entry.ID
				}
			}
			return identity, nil
		})
}
