package policy

import (
	"regexp"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const everyKey = `version: 1
tables:
  allow: ["public.*"]
  block: [employee, 'hr."Pay Roll"']
  describe: {invoice: One row per purchase}
mask: {customer.email: hash, "*.phone": Redact, staff.phone: none}
maskCredentials: true
allowFunctions: [billing.tax_rate]
connections: {allow: [dev], temporary: false}
viewsOnly: false
views:
  buyers:
    table: customer
    columns: {id: customer_id, country: country}
    joins: {sales: {id: buyer_id}}
  sales:
    table: invoice
    columns: {buyer_id: customer_id, amount: total}
`

func TestParseErrorsNameTheLine(t *testing.T) {
	for text, expected := range map[string]string{
		"\nmasks: {a.b: hash}":                                `line 2: unknown key "masks"`,
		"tables:\n  blocks: [a]":                              `line 2: unknown key "blocks"; the keys here are allow, block, describe`,
		"tables:\n  block: a":                                 "line 2: expected a list",
		"tables:\n  block: [a b]":                             "line 2: cannot read",
		"tables:\n  block:\n  - a, b":                         "line 3: cannot read",
		"tables: {block: ['audit_%']}":                        "the wildcard is *",
		"tables: {block: [a.b.c]}":                            "is not table or schema.table",
		"tables: {block: [a]}\ntables: {}":                    `line 2: "tables" is already on line 1`,
		"tables:\nblock: [a]":                                 `line 2: unknown key "block"`,
		"mask:\n  a.b: hashed":                                `line 2: "hashed" is no mask`,
		"mask:\n  a.b:":                                       "line 2: expected a name",
		"mask:\n  a.b:hash":                                   "line 2: expected lines of",
		"mask: {email: hash}":                                 "is not table.column",
		"mask: {a..b: hash}":                                  "a name is missing",
		"mask:\n  a.b: hash\n  *.phone: redact":               "line 3",
		"version: 1\ntables:\n  block: [*audit]\nmask: {}":    "line 3: unknown anchor",
		"mask:\n\ta.b: hash":                                  "line 2",
		"viewsOnly: maybe":                                    "line 1: expected true or false",
		"viewsOnly:":                                          "line 1: expected true or false",
		"version: 2":                                          "upgrade dbcli-mcp",
		"mask: {}\n---\ntables: {block: [a]}":                 "line 2: a second document",
		"allowFunctions: ['*']":                               "no wildcard",
		"views: {v: {table: t}}":                              "needs a table and columns",
		"views: {v: {table: t, columns: {a: b}, joins: {w}}}": `no view "w"`,
		strings.Replace(everyKey, "{id: buyer", "{i: buy", 1): "line 15: a join is written",
		"0: &a {b: c}\nmask: {a: {<<, *a}}":                   `line 1: unknown key "0"`,
		"tables: &a {}\nmask: {a.b: {<<, *a}}":                "line 2: expected a name",
		"[a]":                                                 "line 1: expected lines of",
		"":                                                    "it is empty",
	} {
		if _, err := Parse([]byte(text)); !fault.Is(err, fault.Policy) || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %s", text, err, expected)
		}
	}
}

func TestRuleMatching(t *testing.T) {
	p, err := Parse([]byte(everyKey))
	if err != nil {
		t.Fatal(err)
	}
	exact, loose := engine.MaskingRules{CaseSensitive: true, Fold: strings.ToLower}, engine.MaskingRules{}
	table := func(schema, name string) engine.RelationName { return engine.RelationName{Schema: schema, Name: name} }
	for what, isCorrect := range map[string]bool{
		"a block ignores case and schema":   p.IsBlocked(exact, table("any", "EMPLOYEE")),
		"quotes make case count":            p.IsBlocked(exact, table("hr", "Pay Roll")) && !p.IsBlocked(exact, table("hr", "pay roll")),
		"but only where it does":            p.IsBlocked(loose, table("HR", "pay roll")),
		"allow keeps to the stored case":    p.IsAllowed(exact, table("public", "t")) && !p.IsAllowed(exact, table("Public", "t")),
		"a wildcard allows nothing by name": !p.IsAllowedByName(exact, table("public", "t")),
	} {
		if !isCorrect {
			t.Error(what)
		}
	}
	for column, expected := range map[string]Mask{
		"customer.EMAIL": MaskHash, "other.email": MaskNone, "other.phone": MaskRedact, "staff.phone": MaskNone,
	} {
		name, column, _ := strings.Cut(column, ".")
		if got, _ := p.FindMask(exact, []engine.RelationName{table("public", name)}, column); got.Mask != expected {
			t.Errorf("%s.%s is %q, expected %q", name, column, got.Mask, expected)
		}
	}
	if empty, _ := Parse([]byte("tables:\n  allow:\n  # - a\n")); empty.IsAllowed(exact, table("public", "a")) {
		t.Error("an empty allow list allows a table")
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(everyKey))
	f.Add([]byte("tables: &t {block: &l [a, '[b]]'], allow: *l}\n---\n"))
	f.Add([]byte("version: \x10"))
	// The YAML library gives no line for a byte that it cannot decode.
	located := regexp.MustCompile(`: (line \d+: |it is empty|control characters|(invalid|incomplete|unexpected) .*(UTF-|Unicode|surrogate))`)
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := Parse(text)
		if err != nil && (!fault.Is(err, fault.Policy) || !located.MatchString(err.Error())) || (p == nil) == (err == nil) {
			t.Fatalf("got %v, %v", p, err)
		}
	})
}
