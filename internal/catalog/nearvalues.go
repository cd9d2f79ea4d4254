package catalog

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// FindNearValues returns up to three of values that are nearest to text: equal but for letter
// case and punctuation, then within a small edit distance, then with one inside the other.
// Every other value that contains text follows them.
func FindNearValues(text string, values []string) []string {
	const maxCount, minSubstringBytes = 3, 3
	normalize := func(value string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, norm.NFD.String(value)) // accents become marks, which are dropped
	}
	target := normalize(text)
	if target == "" || len(target) > maxNameBytes {
		return nil
	}
	maxDistance := getMaxEditDistance(target)
	if !strings.ContainsFunc(target, unicode.IsLetter) { // another date or number is not a misspelling
		maxDistance = 0
	}
	containsTarget := func(candidate string) bool {
		return len(target) >= minSubstringBytes && strings.Contains(candidate, target)
	}
	distances := map[string]int{}
	var near []string
	for _, value := range values {
		candidate := normalize(value)
		distance := computeEditDistance(target, candidate, maxDistance)
		isSubstring := containsTarget(candidate) || len(candidate) >= minSubstringBytes && strings.HasPrefix(target, candidate)
		if _, isKnown := distances[value]; !isKnown && (distance <= maxDistance || isSubstring) {
			distances[value] = distance
			near = append(near, value)
		}
	}
	slices.SortFunc(near, func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	var selected []string
	for i, value := range near {
		if i < maxCount && distances[value] == distances[near[0]] || containsTarget(normalize(value)) {
			selected = append(selected, value)
		}
	}
	return selected
}
