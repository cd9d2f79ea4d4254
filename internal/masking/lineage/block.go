package lineage

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A blockState is what name resolution needs to know of a block that is being analyzed.
type blockState struct {
	items []*relation // those analyzed so far
	// uncertainItems are the items whose columns may not be in scope, such as those behind a join's alias.
	uncertainItems map[int]bool
	starColumns    []column
	mergedColumns  map[string]column // of NATURAL and USING, by folded name

	aliases      map[string][]int // the indexes of select items, by folded alias
	outputByItem map[int]column   // of the select items analyzed so far
	// impliedOutputs are the masked select items that have only an implied name, by folded name.
	impliedOutputs map[string][]column
	currentItem    int // the select item that is being analyzed, or ast.None
	// mayPreferAliases is set in the clauses where an alias may hide a column.
	mayPreferAliases bool
}

// analyzeBlock returns the columns of a block. orderBy is that of its query, if it is the only term.
func (a *analyzer) analyzeBlock(index int, orderBy []ast.SortKey) []column {
	block, state := &a.stmt.Blocks[index], &a.blocks[index]
	*state = blockState{aliases: map[string][]int{}, outputByItem: map[int]column{}, impliedOutputs: map[string][]column{}, currentItem: ast.None}
	for i, item := range block.Select {
		if key := foldName(item.Alias.Text); item.Alias.Text != "" {
			state.aliases[key] = append(state.aliases[key], i)
		}
	}
	a.analyzeFrom(index)
	outputs := a.analyzeSelectList(index)
	for _, join := range block.Joins {
		a.requireUnmaskedExprs(Computed, a.stmt.Joins[join].On)
	}
	a.requireUnmaskedExprs(Computed, block.Where)

	state.mayPreferAliases = true
	a.analyzeGroupBy(index, outputs)
	a.requireUnmaskedExprs(Computed, block.Having)
	a.requireUnmaskedExprs(Computed, block.Other...)
	for _, window := range block.Windows {
		a.analyzeWindow(window)
	}
	if block.IsDistinct {
		pinInferredPositions(block.Start, outputs)
		a.requireGroupableKeys(block.Start, outputs)
	}
	for _, key := range block.DistinctOn {
		a.requireGroupable(key.Start, a.resolveSortKey(index, key, outputs).value)
	}
	for _, key := range orderBy {
		a.requireUnmasked(Sorted, key.Expr.Start, a.resolveSortKey(index, key.Expr, outputs).value)
	}
	return outputs
}

func (a *analyzer) analyzeSelectList(index int) (outputs []column) {
	block, state := &a.stmt.Blocks[index], &a.blocks[index]
	if block.Values != nil {
		return []column{newWildcard(a.embed(block.Start, a.evaluateAll(block.Values)...))}
	}
	for i, item := range block.Select {
		state.currentItem = i
		columns := a.analyzeSelectItem(item)
		for c := range columns {
			columns[c].selectItem = i
		}
		if item.Alias.Text != "" && len(columns) == 1 {
			state.outputByItem[i] = columns[0]
			a.registerNames("", columns)
			if a.hasUncertainSpelling(item.Alias.Text) || len(item.Alias.Text) > maxNameLength {
				pinColumns(item.Start, columns)
			}
		}
		if len(columns) == 1 && columns[0].name == "" && columns[0].isMasked() {
			key := foldName(columns[0].impliedName)
			state.impliedOutputs[key] = append(state.impliedOutputs[key], columns[0])
		}
		outputs = append(outputs, columns...)
	}
	state.currentItem = ast.None
	return outputs
}

// analyzeSelectItem returns the columns of one select item. In a view, they are withheld if it has a violation.
func (a *analyzer) analyzeSelectItem(item ast.SelectItem) []column {
	if !a.IsView {
		return a.evaluateSelectItem(item)
	}
	outerViolation := a.violation
	a.violation = nil
	columns := a.evaluateSelectItem(item)
	if a.violation != nil {
		a.result.HasComputation = true
		for i := range columns {
			columns[i].value = value{mask: policy.MaskWithheld, origin: a.violation.Origin}
		}
	}
	a.violation = outerViolation
	return columns
}

func (a *analyzer) evaluateSelectItem(item ast.SelectItem) []column {
	e := item.Expr
	output := column{source: noSource}
	switch e.Kind {
	case ast.StarRef:
		return a.expandStarExpr(e)
	case ast.ColumnRef:
		output = a.resolveColumn(a.stmt.Columns[e.Index])
		output.isHidden, output.isWildcard = false, false
	default:
		output.value = a.evaluate(e)
		output.isWildcard = e.Kind == ast.Operation && a.stmt.SQL[e.End-1] == '*' // as in (x).f.*
	}
	output.impliedName = a.getImpliedName(item, output.name)
	output.name, output.hasInferredPosition = a.getOutputName(item.Alias.Text, e), false
	// HAVING and ORDER BY may find an item with no alias by its name. Resolution sees that only for the block's own columns.
	if item.Alias.Text == "" && (output.name == "" || output.source == noSource && !a.RowTypes) {
		output.group.pin(item.Start)
	}
	return []column{output}
}

// getOutputName returns the name of a select item's column, or "" if it is not certain.
func (a *analyzer) getOutputName(alias string, e *ast.Expr) string {
	switch {
	case alias != "":
		return alias
	case e.Kind == ast.Cast && a.RowTypes && e.Operands[0].Kind == ast.ColumnRef:
		return a.getOutputName("", e.Operands[0])
	case e.Kind == ast.ColumnRef && (a.FoldsNames || !e.IsParenthesized), e.Kind == ast.Field && a.RowTypes:
		return a.stmt.Columns[e.Index].Name.Last().Text
	case e.Call != nil && a.RowTypes && (e.Call.IsAggregate || e.Call.Window != nil):
		return e.Call.Name.Last().Text
	}
	return ""
}

func (a *analyzer) analyzeGroupBy(index int, outputs []column) {
	block := &a.stmt.Blocks[index]
	var keys []column
	for _, key := range block.GroupBy {
		key.Expr.Walk(func(e *ast.Expr) bool {
			if a.isGroupingSet(e) {
				return true
			}
			found, isPosition := a.findByPosition(e, outputs)
			if isPosition {
				a.addReference(index, found, Reference{Span: e.Span, Clause: ast.GroupBy, IsIndirect: true})
			} else {
				found = a.evaluateKey(e)
			}
			if key.IsDescending { // MariaDB and MySQL 5.7 sort by it
				a.requireUnmasked(Sorted, e.Start, found.value)
			}
			if block.HasGroupingSets || e != key.Expr { // a key that some sets omit determines no other column
				found.keySize = 0
			}
			keys = append(keys, found)
			return false
		})
	}
	if len(keys) > 0 {
		a.requireGroupableKeys(block.GroupBy[0].Expr.Start, keys)
	}
}

// isGroupingSet reports whether e, in GROUP BY, is a list of keys.
func (a *analyzer) isGroupingSet(e *ast.Expr) bool {
	if e.Kind == ast.Row {
		return true
	}
	if e.Call == nil || len(e.Call.Name.Parts) > 1 || e.Call.Name.Last().Quoted || e.Parent != nil {
		return false
	}
	name := strings.ToUpper(e.Call.Name.Last().Text)
	return (name == "ROLLUP" || name == "CUBE") && e.Call.Known
}

// requireGroupableKeys covers the keys of GROUP BY or DISTINCT. A column is
// exempt if the keys include its table's primary key, which determines it.
func (a *analyzer) requireGroupableKeys(offset int, keys []column) {
	listed, listedCounts, isDetermined := map[Source]bool{}, map[int]int{}, map[int]bool{}
	for _, key := range keys {
		if item := key.source.Item; key.keySize > 0 && !listed[key.source] {
			listed[key.source] = true
			listedCounts[item]++
			isDetermined[item] = listedCounts[item] == key.keySize
		}
	}
	for _, key := range keys {
		if listed[key.source] || !isDetermined[key.source.Item] || key.group == nil {
			a.requireGroupable(offset, key.value)
		}
	}
}

func (a *analyzer) evaluateKey(e *ast.Expr) column {
	if e.Kind == ast.ColumnRef {
		return a.resolveColumn(a.stmt.Columns[e.Index])
	}
	return column{value: a.evaluate(e), source: noSource}
}

// resolveSortKey returns the column that a key of ORDER BY or DISTINCT ON means.
func (a *analyzer) resolveSortKey(block int, key *ast.Expr, outputs []column) column {
	found, isOutput := a.findByPosition(key, outputs)
	if !isOutput {
		found, isOutput = a.findByOutputName(key, outputs)
	}
	if isOutput {
		a.addReference(block, found, Reference{Span: key.Span, Clause: ast.OrderBy, IsIndirect: true})
		return found
	}
	found = a.evaluateKey(key)
	if a.stmt.Query != nil && block == a.stmt.Query.SingleBlock() {
		a.charge(len(outputs))
		items := a.stmt.Blocks[block].Select
		a.sortPositions[key] = 1 + slices.IndexFunc(outputs, func(c column) bool {
			isSameColumn := c.source == found.source && c.source.Column != ""
			return isSameColumn || !c.isWildcard && len(items) > 0 && a.stmt.Text(items[c.selectItem].Expr.Span) == a.stmt.Text(key.Span)
		})
	}
	return found
}

// findByPosition reports whether key may be the position of an output, and returns that output.
func (a *analyzer) findByPosition(key *ast.Expr, outputs []column) (found column, isPosition bool) {
	if position, ok := a.stmt.IntegerValue(key); ok {
		index := int(min(position, maxSteps)) - 1
		a.sortPositions[key] = index + 1
		return a.getColumnAt(key.Start, outputs, index), true
	}
	// SQLite also takes +1, 0x1, 1 COLLATE c and likely(1) for positions.
	hasNumber, isConstant := false, true
	key.Walk(func(e *ast.Expr) bool {
		switch {
		case e.Kind == ast.Literal:
			hasNumber = hasNumber || strings.ContainsAny(a.stmt.SQL[e.Start:e.Start+1], "0123456789")
		case e.Kind != ast.Operation && (e.Call == nil || !strings.Contains(e.Call.BuiltIn, "LIKEL")):
			isConstant = false
		}
		return isConstant
	})
	if !hasNumber || !isConstant {
		return column{}, false
	}
	a.charge(len(outputs))
	return newWildcard(mixColumns(key.Start, outputs)), true
}

// getColumnAt returns the column at index, or a wildcard for those that could be there.
func (a *analyzer) getColumnAt(offset int, columns []column, index int) column {
	a.charge(len(columns))
	if index < 0 {
		return newWildcard(value{})
	}
	positioned := countPositioned(columns)
	if index < positioned {
		return columns[index]
	}
	return newWildcard(mixColumns(offset, columns[positioned:]))
}

// findByOutputName reports whether key is a bare name that an output has, and returns
// that output. In ORDER BY, every engine prefers it to a column of a FROM item.
func (a *analyzer) findByOutputName(key *ast.Expr, outputs []column) (found column, isOutput bool) {
	if key.Kind != ast.ColumnRef || key.IsParenthesized || len(a.stmt.Columns[key.Index].Name.Parts) > 1 {
		return column{}, false
	}
	a.charge(len(outputs))
	name := a.stmt.Columns[key.Index].Name.Last().Text
	position := slices.IndexFunc(outputs, func(c column) bool { return c.name == name })
	if position < 0 {
		return column{}, false
	}
	found = outputs[position]
	for _, other := range outputs {
		if (found.isMasked() || other.isMasked()) && a.mayMatch(other.name, name) {
			found.value = a.either(key.Start, found.value, other.value)
		}
	}
	if position < countPositioned(outputs) {
		a.sortPositions[key] = position + 1
	}
	return found, true
}
