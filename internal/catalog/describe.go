package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

const maxDescribedCommentBytes = 2000

// Describe returns all that is known of one table, in at most maxBytes.
func (c *Catalog) Describe(name string, maxBytes int, definitions ...engine.Definition) (text string, err error) {
	t, err := c.findTable(name)
	if err != nil {
		return "", err
	}
	// Trigger bodies and view SQL come last, and are truncated before any column loses its type.
	trailer := slices.Concat(c.formatNamedDefinitions("triggers:", definitions, engine.TriggerDefinition), formatSQLSections(definitions, engine.ViewDefinition))
	full := detailLevel{hasTypes: true, maxCommentBytes: maxDescribedCommentBytes, maxEnumValues: 1000}
	for _, level := range append([]detailLevel{full}, listDetailLevels()...) {
		heading := t.label + t.formatFacts() + formatComment(t.Comment, level.maxCommentBytes)
		if level.omitted != "" {
			heading += fmt.Sprintf("\nTo fit %d bytes this leaves out %s.", maxBytes, level.omitted)
		}
		lines := c.formatStructure(t, definitions, level)
		text, _ = fitDescription(heading, slices.Concat(lines, trailer), maxBytes)
		if _, isComplete := fitDescription(heading, lines, maxBytes); isComplete {
			break
		}
	}
	return text, nil
}

// GetUnknownQualifier returns the schema part of name, if no table has that schema.
func (c *Catalog) GetUnknownQualifier(name string) string {
	parts := splitName(name)
	if len(parts) != 2 || c.Has([]string{name}) || slices.ContainsFunc(c.tables, func(t *table) bool { return strings.EqualFold(t.Schema, parts[0]) }) {
		return ""
	}
	return parts[0]
}

func fitDescription(heading string, lines []string, maxBytes int) (text string, isComplete bool) {
	return fitLines(maxBytes, heading, slices.Values(lines), func(shownCount int) string {
		return fmt.Sprintf("… and %d more lines. Raise limits.maxBytes to see them.", len(lines)-shownCount)
	})
}

func formatSection(title string, items []string) (lines []string) {
	if len(items) > 0 {
		lines = append(lines, title)
	}
	for _, item := range items {
		lines = append(lines, "  "+item)
	}
	return lines
}

// formatStructure returns the lines for columns, keys, indexes and constraints.
func (c *Catalog) formatStructure(t *table, definitions []engine.Definition, level detailLevel) (lines []string) {
	for _, limitation := range selectDefinitions(definitions, engine.LimitationDefinition) {
		lines = append(lines, limitation.Text)
	}
	columnDefinitions := indexDefinitions(definitions, engine.ColumnDefinition)
	lines = append(lines, formatSection("columns (? nullable):", slices.Collect(mapLines(t.Columns, func(column engine.Column) string {
		text := c.formatColumn(t, column, level)
		if level.hasTypes {
			text += escapeLine(formatGeneration(column, columnDefinitions[column.Name], maxNameBytes))
		}
		return text + formatComment(column.Comment, level.maxCommentBytes)
	})))...)
	if len(t.PrimaryKey) > 0 {
		lines = append(lines, "primary key: "+c.formatNames(t.PrimaryKey))
	}
	for _, property := range selectDefinitions(definitions, engine.PropertyDefinition) {
		lines = append(lines, escapeLine(property.Name+": "+collapseSpace(getDefinitionText(property))))
	}
	keyDefinitions := indexDefinitions(definitions, engine.ForeignKeyDefinition)
	formatKey := func(e *edge) string {
		text := c.formatEdge(e)
		if definition, isDefined := keyDefinitions[e.Name]; isDefined {
			text = strings.TrimSpace(text+" "+escapeLine(definition.Text)) + c.formatKeyName(e.Name)
		}
		return text
	}

	// A table of users may have thousands of these, which must not displace its types.
	const maxReferences = 100
	references := slices.Collect(mapLines(t.incoming[:min(len(t.incoming), maxReferences)], c.formatEdge))
	if len(t.incoming) > maxReferences {
		references = append(references, fmt.Sprintf("… and %d more, which getRelationships lists.", len(t.incoming)-maxReferences))
	}
	return slices.Concat(lines,
		c.formatNamedDefinitions("indexes:", c.completeIndexes(t, definitions), engine.IndexDefinition),
		c.formatNamedDefinitions("checks:", definitions, engine.CheckDefinition),
		formatSection("foreign keys:", slices.Collect(mapLines(t.outgoing, formatKey))),
		c.formatNamedDefinitions("row-security policies:", definitions, engine.PolicyDefinition),
		formatSection("referenced by:", references))
}

func (c *Catalog) formatKeyName(name string) string {
	if engine.IsUnnamed(name) {
		return ""
	}
	return " [" + c.formatName(name) + "]"
}

// formatGeneration returns a column's default and its definition, each after a space.
func formatGeneration(column engine.Column, definition engine.Definition, maxDefaultBytes int) (text string) {
	// The default of a masked column is one of its values. That of a generated one is a placeholder.
	isGenerated := strings.HasPrefix(definition.Text, "GENERATED") || definition.Text != "" && (column.Default == "identity" || column.Default == "generated")
	if column.Default != "" && column.Mask == "" && !isGenerated {
		text = " default " + truncate(strings.TrimSpace(column.Default), maxDefaultBytes)
	}
	if definition.Text != "" {
		text += " " + collapseSpace(definition.Text)
	}
	return text
}

// completeIndexes returns a definition for each index, from the schema's key columns where none could be read.
func (c *Catalog) completeIndexes(t *table, definitions []engine.Definition) []engine.Definition {
	byName := indexDefinitions(definitions, engine.IndexDefinition)
	maps.DeleteFunc(byName, func(name string, _ engine.Definition) bool { return engine.IsUnnamed(name) })
	for _, index := range t.Indexes {
		if byName[index.Name].Text == "" {
			byName[index.Name] = engine.Definition{Kind: engine.IndexDefinition, Name: index.Name, Text: c.formatIndexColumns(t, index)}
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b engine.Definition) int { return cmp.Compare(a.Name, b.Name) })
}

func (c *Catalog) formatIndexColumns(t *table, index engine.Index) string {
	text := "(" + joinEach(index.Columns, ", ", func(part string) string {
		if slices.ContainsFunc(t.Columns, func(column engine.Column) bool { return column.Name == part }) {
			return c.formatName(part)
		}
		return escapeLine(part)
	}) + ")"
	if index.Unique {
		text += " unique"
	}
	if index.Partial {
		text += " partial"
	}
	return text
}

// formatEdge shows a foreign key.
func (c *Catalog) formatEdge(e *edge) string {
	return c.formatKeyEnd(e.child, e.Columns) + " -> " + c.formatKeyEnd(e.parent, e.TargetColumns)
}
