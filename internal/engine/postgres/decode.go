package postgres

import (
	"bytes"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

const (
	// controlPrefix starts a row of our own. No line of a result can start with it,
	// because CSV encloses a field that contains a double quote in double quotes.
	controlPrefix = `|"|`
	// maxNameBytes is above what any build of PostgreSQL allows a column's name.
	maxNameBytes = 1024
	// maxControlValueBytes bounds a fingerprint.
	maxControlValueBytes = 64 << 20
)

// A decoder reads psql's output for a script: control rows and results as CSV,
// and then a line with the marker. After an error, any part before the marker
// may be missing.
type decoder struct {
	out *cli.Reader
	// The server never sees these two, so no value can be mistaken for them.
	nullToken string // what psql prints for NULL in a result that it formats itself
	marker    string

	maxFieldBytes int // the size of the longest value or error so far

	isAtMarker  bool  // the marker has been read, and the rest of its line has not
	isAtControl bool  // the same for controlPrefix
	field       field // the last one read; returning it would take longer than reading it
	fieldBuffer []byte
}

// A field is one value or name.
type field struct {
	prefix   []byte // valid until the next read
	size     int
	isQuoted bool
	isLast   bool // of its line
}

// hasResultLine reports whether the next line belongs to a result. If not, it
// consumes the marker or controlPrefix that starts the line.
func (d *decoder) hasResultLine() (bool, error) {
	if d.isAtMarker || d.isAtControl {
		return false, nil
	}
	first, err := d.out.Peek(1)
	switch {
	case err != nil:
	case first[0] == controlPrefix[0]:
		d.isAtControl, err = d.out.Skip(controlPrefix)
	case first[0] == d.marker[0]:
		d.isAtMarker, err = d.out.Skip(d.marker)
	}
	return !d.isAtMarker && !d.isAtControl && err == nil, err
}

// readControlRow returns the values after controlPrefix, with NULL as "". found
// is false if the script ended before the row.
func (d *decoder) readControlRow() (values []string, found bool, err error) {
	hasLine, err := d.hasResultLine()
	switch {
	case err != nil || d.isAtMarker:
		return nil, false, err
	case hasLine:
		return nil, false, engine.NewProtocolError("psql", "a result in place of a control row")
	}
	d.isAtControl = false
	if err := d.readField('|', 0); err != nil { // the separator after the prefix
		return nil, false, err
	}
	for !d.field.isLast {
		if err := d.readField('|', maxControlValueBytes); err != nil {
			return nil, false, err
		}
		values = append(values, string(d.field.prefix))
	}
	return values, true, nil
}

// readStatus reads the line that ends a script's output.
func (d *decoder) readStatus() (hasFailed bool, err error) {
	if _, err := d.hasResultLine(); err != nil {
		return false, err
	}
	if !d.isAtMarker {
		return false, engine.NewProtocolError("psql", "output after the last result")
	}
	d.isAtMarker = false
	line, err := d.out.Line(len(" false "))
	return line != " false", err
}

// readHeader reads a result's column names. found is false if there is no result.
func (d *decoder) readHeader() (names []string, found bool, err error) {
	if found, err = d.hasResultLine(); !found {
		return nil, false, err
	}
	for {
		if err := d.readField('"', maxNameBytes); err != nil {
			return nil, false, err
		}
		if d.field.size > 0 { // a result with no columns has an empty line
			names = append(names, string(d.field.prefix))
		}
		if d.field.isLast {
			return names, true, nil
		}
	}
}

// readField reads d.field, and keeps at most keepBytes of it.
func (d *decoder) readField(quote byte, keepBytes int) error {
	f := &d.field
	// Nearly every value has arrived whole, holds no quote, and needs no copy.
	if buffered, _ := d.out.Peek(d.out.Buffered()); len(buffered) > 0 && buffered[0] == quote {
		size := bytes.IndexByte(buffered[1:], quote)
		if end := size + 2; size >= 0 && end < len(buffered) && (buffered[end] == ',' || buffered[end] == '\n') {
			*f = field{prefix: buffered[1 : 1+min(size, keepBytes)], size: size, isQuoted: true, isLast: buffered[end] == '\n'}
			_, err := d.out.Discard(end + 1)
			return err
		}
	}
	b, err := d.out.ReadByte()
	d.fieldBuffer = d.fieldBuffer[:0]
	*f = field{isQuoted: b == quote}
	for f.isQuoted && b == quote && err == nil {
		piece, size, readErr := d.out.Until(quote, keepBytes-len(d.fieldBuffer))
		if readErr != nil {
			return readErr
		}
		d.fieldBuffer = append(d.fieldBuffer, piece...)
		f.size += size
		b, err = d.out.ReadByte()
		if b == quote { // a doubled quote stands for itself
			d.appendFieldByte(b, keepBytes)
		}
	}
	for ; b != ',' && b != '\n' && err == nil; b, err = d.out.ReadByte() {
		if f.isQuoted {
			return engine.NewProtocolError("psql", "text after a closing quote")
		}
		d.appendFieldByte(b, keepBytes)
	}
	f.prefix, f.isLast = d.fieldBuffer, b == '\n'
	d.maxFieldBytes = max(d.maxFieldBytes, f.size)
	return err
}

func (d *decoder) appendFieldByte(b byte, keepBytes int) {
	d.field.size++
	if len(d.fieldBuffer) < keepBytes {
		d.fieldBuffer = append(d.fieldBuffer, b)
	}
}
