package profiles

import (
	"strings"
)

// A reference is one ${NAME}, ${env:NAME} or ${NAME:-fallback}.
type reference struct {
	name, fallback string
	hasFallback    bool
}

// substitute replaces each reference in text by its value, once: a value is
// never read again. $${ stands for ${, and any other $ is text, as passwords need.
func substitute(text string, value func(reference) string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	var out strings.Builder
	pieces := strings.Split(text, "${")
	for i, piece := range pieces {
		escapesNext := i+1 < len(pieces) && strings.HasSuffix(piece, "$")
		if i > 0 {
			inner, rest, closed := strings.Cut(piece, "}")
			var ref reference
			ref.name, ref.fallback, ref.hasFallback = strings.Cut(strings.TrimPrefix(inner, "env:"), ":-")
			if closed && isVariableName(ref.name) && !strings.HasSuffix(pieces[i-1], "$") {
				out.WriteString(value(ref))
				piece = rest
			} else {
				out.WriteString("${")
			}
		}
		if escapesNext {
			piece = piece[:len(piece)-1]
		}
		out.WriteString(piece)
	}
	return out.String()
}

// ListVariables lists the names that text refers to.
func ListVariables(text string) (names []string) {
	substitute(text, func(ref reference) string {
		names = append(names, ref.name)
		return ""
	})
	return names
}

// IsVariableReference reports whether text is one plain ${NAME} and nothing else.
func IsVariableReference(text string) bool {
	names := ListVariables(text)
	return len(names) == 1 && text == "${"+names[0]+"}"
}

func isVariableName(name string) bool {
	for i, r := range name {
		if r != '_' && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z') && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return name != ""
}
