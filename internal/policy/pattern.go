package policy

import (
	"errors"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// A namePattern is one part of a name in a rule. Unless it is quoted, * matches any text.
type namePattern struct {
	text   string
	quoted bool
}

// A tablePattern matches tables. One that names no schema matches in all.
type tablePattern struct {
	schema, table namePattern
	source
}

// A source is a rule's line in the file, and its text.
type source struct {
	line    int
	written string
}

// splitName reads a dotted name, whose parts may be in any engine's quotes.
func splitName(text string) (parts []namePattern, err error) {
	for rest, more := text, true; more; {
		var next namePattern
		rest = strings.TrimSpace(rest)
		if rest != "" && strings.ContainsAny(rest[:1], "\"`[") {
			if next.text, rest, next.quoted = engine.CutQuoted(rest); !next.quoted {
				return nil, errors.New("a quote is not closed")
			}
			if rest, more = strings.CutPrefix(strings.TrimSpace(rest), "."); !more && rest != "" {
				return nil, errors.New("text follows a quoted name")
			}
		} else {
			next.text, rest, more = strings.Cut(rest, ".")
			// A list that lacks its brackets, or a wildcard of another kind, would match nothing.
			if next.text = strings.TrimSpace(next.text); strings.ContainsAny(next.text, ",;%?'\"`[]{}|^\\ \t\n") {
				return nil, errors.New("it is not one name; the wildcard is *, and a name with spaces or signs needs double quotes")
			}
		}
		if next.text == "" {
			return nil, errors.New("a name is missing")
		}
		parts = append(parts, next)
	}
	return parts, nil
}

func (p namePattern) isLiteral() bool { return p.quoted || !strings.Contains(p.text, "*") }

// countLiteralBytes counts the bytes of p that are not wildcards.
func (p namePattern) countLiteralBytes() int { return len(p.text) - strings.Count(p.text, "*") }

// matchesIgnoringCase ignores letter case.
func (p namePattern) matchesIgnoringCase(name string) bool {
	if p.quoted {
		return strings.EqualFold(p.text, name)
	}
	return words.MatchGlob(strings.ToLower(p.text), strings.ToLower(name))
}

// matchesLoosely errs towards a match, for rules that protect: only quotes make letter case count.
func (p namePattern) matchesLoosely(m engine.MaskingRules, name string) bool {
	if p.quoted && m.CaseSensitive {
		return p.text == name
	}
	return p.text == "" || p.matchesIgnoringCase(name)
}

// matchesStrictly errs against a match, for rules that allow: name is spelled as written,
// or as the server would store what is written.
func (p namePattern) matchesStrictly(m engine.MaskingRules, name string) bool {
	if p.quoted || p.text == "" || !m.CaseSensitive {
		return p.matchesLoosely(m, name)
	}
	return words.MatchGlob(p.text, name) || words.MatchGlob(p.getStoredSpelling(m), name)
}

// getStoredSpelling is the other spelling that the server may have given an unquoted name.
func (p namePattern) getStoredSpelling(m engine.MaskingRules) string {
	switch {
	case p.quoted:
		return p.text
	case m.Fold != nil:
		return m.Fold(p.text)
	}
	return strings.ToLower(p.text)
}

func (p tablePattern) matchesLoosely(m engine.MaskingRules, name engine.RelationName) bool {
	return p.table.matchesLoosely(m, name.Name) && p.schema.matchesLoosely(m, name.Schema)
}

func (p tablePattern) matchesStrictly(m engine.MaskingRules, name engine.RelationName) bool {
	return p.table.matchesStrictly(m, name.Name) && p.schema.matchesStrictly(m, name.Schema)
}
