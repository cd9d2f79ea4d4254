package export

import (
	"context"
	"io"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/viewer"
)

// A browser holds every row of a page in memory, and so does an htmlEncoder.
const (
	maxHTMLRows  = 100_000
	maxHTMLBytes = 32 << 20
)

// An htmlEncoder writes the page of package viewer, with the rows embedded.
type htmlEncoder struct {
	output io.Writer
	title  string

	data      viewer.Data
	byteCount int64
}

// SetColumns implements [result.RowSink].
func (e *htmlEncoder) SetColumns(columns []result.Column) error {
	e.data = viewer.Data{Title: e.title, Columns: format.ListUniqueNames(columns)}
	e.byteCount = 0
	return nil
}

// AddRow implements [result.RowSink].
func (e *htmlEncoder) AddRow(row []result.Cell) (more bool, err error) {
	for _, cell := range row {
		e.byteCount += int64(len(cell.Text) + len(`"",`))
	}
	if len(e.data.Rows) == maxHTMLRows || e.byteCount > maxHTMLBytes {
		return false, fault.New(fault.TooLarge, "an HTML export is limited to %d rows and %d MB, so no file was written", maxHTMLRows, maxHTMLBytes>>20).
			WithHint("Aggregate the rows, or export them as csv.")
	}
	e.data.Rows = append(e.data.Rows, viewer.ConvertRow(row))
	return true, nil
}

func (e *htmlEncoder) GetSize() int64 { return e.byteCount }

func (e *htmlEncoder) finish(_ context.Context, outcome query.Outcome) (warnings []string, err error) {
	e.data.Notes = viewer.BuildNotes(outcome, len(e.data.Rows))
	return nil, viewer.WritePage(e.output, e.data)
}

func (*htmlEncoder) Close() {}
