package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

const formatVersion = 1

// Parse reads a policy file. Whatever it does not understand is an error.
func Parse(text []byte) (*Policy, error) {
	// An editor empties a file as it saves.
	if len(text) == 0 {
		return nil, newFileError(errors.New("it is empty; for a policy with no rules, write `version: 1`"))
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	for err == nil {
		if err = decoder.Decode(&second); err == nil && !isNull(second.Content[0]) {
			err = fmt.Errorf("line %d: a second document starts here", second.Line)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, newFileError(textfile.YAMLError(err)).WithHint("Fix the YAML. A pattern that starts with * needs quotes. No query runs until then.")
	}
	r := reader{Policy: &Policy{}, nodeBudget: len(text) + 10_000}
	if len(document.Content) > 0 {
		r.readPolicy(document.Content[0])
	}
	if r.err != nil {
		return nil, newFileError(r.err)
	}
	return r.Policy, nil
}

func newFileError(cause error) *fault.Error {
	return fault.New(fault.Policy, "%s: %w", FileName, cause).WithHint("A person must fix the file. No query runs until then.")
}

// A reader keeps its first error, and reads nothing after that.
type reader struct {
	*Policy
	err        error
	nodeBudget int // of nodes, since aliases can make a small file hold very many
}

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
	}
}

func (r *reader) readPolicy(root *yaml.Node) {
	var joins []func()
	r.readFields(root, fields{
		"version": func(n *yaml.Node) {
			version := 0
			if n.Decode(&version) != nil || version < 1 {
				r.fail(n, "version is not a number from 1 up")
			} else if err := statefile.CheckVersion("it", version, formatVersion); err != nil {
				r.fail(n, "%v; upgrade dbcli-mcp", err)
			}
		},
		"tables":          r.readTableRules,
		"mask":            func(n *yaml.Node) { r.forEachEntry(n, r.readMaskRule) },
		"maskCredentials": func(n *yaml.Node) { r.showCredentials = !r.readBool(n) },
		"allowFunctions": func(n *yaml.Node) {
			r.forEachItem(n, func(item *yaml.Node) {
				if slices.ContainsFunc(r.readName(item, 1, 3, "function or schema.function"), func(p namePattern) bool { return !p.isLiteral() }) {
					r.fail(item, "allowFunctions takes no wildcard")
				}
				r.functions = append(r.functions, strings.TrimSpace(item.Value))
			})
		},
		"connections": r.readConnectionRules,
		"exports":     func(n *yaml.Node) { r.forbidsExports = !r.readBool(n) },
		"viewsOnly":   func(n *yaml.Node) { r.viewsOnly = r.readBool(n) },
		"views": func(n *yaml.Node) {
			r.forEachEntry(n, func(key, value *yaml.Node) { joins = append(joins, r.readView(key, value)) })
		},
	})
	for _, read := range joins { // a join may name a later view
		read()
	}
}

func (r *reader) readTableRules(n *yaml.Node) {
	patterns := func(n *yaml.Node) []tablePattern {
		list := []tablePattern{}
		r.forEachItem(n, func(item *yaml.Node) { list = append(list, r.readTablePattern(item)) })
		return list
	}
	r.readFields(n, fields{
		"allow": func(n *yaml.Node) { r.allow = patterns(n) },
		"block": func(n *yaml.Node) { r.block = patterns(n) },
		"describe": func(n *yaml.Node) {
			r.forEachEntry(n, func(key, value *yaml.Node) {
				r.descriptions = append(r.descriptions, description{r.readTablePattern(key), r.readText(value)})
			})
		},
	})
}

func (r *reader) readMaskRule(key, value *yaml.Node) {
	parts := r.readName(key, 2, 3, "table.column, *.column or schema.table.column")
	mask, isKnown := map[string]Mask{"none": MaskNone, "hash": MaskHash, "redact": MaskRedact}[strings.ToLower(r.readText(value))]
	if !isKnown {
		r.fail(value, "%.40q is no mask; use redact, hash or none", value.Value)
	}
	r.masks = append(r.masks, maskRule{tablePattern{parts[0], parts[1], source{key.Line, key.Value}}, parts[2], mask})
}

func (r *reader) readConnectionRules(n *yaml.Node) {
	var temporary *bool
	r.readFields(n, fields{
		"allow": func(n *yaml.Node) {
			r.connections = []string{}
			r.forEachItem(n, func(item *yaml.Node) { r.connections = append(r.connections, r.readText(item)) })
		},
		"temporary": func(n *yaml.Node) { temporary = new(r.readBool(n)) },
	})
	// A list would mean little if the model could add to it unasked.
	r.forbidsCreating = r.connections != nil
	if temporary != nil {
		r.forbidsCreating = !*temporary
	}
}

// readView reads a logical view, and returns what reads its joins.
func (r *reader) readView(key, n *yaml.Node) (readJoins func()) {
	v := &View{Name: r.readText(key)}
	if r.FindView(v.Name) != nil {
		r.fail(key, "there is already a view %.60q", v.Name)
	}
	r.views = append(r.views, v)
	var joins *yaml.Node
	r.readFields(n, fields{
		"table": func(n *yaml.Node) {
			v.table = r.readTablePattern(n)
			if !v.table.table.isLiteral() || !v.table.schema.isLiteral() {
				r.fail(n, "a view's table takes no wildcard")
			}
		},
		"columns": func(n *yaml.Node) {
			r.forEachEntry(n, func(key, value *yaml.Node) {
				if v.FindField(key.Value) >= 0 {
					r.fail(key, "there is already a field %.60q", key.Value)
				}
				v.Fields = append(v.Fields, Field{r.readText(key), r.readColumnName(value)})
			})
		},
		"joins": func(n *yaml.Node) { joins = n },
	})
	v.Line = v.table.line
	if v.table.written == "" || len(v.Fields) == 0 {
		r.fail(key, "the view %.60q needs a table and columns", v.Name)
	}
	return func() {
		if joins != nil {
			r.forEachEntry(joins, func(key, value *yaml.Node) { r.readJoin(v, key, value) })
		}
	}
}

func (r *reader) readJoin(from *View, key, pairs *yaml.Node) {
	j := Join{To: r.FindView(key.Value)}
	if j.To == nil {
		r.fail(key, "there is no view %.60q to join", key.Value)
	}
	r.forEachEntry(pairs, func(own, other *yaml.Node) {
		pair := [2]int{from.FindField(own.Value), j.To.FindField(r.readText(other))}
		if pair[0] < 0 || pair[1] < 0 {
			r.fail(own, "a join is written {field of %s: field of %s}", from.Name, j.To.Name)
		}
		j.Pairs = append(j.Pairs, pair)
	})
	if len(j.Pairs) == 0 {
		r.fail(key, "the join names no fields")
	}
	from.Joins = append(from.Joins, j)
}
