package scanner

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

const maxNodes = 200_000 // in one file, once its aliases are expanded

// A node is a YAML value with aliases and merge keys resolved. Scalars keep their
// text, so a password such as 0123 or no stays itself. The zero node is an absent one.
type node struct {
	text     string
	tag      string
	fields   map[string]node
	items    []node
	repeated bool // its key was given more than once
}

func (n node) keys() []string { return slices.Sorted(maps.Keys(n.fields)) }

// list returns the items of a sequence, or a lone scalar as one.
func (n node) list() []node {
	if n.text != "" {
		return []node{n}
	}
	return n.items
}

// flatten visits each scalar with its dotted key.
func (n node) flatten(key string, visit func(key, text string)) {
	if len(key) > maxKeyLength {
		return
	}
	for _, name := range n.keys() {
		n.fields[name].flatten(strings.TrimPrefix(key+"."+name, "."), visit)
	}
	for i, item := range n.items {
		item.flatten(key+"."+strconv.Itoa(i), visit)
	}
	if n.fields == nil && n.items == nil {
		visit(key, n.text)
	}
}

const maxKeyLength = 256

// parseDocuments parses YAML text, or notes why it cannot.
func (s *scan) parseDocuments(file, text string) []node {
	documents, err := parseYAML(text)
	if err != nil {
		s.addSyntaxError(file, "YAML", err)
	}
	return documents
}

func parseYAML(text string) ([]node, error) {
	var documents []node
	budget := maxNodes
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, textfile.YAMLError(err)
		}
		for _, content := range document.Content {
			documents = append(documents, resolveNode(content, 0, &budget))
		}
		if budget < 0 {
			return nil, errTooComplex
		}
	}
}

func resolveNode(y *yaml.Node, depth int, budget *int) node {
	if *budget -= 1 + len(y.Value)/64; *budget < 0 || depth > maxDepth {
		*budget = -1
		return node{}
	}
	n := node{tag: y.Tag}
	switch y.Kind {
	case yaml.AliasNode:
		return resolveNode(y.Alias, depth+1, budget)
	case yaml.SequenceNode:
		for _, item := range y.Content {
			n.items = append(n.items, resolveNode(item, depth+1, budget))
		}
	case yaml.MappingNode:
		n.fields = map[string]node{}
		var merged []node
		for pair := range slices.Chunk(y.Content, 2) {
			field := resolveNode(pair[1], depth+1, budget)
			if key := pair[0].Value; key == "<<" {
				merged = append(append(merged, field), field.items...)
			} else {
				_, field.repeated = n.fields[key]
				n.fields[key] = field
			}
		}
		for _, from := range merged {
			for key, field := range from.fields {
				if _, ok := n.fields[key]; !ok {
					n.fields[key] = field
				}
			}
		}
	default:
		if y.Tag != "!!null" {
			n.text = y.Value
		}
	}
	return n
}
