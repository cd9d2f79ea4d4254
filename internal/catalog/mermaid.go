package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// Diagram draws, as a Mermaid diagram of at most maxBytes, all tables, one with its
// neighbours, or several with the tables that join them. Inferred keys are dotted.
func (c *Catalog) Diagram(ctx context.Context, names []string, runSample Sampler, maxBytes int) (text string, err error) {
	tables, err := c.findTables(names)
	if err != nil {
		return "", err
	}
	v := c.newVerifier(runSample)
	var inferred []*edge
	switch len(tables) {
	case 0:
		inferred, _ = v.listInferredEdges(ctx, nil)
		tables = c.tables
	case 1:
		inferred, _ = v.listInferredEdges(ctx, tables)
		for _, e := range append(tables[0].listEdges(), inferred...) {
			tables = append(tables, e.getOtherEnd(tables[0]))
		}
	default:
		tree := v.findJoinTree(ctx, tables)
		inferred = filter(tree.edges, func(e *edge) bool { return e.inference != nil })
		tables = slices.Concat(tree.tables, tree.unreached)
	}
	d := newDiagram(tables, inferred)
	formatFooter := func(shownCount int) string {
		return fmt.Sprintf("%%%% %d more tables do not fit.", len(d.tables)-shownCount)
	}
	for _, hasColumns := range []bool{true, false} {
		heading := "erDiagram"
		if !hasColumns {
			heading += fmt.Sprintf("\n%%%% To fit %d bytes this leaves out columns. Name fewer tables.", maxBytes)
		}
		var isComplete bool
		text, isComplete = fitLines(maxBytes, heading, mapLines(d.tables, func(t *table) string { return d.formatEntity(t, hasColumns) }), formatFooter)
		if isComplete {
			break
		}
	}
	return text, v.err
}

type diagram struct {
	tables   []*table
	entities map[*table]string
	inferred map[*table][]*edge // by child
}

func newDiagram(tables []*table, inferred []*edge) diagram {
	d := diagram{entities: make(map[*table]string, len(tables)), inferred: map[*table][]*edge{}}
	for _, e := range inferred {
		d.inferred[e.child] = append(d.inferred[e.child], e)
	}
	useCounts := make(map[string]int, len(tables))
	for _, t := range tables {
		if d.entities[t] != "" {
			continue
		}
		name := qualifyName(t.Table, toMermaidWord)
		useCounts[name]++
		if useCounts[name] > 1 {
			name = fmt.Sprintf("%s (%d)", name, useCounts[name])
		}
		d.tables = append(d.tables, t)
		d.entities[t] = `"` + name + `"` // in quotes, a name cannot be one of Mermaid's keywords
	}
	return d
}

// formatEntity draws a table and its foreign keys.
func (d diagram) formatEntity(t *table, hasColumns bool) string {
	lines := []string{d.entities[t]}
	if hasColumns && len(t.Columns) > 0 {
		lines[0] += " {"
		for _, column := range t.Columns {
			lines = append(lines, "  "+formatAttribute(t, column))
		}
		lines = append(lines, "}")
	}
	for _, e := range slices.Concat(t.outgoing, d.inferred[t]) {
		label := joinEach(e.Columns, ",", toMermaidWord)
		if e.inference != nil {
			label += " inferred"
		}
		if parent := d.entities[e.parent]; parent != "" {
			lines = append(lines, fmt.Sprintf(`%s %s %s : "%s"`, parent, formatConnector(e), d.entities[t], label))
		}
	}
	return strings.Join(lines, "\n")
}

func formatAttribute(t *table, column engine.Column) string {
	var keys []string
	if slices.Contains(t.PrimaryKey, column.Name) {
		keys = append(keys, "PK")
	}
	if slices.ContainsFunc(t.outgoing, func(e *edge) bool { return slices.Contains(e.Columns, column.Name) }) {
		keys = append(keys, "FK")
	}
	baseType, _, _ := strings.Cut(truncate(column.Type, maxNameBytes), "(")
	return strings.TrimSpace(toMermaidWord(cmp.Or(baseType, "any")) + " " + toMermaidWord(column.Name) + " " + strings.Join(keys, ","))
}

func formatConnector(e *edge) string {
	parent, line, child := "||", "--", "o{"
	if e.isOptional() {
		parent = "|o"
	}
	if e.inference != nil {
		line = ".."
	}
	if e.isOneToOne() {
		child = "o|"
	}
	return parent + line + child
}

// toMermaidWord reduces text to what Mermaid reads as one plain word anywhere.
func toMermaidWord(text string) string {
	word := strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' || unicode.IsLetter(r) && (r <= 'z' || r >= 'À' && r <= '\uffff') {
			return r
		}
		return '_'
	}, text)
	// Mermaid ends a word at the first letter that is not ASCII, when it looks for these.
	start := strings.ToUpper(word[:strings.IndexFunc(word+"é", func(r rune) bool { return r > unicode.MaxASCII })])
	if word == "" || word[0] <= '9' || start == "PK" || start == "FK" || start == "UK" {
		return "_" + word
	}
	return word
}
