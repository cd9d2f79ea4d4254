package masking

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// deriveTable replaces a table reference with a derived table that has only masked values.
func (w *rewriter) deriveTable(ref reference) {
	sql := w.stmt.SQL
	start, alias := ref.Ref.Start, cmp.Or(w.stmt.Text(ref.AliasSpan), ref.quotedName)
	if ref.Form == ast.TableStatement {
		start += len("TABLE")
	}
	from := ref.access.SQL + " " + ref.quotedName
	if ref.Decorated() {
		from = sql[start:ref.Name.Start] + " " + ref.access.SQL + " " + sql[ref.Name.End:ref.Ref.End] + " " + ref.quotedName + " " + w.stmt.Text(ref.Tail)
	}
	text := "(SELECT " + w.buildSelectList(ref, true) + " FROM " + from + ") "
	switch ref.Form {
	case ast.TableStatement:
		text = "SELECT * FROM " + text + alias
	case ast.FromItem:
		text += alias
	}
	w.replace(ast.Span{Start: ref.Ref.Start, End: ref.Tail.End}, text)
	if ref.Alias.Text == "" {
		w.dropSchemas(ref)
	}
	if w.rules.GroupsByTableKey && w.stmt.Blocks[ref.Block].Grouped {
		w.widenGrouping(ref)
	}
}

// excludeHiddenColumns expands the stars over a derived table that has a hidden column,
// such as rowid, since that column is no longer hidden from them.
func (w *rewriter) excludeHiddenColumns(ref reference) error {
	var visible []string
	hiddenName := ""
	for i, column := range ref.access.Columns {
		switch {
		case !w.keepsColumn(ref, i):
		case column.Hidden:
			hiddenName = column.Name
		default:
			visible = append(visible, ref.quotedName+"."+w.quote(ref.access.getLabel(i)))
		}
	}
	if hiddenName == "" {
		return nil
	}
	usesRow := w.rules.RowTypes && slices.ContainsFunc(ref.uses.names, func(use nameUse) bool { return use.columnIndex == wholeRow })
	isInexpandable := func(star ast.Star) bool { return ref.uses.hasUnnamedUse || !w.canExpandStar(ref, star) }
	if usesRow || slices.ContainsFunc(ref.uses.stars, isInexpandable) {
		return fault.New(fault.Policy, "%.100q has masked columns, so its whole row cannot be used together with %.100q", ref.Name.String(), hiddenName).
			WithHint("List the columns that you need.")
	}
	w.expandStars(ref, strings.Join(visible, ", "))
	return nil
}

// dropSchemas shortens schema.table.column and schema.table.*, since a derived table is in no schema.
func (w *rewriter) dropSchemas(ref reference) {
	drop := func(qualifier []ast.Ident, span ast.Span) {
		n := len(qualifier)
		if n < 2 || !strings.EqualFold(qualifier[n-1].Text, ref.Name.Last().Text) || !strings.EqualFold(qualifier[n-2].Text, ref.access.Schema) {
			return
		}
		const keptTokens = 3 // table, dot, column
		tokens := w.stmt.TokensIn(span)
		w.replace(ast.Span{Start: span.Start, End: tokens[len(tokens)-keptTokens].Start}, " ")
	}
	for _, column := range w.stmt.Columns {
		drop(column.Name.Parts[:len(column.Name.Parts)-1], column.Name.Span)
	}
	for _, star := range w.stmt.Stars {
		if !star.Implicit {
			drop(star.Qualifier, star.Span)
		}
	}
}

// buildSelectList lists a table's columns with their masks. With includeHidden it
// adds the hidden columns that the statement names.
func (w *rewriter) buildSelectList(ref reference, includeHidden bool) string {
	var list []string
	for i, column := range ref.access.Columns {
		if !w.keepsColumn(ref, i) || column.Hidden && !includeHidden {
			continue
		}
		value := ref.quotedName + "." + w.quote(column.Name)
		if mask := ref.access.masks[i]; mask != policy.MaskNone || column.Hidden || ref.access.labels != nil {
			value = w.buildMaskedValue(value, column, mask) + " AS " + w.quote(ref.access.getLabel(i))
		}
		list = append(list, value)
	}
	return strings.Join(list, ", ")
}

// keepsColumn reports whether a column belongs in the table's replacement. One that the
// login may not read stays only if the statement uses it, which then fails as it would have.
func (w *rewriter) keepsColumn(ref reference, column int) bool {
	attribute := ref.access.Columns[column]
	return !attribute.Hidden && (!attribute.Denied || ref.uses.mayReach(wholeRow)) || w.namesColumn(ref, column)
}

// namesColumn reports whether the statement names a column of this table.
func (w *rewriter) namesColumn(ref reference, column int) bool {
	return slices.ContainsFunc(w.stmt.Columns, func(c ast.Column) bool {
		if ref.access.Columns[column].Hidden && len(c.Name.Parts) == 1 && (c.Block != ref.Block || len(w.stmt.Blocks[ref.Block].Items) > 1) {
			return false // another table may have a visible column of this name
		}
		return ref.findColumn(c) == column
	})
}

// findColumn returns the index of the table's column that c would mean, or -1.
func (ref reference) findColumn(c ast.Column) int {
	parts := c.Name.Parts
	if len(parts) > 1 && !strings.EqualFold(parts[len(parts)-2].Text, getQualifier(ref.Table)) {
		return -1
	}
	return ref.access.findColumn(c.Name.Last().Text)
}
