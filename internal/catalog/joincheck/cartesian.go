package joincheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A partition assigns each FROM item of a block to a connected component.
type partition []int

func (p partition) merge(items []int) {
	for _, item := range items {
		merged, into := p[item], p[items[0]]
		for i := range p {
			if p[i] == merged {
				p[i] = into
			}
		}
	}
}

// checkJoinConditions returns a warning if no condition connects two tables of a block.
func (g *graph) checkJoinConditions(s *scope) string {
	components := g.findComponents(s)
	if components == nil {
		return ""
	}
	known := g.newClosure()
	known.propagate()
	var unjoined []*node // a table with many rows from each component
	isListed, isFiltered := map[int]bool{}, map[int]bool{}
	for i, item := range s.sources {
		for _, n := range item.nodes {
			isFiltered[components[i]] = isFiltered[components[i]] || n.isFiltered
			if n.isTable && !known.nodes[n] && !isListed[components[i]] {
				isListed[components[i]] = true
				unjoined = append(unjoined, n)
			}
		}
	}
	// If each side has its own equality filter, the query probably compares two rows.
	hasUnfilteredSide := false
	for component := range isListed {
		hasUnfilteredSide = hasUnfilteredSide || !isFiltered[component]
	}
	if len(unjoined) < 2 || !hasUnfilteredSide {
		return ""
	}
	return fmt.Sprintf("no condition joins %s with %s, so each row of one pairs with every row of the other. Add the condition, or write CROSS JOIN if that is intended.",
		unjoined[0].label, unjoined[1].label)
}

// findComponents returns nil if the block has no join, or the analysis has to stop.
func (g *graph) findComponents(s *scope) partition {
	if len(s.sources) < 2 {
		return nil
	}
	components := make(partition, len(s.sources))
	for i := range components {
		components[i] = i
	}
	conditions := slices.Concat(s.block.Where.Conjuncts(), s.block.Having.Conjuncts())
	for _, index := range s.block.Joins {
		join := &g.stmt.Joins[index]
		conditions = append(conditions, join.On.Conjuncts()...)
		keywords := strings.ToUpper(g.stmt.Text(join.Span))
		isExplicit := strings.Contains(keywords, "CROSS") || strings.Contains(keywords, "APPLY") || join.On != nil && len(g.listReferencedItems(s, join.On.Span)) == 0
		if !isExplicit && !join.Natural && len(join.Using) == 0 {
			continue
		}
		var operands []int
		for i := join.LeftFirst; i < join.End; i++ {
			operands = append(operands, i)
		}
		if !g.addSteps(len(operands) * len(components)) {
			return nil
		}
		components.merge(operands)
	}
	for _, condition := range conditions {
		components.merge(g.listReferencedItems(s, condition.Span))
	}
	for i, item := range s.block.Items {
		if item.Table == ast.None && item.CTE == nil { // it may be lateral
			components.merge(append(g.listReferencedItems(s, item.Span), i))
		}
	}
	return components
}

// listReferencedItems returns the indexes of the items of s that the names in span may refer to.
func (g *graph) listReferencedItems(s *scope, span ast.Span) (items []int) {
	if !g.addSteps(len(g.stmt.Columns) / 8) {
		return nil
	}
	for _, reference := range g.stmt.Columns {
		name := reference.Name
		if name.Start < span.Start || name.End > span.End || !g.addSteps(len(s.sources)) {
			continue
		}
		for i, item := range s.sources {
			_, hasColumn := item.outputs[strings.ToLower(name.Parts[0].Text)]
			isQualifier := slices.ContainsFunc(name.Parts, func(part ast.Ident) bool { return strings.EqualFold(part.Text, item.item.Name.Text) })
			isAlias := slices.ContainsFunc(s.block.Select, func(selected ast.SelectItem) bool { return strings.EqualFold(selected.Alias.Text, name.Last().Text) })
			if (isQualifier || hasColumn || len(name.Parts) == 1 && (item.open != nil || isAlias)) && !slices.Contains(items, i) {
				items = append(items, i)
			}
		}
	}
	return items
}
