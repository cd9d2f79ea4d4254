package policy

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// fields holds the reader of each key that a mapping may have.
type fields map[string]func(*yaml.Node)

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// getChildren returns the content of a node of the expected kind, with aliases followed.
func (r *reader) getChildren(n *yaml.Node, kind yaml.Kind, expected string) []*yaml.Node {
	if r.nodeBudget -= len(n.Content); r.nodeBudget < 0 {
		r.fail(n, "aliases repeat too much")
	}
	if n.Kind != kind && !isNull(n) {
		r.fail(n, "expected %s", expected)
	}
	if r.err != nil {
		return nil
	}
	content := slices.Clone(n.Content)
	for i, child := range content {
		if child.Kind == yaml.AliasNode {
			content[i] = child.Alias
		}
	}
	return content
}

func (r *reader) forEachItem(n *yaml.Node, read func(*yaml.Node)) {
	for _, item := range r.getChildren(n, yaml.SequenceNode, "a list, such as [a, b]") {
		read(item)
	}
}

func (r *reader) forEachEntry(n *yaml.Node, read func(key, value *yaml.Node)) {
	lines := map[string]int{}
	for pair := range slices.Chunk(r.getChildren(n, yaml.MappingNode, "lines of `key: value`"), 2) {
		key := r.readText(pair[0])
		if lines[key] > 0 {
			r.fail(pair[0], "%.60q is already on line %d", key, lines[key])
		}
		lines[key] = pair[0].Line
		if r.err == nil {
			read(pair[0], pair[1])
		}
	}
}

func (r *reader) readFields(n *yaml.Node, known fields) {
	r.forEachEntry(n, func(key, value *yaml.Node) {
		if read := known[key.Value]; read != nil {
			read(value)
			return
		}
		r.fail(key, "unknown key %.60q; the keys here are %s", key.Value, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	})
}

func (r *reader) readText(n *yaml.Node) string {
	text := strings.TrimSpace(n.Value)
	if n.Kind != yaml.ScalarNode || isNull(n) || text == "" {
		r.fail(n, "expected a name or a text")
	}
	return text
}

func (r *reader) readBool(n *yaml.Node) (value bool) {
	if isNull(n) || n.Decode(&value) != nil {
		r.fail(n, "expected true or false")
	}
	return value
}

// readName reads a dotted name. It always returns maxParts parts, with empty ones first.
func (r *reader) readName(n *yaml.Node, minParts, maxParts int, form string) []namePattern {
	parts, err := splitName(r.readText(n))
	switch {
	case err != nil:
		r.fail(n, "cannot read %.80q: %v", n.Value, err)
	case len(parts) < minParts || len(parts) > maxParts:
		r.fail(n, "%.80q is not %s", n.Value, form)
	default:
		return append(make([]namePattern, maxParts-len(parts)), parts...)
	}
	return make([]namePattern, maxParts)
}

func (r *reader) readTablePattern(n *yaml.Node) tablePattern {
	parts := r.readName(n, 1, 2, "table or schema.table")
	return tablePattern{parts[0], parts[1], source{n.Line, n.Value}}
}

func (r *reader) readColumnName(n *yaml.Node) string {
	return r.readName(n, 1, 1, "one column")[0].text
}
