package joincheck

import "slices"

// A closure holds the columns and nodes that have a single value or row, given some that do.
type closure struct {
	*graph
	columns map[column]bool
	nodes   map[*node]bool
}

func (g *graph) newClosure() *closure {
	known := &closure{graph: g, columns: map[column]bool{}, nodes: map[*node]bool{}}
	// A filter on a lookup table's name is meant to pick one row, whether or not the name is declared unique.
	for _, n := range g.nodes {
		known.nodes[n] = n.isFiltered && g.isLookup(n)
	}
	return known
}

func (n *node) isKey(name string) bool {
	return slices.ContainsFunc(n.keys, func(key []string) bool { return len(key) == 1 && key[0] == name })
}

// isLookup reports whether n is joined by its own key.
func (g *graph) isLookup(n *node) bool {
	return g.addSteps(len(g.equalities)) && slices.ContainsFunc(g.equalities, func(e equality) bool {
		return e.target.node == n && n.isKey(e.target.name) && len(e.source.columns) > 0
	})
}

// addGroupKey fixes a grouped column. As with a filter, a lookup table's name stands for its row.
func (c *closure) addGroupKey(key value) {
	if key.isColumn {
		c.columns[key.columns[0]] = true
	}
	for _, grouped := range key.columns {
		if grouped.node.isTable && c.isLookup(grouped.node) && !slices.Contains(grouped.node.foreignKeys, grouped.name) {
			c.nodes[grouped.node] = true
		}
	}
}

func (c *closure) hasColumn(target column) bool { return c.nodes[target.node] || c.columns[target] }

func (c *closure) hasValue(v value) bool {
	return !slices.ContainsFunc(v.columns, func(read column) bool { return !c.hasColumn(read) })
}

// propagate applies equalities and unique keys until nothing changes.
func (c *closure) propagate() {
	for isChanged := true; isChanged && c.addSteps(len(c.equalities)+len(c.graph.nodes)); {
		isChanged = false
		for _, e := range c.equalities {
			if !c.hasColumn(e.target) && c.hasValue(e.source) {
				c.columns[e.target] = true
				isChanged = true
			}
		}
		for _, n := range c.graph.nodes {
			isFixed := func(key []string) bool {
				return !slices.ContainsFunc(key, func(name string) bool { return !c.columns[column{n, name}] })
			}
			if !c.nodes[n] && slices.ContainsFunc(n.keys, isFixed) {
				c.nodes[n] = true
				isChanged = true
			}
		}
	}
}

// findToManyNode returns a node that keys show to have several rows for the known ones, or nil.
func (c *closure) findToManyNode() *node {
	for c.addSteps(len(c.equalities)) {
		c.propagate()
		var toMany, assumed *node
		for _, e := range c.equalities {
			n := e.target.node
			switch {
			case c.nodes[n] || len(e.source.columns) == 0 || !c.hasValue(e.source) || e.source.columns[0].node == n:
			case c.isToMany(n):
				toMany = n
			default:
				assumed = n
			}
		}
		if assumed == nil { // otherwise it may yet complete the key of toMany
			return toMany
		}
		c.nodes[assumed] = true
	}
	return nil
}

// isToMany reports whether n, of which no key is known, is joined by a foreign key, by a
// part of one of its keys, or to another node's key.
func (c *closure) isToMany(n *node) (isToMany bool) {
	if n.isOpaque || n.isNarrowed || !c.addSteps(len(c.equalities)) {
		return false
	}
	for _, e := range c.equalities {
		if e.target.node != n || !e.source.isColumn {
			continue
		}
		other := e.source.columns[0]
		isKeyPart := slices.ContainsFunc(n.keys, func(key []string) bool { return len(key) > 1 && slices.Contains(key, e.target.name) })
		isForeignKey := slices.Contains(n.foreignKeys, e.target.name)
		switch {
		case other.node == n:
		case !other.node.isTable && !isForeignKey && !isKeyPart && !other.node.isKey(other.name):
			return false // as in a join to the latest date of each key
		case c.hasColumn(other) && (isForeignKey || isKeyPart || other.node.isTable && other.node.isKey(other.name)):
			isToMany = true
		}
	}
	return isToMany
}
