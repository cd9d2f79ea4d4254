// Package words splits identifiers and phrases into words.
package words

import (
	"strings"
	"unicode"
)

// Split returns the words of text in lower case. It splits at punctuation, at
// CamelCase boundaries, and between letters and digits: "HTTPRequest_id2" gives
// http, request, id and 2.
func Split(text string) (words []string) {
	runes, start := []rune(text), 0
	for i := 0; i <= len(runes); i++ {
		isSeparator := i == len(runes) || !IsWordRune(runes[i])
		if i > start && (isSeparator || startsWord(runes, i)) {
			words = append(words, strings.ToLower(string(runes[start:i])))
			start = i
		}
		if isSeparator {
			start = i + 1
		}
	}
	return words
}

// IsWordRune reports whether r can be part of a word.
func IsWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

func startsWord(runes []rune, index int) bool {
	previous, current := runes[index-1], runes[index]
	if unicode.IsDigit(previous) != unicode.IsDigit(current) {
		return true
	}
	if !unicode.IsUpper(current) {
		return false
	}
	// The R of HTTPRequest starts a word, but the L of URLs does not.
	isLowerAt := func(i int) bool { return i < len(runes) && unicode.IsLower(runes[i]) }
	return unicode.IsLower(previous) || isLowerAt(index+1) && (runes[index+1] != 's' || isLowerAt(index+2))
}
