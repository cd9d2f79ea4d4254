package masking

import (
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// widenGrouping adds to a GROUP BY that holds the table's key the columns which that
// key determines, since a derived table has no key. The groups stay the same.
func (w *rewriter) widenGrouping(ref reference) {
	block := &w.stmt.Blocks[ref.Block]
	isGrouped := w.findGroupedColumns(ref, block)
	hasKey, additions := false, ""
	for i, column := range ref.access.Columns {
		if column.Key && (!isGrouped[i] || ref.access.masks[i] != policy.MaskNone) {
			return
		}
		hasKey = hasKey || column.Key
		if !isGrouped[i] && (w.namesColumn(ref, i) || !column.Hidden && len(ref.uses.stars) > 0) {
			additions += ", " + ref.quotedName + "." + w.quote(ref.access.getLabel(i))
		}
	}
	if slices.ContainsFunc(ref.uses.names, func(use nameUse) bool { return use.columnIndex == wholeRow }) {
		additions += ", " + ref.quotedName + ".*"
	}
	if hasKey && !ref.ColumnAliases {
		w.insert(block.GroupBySpan.End, additions)
	}
}

// findGroupedColumns reports, for each column of the table, whether GROUP BY lists it by name or position.
func (w *rewriter) findGroupedColumns(ref reference, block *ast.Block) []bool {
	isGrouped := make([]bool, len(ref.access.Columns))
	for _, key := range block.GroupBy {
		e := key.Expr
		if position, ok := w.stmt.IntegerValue(e); ok && position >= 1 && position <= uint64(len(block.Select)) {
			e = block.Select[position-1].Expr
		}
		if e.Kind != ast.ColumnRef || block.HasGroupingSets {
			continue
		}
		if index := ref.findColumn(w.stmt.Columns[e.Index]); index >= 0 {
			isGrouped[index] = true
		}
	}
	return isGrouped
}
