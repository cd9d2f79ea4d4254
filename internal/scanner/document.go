package scanner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// readCode reads the settings in JavaScript, TypeScript, PHP and Python files.
func (s *scan) readCode(dir string, files []string) {
	for _, file := range files {
		if !mentionsDatabase(s.read(file)) || s.exceedsWorkLimit(file) {
			continue
		}
		e := s.newEvaluator(file, javascript)
		switch path.Ext(getBaseName(file)) {
		case ".py":
			e.language = python
			e.runPython(file)
			delete(e.variables, "DATABASES") // readDjango has read it
		case ".php":
			e.language = php
			e.runScript()
		default:
			e.runScript()
		}
		if e.isExhausted() {
			s.addFileError(file, "", errTooComplex.Error())
			continue
		}
		r := s.newSectionReader(dir, origin{file: file, stage: detectStage(file)})
		r.visit(&term{items: e.results}, section{}, 0)
		// Variables are often only parts of what the file exports.
		if len(r.drafts) == 0 {
			r.visit(&term{fields: e.variables}, section{}, 0)
		}
		r.acceptSections(0)
	}
}

// mentionsDatabase is a quick test that saves parsing most unrelated files.
func mentionsDatabase(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{"database", "db", "dsn", "sql", "postgres", "oracle", "connection", "datasource", "sequelize"}, func(word string) bool {
		return strings.Contains(text, word)
	})
}

func (s *scan) newSectionReader(dir string, from origin) *sectionReader {
	return &sectionReader{scan: s, origin: from, base: s.findApplicationDir(dir)}
}

// findApplicationDir returns the directory in which the application whose settings are in dir runs.
func (s *scan) findApplicationDir(dir string) string {
	for parent := range listAncestors(dir) {
		if len(s.manifests[parent]) > 0 || s.isFile(path.Join(parent, "composer.json")) || s.isFile(path.Join(parent, "Cargo.toml")) {
			return parent
		}
	}
	if isConfigDir(strings.ToLower(path.Base(dir))) {
		return path.Dir(dir)
	}
	return dir
}

// readDocuments reads a directory's YAML, TOML, JSON, INI and properties files. Each is laid over
// the directory's base file, such as default.yml, and counts where it changes something.
func (s *scan) readDocuments(dir string, files []string) {
	var base *term
	baseIndex := slices.IndexFunc(files, func(file string) bool {
		return slices.Contains([]string{"default", "base", "common", "config", "settings"}, strings.TrimSuffix(getBaseName(file), path.Ext(getBaseName(file))))
	})
	if baseIndex >= 0 {
		base = s.readDocument(origin{file: files[baseIndex], stage: detectStage(files[baseIndex])})
	}
	for i, file := range files {
		if s.exceedsWorkLimit(file) {
			return
		}
		from := origin{file: file, stage: detectStage(file)}
		root, minLayer := base, 0
		if i != baseIndex {
			minLayer = 1
			root = s.overlayTerms(base, s.readDocument(origin{file: file, stage: from.stage, layer: 1}))
		}
		if root != nil {
			r := s.newSectionReader(dir, from)
			r.visit(root, section{}, 0)
			s.workCount += r.visited
			r.acceptSections(minLayer)
		}
	}
}

// overlayTerms merges mappings recursively. Either argument may be nil; if override is, so is the result.
func (s *scan) overlayTerms(base, override *term) *term {
	if base == nil || override == nil || base.fields == nil || override.fields == nil {
		return override
	}
	merged := &term{fields: maps.Clone(base.fields)}
	s.workCount += len(base.fields)
	for key, field := range override.fields {
		merged.fields[key] = s.overlayTerms(base.fields[key], field)
	}
	return merged
}

// readDocument returns nil for a file that cannot be parsed, or mentions no database.
func (s *scan) readDocument(from origin) *term {
	text := s.read(from.file)
	if !mentionsDatabase(text) {
		return nil
	}
	root, ok := s.parseDocument(from.file, convertTemplates(text))
	if !ok {
		return nil
	}
	sc := &scope{syntax: syntaxTemplate, outer: s.newEnvLookup(path.Dir(from.file))}
	result := toTerm(root, sc, from)
	if sc.isExhausted() {
		s.addFileError(from.file, "", errTooComplex.Error())
		return nil
	}
	return result
}

func (s *scan) parseDocument(file, text string) (root node, ok bool) {
	var err error
	syntaxName := "YAML"
	switch path.Ext(getBaseName(file)) {
	case ".json":
		syntaxName = "JSON"
		root, err = parseJSON(text)
	case ".toml":
		syntaxName = "TOML"
		root, err = parseTOML(text)
	case ".properties":
		root.fields = map[string]node{}
		for _, document := range s.readSpringDocuments(file) {
			for key, text := range document {
				root.fields[key] = node{text: text}
			}
		}
	case ".ini":
		root = parseINI(text)
	default:
		var documents []node
		if documents, err = parseYAML(text); len(documents) > 0 {
			root = documents[0]
		}
	}
	if err != nil {
		s.addSyntaxError(file, syntaxName, err)
	}
	return root, err == nil
}

func toTerm(n node, sc *scope, from origin) *term {
	if n.fields == nil && n.items == nil {
		return &term{value: sc.expand(value{text: n.text, origin: from})}
	}
	t := &term{fields: map[string]*term{}}
	for key, field := range n.fields {
		t.fields[key] = toTerm(field, sc, from)
	}
	for _, item := range n.items {
		t.items = append(t.items, toTerm(item, sc, from))
	}
	return t
}

var (
	templatePattern         = lazyPattern(`\{\{[^{}\n]*\}\}|%env\([\w:]+\)%`)
	templateVariablePattern = lazyPattern(`(?i:env)\W+(?:name\W+|[a-z]+:)?([A-Z_][A-Z\d_]*)\b`)
	templateDefaultPattern  = lazyPattern(`(?:default\W*?|,\s*)(?:"([^"]*)"|'([^']*)'|(\d+))`)
)

// convertTemplates rewrites the variables of Tera, Jinja, Go and Symfony templates as
// ${NAME:-default}, since a template need not be valid in the file's own syntax.
func convertTemplates(text string) string {
	if !strings.Contains(text, "{{") && !strings.Contains(text, "%env(") {
		return text
	}
	return templatePattern().ReplaceAllStringFunc(text, func(tag string) string {
		variable := templateVariablePattern().FindStringSubmatch(tag)
		if strings.Trim(tag, "{ }") == "config_root" { // in mise
			return "."
		} else if variable == nil {
			return unknownValue
		}
		if fallback := templateDefaultPattern().FindStringSubmatch(tag); fallback != nil {
			return "${" + variable[1] + ":-" + cmp.Or(fallback[1:]...) + "}"
		}
		return "${" + variable[1] + "}"
	})
}

func parseTOML(text string) (node, error) {
	// The decoder recurses at each bracket and dot, and compares each key with those before it.
	const maxTOMLSeparators = 10_000
	if strings.Count(text, "[")+strings.Count(text, "{")+strings.Count(text, "=")+strings.Count(text, ".")/4 > maxTOMLSeparators {
		return node{}, errTooComplex
	}
	var decoded map[string]any
	if err := toml.Unmarshal([]byte(text), &decoded); err != nil {
		if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := decodeErr.Position()
			return node{}, fmt.Errorf("line %d", line)
		}
		return node{}, err
	}
	return toNode(decoded), nil
}

func parseINI(text string) node {
	root := node{fields: map[string]node{}}
	current := root
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if name, ok := strings.CutPrefix(line, "["); ok {
			current = node{fields: map[string]node{}}
			name, _, _ = strings.Cut(name, "]")
			root.fields[name] = current
		} else if key, text, ok := strings.Cut(line, "="); ok && isName(key) {
			current.fields[strings.TrimSpace(key)] = node{text: strings.Trim(strings.TrimSpace(text), "\"`")}
		}
	}
	return root
}
