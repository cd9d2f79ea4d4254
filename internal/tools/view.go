package tools

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/viewer"
)

// The limits of a local user's view, unless the connection's are higher.
const (
	maxViewRows  = 10_000
	maxViewBytes = 1 << 20
)

// A viewResult is the text that a model gets in place of a view's rows.
type viewResult struct {
	Success   bool        `json:"success"`
	RowCount  int         `json:"rowCount"`
	Truncated bool        `json:"truncated"`
	Columns   []string    `json:"columns"`
	Preview   [][]*string `json:"preview"`
	Masked    []string    `json:"masked,omitempty"`
	Warnings  []string    `json:"warnings,omitempty"`
	Note      string      `json:"note"`
}

type viewKey struct{}

// WithView returns a context in which a tool that has a view stores its data in *view.
func WithView(ctx context.Context, view *viewer.Data) context.Context {
	return context.WithValue(ctx, viewKey{}, view)
}

func defineShowResult() Tool {
	type arguments struct {
		connectionArgument
		SQL   string `json:"sql" required:""`
		Chart string `json:"chart" enum:"table,bar,line,scatter"`
		Title string `json:"title"`
	}
	tool := defineTool("showResult", Reads, "Show the user a result as a table or chart. Select x first, then the numbers.",
		func(ctx context.Context, c *call, a arguments) (viewResult, error) {
			chart := strings.ToLower(cmp.Or(a.Chart, "table"))
			if !slices.Contains([]string{"table", "bar", "line", "scatter"}, chart) {
				return viewResult{}, fault.New(fault.BadArgument, "unknown chart %.40q", a.Chart).WithHint("Use table, bar, line or scatter.")
			}
			var rows query.Result
			err := c.useDatabase(ctx, a.ConnectionID, func(db *query.Database) (err error) {
				stmt := query.Statement{SQL: a.SQL}
				// The connection's limits also bound how much leaves a team server, or a project without exports.
				if c.scope.Remote == nil && db.CheckExport() == nil {
					stmt.Limits = result.Limits{Rows: max(db.Limits.MaxRows, maxViewRows), Bytes: max(db.Limits.MaxBytes, maxViewBytes), Cell: db.Limits.MaxBytes / 2}
				}
				rows, err = db.Collect(ctx, stmt)
				return err
			})
			if err != nil {
				return viewResult{}, err
			}
			data := buildViewData(rows, chart, a.Title)
			if view, ok := ctx.Value(viewKey{}).(*viewer.Data); ok {
				*view = data
			}
			return viewResult{
				Success: true, RowCount: len(data.Rows), Truncated: rows.Table.IsTruncated(), Columns: data.Columns,
				Preview: buildPreview(rows.Table.Rows), Masked: rows.Masked, Warnings: format.LimitWarnings(rows.Warnings, maxWarningBytes),
				Note: "The rows were sent to the user's view. To read them, or if no view appears, use runSelectQuery.",
			}, nil
		})
	tool.HasView = true
	return tool
}

func buildViewData(rows query.Result, chart, title string) viewer.Data {
	data := viewer.Data{
		Title: fmt.Sprintf("%.200s", title), Chart: chart,
		Columns: format.ListUniqueNames(result.NewColumns(rows.Table.Columns)),
		Notes:   viewer.BuildNotes(rows.Outcome, len(rows.Table.Rows)),
	}
	for _, row := range rows.Table.Rows {
		row, _ = format.TruncateCells(row, math.MaxInt) // marks the values that the cell limit truncated
		data.Rows = append(data.Rows, viewer.ConvertRow(row))
	}
	return data
}
