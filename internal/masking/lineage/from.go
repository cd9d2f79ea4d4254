package lineage

import (
	"cmp"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// analyzeFrom analyzes the items of a block and its NATURAL and USING joins, and sets the columns of *.
func (a *analyzer) analyzeFrom(index int) {
	block, state := &a.stmt.Blocks[index], &a.blocks[index]
	var joins []ast.Join
	for _, join := range block.Joins {
		if join := a.stmt.Joins[join]; join.Natural || join.Using != nil {
			joins = append(joins, join)
		}
	}
	// A join comes after those within its operands.
	slices.SortFunc(joins, func(x, y ast.Join) int { return cmp.Or(x.End-y.End, y.First-x.First) })
	// The columns of a join that merges columns move to the segment of its first item.
	segments := make([][]column, len(block.Items))
	for i, item := range block.Items {
		columns := a.getItemColumns(index, i, segments)
		for c := range columns {
			columns[c].source = Source{Item: i, Column: columns[c].name}
			if columns[c].name != "" {
				columns[c].impliedName = ""
			}
		}
		segments[i] = columns
		state.items = append(state.items, a.newRelation(columns))
		a.registerNames(item.Name.Text, columns)
		a.requireUnmaskedExprs(Computed, item.Exprs...)
		for ; len(joins) > 0 && joins[0].End == i+1; joins = joins[1:] {
			join := joins[0]
			left, right := a.takeSegments(segments[join.LeftFirst:join.First]), a.takeSegments(segments[join.First:join.End])
			segments[join.LeftFirst] = a.mergeJoin(join, left, right)
		}
	}
	state.starColumns = a.takeSegments(segments)
	if block.HasReshape {
		a.requireUnmaskedColumns(Computed, block.Start, state.starColumns)
		state.starColumns = []column{newWildcard(value{})}
	}
}

// takeSegments returns the concatenation of segments, and empties them.
func (a *analyzer) takeSegments(segments [][]column) (columns []column) {
	for i, segment := range segments {
		a.chargeColumns(1 + len(segment))
		columns = append(columns, segment...)
		segments[i] = nil
	}
	return columns
}

// getItemColumns returns a new list of the columns of one FROM item.
func (a *analyzer) getItemColumns(block, index int, segments [][]column) []column {
	item := &a.stmt.Blocks[block].Items[index]
	var columns []column
	switch {
	case item.CTE != nil && item.Table != ast.None: // it may be either
		a.markUncertain(block, index, index+1)
		columns = a.copyColumns(a.analyzeCTE(item.CTE).columns)
		if len(a.tables[item.Table].Columns) > 0 {
			columns = slices.Concat([]column{newWildcard(value{})}, columns, a.newTableColumns(item.Table))
		}
		pinColumns(item.Start, columns)
	case item.Table != ast.None:
		return renameColumns(item.Start, a.newTableColumns(item.Table), item.ColumnAliases)
	case item.CTE != nil:
		columns = a.copyColumns(a.analyzeCTE(item.CTE).columns)
	case item.Subquery != nil:
		columns = a.analyzeQuery(item.Subquery, nil)
	case item.AliasedFrom != ast.None:
		a.markUncertain(block, item.AliasedFrom, index)
		columns = a.takeSegments(segments[item.AliasedFrom:index])
		pinColumns(item.Start, columns)
	default:
		columns = []column{newWildcard(value{})}
	}
	detachColumns(columns)
	columns = renameColumns(item.Start, columns, item.ColumnAliases)
	for _, c := range columns {
		if a.isUnreliableColumnName(c.name) {
			c.group.pin(item.Start)
		}
	}
	return columns
}

func (a *analyzer) markUncertain(block, first, end int) {
	state := &a.blocks[block]
	if state.uncertainItems == nil {
		state.uncertainItems = map[int]bool{}
	}
	a.charge(end - first)
	for i := first; i < end; i++ {
		state.uncertainItems[i] = true
	}
}

// A commonColumn is a column that NATURAL or USING makes of one in each operand.
type commonColumn struct {
	column
	left, right int // indexes in the operands, or ast.None if an operand's columns are unknown
}

// mergeJoin records the comparisons of a NATURAL or USING join, and returns its columns.
func (a *analyzer) mergeJoin(join ast.Join, leftColumns, rightColumns []column) []column {
	left, right := a.newRelation(leftColumns), a.newRelation(rightColumns)
	state := &a.blocks[join.Block]
	if state.mergedColumns == nil {
		state.mergedColumns = map[string]column{}
	}
	var common []commonColumn
	for _, name := range a.listCommonNames(join, left, right) {
		l, leftIndex := a.findJoinColumn(join.Start, left, name)
		r, rightIndex := a.findJoinColumn(join.Start, right, name)
		merged := column{value: a.compareAndMerge(join.Start, l.value, r.value), name: cmp.Or(l.name, name), source: l.source}
		switch join.Kind {
		case ast.RightJoin:
			merged.source = r.source
		case ast.FullJoin:
			merged.source = Source{Item: ast.None, Column: name}
		}
		if join.UsingAlias.Text != "" {
			a.requireUnmasked(Unverified, join.Start, merged.value)
		}
		state.mergedColumns[foldName(name)] = merged
		common = append(common, commonColumn{merged, leftIndex, rightIndex})
	}
	columns := a.orderJoinColumns(join, leftColumns, rightColumns, common)
	for i := range columns {
		columns[i].hasInferredPosition = true
	}
	return columns
}

func (a *analyzer) listCommonNames(join ast.Join, left, right *relation) (names []string) {
	for _, index := range join.Using {
		names = append(names, a.stmt.Columns[index].Name.Last().Text)
	}
	if !join.Natural {
		return names
	}
	for _, c := range left.columns {
		if matches, _ := a.findNamed(right, c.name); len(matches) > 0 && !c.isHidden && !right.columns[matches[0]].isHidden {
			names = append(names, c.name)
		}
	}
	// A column whose name is unknown may be compared with any column of the other operand.
	for _, operands := range [][2]*relation{{left, right}, {right, left}} {
		a.charge(len(operands[0].unnamed) * len(operands[1].columns))
		for _, i := range operands[0].unnamed {
			if c := operands[0].columns[i]; !a.isUnreliableColumnName(c.name) {
				a.requireUnmasked(Compared, join.Start, c.value, mixColumns(join.Start, operands[1].columns))
			} else {
				c.group.pin(join.Start)
				pinColumns(join.Start, operands[1].columns)
			}
		}
	}
	return names
}

// findJoinColumn returns the column of one operand that a common name means, and its index.
func (a *analyzer) findJoinColumn(offset int, operand *relation, name string) (found column, index int) {
	indexes, isCertain := a.findNamed(operand, name)
	var others []value
	if !isCertain {
		others = a.findUnnamed(operand, name, offset)
	}
	if len(indexes) == 0 {
		return column{value: mix(offset, others...), source: Source{Item: ast.None, Column: name}}, ast.None
	}
	for _, i := range indexes[1:] {
		others = append(others, operand.columns[i].value)
	}
	found = operand.columns[indexes[0]]
	for _, other := range others {
		found.value = a.either(offset, found.value, other)
	}
	return found, indexes[0]
}

// orderJoinColumns returns the columns of a join in the order in which * lists them.
func (a *analyzer) orderJoinColumns(join ast.Join, left, right []column, common []commonColumn) (columns []column) {
	style := a.stmt.JoinStyle
	if style == ast.OuterOperandFirst {
		if join.Kind == ast.RightJoin {
			left, right = right, left
			for i, c := range common {
				common[i].left, common[i].right = c.right, c.left
			}
		}
		slices.SortStableFunc(common, func(x, y commonColumn) int { return x.left - y.left })
	}
	isCommonLeft, isCommonRight := map[int]bool{}, map[int]bool{}
	for _, c := range common {
		isCommonRight[c.right] = true
		switch {
		case style != ast.CommonColumnsInPlace:
			isCommonLeft[c.left] = true
			columns = append(columns, c.column)
		case c.left != ast.None:
			left[c.left] = c.column
		}
	}
	for _, operand := range []struct {
		columns  []column
		isCommon map[int]bool
	}{{left, isCommonLeft}, {right, isCommonRight}} {
		for i, c := range operand.columns {
			if c.isWildcard { // item.* would repeat the common columns
				c.source = noSource
			}
			if !operand.isCommon[i] {
				columns = append(columns, c)
			}
		}
	}
	return columns
}
