// Package result defines the rows that an engine decodes: columns, cells,
// limits, and the sinks that receive them.
package result

import "slices"

// A Column describes one column of a result. Names may repeat.
type Column struct {
	Name string
	Type string // the database's name for the type, or empty if it was not requested
	// IsShownByRule and IsHashed say what the policy decided for the column's source.
	IsShownByRule, IsHashed bool
}

// A Cell is one value: the database's own text, or NULL.
type Cell struct {
	Text string
	Null bool
	// FullLength is the length in bytes of the whole value if Text is only a
	// prefix of it, and zero otherwise.
	FullLength int
}

// Limits bound what is read from a database. All three must be positive.
type Limits struct {
	Rows  int // maximum row count
	Bytes int // total bytes of values after which no further row is read
	Cell  int // maximum bytes kept of one value
}

// A Truncation names the limit that ended a result early.
type Truncation int

// The truncation reasons.
const (
	NotTruncated Truncation = iota
	TruncatedByRows
	TruncatedByBytes
)

// A RowSink receives a result as it is decoded. Its content must not be shown
// until the query has succeeded and the schema fingerprint has matched.
type RowSink interface {
	// SetColumns starts a result. A later call discards the rows added so far,
	// which happens when the query is retried.
	SetColumns(columns []Column) error
	// AddRow adds a row, which the sink may retain and modify. If more is false,
	// no further row is added.
	AddRow(row []Cell) (more bool, err error)
}

// A Table is a [RowSink] that keeps a result in memory.
type Table struct {
	Columns    []string
	Types      []string // parallel to Columns, or nil if no type is known
	Rows       [][]Cell
	Truncation Truncation
}

// SetColumns implements [RowSink].
func (t *Table) SetColumns(columns []Column) error {
	*t = Table{}
	hasTypes := slices.ContainsFunc(columns, func(c Column) bool { return c.Type != "" })
	for _, column := range columns {
		t.Columns = append(t.Columns, column.Name)
		if hasTypes {
			t.Types = append(t.Types, column.Type)
		}
	}
	return nil
}

// AddRow implements [RowSink].
func (t *Table) AddRow(row []Cell) (more bool, err error) {
	t.Rows = append(t.Rows, row)
	return true, nil
}

// CopyTo writes the table's columns and rows to sink.
func (t *Table) CopyTo(sink RowSink) error {
	columns := NewColumns(t.Columns)
	for i, typeName := range t.Types {
		columns[i].Type = typeName
	}
	if err := sink.SetColumns(columns); err != nil {
		return err
	}
	for _, row := range t.Rows {
		if more, err := sink.AddRow(row); !more || err != nil {
			return err
		}
	}
	return nil
}

// IsTruncated reports whether any row, or part of any value, is missing.
func (t *Table) IsTruncated() bool {
	return t.Truncation != NotTruncated || slices.ContainsFunc(t.Rows, func(row []Cell) bool {
		return slices.ContainsFunc(row, func(c Cell) bool { return c.FullLength > 0 })
	})
}

// NewColumns returns columns with the given names and no types.
func NewColumns(names []string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i].Name = name
	}
	return columns
}
