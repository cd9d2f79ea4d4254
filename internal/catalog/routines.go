package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// FindRoutines returns the routines that a caller means by name, which may end in parentheses.
// The result holds the overloads of one routine.
func (c *Catalog) FindRoutines(name string) []engine.Routine {
	parts := getLastTwoParts(splitName(name))
	last := parts[len(parts)-1]
	found := filter(c.schema.Routines, func(r engine.Routine) bool {
		return strings.EqualFold(r.Name, last) && (len(parts) == 1 || strings.EqualFold(r.Schema, parts[0]))
	})
	if len(found) == 0 {
		if withoutParameters, _, hasParameters := strings.Cut(name, "("); hasParameters {
			return c.FindRoutines(withoutParameters)
		}
		return nil
	}
	found = prefer(found, func(r engine.Routine) bool { return r.Name == last })
	first := prefer(found, func(r engine.Routine) bool { return r.InSearchPath })[0]
	return filter(found, func(r engine.Routine) bool { return r.Schema == first.Schema && r.Name == first.Name })
}

func (c *Catalog) formatRoutineName(r engine.Routine) string {
	return qualifyName(&engine.Table{Schema: r.Schema, Name: r.Name, InSearchPath: r.InSearchPath}, c.formatName)
}

func (c *Catalog) formatRoutine(r engine.Routine, maxCommentBytes int) string {
	return r.Kind + " " + c.formatRoutineName(r) + escapeLine(truncate(r.Signature, maxNameBytes)) + formatComment(r.Comment, maxCommentBytes)
}

// searchRoutines returns a line for each of the routines that best match terms, each after a
// line break, in at most maxBytes. The words "function" and "procedure" match by kind.
func (c *Catalog) searchRoutines(terms []searchTerm, schema string, maxBytes int) string {
	const maxRoutineHits, maxCommentBytes = 8, 80
	type hit struct {
		routine engine.Routine
		score   float64
	}
	var hits []hit
	for _, r := range c.schema.Routines {
		score := scoreColumn(engine.Column{Name: r.Name, Comment: r.Comment + " " + r.Kind + " routine"}, terms)
		if score > 0 && (schema == "" || strings.EqualFold(r.Schema, splitName(schema)[0])) {
			hits = append(hits, hit{r, score})
		}
	}
	slices.SortFunc(hits, func(a, b hit) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.routine.Name, b.routine.Name), cmp.Compare(a.routine.Signature, b.routine.Signature))
	})
	formatFooter := func(shownCount int) string {
		return fmt.Sprintf("… and %s.", formatCount(len(hits)-min(shownCount, maxRoutineHits), "more routine"))
	}
	lines := slices.Collect(mapLines(hits[:min(len(hits), maxRoutineHits)], func(h hit) string { return c.formatRoutine(h.routine, maxCommentBytes) }))
	if len(hits) > maxRoutineHits {
		lines = append(lines, formatFooter(maxRoutineHits))
	}
	text, _ := fitLines(maxBytes, "", slices.Values(lines), formatFooter)
	return text
}

// DescribeRoutines returns the result of [Catalog.FindRoutines] with its SQL, in at most maxBytes.
func (c *Catalog) DescribeRoutines(routines []engine.Routine, definitions []engine.Definition, maxBytes int) string {
	heading := joinEach(routines, "\n", func(r engine.Routine) string { return c.formatRoutine(r, maxDescribedCommentBytes) })
	text, _ := fitDescription(heading, formatSQLSections(definitions, engine.RoutineDefinition), maxBytes)
	return text
}
