package masking

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
)

const (
	// maxPrefetchedTables is the size up to which a whole schema is read into the cache,
	// so that the first query on each table needs no look-up.
	maxPrefetchedTables = 100
	// resolveTimeout bounds the look-ups for one schema.
	resolveTimeout = 10 * time.Second
)

// A visibleSchema is the last result of [Enforcer.Visible].
type visibleSchema struct {
	policy         *policy.Policy
	whole, visible *engine.Schema
}

// Visible returns what may be seen of schema, which it does not modify. The same
// schema under the same policy gives the same pointer.
func (g *Enforcer) Visible(ctx context.Context, schema *engine.Schema) (*engine.Schema, error) {
	g.Cache.mu.Lock()
	last := g.Cache.schema
	g.Cache.mu.Unlock()
	if last.policy == g.Policy && last.whole == schema {
		return last.visible, nil
	}
	var tables []*engine.Table
	var err error
	if !g.Policy.IsViewsOnly() {
		if tables, err = g.newAccessResolver().listVisibleTables(ctx, schema); err != nil {
			return nil, err
		}
	}
	views, err := g.describeLogicalViews(ctx, schema)
	if err != nil {
		return nil, err
	}
	visible := new(*schema)
	visible.Tables = slices.Concat(tables, views)
	g.removeHiddenNames(schema, visible)
	g.Cache.mu.Lock()
	defer g.Cache.mu.Unlock()
	g.Cache.schema = visibleSchema{g.Policy, schema, visible}
	return visible, nil
}

func (s *accessResolver) listVisibleTables(ctx context.Context, schema *engine.Schema) (tables []*engine.Table, err error) {
	accesses, err := s.estimateAccesses(ctx, schema)
	if err != nil {
		return nil, err
	}
	if err := s.refineAccesses(ctx, schema, accesses); err != nil && (s.Policy.HidesTables() || ctx.Err() != nil) {
		return nil, err // otherwise the estimates hide nothing less
	}
	isHidden := map[engine.RelationName]bool{}
	for _, x := range accesses {
		isHidden[x.RelationName] = isHidden[x.RelationName] || errors.Is(x.refusal, errHidden)
		for _, related := range x.InheritanceRelations {
			isHidden[related] = isHidden[related] || s.Policy.IsBlocked(s.rules, x.RelationName)
		}
	}
	isListed := map[engine.RelationName]bool{}
	for i, table := range schema.Tables {
		if !isHidden[accesses[i].RelationName] {
			tables = append(tables, s.annotateTable(table, accesses[i]))
			isListed[engine.RelationName{Schema: table.Schema, Name: table.Name}] = true
		}
	}
	hasHiddenTarget := func(key engine.ForeignKey) bool {
		return !isListed[engine.RelationName{Schema: key.TargetSchema, Name: key.TargetTable}]
	}
	for i, table := range tables {
		if slices.ContainsFunc(table.ForeignKeys, hasHiddenTarget) {
			tables[i] = new(*table)
			tables[i].ForeignKeys = slices.DeleteFunc(slices.Clone(table.ForeignKeys), hasHiddenTarget)
		}
	}
	return tables, nil
}

// estimateAccesses applies the rules to the facts in schema, with no look-up. The result is
// parallel to schema.Tables. If the policy hides tables, a view counts as hidden until resolved.
func (s *accessResolver) estimateAccesses(ctx context.Context, schema *engine.Schema) ([]*tableAccess, error) {
	// These relations are incomplete, so they are kept apart from those that are cached.
	estimator := s.newAccessResolver()
	estimator.credentialNames = s.credentialNames
	accesses := make([]*tableAccess, len(schema.Tables))
	for i, table := range schema.Tables {
		accesses[i] = estimator.newAccess(convertTable(s.rules, table))
		estimator.byName[accesses[i].RelationName] = accesses[i].Relation
	}
	for i, x := range accesses {
		x.refusal = estimator.checkTableRules(x, buildName(x.Name), false)
		if schema.Tables[i].View && s.Policy.HidesTables() {
			x.refusal = newHiddenError(x.Name)
		}
		if err := estimator.applyColumnRules(ctx, x); err != nil {
			return nil, err
		}
	}
	return accesses, nil
}

// refineAccesses replaces the estimates that a look-up could change, or that are worth caching.
func (s *accessResolver) refineAccesses(ctx context.Context, schema *engine.Schema, accesses []*tableAccess) error {
	isSmall := len(schema.Tables) <= maxPrefetchedTables
	var indexes []int
	for i, table := range schema.Tables {
		x := accesses[i]
		isBlocked, isAllowed := s.Policy.IsBlocked(s.rules, x.RelationName), s.Policy.IsAllowed(s.rules, x.RelationName)
		var isNeeded bool
		if table.View { // reading a definition can wait for a migration's lock
			isNeeded = isAllowed && !isBlocked && (s.Policy.IsStrict() || isSmall && x.hasMasks())
		} else { // a blocked table hides its parents and children
			isNeeded = isBlocked || isAllowed && isSmall && (s.rules.BatchesLookups || x.hasMasks() || s.Policy.HidesTables())
		}
		if isNeeded {
			indexes = append(indexes, i)
		}
	}

	batchSize, start := 1, time.Now()
	if s.rules.BatchesLookups {
		batchSize = maxRequestsPerLookup
	}
	for batch := range slices.Chunk(indexes, batchSize) {
		if time.Since(start) > resolveTimeout {
			break
		}
		requests := make([]engine.RelationRequest, len(batch))
		for n, i := range batch {
			requests[n].Name = buildShortestName(schema.Tables[i])
		}
		if err := s.prefetch(ctx, requests); err != nil {
			return err
		}
		for n, i := range batch {
			x, err := s.resolveAccess(ctx, requests[n].Name, nil, false)
			if err != nil && !engine.IsServerError(err) {
				return err
			}
			if x == nil {
				continue
			}
			accesses[i] = x
			key := s.newTableKey(requests[n].Name)
			s.Cache.put(&entry{key: key, loadedAt: start, access: x, fingerprints: x.fingerprints})
		}
	}
	return nil
}

// qualifyTable returns a table's name as the rules see it.
func qualifyTable(rules engine.MaskingRules, table *engine.Table) engine.RelationName {
	return engine.RelationName{Schema: cmp.Or(table.Schema, rules.OnlySchema), Name: table.Name}
}

func convertTable(rules engine.MaskingRules, table *engine.Table) *engine.Relation {
	r := &engine.Relation{RelationName: qualifyTable(rules, table), Columns: make([]engine.Attribute, len(table.Columns))}
	for i, column := range table.Columns {
		r.Columns[i] = engine.Attribute{Name: column.Name, Type: column.Type}
		if column.Enum != nil {
			r.Columns[i].Type = "enum"
		}
	}
	for _, key := range table.ForeignKeys {
		target := engine.RelationName{Schema: cmp.Or(key.TargetSchema, rules.OnlySchema), Name: key.TargetTable}
		r.ForeignKeys = append(r.ForeignKeys, engine.Reference{Columns: key.Columns, Target: target, TargetColumns: key.TargetColumns})
	}
	return r
}

// annotateTable returns table, or a copy with its description and masks.
func (s *accessResolver) annotateTable(table *engine.Table, x *tableAccess) *engine.Table {
	description := s.Policy.GetDescription(s.rules, qualifyTable(s.rules, table))
	isShadowed := table.InSearchPath && s.Policy.FindView(table.Name) != nil
	if description == "" && !isShadowed && !x.hasMasks() {
		return table
	}
	annotated := *table
	annotated.InSearchPath = table.InSearchPath && !isShadowed
	annotated.Comment = cmp.Or(description, table.Comment)
	annotated.Columns = slices.Clone(table.Columns)
	for i := range annotated.Columns {
		column := &annotated.Columns[i]
		if index := x.findColumn(column.Name); index >= 0 && x.masks[index] != policy.MaskNone {
			column.Mask, column.Default, column.Enum = x.masks[index].String(), "", nil // a default is some row's value
		}
	}
	return &annotated
}
