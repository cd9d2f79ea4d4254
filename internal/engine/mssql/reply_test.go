package mssql

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

var testLimits = result.Limits{Rows: 100, Bytes: 1 << 20, Cell: 100}

// decode reads a result of one column. It returns nil for one that is not whole.
func decode(output string, limits result.Limits) *result.Table {
	req, table := engine.Request{Limits: limits}, &result.Table{}
	d := newResultDecoder([]column{{name: "a"}}, req, table)
	r, err := readReply(cli.NewReader(strings.NewReader(output)), "#M", d.handleRecord)
	if err != nil || !r.isDone || r.caughtError != nil || d.finish(req) != nil {
		return nil
	}
	table.Truncation = d.outcome.Truncation
	return table
}

func formatOutput(status string, fields ...string) string {
	var rows strings.Builder
	for _, field := range fields {
		rows.WriteString("#M row " + field + "\n\n")
	}
	return rows.String() + "#M total " + formatText(strconv.Itoa(len(fields))) + " " + formatText(status) + "\n#M done\n#M end\n"
}

func TestValues(t *testing.T) {
	prefixBytes := getPrefixBytes(testLimits)
	for field, expected := range map[string]result.Cell{
		"f8:0:3FF199999999999A":                                                           {Text: "1.1"},
		formatFloat(floatTag, 1e6):                                                        {Text: "1000000"},
		formatFloat(floatTag, -math.MaxFloat64):                                           {Text: "-1.7976931348623157e+308"},
		formatFloat(floatTag, 0):                                                          {Text: "0"},
		formatFloat(realTag, float64(float32(0.1))):                                       {Text: "0.1"},
		formatField(binaryTag, nil, prefixBytes, 0):                                       {Text: "0x"},
		formatField(binaryTag, []byte{0, 0xFF}, prefixBytes, 0):                           {Text: "0x00ff"},
		formatField(binaryTag, make([]byte, 999), prefixBytes, 0):                         {Text: "0x" + strings.Repeat("00", 50), FullLength: 999},
		formatField(textTag, []byte{'a', 0, 0x3D, 0xD8}, prefixBytes, 0):                  {Text: "0x61003dd8"},
		formatField(textTag, encodeUTF16(strings.Repeat("x", 999)), prefixBytes, 0):       {Text: strings.Repeat("x", 100), FullLength: 999},
		formatField(textTag, encodeUTF16(strings.Repeat("😀", 999)), prefixBytes, 3996):    {Text: strings.Repeat("😀", 25), FullLength: 3996},
		formatField(textTag, encodeUTF16(strings.Repeat("x", 100)+"😀"), prefixBytes, 104): {Text: strings.Repeat("x", 100), FullLength: 104},
	} {
		assert.Equal(t, decode(formatOutput("-1", field), testLimits), &result.Table{Columns: []string{"a"}, Rows: [][]result.Cell{{expected}}})
	}
}

func TestFloatsKeepEveryBit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		for bits, f := range map[int]float64{64: math.Float64frombits(random.Uint64()), 32: float64(math.Float32frombits(random.Uint32()))} {
			digits := decode(formatOutput("-1", formatFloat(map[int]tag{64: floatTag, 32: realTag}[bits], f)), testLimits).Rows[0][0].Text
			if got, _ := strconv.ParseFloat(digits, bits); got != f && !math.IsNaN(f) {
				t.Fatalf("%v became %s", f, digits)
			}
		}
	}
}

// TestServerSideTruncation follows the script's arithmetic, and expects the table
// that a writer makes of whole values.
func TestServerSideTruncation(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "\x00", "\r\n", "é", "日", "😀", "\ufffd", strings.Repeat("x", 90)}
	for range 1000 {
		limits := result.Limits{Rows: 1 + random.IntN(20), Bytes: 1 + random.IntN(600), Cell: 1 + random.IntN(300)}
		expected := &result.Table{}
		writer := result.NewWriter(expected, []result.Column{{Name: "a"}}, limits)
		var fields []string
		status, size := "-1", 0
		for range random.IntN(20) {
			var b strings.Builder
			for range random.IntN(30) {
				b.WriteString(pieces[random.IntN(len(pieces))])
			}
			value := b.String()
			if writer.NextRow() {
				writer.Text([]byte(value), len(value))
			}
			if len(fields) >= limits.Rows || size >= limits.Bytes {
				status = "0"
				break
			}
			field := formatField(textTag, encodeUTF16(value), getPrefixBytes(limits), len(value))
			fields, size = append(fields, field), size+len("#M row "+field)/4-script{marker: "#M"}.getRowOverhead(1)
		}
		expected.Truncation, _ = writer.Finish()
		assert.Equal(t, decode(formatOutput(status, fields...), limits), expected)
	}
}

func TestDecodeGoAndODBCOutput(t *testing.T) {
	clean := formatOutput("-1", formatText("a"), "-")
	expected := decode(clean, testLimits)
	assert.Equal(t, len(expected.Rows), 2)
	for _, variant := range []string{
		strings.ReplaceAll(clean, "\n", "   \r\n"),
		strings.ReplaceAll(clean, "#M", "1> 2> 3> #M"),
		"Changed database context to 'x'.\n" + clean,
	} {
		assert.Equal(t, decode(variant, testLimits), expected)
	}
}

func TestUnexpectedOutputIsNoResult(t *testing.T) {
	whole := formatOutput("-1", formatText("ab"), formatText("c"))
	bad := []string{
		formatOutput("0", formatText("a")), formatOutput("-2", formatText("a")), formatOutput("-1", "- -"), formatOutput("-1", ""), formatOutput("-1", "NULL"),
		formatOutput("-1", "t4:0:6100"), formatOutput("-1", "t1:0:61"), formatOutput("-1", "t2:0:610000"), formatOutput("-1", "x2:0:6100"), formatOutput("-1", "f4:0:3FC00000"),
		strings.SplitN(whole, "\n", 2)[1],
		strings.Replace(whole, "#M done\n", "", 1),
		strings.Replace(whole, "#M done\n", "#M row -\n#M done\n", 1),
		strings.Replace(whole, "\n\n", "\nSqlcmd: Error: Communication link failure.\n", 1),
	}
	for end := range len(whole) {
		bad = append(bad, whole[:end])
	}
	for _, text := range bad {
		if table := decode(text, testLimits); table != nil {
			t.Errorf("%q gave %v", text, table)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add(formatOutput("-1", formatText("é😀"), "-", "b1:0:FF", formatFloat(realTag, 1)))
	f.Add("#M fingerprint -\n" + formatOutput("0", "-", "-", "-", "-", "-"))
	f.Add("Msg 1, Level 16, State 1\nno\n#M error t2:0:3100 -\n#M done\n")
	f.Fuzz(func(t *testing.T, output string) {
		_, _ = findPrintedError(strings.Split(output, "\n"))
		table := decode(output, result.Limits{Rows: 5, Bytes: 100, Cell: 8})
		if table == nil {
			return
		}
		for _, row := range table.Rows {
			if len(row) != 1 || len(table.Rows) > 5 || !utf8.ValidString(row[0].Text) || len(row[0].Text) > 10 {
				t.Fatalf("got %+v", table)
			}
		}
	})
}
