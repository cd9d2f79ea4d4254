package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	manyToOne       = "many-to-one"
	emptyByEstimate = "empty by its row estimate"
)

// getCardinality describes the step along e that starts at from.
func (c *Catalog) getCardinality(e *edge, from *table) string {
	start, end := "many", "one"
	if e.isOneToOne() {
		start = "one"
	}
	if e.inference != nil && c.getSampleResult(e).hasDuplicateParents {
		end = "many"
	}
	if from != e.child {
		start, end = end, start
	}
	return start + "-to-" + end
}

// formatJoin writes a query with its explanations as comments, so that the whole reply runs.
func (c *Catalog) formatJoin(tree *joinTree, maxBytes int) (string, error) {
	if len(tree.edges) == 0 {
		return truncate(fmt.Sprintf("No declared or inferred keys connect %s with %s. Compare their columns with describeTable.",
			tree.tables[0].label, joinLabels(tree.unreached)), maxBytes), nil
	}
	lines := []string{c.buildJoinSQL(tree)}
	for _, parent := range tree.tables {
		if children := tree.listToManyChildren(parent); len(children) > 1 {
			lines = append(lines, fmt.Sprintf("-- This multiplies rows: each row of %s pairs with every row of %s that has the same %s. Aggregate each side before joining.",
				children[0].label, joinLabels(children[1:]), parent.label))
		}
	}
	sql := strings.Join(lines, "\n")
	if len(tree.unreached) > 0 {
		sql += "\n-- No declared or inferred keys lead to " + joinLabels(tree.unreached) + "."
	}
	if len(tree.alternatives) > 0 {
		sql += "\n-- Check that this is the path you mean. Others:"
	}
	const footer = "-- and more"
	if len(sql)+len("\n"+footer) > maxBytes { // part of a join would be a wrong join
		return "", fault.New(fault.TooLarge, "the join is longer than %d bytes", maxBytes).WithHint("Name fewer tables, or raise limits.maxBytes.")
	}
	formatPath := func(alternative path) string {
		line := "-- " + joinEach(alternative.edges, ", ", c.formatRelationship)
		if alternative.isFanTrap {
			line += " (shorter, but multiplies rows unless one side has one row per parent)"
		}
		if i := slices.IndexFunc(alternative.edges, hasEmptyChild); i >= 0 && c.hasRows {
			line += " (" + alternative.edges[i].child.label + " is " + emptyByEstimate + ")"
		}
		return line
	}
	text, _ := fitLines(maxBytes, sql, mapLines(tree.alternatives, formatPath), func(int) string { return footer })
	return text, nil
}

// buildJoinSQL gives an alias only to tables of the same name.
func (c *Catalog) buildJoinSQL(tree *joinTree) string {
	aliases := map[*table]string{}
	declareTable := func(t *table) string {
		text, alias := qualifyName(t.Table, c.quoteName), t.Name
		hasSameName := func(other *table) bool { return other != t && strings.EqualFold(other.Name, alias) }
		for n := len(aliases) + 1; slices.ContainsFunc(tree.tables, hasSameName); n += len(tree.tables) {
			alias = fmt.Sprintf("t%d", n)
		}
		aliases[t] = c.quoteName(alias)
		if alias != t.Name {
			text += " " + aliases[t]
		}
		return text
	}
	lines := []string{"SELECT *", "FROM " + declareTable(tree.tables[0])}
	for i, e := range tree.edges {
		joined := tree.tables[i+1]
		source := declareTable(joined)
		conditions := make([]string, len(e.Columns))
		for k, column := range e.Columns {
			conditions[k] = aliases[e.child] + "." + c.quoteName(column) + " = " + aliases[e.parent] + "." + c.quoteName(e.TargetColumns[k])
		}
		if e.isPolymorphic() {
			conditions = append(conditions, aliases[e.child]+"."+c.quoteName(e.inference.typeColumn)+" = "+c.engine.SQLBuilder().QuoteText(e.inference.typeValue))
		}
		comment := c.getCardinality(e, e.getOtherEnd(joined))
		if joined == e.parent && e.isOptional() {
			comment += ", nullable"
		}
		if e.inference != nil {
			comment += ", " + c.formatEvidence(e)
		}
		if joined.Rows == 0 && c.hasRows {
			comment += ", " + emptyByEstimate
		}
		lines = append(lines, "JOIN "+source+" ON "+strings.Join(conditions, " AND ")+" -- "+comment)
	}
	return strings.Join(lines, "\n")
}
