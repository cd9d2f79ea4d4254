package scanner

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
)

// An evaluator holds the variables of a source file and of the files that it imports.
type evaluator struct {
	scan     *scan
	language language
	file     string
	lookup   func(name string) (value, bool) // in the application's environment

	variables map[string]*term
	class     *term   // the Python class whose body is being read, or nil
	results   []*term // what statements returned, exported or passed to a call
	// isReached says whether the application runs the current statement.
	isReached truth
	imported  map[string]bool
	depth     int
	work      int
}

// fieldCost is the work, in bytes, of copying one field of a mapping.
const fieldCost = 32

func (s *scan) newEvaluator(file string, lang language) *evaluator {
	return &evaluator{
		scan: s, language: lang, file: file, lookup: s.newEnvLookup(path.Dir(file)),
		variables: map[string]*term{}, imported: map[string]bool{}, isReached: truthTrue,
	}
}

func (e *evaluator) isExhausted() bool { return e.work > maxWork }

// evaluate returns the value of t, which is unknown unless t is one whole expression.
func (e *evaluator) evaluate(t tokens) *term {
	p := parser{e, t}
	result := p.parseExpression()
	if len(p.tokens) > 0 || e.isExhausted() {
		return newUnknown()
	}
	return result
}

func (e *evaluator) evaluateText(code string) *term { return e.evaluate(tokenize(code, e.language)) }

func (e *evaluator) evaluateString(token string) *term {
	switch {
	case token[0] == '`':
		return e.interpolate(unquote(token), "${", e.evaluateText)
	case token[0] == '"' && strings.Contains(token, "#{") && (e.language == ruby || e.language == elixir):
		return e.interpolate(unquote(token), "#{", e.evaluateText)
	case token[0] == '"' && strings.Contains(token, "{$") && e.language == php:
		return newUnknown()
	}
	return &term{text: unquote(token), isConstant: true}
}

// interpolate replaces each part of text from opening to } with what substitute returns for it.
func (e *evaluator) interpolate(text, opening string, substitute func(code string) *term) *term {
	if len(text) > connstr.MaxLength {
		return newUnknown()
	}
	var result value
	for text != "" && !e.isExhausted() {
		before, rest, isOpened := strings.Cut(text, opening)
		result = concatenate(result, value{text: before})
		var code string
		if code, text, _ = strings.Cut(rest, "}"); isOpened {
			result = concatenate(result, substitute(code).value)
		}
		e.work += len(result.text)
	}
	return &term{value: result}
}

// formatString fills {} and {name} in pattern, which is the text of source.
func (e *evaluator) formatString(pattern string, source, arguments *term) *term {
	if e.isSecret(source) {
		return newUnknown()
	}
	index := -1
	result := e.interpolate(pattern, "{", func(name string) *term {
		if strings.Trim(name, digits) != "" {
			return cmp.Or(arguments.fields[name], newUnknown())
		}
		if index++; name != "" {
			index = int(name[0] - '0')
		}
		return getArgument(arguments, index)
	})
	result.add(source.origin)
	return result
}

// isSecret reports whether a variable of our own environment that may hold a secret went into t.
func (e *evaluator) isSecret(t *term) bool {
	return slices.ContainsFunc(t.env, func(name string) bool { return !connstr.IsNonSecretVariable(name, e.scan.Getenv(name)) })
}

// getEnv returns a variable of the environment, or else fallback, which may be nil.
func (e *evaluator) getEnv(name string, fallback *term) *term {
	switch v, ok := e.lookup(name); {
	case ok:
		return &term{value: v}
	case fallback != nil:
		return fallback
	case name == "NODE_ENV":
		return newText("development")
	}
	return &term{text: unknownValue, unset: []string{name}}
}

func isEnvironmentName(name string) bool {
	return slices.Contains([]string{"process.env", "import.meta.env", "Bun.env", "env", "os.environ", "environ", "ENV", "$_ENV", "$_SERVER"}, name)
}

func isUpperCase(name string) bool { return name == strings.ToUpper(name) }

// getAbsolutePath returns the path that code sees for a path from the root.
func (e *evaluator) getAbsolutePath(file string) *term {
	return newText(path.Join(filepath.ToSlash(e.scan.Root), file))
}

func (e *evaluator) getScope() map[string]*term {
	if e.class != nil {
		return e.class.fields
	}
	return e.variables
}

// resolveName returns the value of a number, a keyword or a dotted name.
func (e *evaluator) resolveName(token string) *term {
	switch token {
	case "true", "false", "True", "False", "TRUE", "FALSE":
		return newText(token)
	case "None", "nil", "null", "NULL", "undefined":
		return newText("")
	case "os.pardir", "os.path.pardir":
		return newText("..")
	case "__file__", "__filename", "__FILE__":
		return e.getAbsolutePath(e.file)
	case "__dirname", "__DIR__", "import.meta.dirname":
		return e.getAbsolutePath(path.Dir(e.file))
	}
	if strings.Trim(token, digits) == "" {
		return newText(token)
	}
	names := strings.Split(token, ".")
	result := cmp.Or(e.getScope()[names[0]], e.variables[names[0]])
	switch {
	case result != nil:
	case names[0] == "BASE_DIR", token == "Rails.root": // relative paths start there anyway
		return &term{text: ".", reference: names}
	case e.language == javascript && isUpperCase(token): // const {DB_HOST} = process.env
		result = e.getEnv(token, newUnknown())
	default:
		result = newUnknown()
	}
	result = withReference(result, names[:1])
	result.isComputed = result.isComputed || result.isKnown() && names[0] != "BASE_DIR"
	for _, name := range names[1:] {
		result = e.getMember(result, name)
	}
	return result
}

func withReference(t *term, reference []string) *term {
	copied := *t
	copied.reference = reference
	return &copied
}

func (e *evaluator) getMember(owner *term, name string) *term {
	const maxReferenceLength = 8
	if len(owner.reference) >= maxReferenceLength {
		return newUnknown()
	}
	member := owner.fields[name]
	switch {
	case member != nil:
	case isUpperCase(name) && isEnvironmentName(strings.Join(owner.reference, ".")):
		member = e.getEnv(name, nil)
	case name == "parent":
		member = e.getParentDir(owner, 1)
	case name == "parents", name == "to_i", name == "to_s", name == "presence":
		member = owner
	default:
		member = newUnknown()
	}
	return withReference(member, append(slices.Clip(owner.reference), name))
}

func (e *evaluator) getElement(owner, subscript *term) *term {
	key := getArgument(subscript, 0)
	isEnvironment := isEnvironmentName(strings.Join(owner.reference, "."))
	switch {
	case !key.isKnown(), e.isSecret(key), isEnvironment && !key.isConstant:
		return newUnknown()
	case len(key.text) == 1 && slices.Contains(owner.reference, "parents"):
		return e.getParentDir(owner, 1+strings.Index(digits, key.text))
	case isEnvironment:
		return e.getEnv(key.text, nil)
	}
	return e.getMember(owner, key.text)
}

func (e *evaluator) getParentDir(t *term, levels int) *term {
	if e.isSecret(t) {
		return newUnknown()
	}
	e.work += len(t.text)
	return joinPaths(t, newText(strings.Repeat("../", levels)))
}

// assign sets the variable reference[0], or the field of it that the other elements name.
func (e *evaluator) assign(reference []string, assigned *term) {
	if len(reference) == 0 || e.isReached == truthFalse {
		return
	}
	scope := e.getScope()
	previous := scope[reference[0]]
	updated := *e.withField(previous, reference[1:], assigned)
	updated.file = e.file
	if scope[reference[0]] = &updated; previous != nil {
		scope[reference[0]] = selectBranch(e.isReached, &updated, previous)
	}
}

// withField returns a copy of owner, which may be nil, in which keys lead to assigned.
func (e *evaluator) withField(owner *term, keys []string, assigned *term) *term {
	if len(keys) == 0 {
		return assigned
	}
	copied := *cmp.Or(owner, newUnknown())
	e.work += fieldCost * len(copied.fields)
	fields := map[string]*term{}
	maps.Copy(fields, copied.fields)
	fields[keys[0]] = e.withField(fields[keys[0]], keys[1:], assigned)
	copied.fields = fields
	return &copied
}
