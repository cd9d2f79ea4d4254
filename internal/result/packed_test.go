package result_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func TestPackedRowsEqualTableRows(t *testing.T) {
	packed, table := &result.PackedRows{}, &result.Table{}
	for _, sink := range []result.RowSink{packed, table} {
		for attempt := range 2 {
			assert.NoError(t, sink.SetColumns(nil))
			for i := range 1000 {
				_, err := sink.AddRow([]result.Cell{{Text: strconv.Itoa(i%300 + attempt)}, {Null: i%2 == 0}, {Text: "x", FullLength: i % 3}})
				assert.NoError(t, err)
			}
		}
	}
	var rows [][]result.Cell
	for row := range packed.All() {
		rows = append(rows, slices.Clone(row))
	}
	assert.Equal(t, rows, table.Rows)
}
