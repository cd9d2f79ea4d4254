package tools

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/diagnostics/explain"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

func defineExplainQuery() Tool {
	type arguments struct {
		connectionArgument
		SQL                 string   `json:"sql" required:""`
		Analyze             bool     `json:"analyze" doc:"Run it"`
		SuggestIndexes      bool     `json:"suggestIndexes"`
		HypotheticalIndexes []string `json:"hypotheticalIndexes" doc:"Like orders(a,b)"`
	}
	return defineDatabaseTool("explainQuery", "Show a query's plan and why it is slow.",
		func(ctx context.Context, db *query.Database, a arguments) (*explain.Report, error) {
			return explain.BuildReport(ctx, db, explain.Request{
				SQL: a.SQL, Analyze: a.Analyze, SuggestIndexes: a.SuggestIndexes, HypotheticalIndexes: a.HypotheticalIndexes,
				MaxBytes: getContentBudget(db),
			})
		})
}
