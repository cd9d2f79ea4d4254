package scanner

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// unknownValue stands in a value for what only the running application could know.
const unknownValue = "\uFFFC"

const (
	maxDepth = 64      // of nesting, in documents and in variables
	maxWork  = 8 << 20 // bytes of expansion for one set of variables
)

var errTooComplex = errors.New("nested too deeply, or too large once expanded")

// A value is a setting's text, and where its parts came from.
type value struct {
	text    string
	literal bool // text holds no references
	origin
}

// An origin is where a value, or the sum of several, was written.
type origin struct {
	file  string
	layer int // higher layers override lower ones
	stage stage
	env   []string // variables of our own environment; twice if used more than once
	unset []string // variables that were needed and not found
	// isComputed is set if a variable of source code went into it; see identifyCandidates.
	isComputed bool
}

func (o *origin) add(other origin) {
	if other.layer > o.layer || o.file == "" {
		o.file, o.layer = other.file, other.layer
	}
	o.stage = max(o.stage, other.stage)
	o.isComputed = o.isComputed || other.isComputed
	o.unset = union(o.unset, other.unset)
	if len(other.env) == 0 {
		return
	}
	all := slices.Sorted(slices.Values(slices.Concat(o.env, other.env)))
	o.env = nil
	for i, name := range all {
		if i < 2 || all[i-2] != name {
			o.env = append(o.env, name)
		}
	}
}

func union(a, b []string) []string {
	if len(b) == 0 {
		return a
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// A syntax is a way to refer to variables.
type syntax int

const (
	syntaxDotenv   syntax = iota // $A, ${A}, ${A:-default}; \$ is a dollar
	syntaxCompose                // the same, but $$ is a dollar and an unset variable is empty
	syntaxSpring                 // ${a.b} and ${a.b:default}
	syntaxTemplate               // ${A}, ${A:-default} and ${A:default}
)

// A scope is a set of variables that may refer to each other.
type scope struct {
	syntax syntax
	values map[string]value
	outer  func(name string) (value, bool) // for names that values lacks

	active []string // the variables being expanded
	depth  int
	work   int
}

// overlay returns a scope in which values override those of sc.
func (sc *scope) overlay(values map[string]value) *scope {
	merged := map[string]value{}
	maps.Copy(merged, sc.values)
	maps.Copy(merged, values)
	return &scope{syntax: sc.syntax, values: merged, outer: sc.outer}
}

func (sc *scope) isExhausted() bool { return sc.work > maxWork }

func (sc *scope) lookup(name string) (value, bool) {
	key := name
	if sc.syntax == syntaxSpring {
		key = normalizeKey(name)
	}
	v, ok := sc.values[key]
	if !ok || slices.Contains(sc.active, key) {
		return sc.outer(name)
	}
	sc.active = append(sc.active, key)
	defer func() { sc.active = sc.active[:len(sc.active)-1] }()
	return sc.expand(v), true
}

// expandAll returns every variable of the scope.
func (sc *scope) expandAll() map[string]value {
	all := make(map[string]value, len(sc.values))
	for _, name := range slices.Sorted(maps.Keys(sc.values)) {
		all[name], _ = sc.lookup(name)
	}
	return all
}

var (
	namePattern      = lazyPattern(`^[A-Za-z_]\w*`)
	referencePattern = lazyPattern(`^([\w.]+)(:?[-?+]|:=|$)`)
)

func (sc *scope) expand(v value) value {
	if v.literal || !strings.Contains(v.text, "$") {
		return v
	}
	sc.depth++
	defer func() { sc.depth-- }()
	if sc.depth > maxDepth || sc.isExhausted() {
		sc.work = maxWork + 1
		return value{text: unknownValue, literal: true, origin: v.origin}
	}
	var out strings.Builder
	for rest := v.text; rest != ""; {
		var part value
		before := len(rest)
		part, rest = sc.expandNext(rest)
		if sc.work += len(part.text) + before - len(rest) + 16*(1+len(v.env)+len(v.unset)); sc.isExhausted() {
			return value{text: unknownValue, literal: true, origin: v.origin}
		}
		out.WriteString(part.text)
		v.add(part.origin)
	}
	v.text, v.literal = out.String(), true
	return v
}

// expandNext expands the first reference in text, or passes on what comes before it.
func (sc *scope) expandNext(text string) (value, string) {
	if sc.syntax == syntaxDotenv && strings.HasPrefix(text, `\$`) || sc.syntax == syntaxCompose && strings.HasPrefix(text, "$$") {
		return value{text: "$"}, text[2:]
	}
	if strings.HasPrefix(text, "${") {
		end := findClosingBrace(text)
		if end < 0 {
			return value{text: text}, ""
		}
		return sc.expandReference(text[2:end]), text[end+1:]
	}
	if text[0] == '$' && sc.syntax != syntaxSpring {
		// In a .env, pa$word is a password unless word is a variable.
		if name := namePattern().FindString(text[1:]); name != "" {
			if v, ok := sc.lookup(name); ok || sc.syntax == syntaxCompose {
				return v, text[1+len(name):]
			}
		}
	}
	if end := strings.IndexAny(text[1:], `$\`); end >= 0 {
		return value{text: text[:end+1]}, text[end+1:]
	}
	return value{text: text}, ""
}

func findClosingBrace(text string) int {
	depth := 0
	for i, c := range []byte(text) {
		switch c {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// expandReference expands what stands between ${ and }.
func (sc *scope) expandReference(body string) value {
	var name, operator, operand string
	if sc.syntax == syntaxSpring {
		var ok bool
		if name, operand, ok = strings.Cut(body, ":"); ok {
			operator = "-"
		}
	} else if m := referencePattern().FindStringSubmatch(body); m != nil {
		name, operator, operand = m[1], m[2], body[len(m[0]):]
	} else if before, after, ok := strings.Cut(body, ":"); ok && sc.syntax == syntaxTemplate {
		name, operator, operand = before, "-", after
	} else {
		return value{text: "${" + body + "}"}
	}
	v, ok := sc.lookup(name)
	operator, emptyIsUnset := strings.CutPrefix(operator, ":")
	ok = ok && (v.text != "" || !emptyIsUnset)
	switch {
	case operator == "+" && ok, (operator == "-" || operator == "=") && !ok:
		return sc.expand(value{text: operand})
	case ok, operator == "+", sc.syntax == syntaxCompose && operator == "":
		return v
	case name != strings.ToUpper(name): // perhaps no variable at all, but part of a password
		return value{text: unknownValue}
	}
	return value{text: unknownValue, unset: []string{name}}
}

// lookupProcessEnv looks a variable up in our own environment.
func (s *scan) lookupProcessEnv(name string) (value, bool) {
	text := s.Getenv(name)
	if text == "" {
		return value{}, false
	}
	return value{text: text, literal: true, env: []string{name}}, true
}

// newEnvLookup looks variables up as an application in directory would see them: in
// our own environment, then in the nearest .env.
func (s *scan) newEnvLookup(dir string) func(string) (value, bool) {
	return func(name string) (value, bool) {
		if v, ok := s.lookupProcessEnv(name); ok {
			return v, true
		}
		for f := range listAncestors(dir) {
			if sc := s.dotenvs[f]; sc != nil {
				if v, ok := sc.lookup(name); ok {
					v.file, v.layer = "", 0
					return v, true
				}
			}
		}
		return value{}, false
	}
}

// normalizeKey spells a.b-c, a:bC and A__BC alike, as A_BC.
func normalizeKey(key string) string {
	key = strings.ReplaceAll(strings.ReplaceAll(key, "-", ""), "__", "_")
	return strings.ToUpper(strings.ReplaceAll(strings.ReplaceAll(key, ".", "_"), ":", "_"))
}
