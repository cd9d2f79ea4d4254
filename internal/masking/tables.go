package masking

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

var errNotCached = errors.New("the relation is not cached")

// ListCachedTables returns the column names and keys of each of stmt.Tables, under the
// names that stmt uses and with no foreign key's target. It sends no query, so an entry
// is nil for a table that is not cached, as it is for one that may not be read.
func (g *Enforcer) ListCachedTables(ctx context.Context, stmt *ast.Statement) []*engine.Table {
	offline := *g
	offline.DB = func(context.Context, string) (*result.Table, error) { return nil, errNotCached }
	a := offline.newAnalysis(stmt)
	tables := make([]*engine.Table, len(stmt.Tables))
	converted := map[*tableAccess]*engine.Table{}
	for i, table := range stmt.Tables {
		_, schema, name := engine.NameParts(table.Name)
		var x *tableAccess
		if view := a.Policy.FindView(name); view != nil && len(table.Name.Parts) == 1 {
			x, _ = a.resolveView(ctx, view) // it returns nil with an error
		} else if cached := a.Cache.get(cacheKey{a.Policy, tableEntry, formatNameKey(table.Name)}); cached != nil && !a.Policy.IsViewsOnly() {
			x = cached.access
		}
		if x == nil || x.refusal != nil || len(x.Columns) == 0 {
			continue
		}
		if converted[x] == nil {
			converted[x] = x.toTable(schema, name)
		}
		tables[i] = converted[x]
	}
	return tables
}

func (x *tableAccess) toTable(schema, name string) *engine.Table {
	table := &engine.Table{Schema: schema, Name: name, InSearchPath: schema == "", View: x.Derived || x.System}
	for i, column := range x.Columns {
		if !column.Hidden && !column.Denied {
			table.Columns = append(table.Columns, engine.Column{Name: x.getLabel(i)})
		}
	}
	getLabels := func(names []string) (labels []string) {
		for _, name := range names {
			label := "" // a column that a logical view omits
			if i := slices.IndexFunc(x.Columns, func(column engine.Attribute) bool { return column.Name == name }); i >= 0 {
				label = x.getLabel(i)
			}
			labels = append(labels, label)
		}
		return labels
	}
	for _, key := range x.UniqueKeys {
		table.Indexes = append(table.Indexes, engine.Index{Columns: getLabels(key), Unique: true})
	}
	for _, key := range x.ForeignKeys {
		table.ForeignKeys = append(table.ForeignKeys, engine.ForeignKey{Columns: getLabels(key.Columns)})
	}
	return table
}

// usesLongText reports whether the statement may use a column that has [engine.Attribute.IsLongText].
func (a *statementAnalysis) usesLongText() bool {
	longTextNames := map[string]bool{}
	for _, x := range a.accesses {
		for i := 0; x != nil && i < len(x.Columns); i++ {
			if x.Columns[i].IsLongText {
				longTextNames[strings.ToLower(x.getLabel(i))] = true
			}
		}
	}
	isLongText := func(column ast.Column) bool { return longTextNames[strings.ToLower(column.Name.Last().Text)] }
	return len(longTextNames) > 0 && (len(a.stmt.Stars) > 0 || slices.ContainsFunc(a.stmt.Columns, isLongText))
}
