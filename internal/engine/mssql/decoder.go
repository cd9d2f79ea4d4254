package mssql

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// errRowsDiscarded ends a reply whose remaining rows are not needed.
var errRowsDiscarded = errors.New("the remaining rows are discarded")

// maxDiscardedRows is how many rows past a limit are read to keep the client
// usable. The server only estimates bytes, and does not know when a sink is full.
const maxDiscardedRows = 1000

// A resultDecoder reads the records of [script.buildTransaction] and [script.buildCursorLoop].
type resultDecoder struct {
	outcome     engine.Outcome
	writer      *result.Writer // nil if only a fingerprint is expected
	columnCount int
	prefixBytes int

	rowCount, discardedRowCount int
	isComplete                  bool
}

func newResultDecoder(columns []column, req engine.Request, sink result.RowSink) *resultDecoder {
	header := make([]result.Column, len(columns))
	for i, c := range columns {
		header[i].Name = c.name
		if req.IncludeTypes {
			header[i].Type = c.typeName
		}
	}
	return &resultDecoder{writer: result.NewWriter(sink, header, req.Limits), columnCount: len(columns), prefixBytes: getPrefixBytes(req.Limits)}
}

func (d *resultDecoder) handleRecord(r record) error {
	switch {
	case r.kind == fingerprintRecord && !d.outcome.HasFingerprint && !d.isComplete:
		texts, err := r.decodeTexts(fingerprintRecord, 1)
		if err == nil {
			d.outcome.Fingerprint, d.outcome.HasFingerprint = texts[0], true
		}
		return err
	case d.isComplete || d.writer == nil:
		return newProtocolError("a record follows the last expected one")
	case r.kind == rowRecord:
		return d.handleRow(r.values)
	}
	texts, err := r.decodeTexts(totalRecord, 2)
	if err != nil {
		return err
	}
	const anotherRow, noMoreRows = "0", "-1"
	rowCount, fetchStatus := texts[0], texts[1]
	// NextRow records the truncation when a limit forbids the next row.
	isAtEnd := fetchStatus == noMoreRows || fetchStatus == anotherRow && !d.writer.NextRow()
	if !isAtEnd || rowCount != strconv.Itoa(d.rowCount) {
		return newProtocolError("rows are missing")
	}
	d.isComplete = true
	return nil
}

func (d *resultDecoder) handleRow(values []value) error {
	if len(values) != d.columnCount {
		return newProtocolError(fmt.Sprintf("a row has %d values, expected %d", len(values), d.columnCount))
	}
	d.rowCount++
	if !d.writer.NextRow() {
		d.discardedRowCount++
		if d.discardedRowCount <= maxDiscardedRows {
			return nil
		}
		d.isComplete = true
		return errRowsDiscarded
	}
	for _, v := range values {
		if err := v.writeTo(d.writer, d.prefixBytes); err != nil {
			return err
		}
	}
	return nil
}

// finish checks that all the records for req were read, and returns the sink's error if it had one.
func (d *resultDecoder) finish(req engine.Request) (err error) {
	if d.writer != nil && !d.isComplete || d.outcome.HasFingerprint != (req.FingerprintQuery != "") {
		return newProtocolError("the result is incomplete")
	}
	if d.writer != nil {
		d.outcome.Truncation, err = d.writer.Finish()
	}
	return err
}
