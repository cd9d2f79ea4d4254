package enginetest

import (
	"errors"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A BoundedSink accepts Capacity rows. With the last one it returns more=false
// and Err. With a Capacity of zero, SetColumns returns Err.
type BoundedSink struct {
	result.Table
	Capacity int
	Err      error
}

// SetColumns implements [result.RowSink].
func (s *BoundedSink) SetColumns(columns []result.Column) error {
	if s.Capacity == 0 {
		return s.Err
	}
	return s.Table.SetColumns(columns)
}

// AddRow implements [result.RowSink].
func (s *BoundedSink) AddRow(row []result.Cell) (more bool, err error) {
	s.Rows = append(s.Rows, row)
	if len(s.Rows) < s.Capacity {
		return true, nil
	}
	return false, s.Err
}

func testFullSink(t *fixture) {
	if !t.StreamsRows {
		t.Skip("Subject.StreamsRows is not set")
	}
	for sql, expected := range map[string]result.Truncation{
		t.Numbers: result.TruncatedByBytes,
		t.buildSelect("1") + " UNION ALL " + t.buildSelect("2"): result.NotTruncated,
	} {
		sink := &BoundedSink{Capacity: 2}
		outcome, err := t.getSession().Run(t.Context(), Request(sql), sink)
		assert.NoError(t, err)
		assert.Equal(t, sink.Rows, [][]result.Cell{{{Text: "1"}}, {{Text: "2"}}})
		assert.Equal(t, outcome.Truncation, expected)
		t.assertNothingRunning()
		t.assertSessionUsable()
	}
}

func testFailingSink(t *fixture) {
	if !t.StreamsRows {
		t.Skip("Subject.StreamsRows is not set")
	}
	errDiskFull := errors.New("disk full")
	for _, c := range []struct {
		sql      string
		capacity int
	}{{t.Numbers, 0}, {t.Numbers, 2}, {t.buildSelect("1"), 1}} {
		sink := &BoundedSink{Capacity: c.capacity, Err: errDiskFull}
		_, err := t.getSession().Run(t.Context(), Request(c.sql), sink)
		if !errors.Is(err, errDiskFull) {
			t.Fatalf("error with a capacity of %d is %v, expected the sink's", c.capacity, err)
		}
		assert.Equal(t, len(sink.Rows), c.capacity)
		t.assertNothingRunning()
		t.assertSessionUsable()
	}
}
