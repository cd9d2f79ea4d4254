package tools

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
	"github.com/dbcli-mcp/dbcli-mcp/internal/savedquery"
)

// defineRunSavedQuery returns a tool whose description names no query: the files
// are the project's text, so they reach a model only as data in a reply.
func defineRunSavedQuery() Tool {
	type arguments struct {
		connectionArgument
		Name       string               `json:"name"`
		Parameters savedquery.Arguments `json:"parameters"`
	}
	tool := defineTool("runSavedQuery", Reads, "Run one of the project's saved queries. Omit name to list them.",
		func(ctx context.Context, c *call, a arguments) (reply any, err error) {
			if a.Name == "" {
				queries, err := savedquery.List(c.scope.GetProjectDir())
				return textResult(redact.NewRedactor("").MaskText(savedquery.FormatList(queries, profiles.Limits{}.OrDefaults().MaxBytes))), err
			}
			saved, err := savedquery.Find(c.scope.GetProjectDir(), a.Name)
			if err != nil {
				return nil, err
			}
			err = c.useDatabase(ctx, a.ConnectionID, func(db *query.Database) error {
				sql, err := saved.Bind(ctx, db, a.Parameters)
				if err != nil {
					return err
				}
				rows, err := db.Collect(ctx, query.Statement{SQL: sql})
				reply = newRowsResult(db, rows, format.Objects)
				return err
			})
			return reply, err
		})
	tool.isAvailable = (*access.Scope).HasSavedQueries
	return tool
}
