package masking

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/masking/lineage"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// maskOutputs masks the result's columns that hold real values because the statement compares them.
func (w *rewriter) maskOutputs(result *lineage.Result) error {
	for _, lookup := range result.HashLookups {
		if lookup.IsCompared {
			w.surroundWithMask(lookup.Span, lookup.Origin, policy.MaskHash, "")
		}
	}
	first := slices.IndexFunc(result.Outputs, isCompared)
	if first < 0 {
		return nil
	}
	var isMasked bool
	if block := w.stmt.Query.SingleBlock(); block != ast.None && canMaskSelectList(w.stmt, &w.stmt.Blocks[block]) {
		isMasked = w.maskSelectList(&w.stmt.Blocks[block], result)
	} else {
		isMasked = w.wrapQuery(result)
	}
	if !isMasked {
		return w.newUseError(result.Outputs[first].Origin, w.stmt.Query.BodySpan.Start, problemUnverified,
			"Give each table an alias, list the columns as alias.column, and sort only by selected columns.")
	}
	return nil
}

// canMaskSelectList reports whether block has a written select list that decides no rows.
func canMaskSelectList(stmt *ast.Statement, block *ast.Block) bool {
	return !block.IsDistinct && stmt.TokensIn(block.Span)[0].Key == "SELECT"
}

func isCompared(output lineage.Output) bool { return output.IsCompared }

// maskOutput returns the expression that masks sql, which gives the values of output.
func (w *rewriter) maskOutput(sql string, output lineage.Output) string {
	if !output.IsCompared {
		return sql
	}
	return w.buildMaskedValue(sql, w.accesses[output.Origin.Table].Columns[output.Origin.Column], output.Mask)
}

// surroundWithMask masks the expression in span with two insertions, so that edits within it remain possible.
func (w *rewriter) surroundWithMask(span ast.Span, origin lineage.Origin, mask policy.Mask, suffix string) {
	const placeholder = "\x00"
	before, after, _ := strings.Cut(w.buildMaskedValue(placeholder, w.accesses[origin.Table].Columns[origin.Column], mask), placeholder)
	w.insert(span.Start, " "+before)
	w.insert(span.End, strings.ReplaceAll(after, placeholder, w.stmt.Text(span))+suffix+" ")
}

// maskSelectList masks the compared items of the outermost block, and reports whether that is possible.
func (w *rewriter) maskSelectList(block *ast.Block, result *lineage.Result) bool {
	outputsByItem := make([][]lineage.Output, len(block.Select))
	for _, output := range result.Outputs {
		outputsByItem[output.SelectItem] = append(outputsByItem[output.SelectItem], output)
	}
	for i, item := range block.Select {
		outputs := outputsByItem[i]
		switch {
		case !slices.ContainsFunc(outputs, isCompared):
		case item.Expr.Kind == ast.StarRef:
			list, ok := w.listStarOutputs(block, outputs)
			if !ok {
				return false
			}
			w.expandedStars[item.Expr.Index] = true
			w.replace(item.Span, " "+list+" ")
		case item.Alias.Text == "":
			w.surroundWithMask(item.ExprSpan, outputs[0].Origin, outputs[0].Mask, " AS "+w.quote(outputs[0].Name))
		default:
			w.surroundWithMask(item.ExprSpan, outputs[0].Origin, outputs[0].Mask, "")
		}
	}
	// GROUP BY 1 or GROUP BY token would now mean the mask, so each becomes alias.column.
	for _, reference := range result.References {
		sql, isQualified := w.buildSourceReference(block, reference.Source)
		prefersColumns := reference.Clause != ast.OtherClause && reference.Clause != ast.OrderBy && reference.Clause != ast.Having
		if sql == "" || reference.IsNested && (reference.IsIndirect || !isQualified) || !isQualified && !prefersColumns {
			return false
		}
		w.replace(reference.Span, " "+sql+" ")
	}
	return true
}

// buildSourceReference returns SQL for a column of a FROM item, or "" if there is none.
func (w *rewriter) buildSourceReference(block *ast.Block, source lineage.Source) (sql string, isQualified bool) {
	switch {
	case source.Column == "":
		return "", false
	case source.Item == ast.None || !canQualify(block.Items[source.Item]):
		return w.quote(source.Column), false
	}
	return w.quote(block.Items[source.Item].Name.Text) + "." + w.quote(source.Column), true
}

// listStarOutputs returns a select list for the outputs of one star.
func (w *rewriter) listStarOutputs(block *ast.Block, outputs []lineage.Output) (list string, ok bool) {
	// An item with no compared column stays item.*, which needs no column names.
	needsList := map[int]bool{ast.None: true}
	for _, output := range outputs {
		needsList[output.Source.Item] = needsList[output.Source.Item] || output.IsCompared
	}
	hasMerges := w.mergesColumns(block)
	var entries []string
	listed := map[string]bool{}
	for i, output := range outputs {
		if item := output.Source.Item; !needsList[item] && !hasMerges && canQualify(block.Items[item]) {
			if i == 0 || outputs[i-1].Source.Item != item {
				entries = append(entries, w.quote(block.Items[item].Name.Text)+".*")
			}
			continue
		}
		sql, _ := w.buildSourceReference(block, output.Source)
		if sql == "" || output.IsWildcard || listed[strings.ToLower(sql)] {
			return "", false
		}
		listed[strings.ToLower(sql)] = true
		entries = append(entries, w.maskOutput(sql, output)+" AS "+w.quote(output.Name))
	}
	return strings.Join(entries, ", "), true
}
