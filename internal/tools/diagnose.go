package tools

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/diagnostics"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

func defineDiagnose() Tool {
	type arguments struct {
		connectionArgument
		Checks []string `json:"checks" doc:"More on these findings"`
	}
	return defineDatabaseTool("diagnose", "Find why the database is slow, blocked or at risk.",
		func(ctx context.Context, db *query.Database, a arguments) (*diagnostics.Report, error) {
			return diagnostics.Run(ctx, db, diagnostics.Request{Checks: a.Checks, MaxBytes: getContentBudget(db)})
		})
}
