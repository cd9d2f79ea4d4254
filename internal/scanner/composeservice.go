package scanner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
)

// getField returns what the last file says of a scalar.
func (d definition) getField(name string, sc *scope) string {
	var text string
	for _, part := range d.parts {
		text = cmp.Or(part.fields[name].text, text)
	}
	return sc.expand(value{text: text}).text
}

// listItems returns what all the files say of a list.
func (d definition) listItems(name string) []node {
	var items []node
	for _, part := range d.parts {
		field := part.fields[name]
		if field.tag == "!override" || field.tag == "!reset" {
			items = nil
		}
		items = append(items, field.list()...)
	}
	return items
}

// expandFileName expands a file's name. It is empty if it may hold a secret, since a
// problem with the file would show it.
func (s *scan) expandFileName(sc *scope, text string) string {
	v := sc.expand(value{text: text})
	if slices.ContainsFunc(v.env, func(name string) bool { return !connstr.IsNonSecretVariable(name, s.Getenv(name)) }) {
		return ""
	}
	return v.text
}

func (s *scan) buildServiceEnv(dir string, d definition, sc *scope) map[string]value {
	files := &scope{outer: sc.outer}
	for _, item := range d.listItems("env_file") {
		if name := s.expandFileName(sc, cmp.Or(item.text, item.fields["path"].text)); name != "" && !s.exceedsWorkLimit(d.file) {
			files = files.overlay(s.readDotenv(s.resolvePath(dir, name), 0))
			s.workCount += len(files.values)
		}
	}
	env := files.expandAll()
	set := func(name, text string, given bool) {
		if given {
			env[name] = sc.expand(value{text: text, origin: d.origin})
		} else if v, ok := sc.lookup(name); ok {
			env[name] = v
		}
	}
	for _, part := range d.parts {
		environment := part.fields["environment"]
		for _, item := range environment.items {
			set(strings.Cut(item.text, "="))
		}
		for name, field := range environment.fields {
			set(name, field.text, field.tag != "!!null")
		}
	}
	for name, v := range env {
		v.file, v.stage = d.file, max(v.stage, d.stage)
		env[name] = v
	}
	return env
}
