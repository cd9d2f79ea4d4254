package catalog

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
	"strings"
)

// Path costs, in units of one step along a declared key.
const (
	roleKeyCost      = 0.1 // account_id is more likely meant than target_account_id
	extensionKeyCost = 0.5 // replaces the unit: both ends are one entity
	optionalKeyCost  = 0.25
	inferredKeyCost  = 0.5
	weakNameCost     = 0.5
	unverifiedCost   = 0.5
	auditKeyCost     = 2 // created_by says who wrote a row, not what the row is about
	emptyTableCost   = 8 // for passing through a table that was empty at its last estimate
	hubCost          = 3 // for passing through a table that much of the schema references

	// A fan trap joins two children through their parent, and so pairs all their rows.
	fanTrapCost          = 10
	sharedFanTrapCost    = 1000 // through a tenant or lookup table
	componentFanTrapCost = 2    // one of the children is a list that the parent owns
	// The caller who names the parent usually means its children to join it.
	requestedFanTrapCost       = 1.5
	requestedSharedFanTrapCost = 6
)

// A joinGraph holds the edges that one call may join by.
type joinGraph struct {
	*Catalog
	inferences  *inferences
	polymorphic map[*table][]*edge // by both ends
	excluded    map[*edge]bool
	requested   []*table
	// allowsFanTraps removes the cost of fan traps, to find the short path that they hide.
	allowsFanTraps bool
	// avoidsEmptyTables is set if the row estimates can tell an unused table from a used one.
	avoidsEmptyTables bool
}

// A path is a list of edges that starts at a table of a join tree.
type path struct {
	edges     []*edge
	cost      float64
	isFanTrap bool
}

func (g *joinGraph) listEdges(t *table) []*edge {
	return slices.Concat(t.outgoing, t.incoming, g.inferences.outgoing[t.index], g.inferences.incoming[t.index], g.polymorphic[t])
}

func (c *Catalog) countChildren(t *table) int {
	return len(t.incoming) + len(c.getInferences().incoming[t.index])
}

func (c *Catalog) countParents(t *table) int {
	return len(t.outgoing) + len(c.getInferences().outgoing[t.index])
}

// isHub reports whether a large share of the schema references t, as it does a tenant table.
func (c *Catalog) isHub(t *table) bool {
	const minChildren, alwaysHubChildren = 8, 60
	return c.countChildren(t) >= min(alwaysHubChildren, max(minChildren, len(c.tables)/4))
}

// isShared reports whether t is a tenant or lookup table: a hub, or a table with no parent.
func (g *joinGraph) isShared(t *table) bool {
	return g.isHub(t) || !slices.ContainsFunc(t.outgoing, func(e *edge) bool { return e.parent != t }) && len(g.inferences.outgoing[t.index]) == 0
}

func (g *joinGraph) getEdgeCost(e *edge) float64 {
	if e.inference == nil && e.isExtension() {
		return extensionKeyCost
	}
	cost := 1.0
	if e.isOptional() {
		cost += optionalKeyCost
	}
	name, parentName := strings.ToLower(e.Columns[0]), g.inferences.nameStems[e.parent.index]
	if len(parentName) > 0 && !strings.HasPrefix(name, strings.TrimSuffix(parentName[0], "i")) {
		cost += roleKeyCost
	}
	if strings.HasSuffix(name, "_by") || strings.Contains(name, "_by_") {
		cost += auditKeyCost
	}
	if e.inference == nil {
		return cost
	}
	if !e.inference.isStrong {
		cost += weakNameCost
	}
	if g.getSampleResult(e).status == unverifiable {
		cost += unverifiedCost
	}
	return cost + inferredKeyCost
}

// getTurnCost returns the cost of leaving t by next. previous is nil at the start of a path.
func (g *joinGraph) getTurnCost(t *table, previous, next *edge, hasChild bool) (cost float64) {
	isFanTrap := hasChild && next.parent == t && !next.isOneToOne()
	if isFanTrap && g.allowsFanTraps {
		return 0
	}
	isRequested := slices.Contains(g.requested, t)
	if previous != nil && !isRequested {
		cost = g.getTransitCost(t)
	}
	switch {
	case isFanTrap && previous != nil && !isRequested && !g.isHub(t) && (next.isComponent() || previous.parent == t && previous.isComponent()):
		return cost + componentFanTrapCost
	case isFanTrap:
		return cost + getFanTrapCost(isRequested, g.isShared(t))
	case previous != nil && previous.child == t && next.child == t:
		return cost + g.getJunctionCost(previous, next)
	}
	return cost
}

// getTransitCost prefers a business entity, which many tables reference, to a minor table and to a hub.
func (g *joinGraph) getTransitCost(t *table) float64 {
	if g.isHub(t) {
		return hubCost
	}
	cost := 1 / math.Sqrt(float64(1+g.countChildren(t)))
	if t.Rows == 0 && g.avoidsEmptyTables {
		cost += emptyTableCost
	}
	return cost
}

func getFanTrapCost(isRequested, isShared bool) float64 {
	switch {
	case isRequested && isShared:
		return requestedSharedFanTrapCost
	case isRequested:
		return requestedFanTrapCost
	case isShared:
		return sharedFanTrapCost
	}
	return fanTrapCost
}

// getJunctionCost is low if the child of both edges exists to link their parents.
func (g *joinGraph) getJunctionCost(first, second *edge) float64 {
	if first.Columns[0] == second.Columns[0] && (first.inference != nil || second.inference != nil) {
		return math.Inf(1) // these are rival readings of one column
	}
	if first.isExtension() || second.isExtension() {
		return 0 // the other key is in effect a column of the extended table
	}
	junction := first.child
	const parentCost, maxCountedParents, uniquePairBonus, nameBonus = 0.08, 12, 0.3, 0.4
	cost := 1 + parentCost*float64(min(g.countParents(junction), maxCountedParents))
	if junction.isUnique(slices.Concat(first.Columns, second.Columns)...) && !first.isOneToOne() && !second.isOneToOne() {
		cost -= uniquePairBonus
	}
	for _, parent := range []*table{first.parent, second.parent} {
		if name := g.inferences.nameStems[parent.index]; len(name) > 0 && slices.Contains(g.inferences.nameStems[junction.index], name[len(name)-1]) {
			cost -= nameBonus
		}
	}
	return cost
}

// A pathStep is a path's last edge, in the queue of Dijkstra's algorithm.
type pathStep struct {
	table    *table
	edge     *edge // nil in the join tree
	previous *pathStep
	hasChild bool // the path has a to-many child of table
	cost     float64
	order    int // breaks ties in the order of the catalog
}

type stepQueue []*pathStep

func (q *stepQueue) Len() int      { return len(*q) }
func (q *stepQueue) Swap(i, j int) { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *stepQueue) Push(step any) { *q = append(*q, step.(*pathStep)) }

func (q *stepQueue) Less(i, j int) bool {
	a, b := (*q)[i], (*q)[j]
	return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(a.order, b.order)) < 0
}

func (q *stepQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// visits reports whether the path includes t.
func (s *pathStep) visits(t *table) bool {
	for ; s != nil; s = s.previous {
		if s.table == t {
			return true
		}
	}
	return false
}

// findPath returns the cheapest path from tree to one of goals that avoids the banned
// edges and costs less than maxCost, and the goal that it reaches, or nil.
func (g *joinGraph) findPath(tree *joinTree, goals []*table, banned []*edge, maxCost float64) (path, *table) {
	// The cost of going on depends on the direction of arrival, so each table is settled once for each.
	isSettled := make([][2]bool, len(g.tables))
	queue, order := &stepQueue{}, 0
	for _, t := range tree.tables {
		order++
		heap.Push(queue, &pathStep{table: t, hasChild: len(tree.listToManyChildren(t)) > 0, order: order})
		isSettled[t.index] = [2]bool{true, true}
	}
	for queue.Len() > 0 {
		step := heap.Pop(queue).(*pathStep)
		if slices.Contains(goals, step.table) {
			return step.toPath(), step.table
		}
		if step.edge != nil {
			if isSettled[step.table.index][toIndex(step.hasChild)] {
				continue
			}
			isSettled[step.table.index][toIndex(step.hasChild)] = true
		}
		for _, e := range g.listEdges(step.table) {
			next := e.getOtherEnd(step.table)
			hasChild := e.parent == next && (step.hasChild || !e.isOneToOne()) || step.hasChild && e.isOneToOne()
			if isSettled[next.index][toIndex(hasChild)] || g.excluded[e] || slices.Contains(banned, e) || step.visits(next) {
				continue
			}
			if cost := step.cost + g.getEdgeCost(e) + g.getTurnCost(step.table, step.edge, e, step.hasChild); cost < maxCost {
				order++
				heap.Push(queue, &pathStep{table: next, edge: e, previous: step, hasChild: hasChild, cost: cost, order: order})
			}
		}
	}
	return path{}, nil
}

func toIndex(flag bool) int {
	if flag {
		return 1
	}
	return 0
}

func (s *pathStep) toPath() path {
	found := path{cost: s.cost}
	for ; s.edge != nil; s = s.previous {
		found.edges = append(found.edges, s.edge)
	}
	slices.Reverse(found.edges)
	return found
}
