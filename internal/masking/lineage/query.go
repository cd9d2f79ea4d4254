package lineage

import (
	"cmp"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A cteState is the analysis of one CTE.
type cteState struct {
	columns []column
	// While the CTE is being analyzed, columns are those of the terms so far.
	// isAssumed is set once a recursive reference has relied on them.
	isInProgress, isAssumed bool
}

// analyzeQuery returns the columns of a query. If the query defines a CTE,
// afterTerm receives the columns of the terms so far.
func (a *analyzer) analyzeQuery(query *ast.Query, afterTerm func([]column)) []column {
	for _, cte := range query.With {
		a.analyzeCTE(cte)
	}
	var columns []column
	if block := query.SingleBlock(); block != ast.None {
		columns = a.analyzeBlock(block, query.OrderBy)
	} else {
		columns = a.analyzeTerms(query, afterTerm)
	}
	for _, clause := range query.Tail {
		a.requireUnmaskedExprs(Computed, clause.Exprs...)
		if clause.Keyword == "FOR JSON" || clause.Keyword == "FOR XML" { // one column holds all the others
			columns = []column{{value: a.embed(clause.Start, mixColumns(clause.Start, columns)), source: noSource}}
		}
	}
	return columns
}

// analyzeTerms covers a set operation, or a query in parentheses.
func (a *analyzer) analyzeTerms(query *ast.Query, afterTerm func([]column)) (columns []column) {
	isDeduplicated := slices.ContainsFunc(query.Terms[1:], func(term ast.Term) bool { return term.Operator != "UNION" || !term.All })
	positionsByName := map[string][]int{}
	for i, term := range query.Terms {
		var termColumns []column
		offset := query.BodySpan.Start
		switch {
		case term.Query == nil:
			termColumns, offset = a.analyzeBlock(term.Block, nil), a.stmt.Blocks[term.Block].Start
		case i == 0:
			termColumns = a.analyzeQuery(term.Query, afterTerm)
		default:
			termColumns, offset = a.analyzeQuery(term.Query, nil), term.Query.Start
		}
		pinInferredPositions(offset, termColumns)
		if query.OrderBy != nil {
			a.indexPositions(positionsByName, termColumns)
		}
		if i == 0 {
			columns = termColumns
			detachColumns(columns)
		} else {
			columns = a.mergeTerm(offset, columns, termColumns, isDeduplicated)
		}
		if afterTerm != nil {
			afterTerm(columns)
		}
	}
	for _, key := range query.OrderBy {
		a.analyzeSetSortKey(key.Expr, columns, positionsByName)
	}
	return columns
}

// indexPositions records the names by which the ORDER BY of a set operation may mean
// each of one term's columns. SQLite accepts any term's aliases and column names.
func (a *analyzer) indexPositions(positionsByName map[string][]int, columns []column) {
	for position, c := range columns {
		for _, name := range []string{c.name, c.impliedName, c.source.Column} {
			key := foldName(name)
			a.chargeName(name)
			a.charge(len(positionsByName[key]))
			if !slices.Contains(positionsByName[key], position) && name != "" {
				positionsByName[key] = append(positionsByName[key], position)
			}
		}
	}
}

// mergeTerm returns the columns of a set operation between left and right.
func (a *analyzer) mergeTerm(offset int, left, right []column, isDeduplicated bool) []column {
	a.chargeColumns(len(left))
	merge := a.either
	if isDeduplicated {
		merge = a.compareAndMerge
	}
	positioned := min(countPositioned(left), countPositioned(right))
	merged := slices.Clone(left[:positioned])
	for i := range merged {
		merged[i].value = merge(offset, left[i].value, right[i].value)
	}
	if positioned == len(left) && positioned == len(right) {
		return merged
	}
	rest := merge(offset, mixColumns(offset, left[positioned:]), mixColumns(offset, right[positioned:]))
	for _, c := range left[positioned:] {
		c.value = rest
		merged = append(merged, c)
	}
	return merged
}

// analyzeSetSortKey covers one ORDER BY key of a set operation, whose names mean the result's columns.
func (a *analyzer) analyzeSetSortKey(key *ast.Expr, columns []column, positionsByName map[string][]int) {
	if found, isPosition := a.findByPosition(key, columns); isPosition {
		a.requireUnmasked(Sorted, key.Start, found.value)
		return
	}
	key.Walk(func(e *ast.Expr) bool {
		if e.Kind != ast.ColumnRef {
			return true
		}
		for _, position := range positionsByName[foldName(a.stmt.Columns[e.Index].Name.Last().Text)] {
			if v := a.getColumnAt(e.Start, columns, position).value; e.Parent != nil && e.Parent.Kind == ast.IsNull {
				a.testNull(e.Start, v)
			} else {
				a.requireUnmasked(Sorted, e.Start, v)
			}
		}
		return true
	})
	if _, isOutput := a.findByOutputName(key, columns); !isOutput {
		a.requireUnmaskedExprs(Sorted, key)
		pinColumns(key.Start, columns)
	}
}

// analyzeCTE returns the state of cte, which it analyzes on first use.
func (a *analyzer) analyzeCTE(cte *ast.CTE) *cteState {
	if state := a.ctes[cte]; state != nil {
		state.isAssumed = state.isAssumed || state.isInProgress
		return state
	}
	state := &cteState{columns: []column{newWildcard(value{})}, isInProgress: true}
	a.ctes[cte] = state
	outerViolation, offset := a.violation, cte.Query.Start
	a.violation = nil
	columns := renameColumns(offset, a.analyzeQuery(cte.Query, func(soFar []column) {
		if !state.isAssumed {
			state.columns = renameColumns(offset, soFar, cte.ColumnAliases)
		}
	}), cte.ColumnAliases)
	if state.isAssumed {
		a.verifyAssumption(offset, state.columns, columns)
	}
	state.columns, state.isInProgress = columns, false
	a.requireUnmaskedExprs(Computed, cte.Exprs...)
	if cte.HasImplicitUse {
		a.requireUnmaskedColumns(Computed, offset, columns)
	}
	a.pinIfAmbiguous(cte, columns)
	a.cteViolation, a.violation = cmp.Or(a.cteViolation, a.violation), outerViolation
	return state
}

// verifyAssumption records a violation if the recursive terms put masked values
// into a column that they were analyzed without.
func (a *analyzer) verifyAssumption(offset int, assumed, actual []column) {
	positioned := countPositioned(assumed)
	for i, c := range actual {
		if i >= positioned || assumed[i].mask != c.mask || (assumed[i].group == nil) != (c.group == nil) {
			a.requireUnmasked(Computed, offset, c.value)
		}
	}
}

// pinIfAmbiguous pins a CTE's columns if a table reference that is not certain to mean it might.
func (a *analyzer) pinIfAmbiguous(cte *ast.CTE, columns []column) {
	if !slices.ContainsFunc(columns, func(c column) bool { return c.group != nil }) {
		return
	}
	a.charge(len(a.stmt.Tables) + len(a.stmt.CTEs))
	name := cte.Name.Text
	isOtherSpelling := func(other string) bool {
		return other != name && (a.mayMatch(other, name) || a.hasUncertainSpelling(name))
	}
	isAmbiguous := slices.ContainsFunc(a.stmt.CTEs, func(other *ast.CTE) bool {
		return isOtherSpelling(other.Name.Text) || a.hasUncertainSpelling(other.Name.Text)
	})
	for _, table := range a.stmt.Tables {
		other := table.Name.Last().Text
		if len(table.Name.Parts) == 1 && (isOtherSpelling(other) || a.hasUncertainSpelling(other) || other == name && table.MaybeCTE) {
			isAmbiguous = true
		}
	}
	if isAmbiguous {
		pinColumns(cte.Query.Start, columns)
	}
}
