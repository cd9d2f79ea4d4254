package catalog

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// A joinTree connects tables. edges[i] joins tables[i+1] to an earlier table.
type joinTree struct {
	tables       []*table
	edges        []*edge
	paths        []path // as they were added
	cost         float64
	unreached    []*table
	alternatives []path
}

func (t *joinTree) addEdge(e *edge) {
	added := e.parent
	if slices.Contains(t.tables, added) {
		added = e.child
	}
	t.tables = append(t.tables, added)
	t.edges = append(t.edges, e)
}

// listToManyChildren returns the tables of the tree in which parent can have several rows.
func (t *joinTree) listToManyChildren(parent *table) (children []*table) {
	for _, e := range t.edges {
		if e.parent == parent && !e.isOneToOne() {
			children = append(children, e.child)
		}
	}
	return children
}

// findJoinTree joins the requested tables by declared keys, and by inferred ones that samples do not refute.
func (v *verifier) findJoinTree(ctx context.Context, requested []*table) *joinTree {
	g := &joinGraph{Catalog: v.Catalog, inferences: v.getInferences(), excluded: map[*edge]bool{}, requested: requested}
	g.avoidsEmptyTables = v.hasRows && !slices.ContainsFunc(requested, func(t *table) bool { return t.Rows == 0 })
	tree := v.buildVerifiedTree(ctx, g)
	// Polymorphic keys cost a sample each before they are even candidates, so they come second.
	const directJoinCost = 2
	if len(tree.unreached) > 0 || tree.cost > directJoinCost*float64(len(requested)-1) {
		if g.polymorphic = v.findPolymorphicEdges(ctx, requested); len(g.polymorphic) > 0 {
			tree = v.buildVerifiedTree(ctx, g)
		}
	}
	for _, alternative := range g.findAlternatives(tree) {
		if !slices.ContainsFunc(alternative.edges, func(e *edge) bool { return !v.verify(ctx, e) }) {
			tree.alternatives = append(tree.alternatives, alternative)
		}
	}
	return tree.reorder(requested[0])
}

// buildVerifiedTree samples only the inferred edges of the best tree, and starts over if a result changes their cost.
func (v *verifier) buildVerifiedTree(ctx context.Context, g *joinGraph) *joinTree {
	for attempt := 0; ; attempt++ {
		if attempt == maxSampleCount {
			g.excludeUnusableEdges()
		}
		tree, isFinal := g.buildBestTree(), true
		for _, e := range tree.edges {
			cost := g.getEdgeCost(e)
			g.excluded[e] = !v.verify(ctx, e)
			isFinal = isFinal && !g.excluded[e] && g.getEdgeCost(e) == cost
		}
		if isFinal {
			return tree
		}
	}
}

func (g *joinGraph) excludeUnusableEdges() {
	for _, t := range g.tables {
		for _, e := range slices.Concat(g.inferences.outgoing[t.index], g.polymorphic[t]) {
			g.excluded[e] = !g.isUsable(e)
		}
	}
}

// findPolymorphicEdges returns the candidates of the polymorphic keys of tables, and of their children such as taggings.
func (v *verifier) findPolymorphicEdges(ctx context.Context, tables []*table) map[*table][]*edge {
	const maxKeys = 10
	x := v.getInferences()
	owners := slices.Clone(tables)
	for _, t := range filter(tables, func(t *table) bool { return !v.isHub(t) }) {
		for _, e := range slices.Concat(t.incoming, x.incoming[t.index]) {
			owners = append(owners, e.child)
		}
	}
	var keys []polymorphicKey
	edges := map[*table][]*edge{}
	for _, owner := range owners {
		for _, key := range x.polymorphicKeys[owner.index] {
			if len(keys) == maxKeys || slices.Contains(keys, key) {
				continue
			}
			keys = append(keys, key)
			for _, e := range v.listPolymorphicEdges(ctx, key) {
				edges[e.child] = append(edges[e.child], e)
				edges[e.parent] = append(edges[e.parent], e)
			}
		}
	}
	return edges
}

// buildBestTree returns the cheapest of the trees that grow from each of the first requested tables.
func (g *joinGraph) buildBestTree() *joinTree {
	const maxRoots = 5
	best := g.growTree(g.requested[0])
	if len(g.requested) == 2 {
		return best
	}
	for _, root := range g.requested[1:min(len(g.requested), maxRoots)] {
		if slices.Contains(best.unreached, root) {
			continue
		}
		if tree := g.growTree(root); tree.cost < best.cost && len(tree.unreached) == len(best.unreached) {
			best = tree
		}
	}
	return best
}

// growTree repeatedly adds the cheapest path to a requested table that the tree lacks.
func (g *joinGraph) growTree(root *table) *joinTree {
	tree := &joinTree{tables: []*table{root}, unreached: filter(g.requested, func(t *table) bool { return t != root })}
	for len(tree.unreached) > 0 {
		found, goal := g.findPath(tree, tree.unreached, nil, math.Inf(1))
		if goal == nil {
			break
		}
		for _, e := range found.edges {
			tree.addEdge(e)
		}
		tree.paths = append(tree.paths, found)
		tree.cost += found.cost
		tree.unreached = slices.DeleteFunc(tree.unreached, func(t *table) bool { return t == goal })
	}
	return tree
}

// findAlternatives returns the paths that cost little more than one of the tree's, and
// the other keys between requested tables.
func (g *joinGraph) findAlternatives(tree *joinTree) (alternatives []path) {
	const maxSearches, maxAlternatives = 16, 4
	add := func(found path) {
		if !slices.ContainsFunc(alternatives, func(known path) bool { return slices.Equal(known.edges, found.edges) }) {
			alternatives = append(alternatives, found)
		}
	}
	edgeCount := 0
	for _, chosen := range tree.paths {
		partial := &joinTree{tables: tree.tables[:edgeCount+1], edges: tree.edges[:edgeCount]}
		edgeCount += len(chosen.edges)
		goals := tree.tables[edgeCount : edgeCount+1]
		if shortcut := g.findShortcut(partial, goals, chosen); shortcut.isFanTrap {
			add(shortcut)
		}
		if found, ok := g.findPathThroughEmptyTable(partial, goals, chosen); ok {
			add(found)
		}
		maxExtraCost := 1.25
		if chosen.hasJunction() { // keys say little about which of several junction tables is meant
			maxExtraCost = 4.5
		}
		var bans [][]*edge
		for _, e := range chosen.edges {
			bans = append(bans, []*edge{e})
		}
		for i := 0; i < min(len(bans), maxSearches/len(tree.paths)); i++ {
			found, goal := g.findPath(partial, goals, bans[i], chosen.cost+maxExtraCost)
			if goal == nil || found.cost >= sharedFanTrapCost && len(found.edges) > len(chosen.edges) {
				continue
			}
			add(path{edges: found.edges, cost: found.cost - chosen.cost})
			for _, e := range found.edges {
				bans = append(bans, append(slices.Clone(bans[i]), e))
			}
		}
	}
	for _, t := range g.requested {
		for _, e := range t.outgoing {
			if e.parent != t && slices.Contains(g.requested, e.parent) && !slices.Contains(tree.edges, e) {
				add(path{edges: []*edge{e}})
			}
		}
	}
	slices.SortStableFunc(alternatives, func(a, b path) int { return cmp.Compare(a.cost, b.cost) })
	return alternatives[:min(len(alternatives), maxAlternatives)]
}

// findPathThroughEmptyTable returns the path that row estimates ruled out, because they may be stale.
func (g *joinGraph) findPathThroughEmptyTable(tree *joinTree, goals []*table, chosen path) (path, bool) {
	if !g.avoidsEmptyTables {
		return path{}, false
	}
	relaxed := *g
	relaxed.avoidsEmptyTables = false
	found, _ := relaxed.findPath(tree, goals, nil, chosen.cost)
	return path{edges: found.edges}, slices.ContainsFunc(found.edges, hasEmptyChild) && !slices.Equal(found.edges, chosen.edges)
}

func hasEmptyChild(e *edge) bool { return e.child.Rows == 0 }

// hasJunction reports whether two consecutive edges are keys of one table.
func (p path) hasJunction() bool {
	for i, e := range p.edges[1:] {
		if e.child == p.edges[i].child {
			return true
		}
	}
	return false
}

// findShortcut returns a shorter path through a fan trap, if chosen changes direction and is long.
// Keys cannot tell a tenant from an owner: users and posts may both belong to one account.
func (g *joinGraph) findShortcut(tree *joinTree, goals []*table, chosen path) path {
	const minDetourLength = 3
	changesDirection := false
	for i, e := range chosen.edges[1:] {
		changesDirection = changesDirection || e.child == chosen.edges[i].child || e.parent == chosen.edges[i].parent
	}
	if !changesDirection || len(chosen.edges) < minDetourLength {
		return path{}
	}
	relaxed := *g
	relaxed.allowsFanTraps = true
	found, goal := relaxed.findPath(tree, goals, nil, chosen.cost)
	return path{edges: found.edges, isFanTrap: goal != nil && len(found.edges) < len(chosen.edges) && chosen.cost < sharedFanTrapCost}
}

// reorder returns the same tree, starting at root.
func (t *joinTree) reorder(root *table) *joinTree {
	ordered := &joinTree{tables: []*table{root}, unreached: t.unreached, alternatives: t.alternatives}
	for range t.edges {
		next := slices.IndexFunc(t.edges, func(e *edge) bool {
			return slices.Contains(ordered.tables, e.child) != slices.Contains(ordered.tables, e.parent)
		})
		ordered.addEdge(t.edges[next])
	}
	return ordered
}
