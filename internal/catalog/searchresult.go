package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

const maxNamedMatches = 30 // listed by name after the hits

// formatSearchResult shows the best tables for a search in at most maxBytes, and names the next.
func (c *Catalog) formatSearchResult(heading string, ranked ranking, terms []searchTerm, maxBytes int) string {
	if len(ranked.hits) == 0 {
		return truncate(heading+" None matches. Try other words, or leave search out.", maxBytes)
	}
	heading += fmt.Sprintf(" %d match, best first, with tables that join them. %s", ranked.matchCount, legend)
	formatFooter := func(shownCount int) string {
		rest := slices.Concat(ranked.hits[min(shownCount, len(ranked.hits)):], ranked.others[:min(len(ranked.others), maxNamedMatches)])
		count := len(ranked.hits) + len(ranked.others) - min(shownCount, len(ranked.hits))
		return fmt.Sprintf("… and %d more: %s", count, truncate(joinLabels(rest), maxBytes/12))
	}
	var footer []string
	remainingBytes := maxBytes - len(heading)
	if len(ranked.others) > 0 {
		footer = []string{formatFooter(len(ranked.hits))}
		remainingBytes -= len(footer[0]) + 1
	}
	lines := c.formatHits(ranked.hits, terms, remainingBytes)
	text, _ := fitLines(maxBytes, heading, slices.Values(append(lines, footer...)), formatFooter)
	return text
}

// formatHits shares maxBytes among the lines of hits. Better hits get larger shares, and
// what a narrow table does not use goes to the wider ones.
func (c *Catalog) formatHits(hits []*table, terms []searchTerm, maxBytes int) []string {
	const minLineBytes = 200
	lines, weights, order := make([]string, len(hits)), make([]float64, len(hits)), make([]int, len(hits))
	totalWeight := 0.0
	for i, t := range hits {
		lines[i], weights[i], order[i] = c.formatTable(t, listDetailLevels()[0]), 1+3/float64(1+i), i
		totalWeight += weights[i]
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(float64(len(lines[a]))/weights[a], float64(len(lines[b]))/weights[b])
	})
	for _, i := range order {
		if share := max(minLineBytes, int(float64(maxBytes)*weights[i]/totalWeight)) - 1; len(lines[i]) > share {
			lines[i] = c.formatWideTable(hits[i], hits, terms, share)
		}
		maxBytes -= len(lines[i]) + 1
		totalWeight -= weights[i]
	}
	return lines
}

// formatWideTable shows as many columns as fit in maxBytes: the primary key, the keys to other
// hits, the columns that match terms, the other keys, and then the rest.
func (c *Catalog) formatWideTable(t *table, hits []*table, terms []searchTerm, maxBytes int) string {
	const primaryKeyPriority, hitKeyPriority, otherKeyPriority = 1000, 100, 0.5
	edges := slices.Concat(t.outgoing, c.getInferences().outgoing[t.index])
	priorities, order := make([]float64, len(t.Columns)), make([]int, len(t.Columns))
	isMatch := make([]bool, len(t.Columns))
	for i, column := range t.Columns {
		order[i], priorities[i] = i, scoreColumn(column, terms)
		isMatch[i] = priorities[i] > 0
		if slices.Contains(t.PrimaryKey, column.Name) {
			priorities[i] += primaryKeyPriority
		}
		for _, e := range filter(edges, func(e *edge) bool { return slices.Contains(e.Columns, column.Name) }) {
			priorities[i] += otherKeyPriority
			if slices.Contains(hits, e.parent) {
				priorities[i] += hitKeyPriority
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(priorities[b], priorities[a]) })

	const omissionBytes = len(", +9999 columns")
	shortComment := formatComment(t.Comment, maxBytes/5)
	remainingBytes := maxBytes - len(c.assembleTable(t, nil)+shortComment) - omissionBytes
	parts := make([]string, len(t.Columns))
	for _, i := range order {
		level := detailLevel{hasTypes: true}
		if isMatch[i] {
			level = detailLevel{hasTypes: true, maxCommentBytes: 60, maxEnumValues: 8}
		}
		part := c.formatColumn(t, t.Columns[i], level) + formatComment(t.Columns[i].Comment, level.maxCommentBytes)
		if len(part)+len(", ") <= remainingBytes {
			parts[i] = part
			remainingBytes -= len(part) + len(", ")
		}
	}
	return c.assembleTable(t, slices.DeleteFunc(parts, func(part string) bool { return part == "" })) + shortComment
}

// scoreColumn is highest for a column whose name consists of search terms.
func scoreColumn(column engine.Column, terms []searchTerm) (score float64) {
	stems := SplitStems(column.Name)
	details := strings.ToLower(column.Comment + " " + strings.Join(column.Enum, " "))
	for _, term := range terms {
		switch {
		case term.isPhrase:
		case slices.ContainsFunc(stems, func(word string) bool { return word == term.text || isPartialMatch(term.text, word) }):
			score += 1 + 2/float64(len(stems))
		case strings.Contains(details, term.text):
			score++
		}
	}
	return score
}
