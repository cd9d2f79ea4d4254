package catalog

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// escapeLine escapes line breaks, control characters and invisible characters.
func escapeLine(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return escaped.String()
}

// truncate shortens text to at most maxBytes, including a final ellipsis.
func truncate(text string, maxBytes int) string {
	const ellipsis = "…"
	if len(text) <= maxBytes {
		return text
	}
	end := maxBytes - len(ellipsis)
	if end < 0 {
		return ""
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// formatComment returns a space and up to maxBytes of comment in /* */, which comment cannot close.
func formatComment(comment string, maxBytes int) string {
	if maxBytes == 0 {
		return ""
	}
	comment = strings.Join(strings.Fields(comment), " ")
	if comment == "" {
		return ""
	}
	return " /* " + strings.ReplaceAll(escapeLine(truncate(comment, maxBytes)), "*/", "* /") + " */"
}

// formatEnumValues returns up to maxCount values, as SQL strings in parentheses.
func formatEnumValues(values []string, maxCount int) string {
	if len(values) == 0 || maxCount == 0 {
		return ""
	}
	text := joinEach(values[:min(len(values), maxCount)], ",", func(value string) string { return escapeLine(engine.Enclose("'", value, "'")) })
	if len(values) > maxCount {
		text += fmt.Sprintf(",+%d more", len(values)-maxCount)
	}
	return "(" + text + ")"
}

func formatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}

func joinEach[T any](items []T, separator string, format func(T) string) string {
	var joined strings.Builder
	for i, item := range items {
		if i > 0 {
			joined.WriteString(separator)
		}
		joined.WriteString(format(item))
	}
	return joined.String()
}

// mapLines formats items lazily.
func mapLines[T any](items []T, format func(T) string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, item := range items {
			if !yield(format(item)) {
				return
			}
		}
	}
}

// fitLines returns heading and as many whole lines as fit in maxBytes. If some do
// not fit, isComplete is false and the text ends with the result of formatFooter.
func fitLines(maxBytes int, heading string, lines iter.Seq[string], formatFooter func(shownCount int) string) (text string, isComplete bool) {
	buffer, lineEnds := []byte(heading), []int{len(heading)}
	for line := range lines {
		buffer = append(append(buffer, '\n'), line...)
		if len(buffer) > maxBytes {
			break
		}
		lineEnds = append(lineEnds, len(buffer))
	}
	if len(buffer) <= maxBytes {
		return string(buffer), true
	}
	for shownCount := len(lineEnds) - 1; ; shownCount-- {
		footer := "\n" + formatFooter(shownCount)
		if lineEnds[shownCount]+len(footer) <= maxBytes || shownCount == 0 {
			return truncate(string(buffer[:lineEnds[shownCount]])+footer, maxBytes), false
		}
	}
}
