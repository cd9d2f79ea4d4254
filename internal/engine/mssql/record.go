package mssql

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A record is a line that a script printed: the session's marker, a kind, and
// values, with spaces between them.
type record struct {
	kind   string
	values []value
}

// The kinds of record, and their values.
const (
	serverRecord      = "server"      // see [script.buildHandshake]
	columnRecord      = "column"      // an error's number and message; or a name, a type's schema and name, and a collation
	fingerprintRecord = "fingerprint" // the fingerprint
	startRecord       = "start"       // none: later messages are about the statement
	rowRecord         = "row"         // one for each column
	totalRecord       = "total"       // the row count, and the status of the last fetch
	locksRecord       = "locks"       // the ids of a waiting and of a blocking session
	errorRecord       = "error"       // a number and a message
	doneRecord        = "done"        // none: the batch reached its end, and left no transaction
	endRecord         = "end"         // none: the client waits for input
)

// A tag says what a value's bytes are.
type tag byte

const (
	nullTag   tag = '-'
	binaryTag tag = 'b'
	textTag   tag = 't' // UTF-16LE
	floatTag  tag = 'f' // the 8 bytes of an IEEE 754 number, high byte first
	realTag   tag = 'r' // the same, of a number that has only 32 bits
)

func (t tag) formatLiteral() string { return "'" + string(rune(t)) + "'" }

func (t tag) isFloat() bool { return t == floatTag || t == realTag }

// A value is printed as - for NULL, and otherwise as in t4:0:68006900: a tag,
// its size, its size in UTF-8 or 0, and the hex of a prefix.
type value struct {
	tag            tag
	prefix         []byte
	size, utf8Size int
}

func newProtocolError(problem string) error { return engine.NewProtocolError("sqlcmd", problem) }

func parseRecord(line []byte) (record, error) {
	fields := bytes.Fields(line)
	if len(fields) == 0 {
		return record{}, newProtocolError("a record has no kind")
	}
	r := record{kind: string(fields[0]), values: make([]value, len(fields)-1)}
	for i, field := range fields[1:] {
		var ok bool
		if r.values[i], ok = parseValue(field); !ok {
			return record{}, newProtocolError("a value is malformed")
		}
	}
	return r, nil
}

func parseValue(field []byte) (value, bool) {
	t, parts := tag(field[0]), bytes.Split(field[1:], []byte(":"))
	if t == nullTag || len(parts) != 3 {
		return value{tag: nullTag}, string(field) == "-"
	}
	size, sizeErr := strconv.ParseUint(string(parts[0]), 10, strconv.IntSize-2)
	utf8Size, utf8Err := strconv.ParseUint(string(parts[1]), 10, strconv.IntSize-2)
	prefix, hexErr := hex.AppendDecode(nil, parts[2])
	isText := t == textTag && size%2 == 0 && len(prefix)%2 == 0
	isFloat := t.isFloat() && size == 8 && len(prefix) == 8
	return value{t, prefix, int(size), int(utf8Size)},
		sizeErr == nil && utf8Err == nil && hexErr == nil && len(prefix) <= int(size) && (isText || isFloat || t == binaryTag)
}

// decodeTexts returns the values of a record that must have this kind and count whole
// values. NULL is returned as "".
func (r record) decodeTexts(kind string, count int) ([]string, error) {
	if r.kind != kind || len(r.values) != count {
		return nil, newProtocolError(fmt.Sprintf("expected a %s record with %d values", kind, count))
	}
	texts := make([]string, count)
	for i, v := range r.values {
		if len(v.prefix) != v.size || v.tag == binaryTag {
			return nil, newProtocolError("a " + kind + " record is malformed")
		}
		text, _ := decodeUTF16(v.prefix) // a message may quote half of a pair
		if v.tag.isFloat() {
			text = v.formatFloat()
		}
		texts[i] = string(text)
	}
	return texts, nil
}

// writeTo adds the value to the row that writer has started. The server was asked for
// its first prefixBytes bytes.
func (v value) writeTo(writer *result.Writer, prefixBytes int) error {
	if len(v.prefix) != min(v.size, prefixBytes) {
		return newProtocolError("a value is incomplete; the ODBC client prints at most 1 MB of a row")
	}
	switch v.tag {
	case nullTag:
		writer.Null()
	case binaryTag:
		writer.Binary(v.prefix, v.size)
	case textTag:
		v.writeText(writer)
	default:
		text := v.formatFloat()
		writer.Text(text, len(text))
	}
	return nil
}

func (v value) writeText(writer *result.Writer) {
	prefix := v.prefix
	if n := len(prefix); n < v.size && n > 0 && prefix[n-1]&0xFC == 0xD8 {
		prefix = prefix[:n-2] // truncation split a surrogate pair
	}
	text, valid := decodeUTF16(prefix)
	if !valid {
		writer.Binary(v.prefix, v.size) // UTF-8 cannot hold half of a pair
		return
	}
	size := len(text)
	if len(prefix) < v.size {
		// Where the server cannot measure it, the rest counts as if it were ASCII.
		size = max(v.utf8Size, size+(v.size-len(prefix))/2)
	}
	writer.Text(text, size)
}

// decodeUTF16 returns UTF-8, and whether every surrogate had its pair.
func decodeUTF16(data []byte) (text []byte, valid bool) {
	text, valid = make([]byte, 0, len(data)/2), true
	for ; len(data) >= 2; data = data[2:] {
		r := rune(binary.LittleEndian.Uint16(data))
		if utf16.IsSurrogate(r) {
			var low rune
			if len(data) >= 4 {
				low = rune(binary.LittleEndian.Uint16(data[2:]))
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				valid = false
			} else {
				data = data[2:]
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return text, valid
}

// formatFloat writes a float with the fewest digits that mean the same number.
func (v value) formatFloat() []byte {
	f := math.Float64frombits(binary.BigEndian.Uint64(v.prefix))
	bits, notation := 64, byte('f')
	if v.tag == realTag {
		bits = 32
	}
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e15) {
		notation = 'e'
	}
	return strconv.AppendFloat(nil, f, notation, -1, bits)
}
