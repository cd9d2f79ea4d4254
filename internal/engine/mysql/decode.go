package mysql

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

const (
	hexPrefix = "0x"
	// escapedNUL starts every non-empty text in big-endian UTF-32.
	escapedNUL = `\0`
)

// A rowDecoder passes the rows of one result to a [result.Writer].
//
// The server sends text as UTF-32, because no output format of the clients is
// exact for UTF-8: XML prints NUL as a space, and --batch prints NULL and 'NULL'
// alike. In UTF-32 every text starts with a NUL byte, so it differs from all that
// the client prints in ASCII: NULL, a number, a date, and binary as 0x and hex.
type rowDecoder struct {
	out         *outputReader
	writer      *result.Writer
	columnCount int
	maxCell     int
	// isUTF8 is set for a plan, and for a server that lacks UTF-32.
	isUTF8 bool
	// printsNullAsHex is set for a client that prints a binary NULL as 0x, like an empty value.
	printsNullAsHex bool
	// hasNullFlag marks the columns that are preceded by their IS NULL value. It may be nil.
	hasNullFlag []bool

	isBinary []bool // the columns in which a binary value was seen
	// hasAmbiguousNull is set once a cell was decoded as NULL that may have been another value.
	hasAmbiguousNull bool
	prefix           []byte // of the current cell
	omittedBytes     int    // of all cells, past their prefixes
}

// readRow decodes one row into the writer, whose NextRow must have returned true.
func (d *rowDecoder) readRow() error {
	if d.isUTF8 {
		return d.readUTF8Row()
	}
	for column := range d.columnCount {
		delimiter := byte('\t')
		if column == d.columnCount-1 {
			delimiter = '\n'
		}
		if err := d.readColumn(column, delimiter); err != nil {
			return err
		}
	}
	return nil
}

// readUTF8Row reads a whole line first, since columnCount is too high if a name holds a tab.
func (d *rowDecoder) readUTF8Row() error {
	line, err := d.out.readLine()
	if err != nil {
		return err
	}
	cells := splitRow(line)
	if len(cells) != d.columnCount {
		return newOutputError("a value for each column, and no tab in a column's name")
	}
	for _, cell := range cells {
		if cell == nullText {
			d.hasAmbiguousNull = true
			d.writer.Null()
		} else {
			d.writer.Text([]byte(cell), len(cell))
		}
	}
	return nil
}

func (d *rowDecoder) readColumn(column int, delimiter byte) error {
	hasNullFlag := d.hasNullFlag != nil && d.hasNullFlag[column]
	isNull := false
	if hasNullFlag {
		if _, _, err := d.readCell('\t'); err != nil {
			return err
		}
		isNull = string(d.prefix) == "1"
	}
	size, isText, err := d.readCell(delimiter)
	digits, isHex := bytes.CutPrefix(d.prefix, []byte(hexPrefix))
	switch {
	case err != nil:
		return err
	case isNull, !isText && string(d.prefix) == nullText:
		d.writer.Null()
	case isText || !isHex:
		d.writer.Text(d.prefix, size)
	case len(digits) == 0 && d.printsNullAsHex && !hasNullFlag:
		d.isBinary[column] = true
		d.hasAmbiguousNull = true
		d.writer.Null()
	default:
		d.isBinary[column] = true
		value, err := hex.AppendDecode(nil, digits[:len(digits)&^1])
		if err != nil {
			return newOutputError("hex digits")
		}
		d.writer.Binary(value, (size-len(hexPrefix))/2)
	}
	return nil
}

// readCell consumes a cell and its delimiter, and keeps its start in d.prefix as
// UTF-8. size is the length of the whole cell in that form.
func (d *rowDecoder) readCell(delimiter byte) (size int, isUTF32 bool, err error) {
	cell := cellBuilder{prefix: d.prefix[:0], maxBytes: min(d.maxCell, math.MaxInt-utf8.UTFMax) + utf8.UTFMax}
	for isFirst, hasMore := true, true; hasMore; isFirst = false {
		part, err := d.out.ReadSlice(delimiter)
		hasMore = errors.Is(err, bufio.ErrBufferFull)
		if err == nil {
			part = part[:len(part)-1]
		} else if !hasMore {
			return 0, false, err
		}
		if bytes.IndexByte(part, '\t') >= 0 || bytes.IndexByte(part, '\n') >= 0 {
			return 0, false, newOutputError("a value for each column")
		}
		if isFirst {
			cell.isUTF32 = bytes.HasPrefix(part, []byte(escapedNUL))
		}
		cell.write(part)
	}
	if cell.inEscape || cell.unitLength > 0 || cell.isInvalid {
		return 0, false, newOutputError("complete characters")
	}
	d.prefix = cell.prefix
	d.omittedBytes += cell.size - len(cell.prefix)
	return cell.size, cell.isUTF32, nil
}

// A cellBuilder unescapes one cell, which may arrive in parts, and converts it to UTF-8.
type cellBuilder struct {
	isUTF32  bool
	maxBytes int // of prefix, which may exceed it by one character
	prefix   []byte
	size     int

	inEscape   bool
	unit       [4]byte // the current UTF-32 code unit
	unitLength int
	isInvalid  bool
}

func (c *cellBuilder) write(part []byte) {
	for len(part) > 0 {
		if c.isUTF32 && c.unitLength == 0 && !c.inEscape {
			part = c.addASCII(part)
			if len(part) == 0 {
				return
			}
		}
		b := part[0]
		part = part[1:]
		switch {
		case c.inEscape:
			b = unescapeByte(b)
			c.inEscape = false
		case b == '\\':
			c.inEscape = true
			continue
		}
		if !c.isUTF32 {
			c.add(b)
			continue
		}
		c.unit[c.unitLength] = b
		c.unitLength++
		if c.unitLength == len(c.unit) {
			c.unitLength = 0
			c.addCodePoint(binary.BigEndian.Uint32(c.unit[:]))
		}
	}
}

// addASCII consumes the leading code units of part that are unescaped ASCII characters, as most are.
func (c *cellBuilder) addASCII(part []byte) (rest []byte) {
	const zeros = escapedNUL + escapedNUL + escapedNUL
	for len(part) > len(zeros) && string(part[:len(zeros)]) == zeros && part[len(zeros)] < utf8.RuneSelf && part[len(zeros)] != '\\' {
		if c.size < c.maxBytes {
			c.prefix = append(c.prefix, part[len(zeros)])
		}
		c.size++
		part = part[len(zeros)+1:]
	}
	return part
}

func (c *cellBuilder) addCodePoint(codePoint uint32) {
	switch {
	case codePoint < utf8.RuneSelf:
		c.add(byte(codePoint))
	case codePoint > utf8.MaxRune:
		c.isInvalid = true
	case utf16.IsSurrogate(rune(codePoint)):
		// The servers store these. Their three bytes are invalid UTF-8, so the cell is shown as binary.
		c.add(0xe0|byte(codePoint>>12), 0x80|byte(codePoint>>6)&0x3f, 0x80|byte(codePoint)&0x3f)
	default:
		var encoded [utf8.UTFMax]byte
		c.add(encoded[:utf8.EncodeRune(encoded[:], rune(codePoint))]...)
	}
}

func (c *cellBuilder) add(character ...byte) {
	if c.size < c.maxBytes {
		c.prefix = append(c.prefix, character...)
	}
	c.size += len(character)
}
