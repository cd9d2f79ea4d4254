package explain

import (
	"cmp"
	"slices"
)

// maxKeys is the width of the widest candidate.
const maxKeys = 4

// listCandidates returns the indexes that could serve s and that no existing one covers, narrowest first.
//
// Equality keys come first, since a range or an order can use only the key that follows them.
func (s *scan) listCandidates() (candidates []index) {
	add := func(parts ...[]key) {
		x := index{table: s.table}
		for _, k := range slices.Concat(parts...) {
			if !slices.ContainsFunc(x.keys, k.hasSameValue) {
				x.keys = append(x.keys, k)
			}
		}
		if len(x.keys) > 0 && len(x.keys) <= maxKeys && x.findCoveringIndex() == "" {
			candidates = appendDistinct(candidates, x)
		}
	}
	var equalities, ranges []key
	for _, p := range slices.SortedStableFunc(slices.Values(s.predicates), func(a, b *predicate) int { return cmp.Compare(a.selectivity, b.selectivity) }) {
		add([]key{p.key})
		if p.isRange {
			ranges = append(ranges, p.key)
		} else {
			equalities = append(equalities, p.key)
		}
	}
	for _, p := range slices.Concat(s.disjunctions...) {
		add([]key{p.key})
	}

	prefixes := [][]key{nil}
	for _, join := range s.joins {
		prefixes = append(prefixes, []key{join.key})
		var compositeKey []key
		for _, other := range s.joins {
			if other.outer == join.outer {
				compositeKey = append(compositeKey, other.key)
			}
		}
		if len(compositeKey) > 1 {
			prefixes = append(prefixes, compositeKey)
		}
	}
	for _, prefix := range prefixes {
		for count := range min(len(equalities), maxKeys) + 1 {
			add(prefix, equalities[:count])
			add(prefix, equalities[:count], s.sortKeys)
			for _, rangeKey := range ranges {
				add(prefix, equalities[:count], []key{rangeKey})
			}
		}
	}
	slices.SortStableFunc(candidates, compareWidths)
	return candidates
}

func compareWidths(a, b index) int { return len(a.keys) - len(b.keys) }

// appendDistinct appends x unless indexes has an equivalent.
func appendDistinct(indexes []index, x index) []index {
	if slices.ContainsFunc(indexes, func(other index) bool { return x.isPrefixOf(other) && other.isPrefixOf(x) }) {
		return indexes
	}
	return append(indexes, x)
}
