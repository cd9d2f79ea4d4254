package tools

import (
	"context"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/doctor"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

// loginArguments is embedded in the arguments of the tools that create a connection.
type loginArguments struct {
	URL      string `json:"url"`
	DBType   string `json:"dbType" doc:"postgres, mysql, mariadb, mssql, oracle or sqlite"`
	Host     string `json:"host"`
	Port     Int    `json:"port"`
	Database string `json:"database" doc:"For sqlite, the file"`
	Username string `json:"username"`
	Password string `json:"password"`
}

func (a loginArguments) toRequest() connection.Request {
	return connection.Request{
		URL: a.URL, DBType: a.DBType, Host: a.Host, Port: int(a.Port),
		Database: a.Database, Username: a.Username, Password: engine.Secret(a.Password),
	}
}

// A connectionResult describes a connection that was created, changed or made active.
type connectionResult struct {
	ID         string             `json:"id"`
	Type       connection.Origin  `json:"type"`
	Active     bool               `json:"active,omitzero"`
	DBType     string             `json:"dbType"`
	CLI        string             `json:"cli,omitempty"`
	Connection connection.Address `json:"connection"`
	Limits     *profiles.Limits   `json:"limits,omitempty"`
	Note       string             `json:"note,omitempty"`
}

func describeChange(ctx context.Context, c *call, change connection.Change) connectionResult {
	entry := change.Entry
	r := connectionResult{ID: entry.ID, Type: entry.Origin, Active: change.IsActive, DBType: entry.DBType, Connection: entry.Address}
	if entry.Origin == connection.OriginProfile {
		r.Limits = &entry.Limits
	}
	var notes []string
	if change.IsPasswordDropped {
		notes = append(notes, "The old password was dropped, since it was meant for another server or login.")
	}
	if change.AreProgramsDropped {
		notes = append(notes, "Its ssh, tunnelCommand, passwordCommand and container were removed; only the user can set them.")
	}
	if len(entry.IgnoredKeys) > 0 {
		notes = append(notes, "These settings are unknown, and ignored: "+strings.Join(entry.IgnoredKeys, ", ")+".")
	}
	if entry.Engine != nil {
		client := doctor.Locate(entry.Engine.Describe(), entry.CLI, c.scope.Clients)
		r.CLI = client.CLI
		if !client.Installed && !entry.HasContainer {
			notes = append(notes, "The client is missing. Install it: "+client.Install)
		}
	}
	if entry.Err != nil {
		failure := c.scope.RedactError(ctx, entry.Err)
		notes = append(notes, "It cannot be used yet: "+failure.Error()+".", failure.Hint)
	}
	if change.IsOverridden {
		notes = append(notes, "dbcli-mcp was started with another default, so pass connectionId to use this profile.")
	}
	r.Note = strings.Join(notes, " ")
	return r
}

func defineCreateTemporaryConnection() Tool {
	type arguments struct {
		From string `json:"from" doc:"A connectionId whose login opens database"`
		loginArguments
	}
	return defineTool("createTemporaryConnection", Adds, "Add a connection that is not saved. Returns its connectionId.",
		func(ctx context.Context, c *call, a arguments) (connectionResult, error) {
			request := a.toRequest()
			request.From = a.From
			entry, err := c.scope.CreateTemporary(ctx, request)
			if err != nil {
				return connectionResult{}, err
			}
			return describeChange(ctx, c, connection.Change{Entry: entry}), nil
		})
}

func defineInitConfig() Tool {
	type arguments struct {
		ProfileName string `json:"profileName" required:""`
		loginArguments
		TimeoutSeconds Int `json:"timeoutSeconds"`
		MaxRows        Int `json:"maxRows"`
	}
	return defineTool("initConfig", Replaces,
		"Save or edit a profile in .mcp/dbcli.config.json. The password, or a ${VAR}, stays out of git.",
		func(ctx context.Context, c *call, a arguments) (connectionResult, error) {
			limits := profiles.Limits{TimeoutSeconds: int(a.TimeoutSeconds), MaxRows: int(a.MaxRows)}
			change, err := c.scope.SaveProfile(ctx, a.ProfileName, a.toRequest(), limits)
			if err != nil {
				return connectionResult{}, err
			}
			return describeChange(ctx, c, change), nil
		})
}

func defineSetActiveProfile() Tool {
	type arguments struct {
		ProfileName string `json:"profileName" required:""`
	}
	return defineTool("setActiveProfile", Replaces, "Make a saved profile the default connection.",
		func(ctx context.Context, c *call, a arguments) (connectionResult, error) {
			change, err := c.scope.SetActiveProfile(ctx, a.ProfileName)
			if err != nil {
				return connectionResult{}, err
			}
			return describeChange(ctx, c, change), nil
		})
}

type closeResult struct {
	Success   bool   `json:"success"`
	ID        string `json:"id"`
	Forgotten bool   `json:"forgotten"`
}

func defineCloseConnection() Tool {
	return defineTool("closeConnection", Replaces, "Close a connection; forget it if temporary.",
		func(ctx context.Context, c *call, a connectionArgument) (closeResult, error) {
			id, isRemoved, err := c.scope.CloseConnection(ctx, a.ConnectionID)
			return closeResult{true, id, isRemoved}, err
		})
}
