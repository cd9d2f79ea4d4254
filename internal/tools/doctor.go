package tools

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/doctor"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

func defineDoctor() Tool {
	return defineTool("doctor", Reads, "Check the database clients and project settings, and give fixes.",
		func(ctx context.Context, c *call, _ struct{}) (*doctor.Report, error) {
			return c.scope.RunDoctor(ctx), nil
		})
}

type installResult struct {
	DBType       string                     `json:"dbType"`
	CLI          string                     `json:"cli"`
	Installed    bool                       `json:"installed"`
	Instructions engine.InstallInstructions `json:"instructions"`
}

func defineGetInstallInstructions() Tool {
	type arguments struct {
		DBType string `json:"dbType" required:""`
	}
	return defineTool("getInstallInstructions", Reads, "Say how to install a database's command-line client.",
		func(_ context.Context, c *call, a arguments) (installResult, error) {
			e, err := c.scope.Engines.Lookup(a.DBType)
			if err != nil {
				return installResult{}, err
			}
			status := doctor.Locate(e.Describe(), "", c.scope.Clients)
			return installResult{status.DBType, status.CLI, status.Installed, e.Describe().Install}, nil
		})
}
