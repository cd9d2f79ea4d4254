package format

import (
	"encoding/csv"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func mustRender(t *testing.T, table *result.Table, o Options) Rendered {
	t.Helper()
	rendered, err := Render(table, o)
	assert.NoError(t, err)
	return rendered
}

func newSingleCellTable(text string) *result.Table {
	return &result.Table{Columns: []string{"c"}, Rows: [][]result.Cell{{{Text: text}}}}
}

func TestRenderStyles(t *testing.T) {
	table := &result.Table{Columns: []string{"a", "a"}, Rows: [][]result.Cell{
		{{Null: true}, {Text: "NULL"}},
		{{Text: "日本"}, {}},
		{{Text: "x|\"y\"\n\x1b"}, {Text: "![a_b](u)"}},
	}}
	for style, expected := range map[Style]string{
		Objects:  `{"success":true,"columns":["a","a_2"],"rows":[{"a":null,"a_2":"NULL"},{"a":"日本","a_2":""},{"a":"x|\"y\"\n\u001b","a_2":"![a_b](u)"}],"rowCount":3,"truncated":false}`,
		Arrays:   `{"success":true,"columns":["a","a_2"],"rows":[[null,"NULL"],["日本",""],["x|\"y\"\n\u001b","![a_b](u)"]],"rowCount":3,"truncated":false}`,
		CSV:      "a,a_2\nNULL,\"NULL\"\n日本,\"\"\n\"x|\"\"y\"\"\n\x1b\",![a_b](u)\n",
		Markdown: "| a | a_2 |\n|---|---|\n| *NULL* | NULL |\n| 日本 |  |\n| x\\|\"y\"<br>&#27; | !\\[a_b](u) |\n",
		Aligned:  "a           | a_2\n------------+----------\nNULL        | \"NULL\"\n日本        | \nx|\"y\"\\n\\x1b | ![a_b](u)\n",
	} {
		assert.Equal(t, mustRender(t, table, Options{Style: style, MaxBytes: 1000}).Text(), expected)
	}
}

func TestRenderMetadata(t *testing.T) {
	table := newSingleCellTable("***")
	table.Types = []string{"text"}
	o := Options{MaxBytes: 1000, Masked: []string{"c"}, Warnings: []string{"first\nline", "second", "second"}, Connection: "dev", IncludeTypes: true}
	o.Style = Arrays
	assert.Equal(t, mustRender(t, table, o).Text(), `{"success":true,"columns":["c"],"rows":[["***"]],"rowCount":1,"truncated":false,`+
		`"masked":["c"],"types":["text"],"warnings":["first\nline","second"],"connection":"dev"}`)
	o.Style = CSV
	assert.Equal(t, mustRender(t, table, o).Text(), "c\n***\n\n# connection: dev\n# types: text\n# warning: first\\nline\n# warning: second\n# masked: c.\n")
	o.IncludeTypes = false
	assert.NotContains(t, mustRender(t, table, o).Text(), "types")
}

func TestWarningsDoNotDisplaceRows(t *testing.T) {
	warnings := []string{"Truncated value: " + strings.Repeat("\x01é", 5000)}
	for i := range 1000 {
		warnings = append(warnings, fmt.Sprintf("Division by 0 at row %d", i))
	}
	for _, style := range []Style{Objects, CSV} {
		text := mustRender(t, newSingleCellTable(strings.Repeat("x", 600)), Options{Style: style, MaxBytes: 1000, Warnings: warnings}).Text()
		assert.Contains(t, text, strings.Repeat("x", 600), "Truncated value: ", " more warnings omitted")
	}
}

func TestLongCellsAreShortenedBeforeRowsAreDropped(t *testing.T) {
	table := &result.Table{Columns: []string{"c"}, Rows: slices.Repeat([][]result.Cell{{{Text: strings.Repeat("é", 4000)}}}, 20)}
	assert.Equal(t, mustRender(t, table, Options{MaxBytes: 32000}).RowCount, 3)
	rendered := mustRender(t, table, Options{MaxBytes: 32000, PrefersRows: true})
	assert.Equal(t, rendered.RowCount, 20)
	assert.Equal(t, strings.Count(rendered.Data, "é…[cut; full length 8000]"), 20)
	assert.NotContains(t, mustRender(t, table, Options{MaxBytes: 200000, PrefersRows: true}).Data, "[cut")
}

func TestDeduplicateNames(t *testing.T) {
	assert.Equal(t, deduplicateNames([]string{"a", "a", "a_2", "a", "a_2", "", ""}), []string{"a", "a_3", "a_2", "a_4", "a_2_2", "", "_2"})
}

func TestCSVEscapesFormulasOnlyOnRequest(t *testing.T) {
	formulas := []string{"=1+1", "@SUM(A1)", "-2+cmd|'/c x'!A1", "\t=1", "+HYPERLINK(1)", "+E1", "-$E$1", "-day(1)", "-1 day+A1", "@ 1+A1"}
	values := []string{
		"-1.5e-7", "+55 (12) 3923-5555", "-Infinity", "a=b", "-", "-$5.00", "-1.234,50 €", "-1 day", "-1 years -2 mons +3 days -04:05:06",
		"@ 1 day 2 hours 3.5 secs ago", "+01 02:03:04.000", "  ->  Seq Scan on t  (cost=0.00..1.00 rows=1)",
	}
	assertField := func(text string, escapeFormulas bool, expected string) {
		t.Helper()
		rendered := mustRender(t, newSingleCellTable(text), Options{Style: CSV, MaxBytes: 1000, EscapeFormulas: escapeFormulas})
		records, err := csv.NewReader(strings.NewReader(rendered.Data)).ReadAll()
		assert.NoError(t, err)
		assert.Equal(t, records[1][0], expected)
		assert.Equal(t, len(rendered.Notes) > 0, expected != text)
	}
	for _, text := range formulas {
		assertField(text, false, text)
		assertField(text, true, "'"+text)
	}
	for _, text := range values {
		assertField(text, true, text)
	}
}

func TestTruncationIsReportedWithinBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	generateText := func() string {
		return strings.Repeat([]string{"x", "é", "\x01", "😀"}[random.IntN(4)], random.IntN(1<<random.IntN(12)))
	}
	for range 500 {
		o := Options{PrefersRows: random.IntN(2) == 0, MaxBytes: 1000 + random.IntN(4000), Connection: []string{"", "dev"}[random.IntN(2)]}
		for range random.IntN(4) {
			o.Warnings = append(o.Warnings, generateText())
		}
		table := &result.Table{}
		columns := result.NewColumns([]string{"a", "b", "c"}[:1+random.IntN(3)])
		writer := result.NewWriter(table, columns, result.Limits{Rows: 1 + random.IntN(40), Bytes: o.MaxBytes, Cell: o.MaxBytes / 2})
		rowCount := random.IntN(40)
		for row := 0; row < rowCount && writer.NextRow(); row++ {
			for range columns {
				text := generateText()
				writer.Text([]byte(text), len(text))
			}
		}
		table.Truncation, _ = writer.Finish() // a Table returns no error
		for _, o.Style = range []Style{Objects, Arrays, CSV, Markdown} {
			rendered := mustRender(t, table, o)
			text := rendered.Text()
			isTruncated := rendered.RowCount < rowCount || strings.Contains(text, "[cut; full length ")
			isReported := strings.Contains(text, `"truncated":true,"note":`) || strings.Contains(text, "\n# truncated: ")
			if len(text) > o.MaxBytes || isTruncated != isReported || !utf8.ValidString(text) || rendered.RowCount == 0 && rowCount > 0 {
				t.Fatalf("%d of %d rows under %+v:\n%s", rendered.RowCount, rowCount, o, text)
			}
			if o.Style == Objects && !jsontext.Value(text).IsValid() {
				t.Fatalf("invalid JSON: %s", text)
			}
		}
	}
}

func TestTooManyColumns(t *testing.T) {
	_, err := Render(&result.Table{Columns: make([]string, 1000)}, Options{MaxBytes: 1000})
	assert.ErrorCode(t, err, fault.TooLarge)
}

func FuzzJSONRoundTrip(f *testing.F) {
	f.Add([]byte("a\"\\\n\x00é\u2028"))
	f.Add([]byte{0xff, 'a'})
	f.Fuzz(func(t *testing.T, value []byte) {
		table := &result.Table{}
		writer := result.NewWriter(table, result.NewColumns([]string{"c"}), result.Limits{Rows: 1, Bytes: 1 << 24, Cell: 1 << 24})
		writer.NextRow()
		writer.Text(value, len(value))
		_, err := writer.Finish()
		assert.NoError(t, err)
		var decoded struct {
			Rows [][]string `json:"rows"`
		}
		assert.NoError(t, json.Unmarshal([]byte(mustRender(t, table, Options{Style: Arrays, MaxBytes: 1 << 28}).Data), &decoded))
		expected := string(value)
		if !utf8.Valid(value) {
			expected = fmt.Sprintf("0x%x", value)
		}
		assert.Equal(t, decoded.Rows[0][0], expected)
	})
}
