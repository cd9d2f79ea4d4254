package catalog

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// SplitStems returns the stem of each word of text, the form in which a search compares it.
func SplitStems(text string) []string {
	stems := words.Split(text)
	for i, word := range stems {
		stems[i] = stem(word)
	}
	return stems
}

// A stemCache memoizes [SplitStems], since most column names repeat. Its results must not be modified.
type stemCache map[string][]string

func (c stemCache) split(text string) []string {
	stems, isCached := c[text]
	if !isCached {
		stems = slices.Clip(SplitStems(text))
		c[text] = stems
	}
	return stems
}

// stem gives an English noun and its plural the same form, which need not be a word.
func stem(word string) string {
	switch word {
	case "people":
		return "person"
	case "children":
		return "child"
	case "indices":
		return "index"
	}
	// Removing each final e and s gives status and statuses, or case and cases, one stem.
	const minLength = 3
	if len(word) == minLength && word[2] == 's' && !strings.ContainsAny(word[1:2], "aiu") { // ids and add_ons, but not gas or bus
		return word[:2]
	}
	for len(word) > minLength && (strings.HasSuffix(word, "s") || strings.HasSuffix(word, "e")) {
		word = word[:len(word)-1]
	}
	if len(word) > minLength && strings.HasSuffix(word, "y") {
		word = word[:len(word)-1] + "i"
	}
	return word
}

// computeEditDistance returns the Damerau-Levenshtein distance of a and b in bytes,
// or limit+1 if it is above limit.
func computeEditDistance(a, b string, limit int) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case a == "" || b == "":
		return min(len(a)+len(b), limit+1)
	case limit == 0 || max(len(a)-len(b), len(b)-len(a)) > limit:
		return limit + 1
	}
	rest := min(computeEditDistance(a[1:], b[1:], limit-1), computeEditDistance(a[1:], b, limit-1), computeEditDistance(a, b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		rest = min(rest, computeEditDistance(a[2:], b[2:], limit-1))
	}
	return 1 + rest
}

// getMaxEditDistance returns the edit distance within which word is still recognizable.
func getMaxEditDistance(word string) int { return min(2, (len(word)+1)/4) }
