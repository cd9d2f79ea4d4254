package storedcode

import (
	"context"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

const (
	maxKeys  = 10_000
	maxDepth = 200
)

// A traversal is one breadth-first search from a statement. Each level costs at
// most one call of [Catalog.Load].
type traversal struct {
	*Checker
	stmts       []*ast.Statement
	usesCache   bool
	hasCacheHit bool
	// hasStaleReference is set if an object was renamed after one that refers to it was loaded.
	hasStaleReference bool
	assumedKinds      []Kind // of the keys that were assumed to be empty

	roots   []*Object
	entries map[Key]*Entry
	visited map[nodeKey]bool
	nodes   []*node
	// conditionalHazards holds the first hazard beneath each conditional object.
	conditionalHazards map[*Object]*node
}

// A nodeKey is an object in the context that decides its verdict.
type nodeKey struct {
	object      *Object
	role        string  // the name of the Privileges key that it runs with
	condition   *Object // the conditional object above it, or nil
	isDescribed bool    // it is a view that is opened but not read
}

type node struct {
	nodeKey
	parent    *node
	reference Reference // by which parent reaches it
}

func (c *Checker) newTraversal(stmts []*ast.Statement, usesCache bool) *traversal {
	return &traversal{
		Checker: c, stmts: stmts, usesCache: usesCache,
		entries: map[Key]*Entry{}, visited: map[nodeKey]bool{}, conditionalHazards: map[*Object]*node{},
	}
}

func (t *traversal) traverse(ctx context.Context) error {
	for _, stmt := range t.stmts {
		root := t.Catalog.DescribeStatement(stmt)
		t.roots = append(t.roots, root)
		t.nodes = append(t.nodes, &node{object: root})
	}
	for start, depth := 0, 0; start < len(t.nodes); depth++ {
		if depth > maxDepth || len(t.entries) > maxKeys {
			return fault.New(fault.TooLarge, "the statement reaches more than %d names, or code nested more than %d levels deep", maxKeys, maxDepth).
				WithHint("Split the statement, or have a person list its functions under allowFunctions in .mcp/dbcli.policy.yaml.")
		}
		level := t.nodes[start:]
		start = len(t.nodes)
		if err := t.loadEntries(ctx, level); err != nil {
			return err
		}
		for _, parent := range level {
			if err := t.expand(parent); err != nil {
				return err
			}
		}
	}
	return t.checkConditionalHazards(ctx)
}

// listReferences returns the references of n that allowFunctions does not name.
func (t *traversal) listReferences(n *node) []Reference {
	references := slices.DeleteFunc(slices.Clone(n.object.References), func(r Reference) bool {
		return r.IsSystem && r.Hazard == "" || n.isDescribed && (r.Hazard != "" || r.Key.Kind == NativeRoutine) || t.isAllowed(r.Schema, r.Name)
	})
	if n.object.Opaque != "" && !n.isDescribed {
		references = append(references, Reference{Key: Key{Kind: Privileges, Name: n.role}})
	}
	return references
}

func (t *traversal) isAllowed(schema, name string) bool {
	return name != "" && len(t.AllowFunctions) > 0 && validator.IsFunctionAllowed(t.AllowFunctions, newName(schema, name))
}

// loadEntries fills t.entries for the references of one level.
func (t *traversal) loadEntries(ctx context.Context, level []*node) error {
	var keys []Key
	needsLoad := !t.usesCache
	for _, n := range level {
		for _, reference := range t.listReferences(n) {
			if reference.Hazard != "" {
				continue
			}
			entry, isSeen := t.entries[reference.Key]
			if !isSeen && t.usesCache {
				entry = t.Cache.get(reference.Key)
				t.hasCacheHit = t.hasCacheHit || entry != nil
			}
			if !isSeen && entry == nil {
				keys = append(keys, reference.Key)
			}
			t.entries[reference.Key] = entry
			needsLoad = needsLoad || entry == nil && !reference.IsUsuallyEmpty
		}
	}
	entries := make([]Entry, len(keys))
	if needsLoad && len(keys) > 0 {
		var err error
		if entries, err = t.Catalog.Load(ctx, t.Query, keys); err != nil {
			return err
		}
	}
	for i, key := range keys {
		t.entries[key] = &entries[i]
		if needsLoad {
			t.Cache.put(key, &entries[i])
		} else {
			t.assumedKinds = append(t.assumedKinds, key.Kind)
		}
	}
	return nil
}

// expand visits the objects that parent refers to.
func (t *traversal) expand(parent *node) error {
	for _, reference := range t.listReferences(parent) {
		entry := t.entries[reference.Key]
		switch {
		case reference.Hazard != "":
			entry = &Entry{Objects: []*Object{{Schema: reference.Schema, Name: reference.Name, Hazard: reference.Hazard}}}
		case entry.IsMissing && reference.IfMissing != "" && !parent.isDescribed:
			entry = &Entry{Objects: []*Object{{Schema: reference.Schema, Name: reference.Name, Opaque: reference.IfMissing, Hint: entry.HintIfMissing}}}
		}
		isFromCatalog := entry == t.entries[reference.Key]
		if isFromCatalog && reference.ID != "" && !slices.ContainsFunc(entry.Objects, func(o *Object) bool { return o.ID == reference.ID }) {
			t.hasStaleReference = true
		}
		for _, object := range entry.Objects {
			if isFromCatalog && (!reference.matches(object) || t.isAllowed(object.Schema, object.Name)) {
				continue
			}
			child := &node{object: object, role: parent.role, condition: parent.condition, parent: parent, reference: reference}
			if parent.isDescribed || reference.IsDescribed {
				if !reference.isRelation() && object.Forms&PlanTimeCall == 0 {
					continue
				}
				child.isDescribed = reference.isRelation()
			}
			if object.Definer != "" {
				child.role = object.Definer
			}
			if entry.SelectApplicable != nil {
				child.condition = object
			}
			if err := t.visit(child); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *traversal) visit(n *node) error {
	switch {
	case t.visited[n.nodeKey]:
	case n.object.Hazard == "":
		t.visited[n.nodeKey] = true
		t.nodes = append(t.nodes, n)
	case n.condition == nil:
		return t.newRefusal(n)
	case t.conditionalHazards[n.condition] == nil:
		t.conditionalHazards[n.condition] = n
	}
	return nil
}

// checkConditionalHazards refuses the statement if it can run a harmful
// conditional object, directly or through other conditional objects.
func (t *traversal) checkConditionalHazards(ctx context.Context) error {
	if len(t.conditionalHazards) == 0 {
		return nil
	}
	isApplicable := map[*Object]bool{nil: true}
	for previousCount := 0; previousCount < len(isApplicable); {
		previousCount = len(isApplicable)
		applicable, err := t.entries[Key{Kind: Implicit}].SelectApplicable(ctx, t.Query, t.collectUsage(isApplicable))
		if err != nil {
			return err
		}
		for _, object := range applicable {
			if hazard := t.conditionalHazards[object]; hazard != nil {
				return t.newRefusal(hazard)
			}
			isApplicable[object] = true
		}
	}
	return nil
}

func (t *traversal) collectUsage(isApplicable map[*Object]bool) (usage Usage) {
	for _, n := range t.nodes {
		if !isApplicable[n.condition] {
			continue
		}
		usage.Words = append(usage.Words, n.object.Words...)
		for _, reference := range n.object.References {
			if reference.isRelation() {
				usage.Relations = append(usage.Relations, reference.Name)
			}
		}
	}
	return Usage{Words: sortUnique(usage.Words), Relations: sortUnique(usage.Relations)}
}

func sortUnique(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}

func newName(schema, name string) ast.Name {
	if schema == "" {
		return ast.Name{Parts: []ast.Ident{{Text: name, Quoted: true}}}
	}
	return ast.Name{Parts: []ast.Ident{{Text: schema, Quoted: true}, {Text: name, Quoted: true}}}
}
