package joincheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A graph is the row sources of one block and the equalities between them. A subquery
// or CTE that only joins, filters and projects is inlined.
type graph struct {
	*checker
	nodes      []*node
	equalities []equality
	depth      int
}

// A node is a table, or a subquery that is not inlined. Its column names are in lower case.
type node struct {
	index       int
	label       string
	keys        [][]string // unique; an empty key means at most one row
	foreignKeys []string   // the columns of all of them
	// isOpaque is set if its keys are unknown, so that it is never reported as a to-many side.
	isOpaque   bool
	isTable    bool
	isOptional bool // it is the right operand of a left join
	// isNarrowed is set by a condition that is usually meant to pick one row, such as the latest.
	isNarrowed bool
	isFiltered bool // some column equals a constant
}

type column struct {
	node *node
	name string
}

// A value is what an expression reads.
type value struct {
	columns      []column
	isColumn     bool // it is one column, or a cast of one
	isUnresolved bool
	hasSubquery  bool
}

// An equality says that target has one value for each value of source.
type equality struct {
	source value
	target column
}

// A source is one FROM item.
type source struct {
	item    *ast.Item
	outputs map[string]value
	names   []string // of outputs, in order
	// open is the node that may have columns besides outputs, or nil.
	open  *node
	nodes []*node
}

// A scope is one use of a block.
type scope struct {
	block   *ast.Block
	sources []*source
	parent  *scope
}

func newGraph(c *checker) *graph { return &graph{checker: c} }

func (s *source) addOutput(name string, v value) {
	name = strings.ToLower(name)
	s.names = append(s.names, name)
	if _, exists := s.outputs[name]; !exists {
		s.outputs[name] = v
	}
}

func newColumnValue(n *node, name string) value {
	return value{columns: []column{{n, strings.ToLower(name)}}, isColumn: true}
}

func (g *graph) addNode(label string) *node {
	n := &node{index: len(g.nodes), label: fmt.Sprintf("%.70s", label)}
	g.nodes = append(g.nodes, n)
	return n
}

func (g *graph) addBlock(block *ast.Block, parent *scope) *scope {
	s := &scope{block: block, parent: parent}
	for i := range block.Items {
		firstNode := len(g.nodes)
		added := g.addItem(s, &block.Items[i])
		added.nodes = g.nodes[firstNode:]
		s.sources = append(s.sources, added)
	}
	for _, index := range block.Joins {
		g.addJoin(s, &g.stmt.Joins[index])
	}
	for _, condition := range block.Where.Conjuncts() {
		g.addCondition(s, condition, nil)
	}
	return s
}

func (g *graph) addItem(s *scope, item *ast.Item) *source {
	added := &source{item: item, outputs: map[string]value{}}
	const maxDepth = 20
	switch {
	case !g.addSteps(1) || g.depth > maxDepth || s.block.HasReshape:
	case item.CTE != nil && len(item.ColumnAliases) == 0:
		g.addQuery(added, item.CTE.Query, item.CTE.ColumnAliases, nil)
		return added
	case item.Subquery != nil:
		g.addQuery(added, item.Subquery, item.ColumnAliases, s)
		return added
	case item.Table != ast.None && len(item.ColumnAliases) == 0 && g.tables[item.Table] != nil:
		g.addTable(added, g.stmt.Tables[item.Table].Name.Last().Text, g.tables[item.Table])
		return added
	}
	g.addOpaqueNode(added)
	return added
}

func (g *graph) addOpaqueNode(s *source) {
	s.open = g.addNode(s.item.Name.Text)
	s.open.isOpaque = true
}

func (g *graph) addTable(s *source, name string, table *engine.Table) {
	if !strings.EqualFold(name, s.item.Name.Text) {
		name += " " + s.item.Name.Text
	}
	n := g.addNode(name)
	n.isTable, n.isOpaque = !table.View, table.View
	g.addSteps(len(table.Columns))
	for _, c := range table.Columns {
		s.addOutput(c.Name, newColumnValue(n, c.Name))
	}
	if len(table.PrimaryKey) > 0 {
		n.keys = append(n.keys, toLower(table.PrimaryKey))
	}
	for _, index := range table.Indexes {
		if index.Unique { // a query that joins by a partial one usually repeats its condition
			n.keys = append(n.keys, toLower(index.Columns))
		}
	}
	for _, key := range table.ForeignKeys {
		n.foreignKeys = append(n.foreignKeys, toLower(key.Columns)...)
	}
}

func toLower(names []string) []string {
	lower := make([]string, len(names))
	for i, name := range names {
		lower[i] = strings.ToLower(name)
	}
	return lower
}

func (g *graph) addJoin(s *scope, join *ast.Join) {
	left, right := s.sources[join.LeftFirst:join.First], s.sources[join.First:join.End]
	var names []string
	for _, index := range join.Using {
		names = append(names, strings.ToLower(g.stmt.Columns[index].Name.Last().Text))
	}
	var joined []*node
	for _, operand := range right {
		joined = append(joined, operand.nodes...)
		if join.Natural {
			names = append(names, operand.names...)
		}
	}
	for _, n := range joined {
		n.isOptional = n.isOptional || join.Kind == ast.LeftJoin
	}
	for _, name := range names {
		if a, b := g.findOutput(left, name), g.findOutput(right, name); !a.isUnresolved && !b.isUnresolved {
			g.addEquality(a, b)
		}
	}
	for _, condition := range join.On.Conjuncts() {
		g.addCondition(s, condition, joined)
	}
}

// addCondition records one conjunct. joined is the right operand of its join, or nil in WHERE.
func (g *graph) addCondition(s *scope, condition *ast.Expr, joined []*node) {
	whole := g.evaluate(s, condition)
	isEquality := condition.Kind == ast.Comparison && slices.Contains([]string{"=", "<=>", "IS NOT DISTINCT FROM"}, condition.Operator)
	isAmongNodes := slices.ContainsFunc(whole.columns, func(c column) bool { return c.node != whole.columns[0].node })
	for _, c := range whole.columns {
		// These are: a filter in ON, a validity period, an anti-join, and a comparison with a subquery.
		isNarrowed := !isAmongNodes && slices.Contains(joined, c.node) || isAmongNodes && !isEquality ||
			condition.Operator == "IS NULL" && c.node.isOptional || whole.hasSubquery && (isEquality || condition.Kind == ast.In && condition.Operands[0].Kind == ast.Row)
		c.node.isNarrowed = c.node.isNarrowed || isNarrowed
	}
	if isEquality || condition.Operator == "IN" && len(condition.Operands) == 2 && !whole.hasSubquery {
		g.addEquality(g.evaluate(s, condition.Operands[0]), g.evaluate(s, condition.Operands[1]))
	}
}

func (g *graph) addEquality(a, b value) {
	for _, pair := range [][2]value{{a, b}, {b, a}} {
		if from, to := pair[0], pair[1]; to.isColumn {
			g.equalities = append(g.equalities, equality{from, to.columns[0]})
			to.columns[0].node.isFiltered = to.columns[0].node.isFiltered || len(from.columns) == 0
		}
	}
}

// evaluate resolves the columns of e, which may be nil. A name of an outer block is a constant.
func (g *graph) evaluate(s *scope, e *ast.Expr) (v value) {
	for e != nil && e.Kind == ast.Cast {
		e = e.Operands[0]
	}
	e.Walk(func(child *ast.Expr) bool {
		v.hasSubquery = v.hasSubquery || child.Query != nil
		if child.Kind == ast.ColumnRef {
			resolved := g.resolveColumn(s, g.stmt.Columns[child.Index].Name)
			g.addSteps(len(resolved.columns))
			v.columns = append(v.columns, resolved.columns...)
			v.isUnresolved = v.isUnresolved || resolved.isUnresolved
			v.isColumn = child == e && resolved.isColumn
		}
		return g.addSteps(1)
	})
	return v
}

func (g *graph) resolveColumn(s *scope, name ast.Name) value {
	for ; s != nil && g.addSteps(len(s.sources)); s = s.parent {
		sources := s.sources
		if len(name.Parts) > 1 {
			sources = s.findSources(name.Parts[len(name.Parts)-2])
		}
		if v := g.findOutput(sources, strings.ToLower(name.Last().Text)); !v.isUnresolved {
			return v
		}
	}
	return value{isUnresolved: true}
}

func (s *scope) findSources(qualifier ast.Ident) []*source {
	return slices.DeleteFunc(slices.Clone(s.sources), func(other *source) bool { return !strings.EqualFold(other.item.Name.Text, qualifier.Text) })
}

func (g *graph) findOutput(sources []*source, name string) value {
	if !g.addSteps(len(sources)) {
		return value{isUnresolved: true}
	}
	for _, s := range sources {
		if v, exists := s.outputs[name]; exists {
			return v
		}
	}
	for _, s := range sources {
		if s.open != nil {
			return newColumnValue(s.open, name)
		}
	}
	return value{isUnresolved: true}
}
