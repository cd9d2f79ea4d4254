// Package export streams a whole result to a file. The rows take the same path
// as any other result, so they are validated and masked.
package export

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// The limits of an export. They replace the connection's, which are sized for a model's context.
const (
	DefaultMaxBytes = 1 << 30
	DefaultTimeout  = 5 * time.Minute
	maxRowCount     = 2_000_000_000 // servers take a row limit as a 32-bit integer
	maxCellBytes    = 128 << 20
	previewRowCount = 5
)

// A Request is one export. A zero limit means the default, and no limit may come from a tool argument.
type Request struct {
	SQL      string
	MaxRows  int // unlike the other limits, it ends the file early instead of failing
	MaxBytes int
	Timeout  time.Duration
	Meter    *result.Meter
}

// A Summary describes a file that was written.
type Summary struct {
	query.Outcome
	Columns   []string
	Preview   [][]result.Cell // the first rows
	RowCount  int
	ByteCount int64
}

// An encoder writes rows in one [Format].
type encoder interface {
	result.RowSink
	// GetSize returns about how many bytes the rows take so far, before any compression.
	GetSize() int64
	// finish completes the file. It returns a warning for each way in which values were changed.
	finish(ctx context.Context, outcome query.Outcome) (warnings []string, err error)
	Close()
}

func newEncoder(file *File) encoder {
	switch file.format {
	case XLSX:
		return &xlsxEncoder{output: file.partial}
	case HTML:
		return &htmlEncoder{output: file.partial, title: file.getTitle()}
	case JSONLines:
		return textEncoder{format.NewFileSpool(format.JSONLines, file.partial)}
	default:
		return textEncoder{format.NewFileSpool(format.CSV, file.partial)}
	}
}

// Run writes the result of req.SQL to file, which the caller then commits.
func Run(ctx context.Context, db *query.Database, req Request, file *File) (Summary, error) {
	if err := db.CheckExport(); err != nil {
		return Summary{}, err
	}
	s := &sink{encoder: newEncoder(file), maxBytes: int64(cmp.Or(req.MaxBytes, DefaultMaxBytes))}
	defer s.encoder.Close()
	stmt := query.Statement{
		SQL: req.SQL, IncludeTypes: file.format == XLSX, Timeout: cmp.Or(req.Timeout, DefaultTimeout),
		Limits: result.Limits{Rows: cmp.Or(req.MaxRows, maxRowCount), Bytes: math.MaxInt / 16, Cell: maxCellBytes},
	}
	start := time.Now()
	outcome, err := db.Run(ctx, stmt, req.Meter.Wrap(s))
	if fault.Is(err, fault.Timeout) && time.Since(start) >= stmt.Timeout {
		return Summary{}, fault.From(err).WithHint("Split the rows into several exports, or run `dbcli-mcp query --output FILE --timeout SECONDS`.")
	}
	if err != nil {
		return Summary{}, err
	}
	if outcome.Truncation == result.TruncatedByBytes || outcome.Truncation == result.TruncatedByRows && req.MaxRows == 0 {
		return Summary{}, s.newSizeError()
	}
	warnings, err := s.encoder.finish(ctx, outcome)
	if ctx.Err() != nil {
		return Summary{}, ctx.Err()
	}
	if err != nil {
		return Summary{}, wrapWriteError(err)
	}
	info, err := file.partial.Stat()
	if err != nil {
		return Summary{}, wrapWriteError(err)
	}
	s.summary.Outcome = outcome
	s.summary.Warnings = slices.Concat(warnings, outcome.Warnings)
	s.summary.ByteCount = info.Size()
	return s.summary, nil
}

// A sink enforces the limits that all formats share, and keeps the preview.
type sink struct {
	encoder  encoder
	maxBytes int64
	summary  Summary
}

// SetColumns implements [result.RowSink].
func (s *sink) SetColumns(columns []result.Column) error {
	s.summary = Summary{Columns: format.ListUniqueNames(columns)}
	columns = slices.Clone(columns)
	for i, name := range s.summary.Columns {
		columns[i].Name = name
	}
	return wrapWriteError(s.encoder.SetColumns(columns))
}

// AddRow implements [result.RowSink].
func (s *sink) AddRow(row []result.Cell) (more bool, err error) {
	for i := range row {
		if row[i].FullLength > 0 {
			return false, fault.New(fault.TooLarge, "column %.60q of row %d has %d bytes, and an exported value is limited to %d MB of text",
				s.summary.Columns[i], s.summary.RowCount+1, row[i].FullLength, maxCellBytes>>20).WithHint("Select a substring, or omit the column.")
		}
	}
	if s.summary.RowCount < previewRowCount {
		s.summary.Preview = append(s.summary.Preview, row)
	}
	s.summary.RowCount++
	if _, err := s.encoder.AddRow(row); err != nil {
		return false, wrapWriteError(err)
	}
	if s.encoder.GetSize() > s.maxBytes {
		return false, s.newSizeError()
	}
	return true, nil
}

func (s *sink) newSizeError() error {
	return fault.New(fault.TooLarge, "the export exceeds its limit of %d bytes at row %d, so no file was written", s.maxBytes, s.summary.RowCount).
		WithHint("Select fewer columns, or split the rows into several exports with WHERE.")
}

// A textEncoder writes CSV or JSON Lines.
type textEncoder struct{ *format.Spool }

func (e textEncoder) finish(context.Context, query.Outcome) (warnings []string, err error) {
	if e.HasEscapedFormula() {
		warnings = []string{"A ' was put before text that a spreadsheet would run as a formula; xlsx and jsonl keep it unchanged."}
	}
	return warnings, e.Flush()
}
