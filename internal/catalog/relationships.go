package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// maxJoinedTables is far more tables than a query joins.
const maxJoinedTables = 64

// Relationships returns, in at most maxBytes, all keys, those of one table, or a
// query that joins several. runSample confirms the keys that are not declared.
func (c *Catalog) Relationships(ctx context.Context, names []string, runSample Sampler, maxBytes int) (string, error) {
	tables, err := c.findTables(names)
	if err != nil {
		return "", err
	}
	v := c.newVerifier(runSample)
	if len(tables) <= 1 {
		text := v.formatKeyList(ctx, tables, maxBytes)
		return text, v.err
	}
	tree := v.findJoinTree(ctx, tables)
	if v.err != nil {
		return "", v.err
	}
	return c.formatJoin(tree, maxBytes)
}

func (c *Catalog) findTables(names []string) (tables []*table, _ error) {
	if len(names) > maxJoinedTables {
		return nil, fault.New(fault.TooLarge, "%d tables are named", len(names)).WithHint("Name at most %d.", maxJoinedTables)
	}
	for _, name := range names {
		t, err := c.findTable(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	return tables, nil
}

// formatKeyList lists the keys of the one table in named, or of all tables if it is empty.
func (v *verifier) formatKeyList(ctx context.Context, named []*table, maxBytes int) string {
	var declared []*edge
	heading, children := "The database has ", v.tables
	if len(named) == 1 {
		heading, children, declared = named[0].label+" takes part in ", named, named[0].listEdges()
	} else {
		for _, t := range v.tables {
			declared = append(declared, t.outgoing...)
		}
	}
	heading += formatCount(len(declared), "foreign key") + "."
	lines := slices.Collect(mapLines(declared, v.formatRelationship))
	formatFooter := func(shownCount int) string {
		return fmt.Sprintf("… and %d more. Name the tables that you need.", len(lines)-shownCount)
	}
	text, isComplete := fitLines(maxBytes, heading, slices.Values(lines), formatFooter)
	if !isComplete && len(named) == 0 { // there is no room for what samples would add
		return text
	}

	inferred, unsampledCount := v.listInferredEdges(ctx, named)
	added := slices.Collect(mapLines(inferred, v.formatRelationship))
	for _, t := range children {
		for _, key := range v.getInferences().polymorphicKeys[t.index] {
			added = append(added, fmt.Sprintf("%s -> the table that %s names (inferred from names: polymorphic)",
				v.formatKeyEnd(t, []string{key.idColumn}), v.formatName(key.typeColumn)))
		}
	}
	if unsampledCount > 0 {
		heading += fmt.Sprintf(" %d more that names suggest are not sampled yet: call again, or name the tables that you need.", unsampledCount)
	}
	if len(named) == 1 && !isComplete { // a tenant table's many children must not displace these
		lines = slices.Insert(lines, len(named[0].outgoing), added...)
	} else {
		lines = append(lines, added...)
	}
	text, _ = fitLines(maxBytes, heading, slices.Values(lines), formatFooter)
	return text
}

// listInferredEdges returns the usable inferred keys of the one table in named, or of all
// tables if it is empty, and the number of candidates that this call could not sample.
func (v *verifier) listInferredEdges(ctx context.Context, named []*table) (edges []*edge, unsampledCount int) {
	x := v.getInferences()
	var candidates []*edge
	if len(named) == 0 {
		candidates = slices.Concat(x.outgoing...)
	} else {
		t := named[0]
		candidates = slices.Clone(x.outgoing[t.index])
		for _, key := range x.polymorphicKeys[t.index] {
			candidates = append(candidates, v.listPolymorphicEdges(ctx, key)...)
		}
		candidates = append(candidates, filter(x.incoming[t.index], func(e *edge) bool { return e.child != t })...)
	}
	for _, e := range candidates {
		isUsable := v.verify(ctx, e)
		if v.getSampleResult(e).status == notSampled {
			unsampledCount++
		} else if isUsable {
			edges = append(edges, e)
		}
	}
	return edges, unsampledCount
}

// formatRelationship shows an edge, with its condition and its evidence if it is inferred.
func (c *Catalog) formatRelationship(e *edge) string {
	text := c.formatKeyEnd(e.child, e.Columns) + " -> " + c.formatKeyEnd(e.parent, e.TargetColumns)
	if e.isPolymorphic() {
		text += " where " + c.formatName(e.inference.typeColumn) + " = " + c.engine.SQLBuilder().QuoteText(e.inference.typeValue)
	}
	if cardinality := c.getCardinality(e, e.child); cardinality != manyToOne {
		text += " " + cardinality
	}
	if e.inference != nil {
		text += " (" + c.formatEvidence(e) + ")"
	}
	return text
}
