package masking

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/masking/lineage"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// wrapperName names the subquery that holds a statement's outermost terms.
const wrapperName = "dbcli_rows"

// wrapQuery moves the outermost terms into a subquery and masks the columns that it selects
// from that, since DISTINCT and set operations need the real values. It reports whether that is possible.
func (w *rewriter) wrapQuery(result *lineage.Result) bool {
	query := w.stmt.Query
	if !w.canSortOutside(query) || slices.ContainsFunc(result.Outputs, func(output lineage.Output) bool { return output.IsWildcard }) {
		return false
	}
	first := query
	for first.Terms[0].Query != nil {
		first = first.Terms[0].Query
	}
	block := &w.stmt.Blocks[first.Terms[0].Block]
	w.removeOutermostOptions(block)

	names, isNamed := w.nameOutputs(block, result.Outputs)
	entries := make([]string, len(names))
	for i, output := range result.Outputs {
		entries[i] = w.maskOutput(wrapperName+"."+names[i], output) + " AS " + w.quote(output.Name)
	}
	for i, key := range query.OrderBy {
		position := result.SortPositions[i]
		if position < 1 || position > len(names) {
			return false
		}
		w.replace(key.Expr.Span, " "+wrapperName+"."+names[position-1]+" ")
	}

	selectClause := " SELECT " + strings.Join(entries, ", ") + " FROM "
	prefix, suffix := selectClause+"(", ") "+wrapperName+" "
	if !isNamed { // only a CTE can rename columns by position on every engine
		prefix, suffix = wrapperName+" ("+strings.Join(names, ", ")+") AS (", ")"+selectClause+wrapperName+" "
		if query.With != nil {
			prefix = ", " + prefix
		} else {
			prefix = "WITH " + prefix
		}
		w.missingCTERefusal = w.newUseError(result.Outputs[slices.IndexFunc(result.Outputs, isCompared)].Origin, query.BodySpan.Start,
			"cannot be deduplicated on this server unless the selected columns have different names", "Give each selected column its own alias.")
	}
	w.insert(query.BodySpan.Start, prefix)
	w.trailingEdits = append(w.trailingEdits, edit{ast.Span{Start: query.BodySpan.End, End: query.BodySpan.End}, suffix})
	return true
}

// canSortOutside reports whether query keeps its rows and their order if its terms become a subquery.
func (w *rewriter) canSortOutside(query *ast.Query) bool {
	if block := query.SingleBlock(); block != ast.None {
		return w.stmt.Blocks[block].Top == (ast.Span{}) || query.OrderBy == nil // TOP needs ORDER BY inside
	}
	// A server may ignore the ORDER BY of (SELECT ... ORDER BY x) in a subquery.
	for inner := query; query.OrderBy == nil && len(inner.Terms) == 1 && inner.Terms[0].Query != nil; {
		if inner = inner.Terms[0].Query; inner.OrderBy != nil {
			return false
		}
	}
	return true
}

// removeOutermostOptions removes MySQL's options that a subquery may not have. None changes a result.
func (w *rewriter) removeOutermostOptions(block *ast.Block) {
	if len(block.Select) == 0 || block.Select[0].Start < block.Start {
		return
	}
	for _, token := range w.stmt.TokensIn(ast.Span{Start: block.Start, End: block.Select[0].Start}) {
		if slices.Contains([]string{"SQL_CACHE", "SQL_NO_CACHE", "SQL_BUFFER_RESULT", "SQL_CALC_FOUND_ROWS", "HIGH_PRIORITY"}, token.Key) {
			w.replace(ast.Span{Start: token.Start, End: token.End}, " ")
		}
	}
}

// nameOutputs returns a different SQL name for each output of block, and whether the
// block's columns have those names. It adds an alias to each expression that lacks one.
func (w *rewriter) nameOutputs(block *ast.Block, outputs []lineage.Output) (names []string, isNamed bool) {
	positionalNames := make([]string, len(outputs))
	var aliases []edit
	isTaken, isNamed := map[string]bool{}, true
	for i, output := range outputs {
		positionalNames[i] = fmt.Sprintf("dbcli_%d", i+1)
		name := w.quote(output.Name)
		if !output.HasExactName {
			item := block.Select[output.SelectItem]
			// A masked column without an alias may get one where it is masked.
			isNamed = isNamed && item.Alias.Text == "" && item.Expr.Kind != ast.StarRef && item.Expr.Kind != ast.ColumnRef
			name = w.quote(positionalNames[i])
			aliases = append(aliases, edit{ast.Span{Start: item.End, End: item.End}, " AS " + name + " "})
		}
		isNamed = isNamed && !isTaken[strings.ToLower(name)]
		isTaken[strings.ToLower(name)] = true
		names = append(names, name)
	}
	if !isNamed {
		return positionalNames, false
	}
	w.trailingEdits = append(w.trailingEdits, aliases...)
	return names, true
}
