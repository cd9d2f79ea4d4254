package format

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func newNumberedTable(rowCount int) *result.Table {
	table := &result.Table{Columns: []string{"n", "n"}, Truncation: result.TruncatedByRows}
	for i := range rowCount {
		table.Rows = append(table.Rows, []result.Cell{{Text: "=" + strconv.Itoa(i), FullLength: i % 2 * 100}, {Text: strings.Repeat("x", 999) + "\n"}})
	}
	return table
}

func TestSpoolMatchesRender(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("TMPDIR", directory)
	for _, style := range []Style{Objects, Arrays, CSV, Markdown, Aligned} {
		for _, rowCount := range []int{0, 3, 1200} {
			spool, table := NewSpool(style, true), newNumberedTable(rowCount)
			assert.NoError(t, newNumberedTable(2200).CopyTo(spool)) // a first attempt, which the retry discards
			assert.NoError(t, table.CopyTo(spool))
			o := Options{Style: style, MaxBytes: 1 << 30, EscapeFormulas: true, Masked: []string{"n"}, Warnings: []string{"w"}, Connection: "dev"}
			var out strings.Builder
			actual, err := spool.Finish(&out, table.Truncation, o)
			spool.Close()
			assert.NoError(t, err)
			expected := mustRender(t, table, o)
			assert.Equal(t, out.String(), strings.TrimSuffix(expected.Data, "\n")+"\n")
			expected.Data = ""
			assert.Equal(t, actual, expected)
		}
	}
	files, err := os.ReadDir(directory)
	assert.NoError(t, err)
	assert.Equal(t, len(files), 0)
}
