package explain

import (
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// These bound the work for one statement. Advice ignores what is beyond them.
const (
	maxScans             = 12
	maxPredicatesPerScan = 12
)

// A scan is one use of a table in a query, with what an index on it could serve.
type scan struct {
	table      *engine.Table
	predicates []*predicate
	// disjunctions hold a predicate for each operand of an OR.
	disjunctions [][]*predicate
	joins        []*predicate
	// sortKeys is an order of which only the first limit rows are needed.
	sortKeys []key
	limit    float64
	// isLimitFinal is set if that limit also bounds the lookups in the joined tables.
	isLimitFinal bool

	rowCount, sampleSize float64 // sampleSize is zero until a sample is taken
}

// A scanFinder extracts the scans of a statement.
type scanFinder struct {
	*resolver
	rules  engine.PlanRules
	scans  []*scan
	byItem map[ast.ItemRef]*scan
	// subqueries maps a block to the expression whose value it is.
	subqueries map[int]*ast.Expr
}

// findScans returns the scans of the statement's tables. Views have none.
func findScans(r *resolver, rules engine.PlanRules) (scans []*scan, isComplete bool) {
	f := &scanFinder{resolver: r, rules: rules, byItem: map[ast.ItemRef]*scan{}, subqueries: map[int]*ast.Expr{}}
	stmt := r.stmt
	isComplete = true
	for i, reference := range stmt.Tables {
		table := r.tables[i]
		switch {
		case table == nil || !canHaveIndexes(table) || reference.Item == ast.None:
		case len(f.scans) == maxScans:
			isComplete = false
		default:
			s := &scan{table: table}
			f.scans = append(f.scans, s)
			f.byItem[ast.ItemRef{Block: reference.Block, Item: reference.Item}] = s
		}
	}

	queries := []*ast.Query{stmt.Query}
	for _, expr := range stmt.Exprs {
		if expr.Query != nil {
			queries = append(queries, expr.Query)
			f.subqueries[expr.Query.SingleBlock()] = expr
		}
	}
	for _, cte := range stmt.CTEs {
		queries = append(queries, cte.Query)
	}
	for i, block := range stmt.Blocks {
		for _, condition := range block.Where.Conjuncts() {
			f.addCondition(condition, i, nil)
		}
		for _, item := range block.Items {
			if item.Subquery != nil {
				queries = append(queries, item.Subquery)
			}
		}
	}
	for i := range stmt.Joins {
		f.addJoin(&stmt.Joins[i])
	}
	for _, query := range queries {
		if query.SingleBlock() != ast.None {
			f.addOrder(query)
		}
	}
	return f.scans, isComplete
}

func (f *scanFinder) addJoin(join *ast.Join) {
	for _, condition := range join.On.Conjuncts() {
		f.addCondition(condition, join.Block, join)
	}
	for _, column := range join.Using {
		name := f.stmt.Columns[column].Name.Last().Text
		findInItems := func(first, end int) (reference columnReference, found bool) {
			for item := first; item < end && !found; item++ {
				reference, found = f.resolveInItem(ast.ItemRef{Block: join.Block, Item: item}, name)
			}
			return reference, found
		}
		left, hasLeft := findInItems(join.LeftFirst, join.First)
		right, hasRight := findInItems(join.First, join.End)
		if hasLeft && hasRight {
			f.addEquality(left, right, join.Block, join)
		}
	}
}

// addCondition records a conjunct of a block's WHERE clause, or of join's ON clause.
func (f *scanFinder) addCondition(condition *ast.Expr, block int, join *ast.Join) {
	if left, right, found := f.findJoinedColumns(condition); found {
		f.addEquality(left, right, block, join)
		return
	}
	operands := []*ast.Expr{condition}
	if condition.Kind == ast.Or {
		operands = condition.Operands
	}
	var item ast.ItemRef
	var predicates []*predicate
	for _, operand := range operands {
		p, operandItem := f.newPredicate(operand)
		if p == nil || item.IsResolved() && item != operandItem || len(operands) > maxPredicatesPerScan {
			return
		}
		item = operandItem
		predicates = append(predicates, p)
	}
	s := f.byItem[item]
	switch {
	case s == nil || item.Block != block || isPreserved(item, join) || len(s.predicates)+len(s.disjunctions) == maxPredicatesPerScan:
	case condition.Kind == ast.Or:
		s.disjunctions = append(s.disjunctions, predicates)
	default:
		s.predicates = append(s.predicates, predicates...)
	}
}

// findJoinedColumns recognizes a.x = b.y and a.x IN (SELECT y FROM b).
func (f *scanFinder) findJoinedColumns(condition *ast.Expr) (left, right columnReference, found bool) {
	if len(condition.Operands) != 2 {
		return left, right, false
	}
	other := condition.Operands[1]
	switch {
	case condition.Kind == ast.Comparison && condition.Operator == "=":
	case condition.Kind == ast.In && condition.Operator == "IN" && other.Kind == ast.Subquery && other.Query.SingleBlock() != ast.None:
		items := f.stmt.Blocks[other.Query.SingleBlock()].Select
		if len(items) != 1 {
			return left, right, false
		}
		other = items[0].Expr
	default:
		return left, right, false
	}
	left, hasLeft := f.resolveKey(condition.Operands[0])
	right, hasRight := f.resolveKey(other)
	return left, right, hasLeft && hasRight && left.item != right.item && left.function == "" && right.function == ""
}

// addEquality records that either column can be looked up with the other's values, where the query allows it.
func (f *scanFinder) addEquality(left, right columnReference, block int, join *ast.Join) {
	subquery := f.subqueries[block]
	for _, pair := range [][2]columnReference{{left, right}, {right, left}} {
		inner, outer := pair[0], pair[1]
		s, outerScan := f.byItem[inner.item], f.byItem[outer.item]
		if s == nil || outerScan == nil || isPreserved(inner.item, join) || len(s.joins) == maxPredicatesPerScan {
			continue
		}
		isCorrelated := inner.item.Block != outer.item.Block && inner.item.Block == block && outer.item.Block < block
		isScalarOrLateral := subquery == nil || subquery.Kind == ast.Subquery && (subquery.Parent == nil || subquery.Parent.Kind != ast.In)
		isSemiJoin := subquery != nil && subquery.Kind == ast.Exists && (subquery.Parent == nil || subquery.Parent.Kind == ast.And)
		if inner.item.Block < block && !isSemiJoin { // the subquery does not select the outer table's rows
			continue
		}
		s.joins = append(s.joins, &predicate{key: inner.key, outer: outerScan, isRescanned: isCorrelated && isScalarOrLateral})
	}
}

// isPreserved reports whether join, which may be nil, keeps the item's rows whatever its condition.
func isPreserved(item ast.ItemRef, join *ast.Join) bool {
	if join == nil || item.Block != join.Block {
		return false
	}
	isRight := item.Item >= join.First
	return join.Kind == ast.FullJoin || join.Kind == ast.LeftJoin && !isRight || join.Kind == ast.RightJoin && isRight
}

// addOrder records ORDER BY with a limit, and MIN or MAX, which need only the first rows of an index.
func (f *scanFinder) addOrder(query *ast.Query) {
	block := f.stmt.Blocks[query.SingleBlock()]
	if block.Grouped || block.IsDistinct {
		return
	}
	sortKeys, limit := query.OrderBy, f.getLimit(query)
	if slices.ContainsFunc(block.Select, func(item ast.SelectItem) bool { return hasAggregate(item.Expr) }) {
		first := block.Select[0].Expr
		isExtremum := first.Call != nil && first.Call.Window == nil && (first.Call.BuiltIn == "MIN" || first.Call.BuiltIn == "MAX")
		if !isExtremum || len(block.Select) > 1 || len(block.Items) > 1 || len(first.Operands) != 1 {
			return
		}
		sortKeys = []ast.SortKey{{Expr: first.Operands[0]}}
		limit = 1
	}
	if len(sortKeys) == 0 || len(sortKeys) > maxKeys || limit == 0 {
		return
	}
	var keys []key
	var item ast.ItemRef
	for _, sortKey := range sortKeys {
		reference, found := f.resolveKey(sortKey.Expr)
		if !found || reference.function != "" || item.IsResolved() && item != reference.item {
			return
		}
		item = reference.item
		// An index is also read backwards, so only a mix of directions needs DESC.
		reference.isDescending = sortKey.IsDescending != sortKeys[0].IsDescending
		keys = append(keys, reference.key)
	}
	if s := f.byItem[item]; s != nil {
		s.sortKeys = keys
		s.limit = limit
		s.isLimitFinal = query == f.stmt.Query
	}
}

// getLimit returns the number of rows that the query reads from its ordered input, or zero for all.
func (f *scanFinder) getLimit(query *ast.Query) float64 {
	const assumedLimit = 100
	part := *f.stmt
	part.Query = query
	switch limit := part.FindRowLimit(); {
	case limit.Keyword == "":
		return 0
	case limit.IsConstant && !limit.HasOffset:
		return float64(limit.Count)
	default:
		return float64(limit.Count) + assumedLimit
	}
}

func hasAggregate(expr *ast.Expr) (found bool) {
	expr.Walk(func(node *ast.Expr) bool {
		found = found || node.Call != nil && (node.Call.IsAggregate || node.Call.Window != nil)
		return !found
	})
	return found
}
