package explain

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// A key is one part of a B-tree index.
type key struct {
	column       *engine.Column
	function     string // lower, upper or empty
	isDescending bool
	isPattern    bool // it must serve LIKE 'prefix%'
}

func (k key) hasSameValue(other key) bool {
	return k.column == other.column && k.function == other.function
}

// An index exists, or is proposed.
type index struct {
	table    *engine.Table
	name     string // set if it exists
	keys     []key
	included []key
}

func canHaveIndexes(table *engine.Table) bool {
	return !table.View && table.Kind == "" || table.Kind == "materialized view"
}

// listExistingIndexes returns the B-tree indexes that hold every row of table, each up to its first expression.
func listExistingIndexes(table *engine.Table) (indexes []index) {
	for _, existing := range append([]engine.Index{{Name: "the primary key", Columns: table.PrimaryKey}}, table.Indexes...) {
		converted := index{table: table, name: existing.Name}
		for i, name := range existing.Columns {
			column := findColumn(table, name)
			if column == nil {
				break
			}
			converted.keys = append(converted.keys, key{column: column, isDescending: i < len(existing.Descending) && existing.Descending[i]})
		}
		if !existing.Partial && existing.Method == "" && len(converted.keys) > 0 {
			indexes = append(indexes, converted)
		}
	}
	return indexes
}

// isPrefixOf reports whether other, read forwards or backwards, serves every search and order that x does.
func (x index) isPrefixOf(other index) bool {
	if x.table != other.table || len(x.keys) > len(other.keys) {
		return false
	}
	isReversed := x.keys[0].isDescending != other.keys[0].isDescending
	return slices.EqualFunc(x.keys, other.keys[:len(x.keys)], func(a, b key) bool {
		return a.hasSameValue(b) && (a.isDescending != b.isDescending) == isReversed
	})
}

// findCoveringIndex returns the name of an existing index that makes x redundant, or "".
func (x index) findCoveringIndex() string {
	for _, existing := range listExistingIndexes(x.table) {
		if x.isPrefixOf(existing) {
			return existing.name
		}
	}
	return ""
}

// buildName returns a name of ASCII letters, digits and underscores that the table's indexes do not have.
func (x index) buildName() string {
	const maxNameBytes, checksumBytes = 60, 9
	parts := []string{"ix", x.table.Name}
	for _, k := range x.keys {
		parts = append(parts, k.function, k.column.Name)
		if k.isDescending {
			parts = append(parts, "desc")
		}
	}
	description := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "_")
	name := strings.Map(func(r rune) rune {
		if r == '_' || 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(description))
	isTaken := slices.ContainsFunc(x.table.Indexes, func(existing engine.Index) bool { return strings.EqualFold(existing.Name, name) })
	if isTaken || len(name) > maxNameBytes || len(name) != len(description) {
		name = fmt.Sprintf("%.*s_%08x", maxNameBytes-checksumBytes, name, crc32.ChecksumIEEE([]byte(description)))
	}
	return name
}

// buildCreateIndex returns the statement for x, from catalog names only. isOnline
// selects the form that keeps the table writable, which a simulator does not need.
func (e *explanation) buildCreateIndex(x index, isOnline bool) string {
	sql := "CREATE INDEX "
	if isOnline && e.rules.OnlineKeyword != "" && x.table.Partitions == 0 {
		sql += e.rules.OnlineKeyword + " "
	}
	table := e.formatName(x.table.Name)
	if !x.table.InSearchPath {
		table = e.formatName(x.table.Schema) + "." + table
	}
	sql += x.buildName() + " ON " + table + " (" + e.formatKeys(x.keys) + ")"
	if len(x.included) > 0 {
		sql += " INCLUDE (" + e.formatKeys(x.included) + ")"
	}
	return sql
}

func (e *explanation) formatKeys(keys []key) string {
	texts := make([]string, len(keys))
	for i, k := range keys {
		text := e.formatName(k.column.Name)
		typeWords := words.Split(k.column.Type)
		switch {
		case k.function != "":
			text = fmt.Sprintf(e.rules.FunctionKeyFormat, k.function+"("+text+")")
		case len(typeWords) > 0 && (strings.HasSuffix(typeWords[0], "text") || strings.HasSuffix(typeWords[0], "blob")):
			text += e.rules.LongKeySuffix
		}
		if k.isPattern {
			text += e.rules.PatternKeySuffix
		}
		if k.isDescending {
			text += " DESC"
		}
		texts[i] = text
	}
	return strings.Join(texts, ", ")
}

// formatName quotes name only if SQL requires it.
func (e *explanation) formatName(name string) string {
	builder := e.builder
	if builder.IsPlainName(name) {
		return name
	}
	return builder.QuoteName(name)
}
