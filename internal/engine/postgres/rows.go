package postgres

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"strconv"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// maxDiscardedBytes is how much output past a limit is read before the query is
// cancelled, which costs the next query a login.
const maxDiscardedBytes = 2 << 20

// errTooManyDiscardedRows ends the decoding of a result whose rows within the limits are all in the sink.
var errTooManyDiscardedRows = errors.New("too much output past the limit")

// A column is a result's column, with what its decoding needs.
type column struct {
	result.Column
	typeOID  uint32
	isBinary bool
}

// A rowFormat describes the rows that follow a header.
type rowFormat struct {
	columns []column
	null    string // the unquoted text of NULL
	// isShortened is set if each value is its length, a colon and a prefix.
	isShortened bool
}

// readRows writes a result's rows to sink. sinkErr is the sink's own error, after
// which the decoder is still in step with psql unless err is set.
func (d *decoder) readRows(format rowFormat, limits result.Limits, sink result.RowSink) (_ result.Truncation, sinkErr, err error) {
	columns := make([]result.Column, len(format.columns))
	for i, column := range format.columns {
		columns[i] = column.Column
	}
	reader := rowReader{decoder: d, rowFormat: format, writer: result.NewWriter(sink, columns, limits)}
	// The margin holds a length, or the NULL token.
	const maxValueBytes, marginBytes, minBinaryBytes = 1 << 30, 32, 16 << 20
	reader.keepTextBytes = min(limits.Cell, maxValueBytes) + marginBytes
	// The length of a value in the escape format is known only from all of it.
	reader.keepBinaryBytes = max(minBinaryBytes, 8*reader.keepTextBytes)
	err = reader.readAll()
	truncation, sinkErr := reader.writer.Finish()
	return truncation, sinkErr, err
}

type rowReader struct {
	*decoder
	rowFormat
	writer                         *result.Writer
	keepTextBytes, keepBinaryBytes int
	binaryBuffer                   []byte
}

func (r *rowReader) readAll() error {
	discardedBytes := 0
	for {
		if hasLine, err := r.hasResultLine(); !hasLine {
			return err
		}
		isKept := r.writer.NextRow()
		for i := range max(1, len(r.columns)) {
			keepBytes := r.keepTextBytes
			if i < len(r.columns) && r.columns[i].isBinary {
				keepBytes = r.keepBinaryBytes
			}
			if err := r.readField('"', keepBytes); err != nil {
				return err
			}
			switch {
			case r.field.isLast != (i >= len(r.columns)-1):
				return engine.NewProtocolError("psql", "a row whose width differs from its header's")
			case !isKept:
				discardedBytes += r.field.size + 1
				if discardedBytes > maxDiscardedBytes {
					return errTooManyDiscardedRows
				}
			case i < len(r.columns):
				if err := r.writeField(r.columns[i].isBinary); err != nil {
					return err
				}
			}
		}
	}
}

func (r *rowReader) writeField(isBinary bool) error {
	value, size := r.field.prefix, r.field.size
	if !r.field.isQuoted && string(value) == r.null {
		r.writer.Null()
		return nil
	}
	var length []byte
	if r.isShortened {
		length, value, _ = bytes.Cut(value, []byte(":"))
		size = len(value)
	}
	var err error
	if isBinary {
		r.binaryBuffer, size, err = decodeBinary(r.binaryBuffer[:0], value, size)
	}
	if r.isShortened && err == nil {
		size, err = strconv.Atoi(string(length))
	}
	switch {
	case err != nil:
		return engine.NewProtocolError("psql", "a value that cannot be decoded")
	case isBinary:
		r.writer.Binary(r.binaryBuffer, size)
	default:
		r.writer.Text(value, size)
	}
	return nil
}

// decodeBinary appends to buffer what a prefix of a bytea's text stands for, in
// either bytea_output format. textSize is the length of the whole text, and size
// that of the whole value.
func decodeBinary(buffer, text []byte, textSize int) (value []byte, size int, err error) {
	if digits, isHex := bytes.CutPrefix(text, []byte(`\x`)); isHex {
		value, err = hex.AppendDecode(buffer, digits[:len(digits)&^1])
		return value, (textSize - 2) / 2, err
	}
	if len(text) < textSize {
		return nil, 0, io.ErrShortBuffer
	}
	value, err = appendUnescaped(buffer, text)
	return value, len(value), err
}

// appendUnescaped decodes the escape format: \\ and three octal digits.
func appendUnescaped(value, text []byte) ([]byte, error) {
	for {
		literal, rest, found := bytes.Cut(text, []byte(`\`))
		value = append(value, literal...)
		if !found {
			return value, nil
		}
		if bytes.HasPrefix(rest, []byte(`\`)) {
			value, text = append(value, '\\'), rest[1:]
			continue
		}
		digitCount := min(len(rest), 3)
		b, err := strconv.ParseUint(string(rest[:digitCount]), 8, 8)
		if err != nil {
			return nil, err
		}
		value, text = append(value, byte(b)), rest[digitCount:]
	}
}

// readTable reads a small result that psql formats itself, or returns nil if there is none.
func (d *decoder) readTable() (*result.Table, error) {
	names, found, err := d.readHeader()
	if !found {
		return nil, err
	}
	table := &result.Table{}
	limits := result.Limits{Rows: 1 << 16, Bytes: maxControlValueBytes, Cell: maxControlValueBytes}
	_, _, err = d.readRows(rowFormat{columns: make([]column, len(names)), null: d.nullToken}, limits, table)
	return table, err
}
