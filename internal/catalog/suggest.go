package catalog

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

const (
	maxListBytes = 600 // bytes of names in a hint
	maxNameBytes = 256 // above every engine's limit
	searchHint   = "Call getSchema, with search on a large database."
)

// Has reports whether a table has a dotted name, in some letter case.
func (c *Catalog) Has(parts []string) bool { return len(c.matchName(getLastTwoParts(parts))) > 0 }

// HasColumn reports whether a table with a dotted name has a column, in some letter case.
func (c *Catalog) HasColumn(parts []string, name string) bool {
	return slices.ContainsFunc(c.matchName(getLastTwoParts(parts)), func(t *table) bool {
		return slices.ContainsFunc(t.Columns, func(column engine.Column) bool { return strings.EqualFold(column.Name, name) })
	})
}

func getLastTwoParts(parts []string) []string { return parts[max(0, len(parts)-2):] }

// SuggestTables returns a hint for a table name that does not exist.
func (c *Catalog) SuggestTables(name string) string {
	suggestions := newSuggestionSet(name)
	for _, t := range c.tables {
		if distance, ok := suggestions.computeDistance(t.Name); ok {
			suggestions.add(distance, t.label)
		}
	}
	if hint := suggestions.formatHint(); hint != "" {
		return hint
	}
	const maxListedTables = 30
	if len(c.tables) == 0 || len(c.tables) > maxListedTables {
		return searchHint
	}
	return "The tables are: " + truncate(joinLabels(c.tables), maxListBytes) + "."
}

// A Source is a table as a query names it.
type Source struct {
	Parts []string // of its dotted name
	Alias string   // may be empty
}

// SuggestColumns returns a hint for a column that one of sources was expected to
// have. It is empty if none of them is in the catalog.
func (c *Catalog) SuggestColumns(name string, sources ...Source) string {
	var tables []*table
	suggestions := newSuggestionSet(name)
	for _, source := range sources[:min(len(sources), maxJoinedTables)] {
		for _, t := range c.matchName(getLastTwoParts(source.Parts)) {
			if !slices.Contains(tables, t) {
				tables = append(tables, t)
			}
			qualifier := t.label
			if source.Alias != "" {
				qualifier = c.formatName(truncate(source.Alias, maxNameBytes))
			}
			for _, column := range t.Columns {
				if distance, ok := suggestions.computeDistance(column.Name); ok {
					suggestions.add(distance, qualifier+"."+c.formatName(column.Name))
				}
			}
		}
	}
	if hint := suggestions.formatHint(); hint != "" || len(tables) == 0 {
		return hint
	}
	var hints []string
	for _, t := range tables {
		for _, e := range t.listEdges() {
			for _, column := range e.getOtherEnd(t).Columns {
				if strings.EqualFold(column.Name, name) {
					suggestions.add(0, e.getOtherEnd(t).label+"."+c.formatName(column.Name))
				}
			}
		}
		hints = append(hints, t.label+" has "+c.formatColumnList(t.Columns)+".")
	}
	if hint := suggestions.formatHint(); hint != "" {
		return hint + " That needs a join."
	}
	return truncate(strings.Join(hints, " "), maxListBytes)
}

func (c *Catalog) formatColumnList(columns []engine.Column) string {
	return truncate(joinEach(columns, ", ", func(column engine.Column) string { return c.formatName(column.Name) }), maxListBytes)
}

// A suggestionSet keeps the names that are most similar to an unknown one.
type suggestionSet struct {
	words       []string
	normalized  string // the name in lower case, with no separators
	minDistance int
	names       []string
}

func newSuggestionSet(name string) *suggestionSet {
	name = truncate(name, maxNameBytes)
	return &suggestionSet{words: SplitStems(name), normalized: normalizeName(name)}
}

func normalizeName(name string) string {
	return strings.Map(func(r rune) rune {
		if !words.IsWordRune(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// computeDistance ranks name: the same but for case and separators; then but for plurals;
// then with typos; then with words added or left out.
func (s *suggestionSet) computeDistance(name string) (_ int, isSimilar bool) {
	normalized, stems, maxEdits := normalizeName(name), SplitStems(name), getMaxEditDistance(s.normalized)
	switch n := computeEditDistance(s.normalized, normalized, maxEdits); {
	case n == 0:
		return 0, normalized != ""
	case stem(normalized) == stem(s.normalized) || slices.Equal(stems, s.words):
		return 1, true
	case n <= maxEdits:
		return 1 + n, true
	}
	short, long := s.words, stems
	if len(short) > len(long) {
		short, long = long, short
	}
	isMissing := func(word string) bool { return !slices.Contains(long, word) }
	return maxEdits + 2 + len(long) - len(short), len(short) > 0 && !slices.ContainsFunc(short, isMissing)
}

func (s *suggestionSet) add(distance int, name string) {
	const maxSuggestions = 3
	switch order := cmp.Compare(distance, s.minDistance); {
	case order < 0 || s.names == nil:
		s.minDistance, s.names = distance, []string{name}
	case order == 0 && len(s.names) < maxSuggestions && !slices.Contains(s.names, name):
		s.names = append(s.names, name)
	}
}

func (s *suggestionSet) formatHint() string {
	if s.names == nil {
		return ""
	}
	return "Did you mean " + strings.Join(s.names, " or ") + "?"
}
