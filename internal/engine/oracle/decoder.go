package oracle

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A decoder reads what query.sql prints: lines that start with ~, and hold words
// that each end in a comma. x words accumulate bytes, which the next other word uses.
//
//	x<hex>     more bytes
//	P          they are the fingerprint
//	C          they are a column's name
//	Y          they are that column's type
//	R          a row starts
//	T<size>    they are a prefix of a text value of that many bytes
//	B<size>    they are a prefix of a binary value
//	N          a NULL
//	U          a value of a type that has no text form
//	M          there are more rows than the limits allow
//	F          the statement failed: the rows and bytes so far are invalid
//	E<offset>  they are the error's message
//	Z<lines>   the end
type decoder struct {
	req  engine.Request
	sink result.RowSink

	state     decoderState
	lineCount int
	bytes     []byte
	outcome   engine.Outcome
	failure   *queryFailure
	columns   []result.Column
	writer    *result.Writer

	rowCount       int
	remainingCells int  // in the current row
	isDiscarding   bool // the writer takes no more rows
	hasMoreRows    bool
	hasPlaceholder map[int]bool // by column index
}

type decoderState int

const (
	stateHeader decoderState = iota
	stateRows
	stateFailure
	stateBeforeEnd
	stateEnded
)

const (
	maxColumns = 4096 // Oracle's own limit
	// maxRawBytes bounds a name, a fingerprint and a message.
	maxRawBytes = 32767
)

// decodeLine decodes one line after its ~, and reports whether it was valid.
func (d *decoder) decodeLine(text []byte) bool {
	d.lineCount++
	for len(text) > 0 {
		word, rest, isComplete := bytes.Cut(text, []byte(","))
		if !isComplete || len(word) == 0 || d.state == stateEnded || !d.decodeWord(word[0], word[1:]) {
			return false
		}
		text = rest
	}
	return true
}

func (d *decoder) decodeWord(tag byte, argument []byte) bool {
	if tag == 'x' {
		var err error
		d.bytes, err = hex.AppendDecode(d.bytes, argument)
		return err == nil && len(d.bytes) <= max(d.req.Limits.Cell, maxRawBytes)
	}
	value := d.bytes
	d.bytes = d.bytes[:0]
	if len(argument) == 0 {
		return d.decodePlainWord(tag, value)
	}
	number, err := strconv.Atoi(string(argument))
	return err == nil && number >= 0 && d.decodeNumberedWord(tag, number, value)
}

func (d *decoder) decodePlainWord(tag byte, value []byte) bool {
	switch {
	case tag == 'F' && d.state != stateFailure:
		d.state = stateFailure
	case tag == 'P' && d.state == stateHeader && d.columns == nil && !d.outcome.HasFingerprint:
		d.outcome.Fingerprint, d.outcome.HasFingerprint = string(value), true
	case tag == 'C' && d.state == stateHeader && len(d.columns) < maxColumns:
		d.columns = append(d.columns, result.Column{Name: string(value)})
	case tag == 'Y' && d.state == stateHeader && d.columns != nil:
		d.columns[len(d.columns)-1].Type = string(value)
	case len(value) > 0:
		return false
	case tag == 'R' && d.isAtRowBoundary():
		d.remainingCells = len(d.columns)
		d.isDiscarding = d.isDiscarding || !d.writer.NextRow()
		d.rowCount++
	case tag == 'N':
		return d.addCell(func() { d.writer.Null() })
	case tag == 'U':
		return d.addCell(d.writePlaceholder)
	case tag == 'M' && d.isAtRowBoundary():
		d.state = stateBeforeEnd
		d.hasMoreRows = true
	default:
		return false
	}
	return true
}

func (d *decoder) decodeNumberedWord(tag byte, number int, value []byte) bool {
	isComplete := len(value) == min(number, d.req.Limits.Cell)
	switch {
	case tag == 'T' && isComplete:
		return d.addCell(func() { d.writer.Text(value, number) })
	case tag == 'B' && isComplete:
		return d.addCell(func() { d.writer.Binary(value, number) })
	case tag == 'E' && d.state == stateFailure && len(value) > 0:
		d.state = stateBeforeEnd
		d.failure = &queryFailure{string(value), number}
	case tag == 'Z' && number == d.lineCount && len(value) == 0 && (d.state == stateBeforeEnd || d.isAtRowBoundary()):
		d.state = stateEnded
	default:
		return false
	}
	return true
}

// isAtRowBoundary ends the header if it is open, and reports whether a row may start.
func (d *decoder) isAtRowBoundary() bool {
	if d.state == stateHeader && d.columns != nil {
		header := slices.Clone(d.columns)
		for i := range header {
			if !d.req.IncludeTypes {
				header[i].Type = ""
			}
		}
		d.state = stateRows
		d.writer = result.NewWriter(d.sink, header, d.req.Limits)
		d.hasPlaceholder = map[int]bool{}
	}
	return d.state == stateRows && d.remainingCells == 0
}

func (d *decoder) addCell(write func()) bool {
	if d.state != stateRows || d.remainingCells == 0 {
		return false
	}
	d.remainingCells--
	if !d.isDiscarding {
		write()
	}
	return true
}

// writePlaceholder keeps one object, geometry or BFILE column from failing a SELECT *.
func (d *decoder) writePlaceholder() {
	index := len(d.columns) - d.remainingCells - 1
	column := d.columns[index]
	text := "<" + column.Type + " not read>"
	d.writer.Text([]byte(text), len(text))
	if !d.hasPlaceholder[index] {
		d.hasPlaceholder[index] = true
		d.outcome.Warnings = append(d.outcome.Warnings, fmt.Sprintf(
			"Column %q has the type %s, which has no text form. Its cells are placeholders, even where it is NULL. Select its attributes, or convert it.",
			column.Name, column.Type))
	}
}

// finish returns the outcome of a complete output. The error is the query's or the sink's.
func (d *decoder) finish() (engine.Outcome, error) {
	if d.failure != nil {
		return d.outcome, d.failure
	}
	truncation, err := d.writer.Finish()
	// The server counts bytes slightly differently, and may stop before the writer does.
	if truncation == result.NotTruncated && d.hasMoreRows {
		truncation = result.TruncatedByBytes
		if d.rowCount >= d.req.Limits.Rows {
			truncation = result.TruncatedByRows
		}
	}
	d.outcome.Truncation = truncation
	return d.outcome, err
}
