package masking

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// maskInPlace masks each use of a table's masked columns where it occurs, if all are
// select items or null tests, and reports whether they are. The table then stays,
// with what a derived table lacks: its key, indexes and hidden columns.
func (w *rewriter) maskInPlace(ref reference) bool {
	if ref.uses.hasUnnamedUse || ref.Item == ast.None || !hasUniqueName(w.stmt.Blocks[ref.Block].Items, ref.Item) ||
		slices.ContainsFunc(ref.uses.stars, func(star ast.Star) bool { return !w.canExpandStar(ref, star) }) {
		return false
	}
	var edits []edit
	for _, use := range ref.uses.names {
		replacement, ok := w.buildReplacement(ref, use)
		if !ok {
			return false
		}
		edits = append(edits, replacement)
	}
	w.edits = append(w.edits, edits...)
	if len(ref.uses.stars) > 0 {
		w.expandStars(ref, w.buildSelectList(ref, false))
	}
	return true
}

// expandStars replaces the table's part of each star with list.
func (w *rewriter) expandStars(ref reference, list string) {
	for _, star := range ref.uses.stars {
		if len(star.Qualifier) > 0 {
			w.replace(star.Span, " "+list+" ")
		} else {
			w.getStarLists(star)[ref.Item] = list
		}
	}
}

func hasUniqueName(items []ast.Item, index int) bool {
	for i, other := range items {
		if i != index && strings.EqualFold(other.Name.Text, items[index].Name.Text) {
			return false
		}
	}
	return canQualify(items[index])
}

// canQualify reports whether item's name is certain. The server may have another for a function with no alias.
func canQualify(item ast.Item) bool { return item.Name.Text != "" && (item.HasAlias || !item.Function) }

// buildReplacement returns the edit that masks one use, if that is certain to keep its meaning.
func (w *rewriter) buildReplacement(ref reference, use nameUse) (replacement edit, ok bool) {
	name, parts := use.Name.Last().Text, use.Name.Parts
	if use.columnIndex == wholeRow || use.Field || len(parts) > 2 || len(parts) == 2 && parts[0].Text != getQualifier(ref.Table) ||
		ref.access.findColumn(name) != use.columnIndex || ref.access.foldsNames && !ref.access.hasColumn(name) || ref.access.Columns[use.columnIndex].Hidden {
		return edit{}, false
	}
	written, column, mask := w.stmt.Text(use.Name.Span), ref.access.Columns[use.columnIndex], ref.access.masks[use.columnIndex]
	if mask != policy.MaskWithheld && (column.Text || column.Binary) && isNullTest(use.Expr.Parent) {
		// Left as it is, the test could make the server read rows in the order of the column's index.
		return edit{use.Name.Span, "(" + w.buildMaskedValue(written, column, policy.MaskRedact) + ")"}, true
	}
	if !use.IsWholeItem || use.Clause != ast.SelectList || use.Block != ref.Block || use.Expr.IsParenthesized {
		return edit{}, false
	}
	item := findSelectItem(w.stmt.Blocks[ref.Block].Select, use.Name.Start)
	masked := " " + w.buildMaskedValue(written, column, mask) + " "
	switch following := w.stmt.TokensIn(ast.Span{Start: use.Name.End, End: item.End}); {
	case item.Alias.Text == "" && w.rules.KeepsDeclaredNames:
		name = ref.access.getLabel(use.columnIndex)
	case item.Alias.Text == "":
	case len(following) > 0 && following[0].Key == "AS":
		return edit{use.Name.Span, masked}, true
	default: // MySQL would join a constant mask with an alias that is a string
		name = item.Alias.Text
	}
	return edit{item.Span, masked + "AS " + w.quote(name) + " "}, true
}

// isNullTest reports whether e, which may be nil, depends only on whether its operand is NULL.
func isNullTest(e *ast.Expr) bool {
	return e != nil && (e.Kind == ast.IsNull || e.Call != nil && e.Call.BuiltIn == "COUNT" && !e.Call.IsDistinct && len(e.Children()) == 1)
}

// findSelectItem returns the item that contains offset. There must be one.
func findSelectItem(items []ast.SelectItem, offset int) ast.SelectItem {
	index, _ := slices.BinarySearchFunc(items, offset, func(item ast.SelectItem, offset int) int { return item.End - 1 - offset })
	return items[index]
}

// canExpandStar reports whether star is a select item whose columns are certain.
func (w *rewriter) canExpandStar(ref reference, star ast.Star) bool {
	block := &w.stmt.Blocks[ref.Block]
	if !star.IsWholeItem || star.Block != ref.Block {
		return false
	}
	if item := findSelectItem(block.Select, star.Start); item.Span != star.Span || w.expandedStars[item.Expr.Index] {
		return false
	}
	if n := len(star.Qualifier); n > 0 {
		return star.Qualifier[n-1].Text == getQualifier(ref.Table)
	}
	if _, isChecked := w.starLists[star.Span]; isChecked {
		return true
	}
	names := map[string]bool{}
	for _, item := range block.Items {
		name := strings.ToLower(item.Name.Text)
		if names[name] || !canQualify(item) {
			return false
		}
		names[name] = true
	}
	return !w.mergesColumns(block)
}

// mergesColumns reports whether block has a join that makes one column of two.
func (w *rewriter) mergesColumns(block *ast.Block) bool {
	return slices.ContainsFunc(block.Joins, func(join int) bool { return w.stmt.Joins[join].Natural || w.stmt.Joins[join].Using != nil })
}

// getStarLists returns the select lists that replace an unqualified star, one for each FROM item.
func (w *rewriter) getStarLists(star ast.Star) []string {
	if w.starLists[star.Span] == nil {
		for _, item := range w.stmt.Blocks[star.Block].Items {
			w.starLists[star.Span] = append(w.starLists[star.Span], w.quote(item.Name.Text)+".*")
		}
	}
	return w.starLists[star.Span]
}
