package tools

import (
	"cmp"
	"context"
	"errors"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/export"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/viewer"
)

const (
	exportToolName = "exportQuery"
	// maxWarningBytes bounds the warnings in a reply that holds only a preview.
	maxWarningBytes = 2000
)

type exportResult struct {
	Success  bool        `json:"success"`
	Path     string      `json:"path"`
	RowCount int         `json:"rowCount"`
	Bytes    int64       `json:"bytes"`
	Columns  []string    `json:"columns"`
	Preview  [][]*string `json:"preview"`
	Masked   []string    `json:"masked,omitempty"`
	Warnings []string    `json:"warnings,omitempty"`
}

func defineExportQuery() Tool {
	type arguments struct {
		connectionArgument
		SQL    string `json:"sql" required:""`
		Name   string `json:"name"`
		Format string `json:"format" enum:"csv,jsonl,xlsx,html"`
	}
	tool := defineTool(exportToolName, Adds, "Write a whole result to a new file in .mcp/exports.",
		func(ctx context.Context, c *call, a arguments) (exportResult, error) {
			req := export.Request{SQL: a.SQL, Meter: &result.Meter{}}
			defer reportRowProgress(ctx, req.Meter)()
			var file *export.File
			defer func() { file.Close() }()
			var summary export.Summary
			err := c.useDatabase(ctx, a.ConnectionID, func(db *query.Database) (err error) {
				if err := db.CheckExport(); err != nil { // before any directory is created
					return err
				}
				file, err = export.CreateInProject(cmp.Or(db.Root, c.scope.GetProjectDir()), a.Name, a.Format)
				if err != nil {
					return err
				}
				summary, err = export.Run(ctx, db, req, file)
				return err
			})
			if err != nil {
				return exportResult{}, err
			}
			return exportResult{
				Success: true, Path: file.GetPath(), RowCount: summary.RowCount, Bytes: summary.ByteCount, Columns: summary.Columns,
				Preview: buildPreview(summary.Preview), Masked: summary.Masked, Warnings: format.LimitWarnings(summary.Warnings, maxWarningBytes),
			}, file.Commit()
		})
	// A policy that cannot be read is reported by the call.
	tool.isAvailable = func(scope *access.Scope) bool { return !errors.Is(scope.CheckExport(), policy.ErrExportsDisabled) }
	return tool
}

// buildPreview returns the first rows, with long values truncated.
func buildPreview(rows [][]result.Cell) (preview [][]*string) {
	const maxRows, maxCellBytes, maxBytes = 5, 100, 2000
	byteCount := 0
	for _, row := range rows[:min(len(rows), maxRows)] {
		row, _ = format.TruncateCells(row, maxCellBytes)
		for _, cell := range row {
			byteCount += len(cell.Text) + len(`null,`)
		}
		if byteCount > maxBytes {
			break
		}
		preview = append(preview, viewer.ConvertRow(row))
	}
	return preview
}
