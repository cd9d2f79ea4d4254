package result

import (
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// A Writer builds rows from a decoder's values, enforces [Limits], and passes
// each completed row to a [RowSink]. It copies the bytes that it is given.
//
//	for decoder.hasRow() && w.NextRow() {
//		// one call of Null, Text or Binary for each column
//	}
//	truncation, err := w.Finish()
type Writer struct {
	sink        RowSink
	limits      Limits
	columnCount int

	row        []Cell // the row in progress, or nil
	rowCount   int
	byteCount  int
	isSinkFull bool
	truncation Truncation
	err        error

	// Cells and their text are allocated in blocks, since an allocation for each
	// would cost more than decoding it.
	cellBlock []Cell
	textBlock strings.Builder
}

// NewWriter starts a result in sink. An error from sink is returned by [Writer.Finish].
func NewWriter(sink RowSink, columns []Column, limits Limits) *Writer {
	return &Writer{sink: sink, limits: limits, columnCount: len(columns), err: sink.SetColumns(columns)}
}

// NextRow completes the previous row and starts another. Call it only when
// another row is known to exist: at a limit it records the truncation and
// returns false. It also returns false after an error from the sink.
func (w *Writer) NextRow() bool {
	w.flushRow()
	switch {
	case w.err != nil:
		return false
	case w.rowCount >= w.limits.Rows:
		w.truncation = TruncatedByRows
		return false
	case w.byteCount >= w.limits.Bytes || w.isSinkFull:
		w.truncation = TruncatedByBytes
		return false
	}
	w.rowCount++
	if w.cellBlock == nil || len(w.cellBlock) < w.columnCount {
		const maxRowsPerBlock = 32
		w.cellBlock = make([]Cell, w.columnCount*min(w.rowCount, maxRowsPerBlock))
	}
	w.row = w.cellBlock[:0:w.columnCount]
	w.cellBlock = w.cellBlock[w.columnCount:]
	return true
}

// Finish completes the last row. It returns the limit that ended the result, if
// any, and the first error from the sink.
func (w *Writer) Finish() (Truncation, error) {
	w.flushRow()
	return w.truncation, w.err
}

func (w *Writer) flushRow() {
	if w.row == nil {
		return
	}
	more, err := w.sink.AddRow(w.row)
	w.row, w.isSinkFull, w.err = nil, !more, err
}

// Null adds a NULL to the row.
func (w *Writer) Null() { w.addCell(Cell{Null: true}) }

// Text adds a value of size bytes. A decoder need not hold a long value whole:
// prefix may end anywhere from Limits.Cell on. Bytes that are not UTF-8 have no
// exact text form, so they are added as binary.
func (w *Writer) Text(prefix []byte, size int) {
	kept := prefix[:min(len(prefix), w.limits.Cell)]
	var cell Cell
	if len(kept) < size {
		kept, cell.FullLength = TrimPartialRune(kept), size
	}
	if !utf8.Valid(kept) {
		w.Binary(prefix, size)
		return
	}
	cell.Text = w.copyText(kept)
	w.addCell(cell)
}

// Binary adds a value of size bytes as 0x and hex digits. Like [Writer.Text], it
// needs only a prefix of a long value.
func (w *Writer) Binary(prefix []byte, size int) {
	kept := prefix[:min(len(prefix), w.limits.Cell/2)]
	cell := Cell{Text: "0x" + hex.EncodeToString(kept)}
	if len(kept) < size {
		cell.FullLength = size
	}
	w.addCell(cell)
}

func (w *Writer) addCell(cell Cell) {
	w.row = append(w.row, cell)
	w.byteCount += len(cell.Text) + 1
}

func (w *Writer) copyText(text []byte) string {
	if w.textBlock.Cap()-w.textBlock.Len() < len(text) {
		const minBlockBytes, maxBlockBytes = 256, 8 << 10
		w.textBlock = strings.Builder{}
		w.textBlock.Grow(max(len(text), min(w.byteCount+minBlockBytes, maxBlockBytes)))
	}
	w.textBlock.Write(text)
	return w.textBlock.String()[w.textBlock.Len()-len(text):]
}

// TrimPartialRune removes an incomplete UTF-8 sequence from the end of text.
func TrimPartialRune[T string | []byte](text T) T {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if utf8.FullRuneInString(string(text[i:])) {
				break
			}
			return text[:i]
		}
	}
	return text
}
