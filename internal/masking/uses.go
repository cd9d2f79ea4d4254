package masking

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/masking/lineage"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// wholeRow is the column index that means every column of a table.
const wholeRow = -1

// tableUses lists where a statement may reach one table's masked columns. It goes by
// names and ignores scopes, so it may list too much but never too little. Masking at
// the table relies on this alone, and stays safe even if package lineage misreads a name.
type tableUses struct {
	names []nameUse
	stars []ast.Star
	// hasUnnamedUse is set when columns take part with no name or star: in a natural
	// join, or renamed by position.
	hasUnnamedUse bool
}

type nameUse struct {
	ast.Column
	columnIndex int // in the table, or wholeRow
}

func (u tableUses) isEmpty() bool { return len(u.names) == 0 && len(u.stars) == 0 && !u.hasUnnamedUse }

// mayReach reports whether the masked column with this index may be used.
func (u tableUses) mayReach(column int) bool {
	return u.hasUnnamedUse || len(u.stars) > 0 ||
		slices.ContainsFunc(u.names, func(use nameUse) bool { return use.columnIndex == column || use.columnIndex == wholeRow })
}

// getQualifier returns the name that qualifies a table's columns.
func getQualifier(table ast.Table) string {
	if table.Alias.Text != "" {
		return table.Alias.Text
	}
	return table.Name.Last().Text
}

func findUses(stmt *ast.Statement, table ast.Table, access *tableAccess) (uses tableUses) {
	qualifier := getQualifier(table)
	for _, column := range stmt.Columns {
		if index, isUsed := access.findUse(column, table); isUsed {
			uses.names = append(uses.names, nameUse{column, index})
		}
	}
	for _, star := range stmt.Stars {
		if n := len(star.Qualifier); n > 0 && mayEqualIdentifier(star.Qualifier[n-1].Text, qualifier) ||
			n == 0 && (star.Block == table.Block || !star.IsWholeItem && !star.Implicit) {
			uses.stars = append(uses.stars, star)
		}
	}
	uses.hasUnnamedUse = table.ColumnAliases || table.Form == ast.Argument ||
		slices.ContainsFunc(stmt.Blocks[table.Block].Joins, func(join int) bool { return stmt.Joins[join].Natural })
	return uses
}

// findUse returns the index of the masked column of table that column may mean.
func (x *tableAccess) findUse(column ast.Column, table ast.Table) (index int, isUsed bool) {
	parts, qualifier := column.Name.Parts, getQualifier(table)
	for i, part := range parts {
		isQualified := i > 0 && mayEqualIdentifier(parts[i-1].Text, qualifier)
		if index := x.findMaskedColumn(part.Text); index >= 0 && (i == 0 || isQualified) {
			return index, true
		}
		// An unknown name after the table's may be a function of its row.
		if (isQualified || column.Indirect && len(parts) == 1) && !x.hasColumn(part.Text) && (x.foldsNames || x.findColumn(part.Text) < 0) {
			return wholeRow, true
		}
	}
	// A name such as the user of mysql.user is a column, on an engine that has no whole rows.
	isOwnColumn := !x.foldsNames && x.findColumn(parts[0].Text) >= 0
	return wholeRow, len(parts) == 1 && !isOwnColumn && mayEqualIdentifier(parts[0].Text, qualifier)
}

// hasColumn reports whether a column has exactly this spelling.
func (x *tableAccess) hasColumn(name string) bool {
	index := x.findColumn(name)
	return index >= 0 && x.getLabel(index) == name
}

// findMaskedColumn returns the index of the masked column that a server might take name for, or -1.
func (x *tableAccess) findMaskedColumn(name string) int {
	if index := x.findColumn(name); index >= 0 && x.getLabel(index) == name {
		if x.masks[index] != policy.MaskNone {
			return index
		}
		if !lineage.IsASCII(name) {
			return -1
		}
	}
	for i, mask := range x.masks {
		if mask != policy.MaskNone && mayEqualIdentifier(x.getLabel(i), name) {
			return i
		}
	}
	return -1
}

// mayEqualIdentifier reports whether some server might take two names for one.
// Collations ignore accents, width and more, so any name beyond ASCII might equal any other.
func mayEqualIdentifier(a, b string) bool {
	return strings.EqualFold(strings.TrimRight(a, " "), strings.TrimRight(b, " ")) || !lineage.IsASCII(a) || !lineage.IsASCII(b)
}

func isWithin(inner, outer ast.Span) bool {
	return outer.Start <= inner.Start && inner.End <= outer.End
}
