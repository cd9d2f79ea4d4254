package tools

import (
	"context"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/savedquery"
)

// renderCatalog returns the text that render writes about the current schema within maxBytes.
func renderCatalog(ctx context.Context, db *query.Database, render func(tables *catalog.Catalog, maxBytes int) (string, error)) (textResult, error) {
	tables, err := db.Catalog(ctx)
	if err != nil {
		return "", err
	}
	text, err := render(tables, getContentBudget(db))
	return newTextResult(db, text), err
}

func defineGetSchema() Tool {
	type arguments struct {
		connectionArgument
		Search string `json:"search" doc:"Words, or the whole question"`
		Schema string `json:"schema"`
	}
	return defineDatabaseTool("getSchema", "Call first: the SQL dialect, and tables with columns, types and keys. On a large database use search.",
		func(ctx context.Context, db *query.Database, a arguments) (textResult, error) {
			return renderCatalog(ctx, db, func(tables *catalog.Catalog, maxBytes int) (string, error) {
				if catalog.IsSearch(a.Search) {
					maxBytes = min(maxBytes, catalog.MaxSearchResultBytes)
				}
				examples := savedquery.FormatMatches(ctx, db, a.Search, maxBytes/5)
				text, err := tables.Summary(catalog.SummaryRequest{Search: a.Search, Schema: a.Schema, Notes: db.ReadNotes(), MaxBytes: maxBytes - len(examples)})
				return text + examples, err
			})
		})
}

// tableArguments is embedded in the arguments of the tools that read one table.
type tableArguments struct {
	connectionArgument
	Table string `json:"table" required:""`
}

func defineDescribeTable() Tool {
	return defineDatabaseTool("describeTable", "Show a table's columns, indexes, constraints and triggers, or a view's or routine's SQL.",
		func(ctx context.Context, db *query.Database, a tableArguments) (textResult, error) {
			text, err := db.Describe(ctx, a.Table, getContentBudget(db))
			return newTextResult(db, text), err
		})
}

func defineGetRelationships() Tool {
	type arguments struct {
		connectionArgument
		Tables []string `json:"tables"`
		Format string   `json:"format" enum:"text,mermaid"`
	}
	return defineDatabaseTool("getRelationships", "List declared and inferred keys; for several tables, give their JOIN.",
		func(ctx context.Context, db *query.Database, a arguments) (textResult, error) {
			isDiagram := strings.EqualFold(a.Format, "mermaid")
			if !isDiagram && a.Format != "" && !strings.EqualFold(a.Format, "text") {
				return "", fault.New(fault.BadArgument, "unknown format %.40q", a.Format).WithHint("Use text or mermaid.")
			}
			return renderCatalog(ctx, db, func(tables *catalog.Catalog, maxBytes int) (string, error) {
				if isDiagram {
					return tables.Diagram(ctx, a.Tables, db.RunSample, maxBytes)
				}
				return tables.Relationships(ctx, a.Tables, db.RunSample, maxBytes)
			})
		})
}

func defineSampleRows() Tool {
	type arguments struct {
		tableArguments
		Limit Int `json:"limit" doc:"Default 5, at most 100"`
	}
	return defineDatabaseTool("sampleRows", "Show a few rows of a table.",
		func(ctx context.Context, db *query.Database, a arguments) (rowsResult, error) {
			rows, err := db.SampleRows(ctx, a.Table, int(a.Limit))
			const maxSampleCellBytes = 1000 // enough to show a value's format
			sample := newRowsResult(db, rows, format.Objects)
			sample.maxCellBytes = maxSampleCellBytes
			return sample, err
		})
}

func defineColumnStats() Tool {
	type arguments struct {
		tableArguments
		Column string `json:"column" required:""`
		Search string `json:"search" doc:"Substring of values"`
	}
	return defineDatabaseTool("columnStats", "Give a column's counts, min, max, top values and JSON paths.",
		func(ctx context.Context, db *query.Database, a arguments) (query.ColumnStats, error) {
			return db.ColumnStats(ctx, query.StatsRequest{Table: a.Table, Column: a.Column, Search: a.Search, MaxBytes: getContentBudget(db)})
		})
}
