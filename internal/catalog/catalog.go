// Package catalog answers questions about a database's schema: summaries within a
// size limit, search, join paths and name suggestions.
//
// Names and comments come from the database and may hold anything, so each is
// escaped to stay within its line.
package catalog

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A Catalog is an indexed schema. It is safe for concurrent use.
type Catalog struct {
	engine engine.Engine
	schema *engine.Schema
	tables []*table            // those in the search path first, then by name
	byName map[string][]*table // by lower-case name, without the schema

	hasRows bool // some table has a positive row estimate

	// These are computed on first use.
	getSearchIndex func() *searchIndex
	getInferences  func() *inferences
	lastOverview   atomic.Pointer[cachedOverview]
	samples        sampleCache
}

type table struct {
	*engine.Table
	index    int     // in Catalog.tables
	label    string  // the name as SQL must write it
	outgoing []*edge // its own foreign keys
	incoming []*edge // the foreign keys that reference it
}

// An edge is a declared or inferred foreign key between two tables of the catalog.
type edge struct {
	engine.ForeignKey
	child, parent *table
	inference     *inference // nil for a declared key
}

// New indexes schema, which must not change afterwards.
func New(e engine.Engine, schema *engine.Schema) *Catalog {
	c := &Catalog{engine: e, schema: schema, byName: make(map[string][]*table, len(schema.Tables))}
	for _, t := range schema.Tables {
		c.tables = append(c.tables, &table{Table: t, label: qualifyName(t, c.formatName)})
	}
	getQualifier := func(t *table) string {
		if t.InSearchPath {
			return ""
		}
		return t.Schema
	}
	slices.SortFunc(c.tables, func(a, b *table) int {
		return cmp.Or(cmp.Compare(getQualifier(a), getQualifier(b)), cmp.Compare(a.Name, b.Name))
	})
	byExactName := make(map[engine.RelationName]*table, len(c.tables))
	for i, t := range c.tables {
		t.index = i
		c.hasRows = c.hasRows || t.Rows > 0
		key := strings.ToLower(t.Name)
		c.byName[key] = append(c.byName[key], t)
		byExactName[engine.RelationName{Schema: t.Schema, Name: t.Name}] = t
	}
	for _, child := range c.tables {
		for _, key := range child.ForeignKeys {
			if parent := byExactName[engine.RelationName{Schema: key.TargetSchema, Name: key.TargetTable}]; parent != nil {
				declared := &edge{ForeignKey: key, child: child, parent: parent}
				child.outgoing = append(child.outgoing, declared)
				parent.incoming = append(parent.incoming, declared)
			}
		}
	}
	c.getSearchIndex = sync.OnceValue(func() *searchIndex { return newSearchIndex(c.tables, c.computePriors()) })
	c.getInferences = sync.OnceValue(func() *inferences { return inferKeys(c.tables) })
	return c
}

// Quoted returns a table's name for use in SQL.
func (c *Catalog) Quoted(t *engine.Table) string {
	return qualifyName(t, c.engine.SQLBuilder().QuoteName)
}

func qualifyName(t *engine.Table, formatPart func(string) string) string {
	if t.InSearchPath {
		return formatPart(t.Name)
	}
	return formatPart(t.Schema) + "." + formatPart(t.Name)
}

// formatName quotes name only if SQL requires it.
func (c *Catalog) formatName(name string) string {
	if c.engine.SQLBuilder().IsPlainName(name) {
		return name
	}
	return c.quoteName(name)
}

func (c *Catalog) quoteName(name string) string {
	return escapeLine(c.engine.SQLBuilder().QuoteName(name))
}

func (c *Catalog) formatNames(names []string) string { return joinEach(names, ", ", c.formatName) }

func joinLabels(tables []*table) string {
	return joinEach(tables, ", ", func(t *table) string { return t.label })
}

// listEdges returns a table's declared foreign keys in both directions, each once.
func (t *table) listEdges() []*edge {
	edges := slices.Clone(t.outgoing)
	for _, e := range t.incoming {
		if e.child != t {
			edges = append(edges, e)
		}
	}
	return edges
}

// getColumn returns the column with exactly this name, or nil.
func (t *table) getColumn(name string) *engine.Column {
	if i := slices.IndexFunc(t.Columns, func(column engine.Column) bool { return column.Name == name }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

// isUnique reports whether columns include the primary key or a unique index over all rows.
func (t *table) isUnique(columns ...string) bool {
	isCovered := func(key []string) bool {
		return len(key) > 0 && !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(columns, name) })
	}
	return isCovered(t.PrimaryKey) || slices.ContainsFunc(t.Indexes, func(x engine.Index) bool { return x.Unique && !x.Partial && isCovered(x.Columns) })
}

func (e *edge) getOtherEnd(t *table) *table {
	if e.child == t {
		return e.parent
	}
	return e.child
}

// isOneToOne reports whether a parent row has at most one child row.
func (e *edge) isOneToOne() bool {
	if e.isPolymorphic() {
		return e.child.isUnique(e.Columns[0], e.inference.typeColumn)
	}
	return e.child.isUnique(e.Columns...)
}

// isExtension reports whether the key is the child's primary key, so that the child only adds columns to its parent.
func (e *edge) isExtension() bool { return slices.Equal(e.Columns, e.child.PrimaryKey) }

// isComponent reports whether the child is a list that its parent owns: it is named after the
// parent, and its primary key is this key and a position, as in credit_name(credit_id, position).
func (e *edge) isComponent() bool {
	key, length := e.child.PrimaryKey, len(e.Columns)
	if len(key) != length+1 || !slices.Equal(key[:length], e.Columns) || !strings.HasPrefix(e.child.Name, e.parent.Name) {
		return false
	}
	return !slices.ContainsFunc(e.child.outgoing, func(other *edge) bool { return slices.Contains(other.Columns, key[length]) })
}

// isOptional reports whether a child row may have no parent.
func (e *edge) isOptional() bool {
	return slices.ContainsFunc(e.child.Columns, func(column engine.Column) bool { return column.Nullable && slices.Contains(e.Columns, column.Name) })
}

func (e *edge) isPolymorphic() bool { return e.inference != nil && e.inference.typeColumn != "" }
