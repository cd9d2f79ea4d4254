package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

const legend = "? nullable, -> foreign key."

// A detailLevel is how much a summary says of each table.
type detailLevel struct {
	hasTypes                       bool
	maxCommentBytes, maxEnumValues int
	omitted                        string // what the reader is told is missing
}

// listDetailLevels returns the levels from the most detailed to the least.
func listDetailLevels() []detailLevel {
	return []detailLevel{
		{hasTypes: true, maxCommentBytes: 200, maxEnumValues: 20},
		{hasTypes: true, omitted: "comments and enum values"},
		{omitted: "types and comments"},
	}
}

// formatTable describes a table and all its columns on one line.
func (c *Catalog) formatTable(t *table, level detailLevel) string {
	columns := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		columns[i] = c.formatColumn(t, column, level) + formatComment(column.Comment, level.maxCommentBytes)
	}
	return c.assembleTable(t, columns) + formatComment(t.Comment, level.maxCommentBytes)
}

// assembleTable joins some formatted columns, the count of the others, the composite keys and the table's facts.
func (c *Catalog) assembleTable(t *table, columns []string) string {
	parts := slices.Clip(columns)
	if omittedCount := len(t.Columns) - len(columns); omittedCount > 0 {
		parts = append(parts, "+"+formatCount(omittedCount, "column"))
	}
	if len(t.PrimaryKey) > 1 {
		parts = append(parts, "PK("+c.formatNames(t.PrimaryKey)+")")
	}
	for _, e := range t.outgoing {
		if len(e.Columns) > 1 {
			parts = append(parts, "("+c.formatNames(e.Columns)+") -> "+c.formatKeyEnd(e.parent, e.TargetColumns))
		}
	}
	return t.label + "(" + strings.Join(parts, ", ") + ")" + t.formatFacts()
}

// formatColumn describes a column, with the keys that consist of it alone.
func (c *Catalog) formatColumn(t *table, column engine.Column, level detailLevel) string {
	text := c.formatName(column.Name)
	if level.hasTypes {
		text = strings.TrimSuffix(text+" "+formatType(column)+formatEnumValues(column.Enum, level.maxEnumValues), " ")
	}
	if column.Nullable && !t.View { // engines do not know this of most views
		text += "?"
	}
	isOnlyColumn := func(columns []string) bool { return len(columns) == 1 && columns[0] == column.Name }
	if isOnlyColumn(t.PrimaryKey) {
		text += " PK"
	} else if t.isUnique(column.Name) {
		text += " unique"
	}
	if column.Mask != "" {
		text += " masked:" + column.Mask
	}
	for _, e := range t.outgoing {
		if isOnlyColumn(e.Columns) {
			text += " -> " + c.formatKeyEnd(e.parent, e.TargetColumns)
		}
	}
	return text
}

// formatType is bounded, since SQLite takes any text for a type.
func formatType(column engine.Column) string { return escapeLine(truncate(column.Type, maxNameBytes)) }

// formatKeyEnd shows one end of a foreign key.
func (c *Catalog) formatKeyEnd(t *table, columns []string) string {
	if len(columns) == 1 {
		return t.label + "." + c.formatName(columns[0])
	}
	return t.label + "(" + c.formatNames(columns) + ")"
}

// formatFacts returns the table's kind and size, after a space.
func (t *table) formatFacts() (text string) {
	if t.Kind != "" {
		text += " " + t.Kind
	} else if t.View {
		text += " view"
	}
	if t.Rows > 0 { // a stale estimate of zero would make a full table look empty
		text += fmt.Sprintf(" ~%d rows", t.Rows)
	}
	if t.Partitions > 0 {
		text += " in " + formatCount(t.Partitions, "partition")
	}
	return text
}
