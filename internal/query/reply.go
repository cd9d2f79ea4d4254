package query

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// CollectForReply is [Database.Collect] for a reply that shortens long values before it
// drops rows. It reads the rows that could fit in maxBytes once their values are shortened.
func (db *Database) CollectForReply(ctx context.Context, stmt Statement) (Result, error) {
	stmt.Limits = db.getLimits()
	sink := &replySink{maxBytes: stmt.Limits.Bytes}
	stmt.Limits.Bytes *= max(1, min(stmt.Limits.Cell/format.ShortenedCellBytes, maxReadAheadFactor))
	outcome, err := db.Run(ctx, stmt, sink)
	if err != nil {
		return Result{}, err
	}
	sink.Truncation = outcome.Truncation
	return Result{Outcome: outcome, Table: &sink.Table}, nil
}

// maxReadAheadFactor bounds the bytes that are read, as a multiple of maxBytes.
const maxReadAheadFactor = 32

// A replySink is full when its rows would fill a reply with every long value shortened.
type replySink struct {
	result.Table
	maxBytes, byteCount int
}

// SetColumns implements [result.RowSink].
func (s *replySink) SetColumns(columns []result.Column) error {
	s.byteCount = 0
	return s.Table.SetColumns(columns)
}

// AddRow implements [result.RowSink].
func (s *replySink) AddRow(row []result.Cell) (more bool, err error) {
	for _, cell := range row {
		s.byteCount += min(len(cell.Text), format.ShortenedCellBytes) + 1
	}
	_, err = s.Table.AddRow(row)
	return s.byteCount < s.maxBytes, err
}
