package scanner

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
)

// A term is the value of an expression, or a part of a document: text, a mapping or a
// list. Terms are shared, so one is copied before it is changed.
type term struct {
	value
	fields map[string]*term
	items  []*term
	// alternatives are its values in the other branches of a condition that cannot be decided.
	alternatives []*term
	// reference is the variable and the keys that the expression named, if it was a name.
	reference []string
	// isConstant is set for a string literal, which an error message may show.
	isConstant bool
}

func newText(text string) *term { return &term{text: text} }
func newUnknown() *term         { return newText(unknownValue) }

func (t *term) isKnown() bool  { return !strings.Contains(t.text, unknownValue) }
func (t *term) isScalar() bool { return t.fields == nil && t.items == nil }

// isUnset reports whether t is an environment variable that has no value.
func (t *term) isUnset() bool { return t.text == unknownValue && len(t.unset) > 0 }

func (t *term) listKeys() []string { return slices.Sorted(maps.Keys(t.fields)) }

// listAlternatives returns t and its alternatives, at most maxAlternatives in all.
func (t *term) listAlternatives() []*term {
	const maxAlternatives = 16
	all := []*term{t}
	for i := 0; i < len(all) && len(all) < maxAlternatives; i++ {
		all = append(all, all[i].alternatives...)
	}
	return all
}

// A truth is the result of a condition. The conjunction of two is their minimum.
type truth int

const (
	truthFalse truth = iota
	truthUnknown
	truthTrue
)

func (t truth) negate() truth { return truthTrue - t }

func (t truth) toTerm() *term { return newText([]string{"false", unknownValue, "true"}[t]) }

func toTruth(isTrue bool) truth {
	if isTrue {
		return truthTrue
	}
	return truthFalse
}

func (t *term) getTruth() truth {
	switch {
	case len(t.unset) > 0:
		return truthFalse
	case !t.isKnown():
		return truthUnknown
	case len(t.fields) > 0, len(t.items) > 0:
		return truthTrue
	}
	return toTruth(len(t.text) > len("false") || !slices.Contains([]string{"", "false", "0", "no", "off"}, strings.ToLower(t.text)))
}

// selectBranch returns the value of a conditional expression.
func selectBranch(condition truth, ifTrue, ifFalse *term) *term {
	switch {
	case condition == truthTrue, condition == truthUnknown && ifTrue.isScalar() && ifFalse.isScalar() && ifTrue.isKnown() && ifTrue.text == ifFalse.text:
		return ifTrue
	case condition == truthFalse:
		return ifFalse
	case ifTrue.fields != nil:
		return &term{value: ifTrue.value, fields: ifTrue.fields, alternatives: []*term{ifFalse}}
	}
	return &term{text: unknownValue, alternatives: []*term{ifTrue, ifFalse}}
}

func concatenate(a, b value) value {
	a.add(b.origin)
	if len(a.text)+len(b.text) > connstr.MaxLength {
		a.text, b.text = unknownValue, ""
	}
	a.text += b.text
	return a
}

func joinPaths(parts ...*term) *term {
	var joined value
	for _, part := range parts {
		if joined.text != "" {
			joined.text += "/"
		}
		joined = concatenate(joined, part.value)
	}
	if !strings.Contains(joined.text, unknownValue) { // .. must not remove an unknown part
		joined.text = path.Clean(joined.text)
	}
	return &term{value: joined}
}
