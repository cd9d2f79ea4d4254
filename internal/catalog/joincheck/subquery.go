package joincheck

import (
	"cmp"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// addQuery fills in target for a subquery or a CTE. parent is the scope that a lateral subquery sees.
func (g *graph) addQuery(target *source, query *ast.Query, aliases []ast.Ident, parent *scope) {
	index := query.SingleBlock()
	if index == ast.None {
		g.addOpaqueNode(target)
		return
	}
	block := &g.stmt.Blocks[index]
	selectsCall := func(matches func(*ast.Call) bool) bool {
		return slices.ContainsFunc(block.Select, func(item ast.SelectItem) bool { return containsCall(item.Expr, matches) })
	}
	// A limit, DISTINCT ON or a row number usually picks one row per key, which the text does not show.
	hasWindow := selectsCall(func(call *ast.Call) bool { return call.Window != nil })
	isLimited := len(query.Tail) > 0 || block.Top.End > block.Top.Start || len(block.DistinctOn) > 0
	switch {
	case hasWindow, isLimited, block.HasGroupingSets, len(block.Items) == 0:
		g.addOpaqueNode(target)
	case block.Grouped, block.IsDistinct, selectsCall(isGroupAggregate):
		g.addGroupedQuery(target, block, aliases)
	default:
		g.depth++
		g.addOutputs(target, g.addBlock(block, parent), aliases)
		g.depth--
	}
}

// addOutputs gives target the select list of s.
func (g *graph) addOutputs(target *source, s *scope, aliases []ast.Ident) {
	add := func(name string, v value) {
		if position := len(target.names); position < len(aliases) {
			name = aliases[position].Text
		}
		target.addOutput(name, v)
	}
	for _, item := range s.block.Select {
		switch item.Expr.Kind {
		case ast.StarRef:
			sources := s.sources
			if qualifier := g.stmt.Stars[item.Expr.Index].Qualifier; len(qualifier) > 0 {
				sources = s.findSources(qualifier[len(qualifier)-1])
			}
			for _, expanded := range sources {
				if !g.addSteps(1 + len(expanded.names)) {
					return
				}
				target.open = cmp.Or(target.open, expanded.open)
				for _, name := range expanded.names {
					add(name, expanded.outputs[name])
				}
			}
		case ast.ColumnRef:
			add(cmp.Or(item.Alias.Text, g.stmt.Columns[item.Expr.Index].Name.Last().Text), g.evaluate(s, item.Expr))
		default:
			v := g.evaluate(s, item.Expr)
			v.isUnresolved = v.isUnresolved || findValueColumn(item.Expr) == nil // a flag, whose sum counts rows
			v.isColumn = v.isColumn && !v.isUnresolved
			add(item.Alias.Text, v)
		}
	}
}

// addGroupedQuery adds one node, whose key is the grouped or distinct columns that the others do not determine.
func (g *graph) addGroupedQuery(target *source, block *ast.Block, aliases []ast.Ident) {
	inner := &graph{checker: g.checker, depth: g.depth + 1}
	innerScope := inner.addBlock(block, nil)
	selected := &source{outputs: map[string]value{}}
	inner.addOutputs(selected, innerScope, aliases)

	n := g.addNode(cmp.Or(target.item.Name.Text, "the subquery"))
	target.open = n
	for _, name := range selected.names {
		target.addOutput(name, newColumnValue(n, name))
	}
	var keys []value
	for _, key := range inner.listGroupKeys(block) {
		keys = append(keys, inner.evaluate(innerScope, key))
	}
	if !block.Grouped && block.IsDistinct {
		for _, name := range selected.names {
			keys = append(keys, selected.outputs[name])
		}
	}
	// Without the inner keys, GROUP BY id, name cannot be told from GROUP BY id, year.
	n.isOpaque = slices.ContainsFunc(inner.nodes, func(other *node) bool { return len(other.keys) == 0 })
	names := []string{}
	for _, key := range inner.removeDependentKeys(keys) {
		i := slices.IndexFunc(selected.names, func(name string) bool {
			return key.isColumn == selected.outputs[name].isColumn && slices.Equal(key.columns, selected.outputs[name].columns)
		})
		if i < 0 || !g.addSteps(len(selected.names)) {
			n.isOpaque = true
			return
		}
		names = append(names, selected.names[i])
	}
	n.keys = [][]string{names}
}

// removeDependentKeys drops, from the last to the first, each of keys that the others determine.
func (g *graph) removeDependentKeys(keys []value) []value {
	for i := len(keys) - 1; i >= 0 && g.addSteps(len(keys)); i-- {
		others := slices.Delete(slices.Clone(keys), i, i+1)
		known := g.newClosure()
		for _, key := range others {
			known.addGroupKey(key)
		}
		known.propagate()
		if known.hasValue(keys[i]) {
			keys = others
		}
	}
	return keys
}
