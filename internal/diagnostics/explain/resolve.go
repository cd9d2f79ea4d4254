package explain

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A resolver finds the catalog's tables and columns for the names in a statement.
type resolver struct {
	stmt   *ast.Statement
	tables []*engine.Table // parallel to stmt.Tables; nil if unknown
}

// A columnReference is a use of a column that could be an index key.
type columnReference struct {
	item  ast.ItemRef
	table *engine.Table
	key
}

func newResolver(stmt *ast.Statement, tables *catalog.Catalog) *resolver {
	r := &resolver{stmt: stmt, tables: make([]*engine.Table, len(stmt.Tables))}
	for i, table := range stmt.Tables {
		if table.MaybeCTE || table.ColumnAliases {
			continue
		}
		var parts []string
		for _, part := range table.Name.Parts {
			parts = append(parts, engine.Enclose(`"`, part.Text, `"`))
		}
		r.tables[i], _ = tables.Table(strings.Join(parts, ".")) // a system table gets no advice
	}
	return r
}

// resolveKey resolves a column, or LOWER or UPPER of one. A masked column is never
// resolved, so that no sample or estimate depends on its values.
func (r *resolver) resolveKey(expr *ast.Expr) (columnReference, bool) {
	if call := expr.Call; call != nil && isKeyFunction(call.BuiltIn) && len(expr.Operands) == 1 && expr.Operands[0].Kind == ast.ColumnRef {
		reference, found := r.resolveKey(expr.Operands[0])
		reference.function = strings.ToLower(call.BuiltIn)
		return reference, found
	}
	if expr.Kind != ast.ColumnRef {
		return columnReference{}, false
	}
	column := r.stmt.Columns[expr.Index]
	item := r.stmt.ResolveColumn(column, func(table int, name ast.Ident) bool { return findColumn(r.tables[table], name.Text) != nil })
	return r.resolveInItem(item, column.Name.Last().Text)
}

func (r *resolver) resolveInItem(ref ast.ItemRef, name string) (columnReference, bool) {
	item := r.stmt.Item(ref)
	if item == nil || item.Table == ast.None {
		return columnReference{}, false
	}
	table := r.tables[item.Table]
	column := findColumn(table, name)
	return columnReference{ref, table, key{column: column}}, column != nil && column.Mask == ""
}

func isKeyFunction(name string) bool {
	return strings.EqualFold(name, "lower") || strings.EqualFold(name, "upper")
}

// findColumn prefers an exact match to one that differs in letter case. table may be nil.
func findColumn(table *engine.Table, name string) (found *engine.Column) {
	if table == nil {
		return nil
	}
	for i := range table.Columns {
		if column := &table.Columns[i]; column.Name == name || found == nil && strings.EqualFold(column.Name, name) {
			found = column
		}
	}
	return found
}
