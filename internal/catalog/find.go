package catalog

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// Table finds the table that a caller means: by its name as it is, or as SQL
// would write it in any engine's quotes. Letter case counts only between names
// that differ in nothing else.
func (c *Catalog) Table(name string) (*engine.Table, error) {
	t, err := c.findTable(name)
	if err != nil {
		return nil, err
	}
	return t.Table, nil
}

func (c *Catalog) findTable(name string) (*table, error) {
	parts := splitName(name)
	found := c.matchName(parts)
	if literal := c.matchName([]string{name}); len(literal) > 0 && (len(found) == 0 || literal[0].InSearchPath) {
		found = literal
	}
	switch len(found) {
	case 0:
		return nil, fault.New(fault.BadArgument, "there is no table %.130q", name).WithHint("%s", c.SuggestTables(parts[len(parts)-1]))
	case 1:
		return found[0], nil
	}
	return nil, fault.New(fault.BadArgument, "%.130q may mean %d tables", name, len(found)).
		WithHint("Use one of: %s.", truncate(joinLabels(found), maxListBytes))
}

// matchName returns the tables that a name of one or two parts fits best.
func (c *Catalog) matchName(parts []string) []*table {
	name := parts[len(parts)-1]
	found := c.byName[strings.ToLower(name)]
	switch len(parts) {
	case 1:
		found = prefer(found, func(t *table) bool { return t.Name == name })
		return prefer(found, func(t *table) bool { return t.InSearchPath })
	case 2:
		found = filter(found, func(t *table) bool { return strings.EqualFold(t.Schema, parts[0]) })
		found = prefer(found, func(t *table) bool { return t.Schema == parts[0] })
		return prefer(found, func(t *table) bool { return t.Name == name })
	}
	return nil
}

// Column finds a column of t as [Catalog.Table] finds a table.
func (c *Catalog) Column(t *engine.Table, name string) (engine.Column, error) {
	spellings, parts := []string{name}, splitName(name)
	if last := len(parts) - 1; last == 0 || strings.EqualFold(parts[last-1], t.Name) {
		spellings = append(spellings, parts[last])
	}
	for _, spelling := range spellings {
		found := filter(t.Columns, func(column engine.Column) bool { return strings.EqualFold(column.Name, spelling) })
		found = prefer(found, func(column engine.Column) bool { return column.Name == spelling })
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return engine.Column{}, fault.New(fault.BadArgument, "%.130q may mean %d columns", name, len(found)).
				WithHint("Use one of: %s.", c.formatColumnList(found))
		}
	}
	return engine.Column{}, fault.New(fault.BadArgument, "%s has no column %.130q", qualifyName(t, c.formatName), name).
		WithHint("%s", c.SuggestColumns(parts[len(parts)-1], Source{Parts: []string{t.Schema, t.Name}}))
}

// listTablesInSchema returns the tables of the schema that a caller means.
func (c *Catalog) listTablesInSchema(name string) ([]*table, error) {
	for _, spelling := range []string{name, strings.Join(splitName(name), ".")} {
		if found := filter(c.tables, func(t *table) bool { return strings.EqualFold(t.Schema, spelling) }); len(found) > 0 {
			return prefer(found, func(t *table) bool { return t.Schema == spelling }), nil
		}
	}
	hint := "Leave schema out."
	if schemas := c.listSchemaSizes(c.tables); len(schemas) > 0 {
		hint = "Leave schema out, or use one of: " + truncate(strings.Join(schemas, ", "), maxListBytes) + "."
	}
	return nil, fault.New(fault.BadArgument, "there is no table in a schema %.130q", name).WithHint("%s", hint)
}

// splitName splits a name at its dots, and takes the quotes off each part. Text
// that cannot be read so is one part.
func splitName(name string) (parts []string) {
	for rest := name; ; {
		part, after, ok := cutPart(strings.TrimSpace(rest))
		if !ok {
			return []string{name}
		}
		if parts = append(parts, part); after == "" {
			return parts
		}
		if rest, ok = strings.CutPrefix(strings.TrimSpace(after), "."); !ok {
			return []string{name}
		}
	}
}

func cutPart(text string) (part, after string, ok bool) {
	if text == "" {
		return "", "", false
	}
	if strings.ContainsAny(text[:1], "\"`['") {
		return engine.CutQuoted(text)
	}
	end := strings.IndexByte(text+".", '.')
	return strings.TrimSpace(text[:end]), text[end:], true
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// prefer narrows items to the better ones, if there are any.
func prefer[T any](items []T, better func(T) bool) []T {
	if slices.ContainsFunc(items, better) {
		return filter(items, better)
	}
	return items
}
