package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A cachedOverview is the last summary with no search, which callers request repeatedly.
type cachedOverview struct {
	schema   string
	maxBytes int
	text     string
}

func (c *Catalog) getOverview(heading, schema string, tables []*table, maxBytes int) string {
	if last := c.lastOverview.Load(); last != nil && last.schema == schema && last.maxBytes == maxBytes {
		return last.text
	}
	text, hasAllColumns := c.formatOverview(heading+" "+legend, tables, maxBytes)
	if !hasAllColumns { // a search comes next
		go c.getSearchIndex()
	}
	c.lastOverview.Store(&cachedOverview{schema, maxBytes, text})
	return text
}

func formatOmission(omitted string, maxBytes int) string {
	return fmt.Sprintf("\nTo fit %d bytes this leaves out %s. Narrow it with search or schema, or call describeTable.", maxBytes, omitted)
}

func (c *Catalog) formatOverview(heading string, tables []*table, maxBytes int) (text string, hasAllColumns bool) {
	for _, level := range listDetailLevels() {
		fullHeading := heading
		if level.omitted != "" {
			fullHeading += formatOmission(level.omitted, maxBytes)
		}
		lines := mapLines(tables, func(t *table) string { return c.formatTable(t, level) })
		if text, isComplete := fitLines(maxBytes, fullHeading, lines, func(int) string { return "" }); isComplete {
			return text, true
		}
	}
	heading += formatOmission("types and some columns; the most referenced tables come first", maxBytes)
	if schemas := c.listSchemaSizes(tables); len(schemas) > 1 {
		heading += "\nSchemas: " + truncate(strings.Join(schemas, ", "), maxBytes/8)
	}
	return c.formatOutline(heading, tables, maxBytes), false
}

// formatOutline lists names and sizes, and spends the remaining bytes on the most referenced
// tables: first on their keys, then on their other columns.
func (c *Catalog) formatOutline(heading string, tables []*table, maxBytes int) string {
	tables = slices.Clone(tables)
	slices.SortStableFunc(tables, func(a, b *table) int {
		return cmp.Or(cmp.Compare(c.countChildren(b), c.countChildren(a)), cmp.Compare(b.Rows, a.Rows), cmp.Compare(len(b.outgoing), len(a.outgoing)))
	})
	lines := make([]string, len(tables))
	spareBytes := maxBytes - len(heading)
	for i, t := range tables {
		lines[i] = t.label + t.formatFacts()
		spareBytes -= len(lines[i]) + 1
	}
	if spareBytes < 0 { // some names are omitted in any case
		spareBytes = maxBytes / 4
	}
	// expandLines reformats the tables from index start while allowance lasts, and returns the index at which it stopped.
	expandLines := func(start, allowance int, format func(*table) string) int {
		for i := start; i < len(tables); i++ {
			line := format(tables[i])
			growth := len(line) - len(lines[i])
			if len(line) > maxBytes/16 { // one wide table must not take the room of many
				continue
			}
			if growth > allowance {
				return i
			}
			lines[i] = line
			allowance -= growth
			spareBytes -= growth
		}
		return len(tables)
	}
	keysEnd := expandLines(0, spareBytes*2/3, c.formatKeys)
	columnsEnd := expandLines(0, spareBytes, func(t *table) string { return c.formatTable(t, detailLevel{}) })
	expandLines(max(keysEnd, columnsEnd), spareBytes, c.formatKeys)

	var groups string
	text, _ := fitLines(maxBytes, heading, slices.Values(lines), func(shownCount int) string {
		if groups == "" { // it takes a pass over the tables, and differs little between attempts
			groups = truncate(formatNameGroups(tables[shownCount:]), maxBytes/16) + "."
		}
		return fmt.Sprintf("… and %d more%s", len(tables)-shownCount, groups)
	})
	return text
}

// formatKeys describes a table by its key columns, declared or inferred.
func (c *Catalog) formatKeys(t *table) string {
	edges := slices.Concat(t.outgoing, c.getInferences().outgoing[t.index])
	var columns []string
	for _, column := range t.Columns {
		if slices.Contains(t.PrimaryKey, column.Name) || slices.ContainsFunc(edges, func(e *edge) bool { return slices.Contains(e.Columns, column.Name) }) {
			columns = append(columns, c.formatColumn(t, column, detailLevel{}))
		}
	}
	return c.assembleTable(t, columns)
}

// formatNameGroups lists the most frequent name prefixes of tables, as words to search for.
func formatNameGroups(tables []*table) string {
	const minGroupSize = 3
	sizes := map[string]int{}
	for _, t := range tables {
		if prefix, _, found := strings.Cut(t.Name, "_"); found {
			sizes[prefix]++
		}
	}
	maps.DeleteFunc(sizes, func(_ string, size int) bool { return size < minGroupSize })
	if len(sizes) == 0 {
		return ""
	}
	prefixes := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) })
	return ", among them " + joinEach(prefixes, ", ", func(prefix string) string { return escapeLine(prefix) + "_*" })
}

// listSchemaSizes names the schemas of tables, each with its table count.
func (c *Catalog) listSchemaSizes(tables []*table) (schemas []string) {
	sizes := map[string]int{}
	for _, t := range tables {
		sizes[t.Schema]++
	}
	delete(sizes, "") // logical views have none
	for _, schema := range slices.Sorted(maps.Keys(sizes)) {
		schemas = append(schemas, fmt.Sprintf("%s (%d)", c.formatName(schema), sizes[schema]))
	}
	return schemas
}
