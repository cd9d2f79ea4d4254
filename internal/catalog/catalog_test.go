package catalog_test

import (
	"context"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

const largeBudget = 32 << 10

// newTable makes a table in the default schema, unless name has a slash after
// another. A column "a>t" is a foreign key to t's id.
func newTable(name string, columns ...string) *engine.Table {
	t := &engine.Table{Schema: "public", Name: name, InSearchPath: true, Rows: -1, PrimaryKey: []string{"id"}}
	if schema, rest, ok := strings.Cut(name, "/"); ok {
		t.Schema, t.Name, t.InSearchPath = schema, rest, false
	}
	for _, column := range append([]string{"id"}, columns...) {
		column, target, isKey := strings.Cut(column, ">")
		t.Columns = append(t.Columns, engine.Column{Name: column, Type: "int"})
		if isKey {
			t.ForeignKeys = append(t.ForeignKeys, engine.ForeignKey{
				Columns: []string{column}, TargetSchema: "public", TargetTable: target, TargetColumns: []string{"id"},
			})
		}
	}
	return t
}

func newCatalog(tables ...*engine.Table) *catalog.Catalog {
	return catalog.New(postgres.Engine{}, &engine.Schema{Tables: tables})
}

// getText turns a failure into text too.
func getText(text string, err error) string {
	if err != nil {
		return fault.From(err).Message + " | " + fault.From(err).Hint
	}
	return text
}

// sampleEmptyTable is a fake [catalog.Sampler] for a database with no rows.
func sampleEmptyTable(_ context.Context, sql string) (*result.Table, error) {
	if !strings.Contains(sql, "COUNT(") {
		return &result.Table{}, nil
	}
	return &result.Table{Rows: [][]result.Cell{{{Text: "0"}, {Text: "0"}, {Text: "0"}}}}, nil
}

func TestNotation(t *testing.T) {
	user, view := newTable("user", "boss>user"), newTable("crm/Recent")
	user.Rows, user.Partitions, user.Comment = 12, 2, "Everyone\n*/ who signed up"
	user.Columns = append(user.Columns,
		engine.Column{Name: "e-mail", Type: "text", Nullable: true, Mask: "hash", Default: "'secret'"},
		engine.Column{Name: "mood", Type: "mood", Enum: []string{"it's", "ok"}, Comment: "Today", Default: "'ok'"})
	user.Indexes = []engine.Index{
		{Name: "a", Columns: []string{"e-mail"}, Unique: true},
		{Name: "b", Columns: []string{"mood"}, Unique: true, Partial: true},
	}
	view.View, view.PrimaryKey = true, nil
	c := newCatalog(view, user)

	assert.Contains(t, getText(c.Summary(catalog.SummaryRequest{MaxBytes: largeBudget})), `PostgreSQL, 2 tables. ? nullable, -> foreign key.
"user"(id int PK, boss int -> "user".id, "e-mail" text? unique masked:hash, mood mood('it''s','ok') /* Today */) ~12 rows in 2 partitions /* Everyone * / who signed up */
crm."Recent"(id int) view`)
	assert.Contains(t, getText(c.Summary(catalog.SummaryRequest{Schema: "CRM", MaxBytes: largeBudget})), "1 table. ? nullable, -> foreign key.\ncrm.")
	assert.Contains(t, getText(c.Summary(catalog.SummaryRequest{Schema: "sales", MaxBytes: largeBudget})), "use one of: crm (1), public (1).")
	assert.Contains(t, getText(newCatalog().Summary(catalog.SummaryRequest{MaxBytes: largeBudget})), "0 tables")
	assert.Contains(t, getText(c.Describe("user", largeBudget)), `
  "e-mail" text? unique masked:hash
  mood mood('it''s','ok') default 'ok' /* Today */
primary key: id
indexes:
  a ("e-mail") unique
  b (mood) unique partial
foreign keys:
  "user".boss -> "user".id
referenced by:
  "user".boss -> "user".id`)
}

func TestNames(t *testing.T) {
	c := newCatalog(newTable("Users", "Name", "name"), newTable("users"), newTable("crm/users"), newTable("crm/deal"), newTable("old/deal"),
		newTable("a.b"), newTable(`say "hi"`), newTable("Order Lines", "Unit Price"), newTable("crm/lead"))
	for name, expected := range map[string]string{
		"users": `"users"`, "Users": `"Users"`, `public."Users"`: `"Users"`, " [CRM] . `Users` ": `"crm"."users"`, "LEAD": `"crm"."lead"`,
		"a.b": `"a.b"`, `"a.b"`: `"a.b"`, `say "hi"`: `"say ""hi"""`, `"say ""hi"""`: `"say ""hi"""`, "public.order lines": `"Order Lines"`,
		"USERS":          `Use one of: "Users", users.`,
		"deal":           "Use one of: crm.deal, old.deal.",
		"public.lead":    "Did you mean crm.lead?",
		"other.crm.lead": "Did you mean crm.lead?",
		"order_line":     `Did you mean "Order Lines"?`,
		`"unclosed`:      "The tables are: ",
		"":               "there is no table",
	} {
		found, err := c.Table(name)
		if err != nil {
			assert.Contains(t, getText("", err), expected)
		} else if actual := c.Quoted(found); actual != expected {
			t.Errorf("%s: got %s, expected %s", name, actual, expected)
		}
	}
	for _, test := range [][3]string{
		{"Order Lines", "unit price", "Unit Price"},
		{"Order Lines", `[Order Lines].[Unit Price]`, "Unit Price"},
		{"Order Lines", "unit_price", `Did you mean "Order Lines"."Unit Price"?`},
		{"Order Lines", "price", `Did you mean "Order Lines"."Unit Price"?`},
		{"Users", "Name", "Name"},
		{"Users", "NAME", `Use one of: "Name", name.`},
	} {
		found, _ := c.Table(test[0])
		column, err := c.Column(found, test[1])
		assert.Contains(t, getText(column.Name, err), test[2])
	}
}

func TestSearch(t *testing.T) {
	ledger := newTable("gl_x9")
	ledger.Comment = "Refunds paid to customers"
	c := newCatalog(ledger, newTable("InvoiceLine", "UnitPrice"), newTable("invoice", "billing_address"), newTable("address"), newTable("categories"),
		newTable("person", "homeURLs"), newTable("orderitem"), newTable("HTTPRequestLog"), newTable("status_history"), newTable("顧客注文"), newTable("customer"))
	for search, expected := range map[string]string{
		"invoices": "invoice", "invoice lines": `"InvoiceLine"`, "invoice_line": `"InvoiceLine"`, "invoiceline": `"InvoiceLine"`,
		"unit prices": `"InvoiceLine"`, "addresses": "address", "Category": "categories", "people": "person", "url": "person",
		"order items": "orderitem", "requests": `"HTTPRequestLog"`, "statuses": "status_history", "注文": `"顧客注文"`,
		"refund": "gl_x9", "the customers": "customer", "custmer": "customer", "%invoice%": "invoice", "what is the billing address of an invoice": "invoice",
	} {
		assert.Contains(t, getText(c.Summary(catalog.SummaryRequest{Search: search, MaxBytes: largeBudget})), "foreign key.\n"+expected+"(")
	}
	assert.Contains(t, getText(c.Summary(catalog.SummaryRequest{Search: "zebra", MaxBytes: largeBudget})), "None matches")
	assert.Contains(t, getText(c.Summary(catalog.SummaryRequest{Search: strings.Repeat("a ", 9000), MaxBytes: largeBudget})), "search is longer")
}

func TestJoins(t *testing.T) {
	c := newCatalog(newTable("airport", "city_id>city"), newTable("city"), newTable("flight", "origin>airport", "goal>airport"),
		newTable("ticket", "flight_id>flight", "buyer>person"), newTable("person", "boss>person"), newTable("old/city", "now>city"), newTable("island"))
	join := func(tables ...string) string {
		return getText(c.Relationships(t.Context(), tables, sampleEmptyTable, largeBudget))
	}

	if actual, expected := join("person", "FLIGHT"), `SELECT *
FROM "person"
JOIN "ticket" ON "ticket"."buyer" = "person"."id" -- one-to-many
JOIN "flight" ON "ticket"."flight_id" = "flight"."id" -- many-to-one`; actual != expected {
		t.Errorf("got:\n%s\nwant:\n%s", actual, expected)
	}
	assert.Contains(t, join("flight", "city"), `Check that this is the path you mean. Others:
-- flight.goal -> airport.id, airport.city_id -> city.id`)
	assert.Contains(t, join("city", "old.city"), `FROM "city" "t1"
JOIN "old"."city" "t2" ON "t2"."now" = "t1"."id"`)
	assert.Contains(t, join("city", "island"), "No declared or inferred keys connect city with island.")
	assert.Contains(t, join("city", "island", "airport"), "\n-- No declared or inferred keys lead to island.")
	assert.Contains(t, join("person", "Person"), "2 foreign keys.\nperson.boss -> person.id\nticket.buyer -> person.id")
	assert.Contains(t, join(), "7 foreign keys.")
	assert.Contains(t, join(make([]string, 65)...), "Name at most 64.")

	assert.Contains(t, getText(c.Diagram(t.Context(), []string{"person", "flight"}, sampleEmptyTable, largeBudget)), `"ticket" {
  int id PK
  int flight_id FK
  int buyer FK
}
"flight" ||--o{ "ticket" : "flight_id"
"person" ||--o{ "ticket" : "buyer"`)
	assert.Contains(t, getText(newCatalog(newTable("a b", "pk"), newTable("a-b")).Diagram(t.Context(), nil, sampleEmptyTable, largeBudget)), "  int _pk\n}\n\"a_b (2)\" {")
}
