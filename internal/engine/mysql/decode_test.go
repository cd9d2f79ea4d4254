package mysql

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// encodeCell returns text as the client prints it under --batch when the server sends UTF-32.
func encodeCell(text string) string {
	var encoded []byte
	for _, r := range text {
		encoded = binary.BigEndian.AppendUint32(encoded, uint32(r))
	}
	return strings.NewReplacer("\x00", `\0`, "\t", `\t`, "\n", `\n`, `\`, `\\`).Replace(string(encoded))
}

func newTestReader(output string) *outputReader {
	return &outputReader{Reader: cli.NewReader(strings.NewReader(output)), marker: "end"}
}

// decodeRow decodes one row of two columns.
func decodeRow(output string, maxCell int) ([][]result.Cell, error) {
	table := &result.Table{}
	writer := result.NewWriter(table, make([]result.Column, 2), result.Limits{Rows: 1, Bytes: 1, Cell: maxCell})
	writer.NextRow()
	decoder := rowDecoder{out: newTestReader(output), writer: writer, columnCount: 2, maxCell: maxCell, isBinary: make([]bool, 2)}
	if err := decoder.readRow(); err != nil {
		return nil, err
	}
	_, err := writer.Finish()
	return table.Rows, err
}

func TestUnexpectedOutputIsAnError(t *testing.T) {
	for _, output := range []string{"1\n2\t3\n", "1\t2\t3\n", "1\t2", `\0\0a` + "\t1\n", `\0zzz` + "\t1\n", "0xZZ\t1\n", "1\t" + `\` + "\n"} {
		if rows, err := decodeRow(output, 100); err == nil {
			t.Errorf("%q gave %v", output, rows)
		}
	}
}

func TestSurrogateIsShownAsBinary(t *testing.T) {
	rows, err := decodeRow(`\0\0`+"\xd8"+`\0`+"\tNULL\n", 100)
	assert.NoError(t, err)
	assert.Equal(t, rows, [][]result.Cell{{{Text: "0xeda080"}, {Null: true}}})
}

func FuzzRowDecoder(f *testing.F) {
	f.Add("0xAB\tNULL\n", uint8(3))
	f.Add("é\x00😀\\", uint8(4))
	for shift := range 7 { // ends the buffer at each offset in a character
		f.Add(strings.Repeat("é", shift)+strings.Repeat("\n", 30_000), uint8(200))
	}
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		maxCell := int(limit) + 1
		_, _ = decodeRow(text, maxCell)
		if !utf8.ValidString(text) {
			return
		}
		expected := result.Cell{Text: text}
		if len(text) > maxCell {
			expected = result.Cell{Text: result.TrimPartialRune(text[:maxCell]), FullLength: len(text)}
		}
		rows, err := decodeRow(encodeCell(text)+"\t"+encodeCell(text)+"\n", maxCell)
		assert.NoError(t, err)
		assert.Equal(t, rows, [][]result.Cell{{expected, expected}})
	})
}

func FuzzClientOutput(f *testing.F) {
	f.Add("Field   1:  `a\nb`\nCatalog:    `def`\nCollation:  binary (63)\nFlags:      \n\n", "")
	f.Add("syntax near 'b...' at line 2", "a\nb limit 100")
	f.Add("Unknown column 'a.b' in 'field list'", "SELECT `a`.b")
	f.Add("a\tb\n1\t\\\nend\n0\t9\ta\tb\tc\n", "WITH c AS (SELECT 1) (SELECT * FROM c, (SELECT 2 LIMIT 5) d) UNION SELECT 1")
	f.Add("\x13\x00\x00\x00\x0a8\x00iiiissssssss\x00\x00\x08\x00", "")
	f.Fuzz(func(t *testing.T, output, sql string) {
		_, _ = readColumns(newTestReader(output))
		if section, err := newTestReader(output).readSection(); err == nil {
			section.listRows()
			parseWarnings(section.markerRow)
		}
		if packet, _ := readGreeting(strings.NewReader(output)); !bytes.HasPrefix([]byte(output), packet) {
			t.Errorf("the greeting became %q", packet)
		}
		sent := applyEdits(sql)
		dialect := Engine{}.Describe().Dialect()
		if stmt, err := validator.ParseSyntax(dialect, sql); err == nil && stmt.Query != nil {
			sent = buildEmptyQuery(cutAfterFirstTerm(dialect, stmt))
		}
		for _, code := range []int{errSyntax, errUnknownColumn} {
			if position := newSQLError(&clientError{code: code, message: output}, sql, sent).Position; position < 0 || position > len(sql)+1 {
				t.Errorf("position %d is outside %q", position, sql)
			}
		}
	})
}

func TestLimitRows(t *testing.T) {
	for sql, expected := range map[string]string{
		"SELECT 1":                          "SELECT 1 LIMIT 11",
		"SELECT 1 LIMIT 1000":               "SELECT 1 LIMIT 11",
		"(SELECT 1)limit\n500 , 99":         "(SELECT 1)limit\n500 , 11",
		"SELECT 1 LIMIT 100 OFFSET 200":     "SELECT 1 LIMIT 11 OFFSET 200",
		"SELECT 1 FETCH FIRST 99 ROWS ONLY": "SELECT 1 FETCH FIRST 11 ROWS ONLY",
		"SELECT 1 LIMIT 5":                  "SELECT 1 LIMIT 5",
		"(SELECT 1 LIMIT 100)":              "(SELECT 1 LIMIT 11)",
		"SELECT ' limit 100'":               "SELECT ' limit 100' LIMIT 11",
		"SELECT 1, # limit\n 50, 100":       "SELECT 1, # limit\n 50, 100 LIMIT 11",
	} {
		stmt, err := validator.ParseSyntax(Engine{}.Describe().Dialect(), sql)
		assert.NoError(t, err)
		assert.Equal(t, applyEdits(sql, limitRows(stmt, stmt.Query, 11)...).text, expected)
	}
}
