package tools

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

func defineCompareSchemas() Tool {
	type arguments struct {
		connectionArgument
		OtherConnectionID string `json:"otherConnectionId" required:""`
	}
	return defineTool("compareSchemas", Reads, "List the schema differences between two connections.",
		func(ctx context.Context, c *call, a arguments) (textResult, error) {
			text, err := CompareSchemas(ctx, c.scope, c.toolName, a.ConnectionID, a.OtherConnectionID)
			return textResult(text), err
		})
}

// CompareSchemas reads each connection under its own policy, and audits both as toolName.
// The result fits the lower of their maxBytes.
func CompareSchemas(ctx context.Context, scope *access.Scope, toolName, connectionID, otherConnectionID string) (string, error) {
	var snapshots [2]catalog.Snapshot
	var maxBytes [2]int
	for i, id := range []string{connectionID, otherConnectionID} {
		err := scope.Use(ctx, toolName, id, func(db *query.Database) (err error) {
			if db.ID == snapshots[0].ConnectionID {
				return fault.New(fault.BadArgument, "both connections are %.60q", db.ID).WithHint("Name two different ones; listConnections shows their ids.")
			}
			maxBytes[i] = db.Limits.MaxBytes
			snapshots[i], err = db.TakeSnapshot(ctx)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return catalog.Compare(snapshots[0], snapshots[1], min(maxBytes[0], maxBytes[1])), nil
}
