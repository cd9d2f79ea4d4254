package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
)

func newTreeCatalog(n int) *catalog.Catalog {
	tables := make([]*engine.Table, n)
	for i := range tables {
		tables[i] = newTable(fmt.Sprint("tábla_", i), "amount", fmt.Sprint("parent>tábla_", i/2))
		tables[i].Comment = strings.Repeat("é", 40)
	}
	return newCatalog(tables...)
}

func TestLessDetailAsTheBudgetShrinks(t *testing.T) {
	c := newTreeCatalog(100)
	for budget, expected := range map[int]string{
		20000: "amount int, parent int -> \"tábla_0\".id) /* é",
		9000:  "leaves out comments and enum values. Narrow it with search",
		6000:  "(id PK, amount, parent -> ",
		2000:  "\n\"tábla_99\"",
		500:   " more, among them tábla_*.",
	} {
		assert.Contains(t, getText(c.Summary(catalog.SummaryRequest{MaxBytes: budget})), expected)
	}
	assert.Contains(t, getText(c.Summary(catalog.SummaryRequest{Search: "amount", MaxBytes: largeBudget})), "\n… and 85 more: ")
}

func TestEveryReplyFits(t *testing.T) {
	c, random := newTreeCatalog(300), rand.New(rand.NewPCG(1, 2))
	for range 300 {
		budget := 1 + random.IntN(1<<random.IntN(15))
		names := []string{fmt.Sprint("tábla_", random.IntN(300)), fmt.Sprint("tábla_", random.IntN(300))}[:random.IntN(3)]
		assertFits := func(text string, _ error) {
			if len(text) > budget || !utf8.ValidString(text) {
				t.Fatalf("%d bytes for a budget of %d: %q", len(text), budget, text)
			}
		}
		assertFits(c.Summary(catalog.SummaryRequest{MaxBytes: budget}))
		assertFits(c.Summary(catalog.SummaryRequest{Search: "amount", MaxBytes: budget}))
		assertFits(c.Describe("tábla_1", budget))
		assertFits(c.Relationships(t.Context(), names, sampleEmptyTable, budget))
		assertFits(c.Diagram(t.Context(), names, sampleEmptyTable, budget))
	}
}

// FuzzTextStaysText puts one text in every place that a database fills.
func FuzzTextStaysText(f *testing.F) {
	for _, text := range []string{"a\nusers(id int)", "\r\u2028\u0085\x1b[2J\u202e", `*/ "} %% [x]`, "direction TB", "1", "fké", "`.'"} {
		f.Add(text)
	}
	const word = `[\pL_][\pL\d_]*`
	entity := `"` + word + `(\.` + word + `)?( \(\d\))?"`
	diagramLine := regexp.MustCompile(`^(erDiagram|\}|` + entity + ` \{|  ` + word + ` ` + word + `( PK| FK| PK,FK)?|` + entity + ` \S{6} ` + entity + ` : "` + word + `")$`)
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" || len(text) > 128 || !utf8.ValidString(text) || strings.EqualFold(text, "id") || strings.EqualFold(text, "parent") {
			t.Skip()
		}
		child := &engine.Table{
			Schema: text, Name: text, Comment: text,
			Columns:     []engine.Column{{Name: text, Type: text, Default: text, Comment: text, Enum: []string{text}}},
			Indexes:     []engine.Index{{Name: text, Columns: []string{text, text + text}}},
			ForeignKeys: []engine.ForeignKey{{Columns: []string{text}, TargetSchema: "public", TargetTable: "parent", TargetColumns: []string{"id"}}},
		}
		for _, e := range all.Engines() {
			if e.SQLBuilder().QuoteName(text) == `""` {
				continue // no table of this engine can have the name
			}
			c := catalog.New(e, &engine.Schema{Tables: []*engine.Table{child, newTable("parent")}})
			name := c.Quoted(child)
			if found, err := c.Table(name); found != child {
				t.Fatalf("%s: got %v, %v", name, found, err)
			}
			assertLineCount := func(expected int, actual string) {
				if strings.Count(actual, "\n")+1 != expected || strings.ContainsAny(actual, "\r\x1b\u0085\u2028\u202e") {
					t.Errorf("expected %d plain lines, got %q", expected, actual)
				}
			}
			assertLineCount(3, getText(c.Summary(catalog.SummaryRequest{MaxBytes: largeBudget})))
			assertLineCount(7, getText(c.Describe(name, largeBudget)))
			assertLineCount(3, getText(c.Relationships(t.Context(), []string{name, "parent"}, sampleEmptyTable, largeBudget)))
			assertLineCount(1, c.SuggestTables(text)+c.SuggestColumns(text, catalog.Source{Parts: []string{text, text}, Alias: text}))
			for line := range strings.SplitSeq(getText(c.Diagram(t.Context(), nil, sampleEmptyTable, largeBudget)), "\n") {
				if !diagramLine.MatchString(line) {
					t.Errorf("odd line in the diagram: %q", line)
				}
			}
		}
	})
}
