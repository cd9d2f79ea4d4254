package format

import (
	"bytes"
	"io"
	"math"
	"os"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// maxSpoolBufferBytes is how much a Spool holds in memory.
const maxSpoolBufferBytes = 1 << 20

// A Spool is a [result.RowSink] that renders any number of rows in bounded memory.
// It keeps them in a private temporary file until the query is known to have succeeded.
type Spool struct {
	style          Style
	escapeFormulas bool

	encoder           encoder
	rowCount          int
	hasTruncatedCells bool
	buffer            []byte
	file              *os.File // nil until the buffer first fills
	fileSize          int64
	isCallerFile      bool
}

// NewSpool returns an empty Spool, which must be closed. See [Options] for the parameters.
func NewSpool(style Style, escapeFormulas bool) *Spool {
	return &Spool{style: style, escapeFormulas: escapeFormulas}
}

// NewFileSpool returns a Spool that writes to file and escapes formulas. The caller
// ends it with [Spool.Flush], and keeps file private until the query has succeeded.
func NewFileSpool(style Style, file *os.File) *Spool {
	return &Spool{style: style, escapeFormulas: true, file: file, isCallerFile: true}
}

// SetColumns implements [result.RowSink].
func (s *Spool) SetColumns(columns []result.Column) error {
	s.encoder = newEncoder(Options{Style: s.style, EscapeFormulas: s.escapeFormulas})
	s.rowCount, s.hasTruncatedCells, s.fileSize = 0, false, 0
	s.buffer = s.encoder.appendHeader(s.buffer[:0], ListUniqueNames(columns))
	return nil
}

// AddRow implements [result.RowSink].
func (s *Spool) AddRow(row []result.Cell) (more bool, err error) {
	row, isTruncated := TruncateCells(row, math.MaxInt)
	s.hasTruncatedCells = s.hasTruncatedCells || isTruncated
	s.buffer = s.encoder.appendRow(s.buffer, s.rowCount, row)
	s.rowCount++
	if len(s.buffer) < maxSpoolBufferBytes {
		return true, nil
	}
	err = s.flushBuffer()
	if err != nil && !s.isCallerFile {
		return false, fault.New(fault.Internal, "the result cannot be written to a temporary file").WithDetail("%v", err).
			WithHint("Free some disk space, or set TMPDIR to another directory.")
	}
	return err == nil, err
}

// GetSize returns the number of bytes rendered so far.
func (s *Spool) GetSize() int64 { return s.fileSize + int64(len(s.buffer)) }

// HasEscapedFormula reports whether a ' was put before any text.
func (s *Spool) HasEscapedFormula() bool {
	csv, isCSV := s.encoder.(*csvEncoder)
	return isCSV && csv.hasEscapedFormula
}

// Flush makes the file of [NewFileSpool] hold exactly the header and the rows.
func (s *Spool) Flush() error {
	if err := s.flushBuffer(); err != nil {
		return err
	}
	return s.file.Truncate(s.fileSize) // an attempt before a retry may have written more
}

func (s *Spool) flushBuffer() error {
	if s.file == nil {
		file, err := os.CreateTemp("", "dbcli-mcp-result-")
		if err != nil {
			return err
		}
		s.file = file
		_ = os.Remove(file.Name()) // so that not even SIGKILL leaves rows behind; on Windows, Close removes it
	}
	written, err := s.file.WriteAt(s.buffer, s.fileSize)
	s.fileSize += int64(written)
	s.buffer = s.buffer[:0]
	return err
}

// Finish writes the whole result to w, and returns its description with no Data.
// Of o it reads the metadata, and MaxBytes only to limit the warnings.
func (s *Spool) Finish(w io.Writer, truncation result.Truncation, o Options) (Rendered, error) {
	summary := newSummary(o, nil)
	summary.rowCount, summary.truncation, summary.hasTruncatedCells = s.rowCount, truncation, s.hasTruncatedCells
	trailer, notes := s.encoder.buildTrailer(summary)
	if trailer != "" { // rows end in a line feed, and a JSON trailer does not
		s.buffer = append(s.buffer, trailer+"\n"...)
	}
	var err error
	if s.style == Aligned {
		err = writeAligned(w, s.newReader)
	} else {
		_, err = io.Copy(w, s.newReader())
	}
	return Rendered{Notes: notes, RowCount: s.rowCount, Truncation: truncation, HasTruncatedCells: s.hasTruncatedCells}, err
}

func (s *Spool) newReader() io.Reader {
	return io.MultiReader(io.NewSectionReader(s.file, 0, s.fileSize), bytes.NewReader(s.buffer))
}

// Close removes the temporary file.
func (s *Spool) Close() {
	if s.file != nil && !s.isCallerFile {
		_ = s.file.Close() // nothing will read it
		_ = os.Remove(s.file.Name())
	}
}
