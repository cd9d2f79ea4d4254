package joincheck_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog/joincheck"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// newTable takes columns, unique keys with commas inside them, and foreign key columns, each separated by spaces.
func newTable(columns, uniqueKeys, foreignKeys string) *engine.Table {
	table := &engine.Table{ForeignKeys: []engine.ForeignKey{{Columns: strings.Fields(foreignKeys)}}}
	for name := range strings.FieldsSeq(columns) {
		table.Columns = append(table.Columns, engine.Column{Name: name})
	}
	for key := range strings.FieldsSeq(uniqueKeys) {
		table.Indexes = append(table.Indexes, engine.Index{Columns: strings.Split(key, ","), Unique: true})
	}
	return table
}

func checkSQL(sql string) (warnings string, err error) {
	schema := map[string]*engine.Table{
		"customer": newTable("customer_id name country", "customer_id", ""),
		"profile":  newTable("id customer_id age", "id customer_id", "customer_id"),
		"country":  newTable("id code population", "id", ""),
		"invoice":  newTable("invoice_id customer_id total day", "invoice_id", "customer_id"),
		"line":     newTable("line_id invoice_id track_id quantity", "line_id", "invoice_id track_id"),
		"payment":  newTable("id invoice_id amount", "id", ""), // its key to invoice is not declared
		"track":    newTable("track_id title price genre", "track_id", ""),
		"tag":      newTable("tag_id label", "tag_id", ""),
		"tagging":  newTable("id track_id tag_id", "id track_id,tag_id", "track_id tag_id"),
	}
	stmt, err := validator.Parse(postgres.Engine{}.Describe().Dialect(), sql, nil)
	if err != nil {
		return "", err
	}
	return strings.Join(joincheck.Check(stmt, func() (tables []*engine.Table) {
		for _, table := range stmt.Tables {
			tables = append(tables, schema[table.Name.Last().Text])
		}
		return tables
	}), "\n"), nil
}

func TestWrongJoinsAreReported(t *testing.T) {
	const byLine = "each row of invoice i once per matching row of line l. Aggregate line l in a subquery"
	for _, test := range [][2]string{
		{"SELECT sum(i.total) FROM invoice i JOIN line l USING (invoice_id)", "sum(i.total) may be wrong: the join repeats " + byLine},
		{"SELECT avg(total) FROM line l NATURAL JOIN invoice i", byLine},
		{"SELECT sum(coalesce(total, 0) * 2) FROM invoice i, line l WHERE l.invoice_id = i.invoice_id AND quantity = 1", byLine},
		{"SELECT sum(CASE WHEN day > 1 THEN total END) FROM invoice i LEFT JOIN line l ON l.invoice_id = i.invoice_id", byLine},
		{"SELECT genre, sum(total) FROM invoice i JOIN line l USING (invoice_id) JOIN track t USING (track_id) GROUP BY 1", byLine},
		{"SELECT sum(total) OVER () FROM invoice i JOIN line l USING (invoice_id)", byLine},
		{"WITH j AS (SELECT i.*, l.quantity FROM invoice i JOIN line l USING (invoice_id)), k(t) AS (SELECT total FROM j) SELECT sum(t) FROM k", byLine},
		{"SELECT sum(x) FROM (SELECT total x, invoice_id FROM invoice i) s JOIN line l USING (invoice_id)", byLine},
		{"SELECT (SELECT sum(total) FROM invoice i JOIN line l USING (invoice_id) WHERE i.customer_id = c.customer_id) FROM customer c", byLine},
		{"SELECT sum(amount) FROM invoice i JOIN payment p USING (invoice_id) JOIN line l USING (invoice_id)", "of payment p once per matching row of line l"},
		{"SELECT sum(total) FROM invoice JOIN payment USING (invoice_id)", "of invoice once per matching row of payment"},
		{"SELECT name, count(i.invoice_id) FROM customer LEFT JOIN invoice i USING (customer_id) LEFT JOIN line USING (invoice_id) GROUP BY name", "COUNT(DISTINCT key)"},
		{"WITH s AS (SELECT customer_id, sum(total) t FROM invoice GROUP BY 1) SELECT sum(t) FROM s JOIN invoice USING (customer_id)", "of s once per matching row of invoice"},
		{"SELECT sum(age) FROM profile JOIN (SELECT customer_id, day FROM invoice GROUP BY 1, 2) d USING (customer_id)", "of profile once per matching row of d"},
		{"SELECT * FROM invoice i, customer c WHERE country = 'US'", "no condition joins invoice i with customer c"},
		{"SELECT * FROM invoice i JOIN line l ON i.invoice_id = i.invoice_id", "no condition joins invoice i with line l"},
		{"SELECT count(*) FROM invoice i, line l, track t WHERE l.invoice_id = i.invoice_id", "no condition joins invoice i with track t"},
	} {
		warnings, err := checkSQL(test[0])
		assert.NoError(t, err)
		assert.Contains(t, test[0]+" => "+warnings, test[1])
	}
}

func TestCorrectJoinsAreNotReported(t *testing.T) {
	for _, sql := range []string{
		"SELECT sum(total), count(*) FROM invoice JOIN customer USING (customer_id) JOIN profile USING (customer_id)",
		"SELECT sum(total) FROM invoice JOIN customer c USING (customer_id) JOIN country n ON n.code = c.country",
		"SELECT sum(quantity * price) FROM track JOIN line USING (track_id) JOIN invoice USING (invoice_id)",
		"SELECT max(total), count(DISTINCT i.invoice_id), count(*), count(1) FROM invoice i JOIN line USING (invoice_id)",
		"SELECT sum(CASE WHEN country = 'US' THEN 1 ELSE 0 END) FROM customer JOIN invoice USING (customer_id)",
		"SELECT name, count(c.customer_id) FROM customer c JOIN invoice USING (customer_id) GROUP BY name",
		"SELECT count(c.name) FROM invoice LEFT JOIN customer c USING (customer_id)",
		"SELECT label, avg(price) FROM track JOIN tagging USING (track_id) JOIN tag USING (tag_id) GROUP BY label",
		"SELECT sum(price) FROM track JOIN tagging USING (track_id) JOIN tag USING (tag_id) WHERE label = 'live'",
		"SELECT sum(total) FROM invoice LEFT JOIN line l USING (invoice_id) WHERE l.line_id IS NULL",
		"SELECT sum(total) FROM invoice i WHERE EXISTS (SELECT 1 FROM line l JOIN track USING (track_id) WHERE l.invoice_id = i.invoice_id)",
		"SELECT sum(total), sum(n) FROM invoice JOIN (SELECT invoice_id, count(*) n FROM line GROUP BY invoice_id) l USING (invoice_id)",
		"SELECT sum(total) FROM invoice JOIN (SELECT DISTINCT invoice_id FROM line) l USING (invoice_id)",
		"SELECT sum(age) FROM profile JOIN (SELECT c.customer_id, name FROM customer c JOIN invoice USING (customer_id) GROUP BY 1, 2) s USING (customer_id)",
		"SELECT sum(age) FROM profile JOIN (SELECT *, row_number() OVER (PARTITION BY customer_id) n FROM invoice) i USING (customer_id) WHERE n = 1",
		"SELECT sum(age) FROM profile p JOIN invoice i USING (customer_id) WHERE day = (SELECT max(day) FROM invoice WHERE customer_id = p.customer_id)",
		"SELECT sum(total) FROM invoice JOIN unknown_view USING (invoice_id)",
		"SELECT total / s.t FROM invoice, (SELECT sum(total) t FROM invoice) s",
		"SELECT * FROM invoice CROSS JOIN tag JOIN country ON true",
		"SELECT * FROM invoice, customer c WHERE c.customer_id = 1",
		"SELECT * FROM invoice a, invoice b WHERE a.day < b.day",
		"SELECT * FROM invoice i, LATERAL (SELECT * FROM line l WHERE l.invoice_id = i.invoice_id) x, generate_series(1, 3)",
		"SELECT * FROM track t, tag g WHERE NOT EXISTS (SELECT 1 FROM tagging x WHERE x.track_id = t.track_id AND x.tag_id = g.tag_id)",
	} {
		warnings, err := checkSQL(sql)
		assert.NoError(t, err)
		if warnings != "" {
			t.Errorf("%s: unexpected warning: %s", sql, warnings)
		}
	}
}

func TestExponentialCTEsAreNotExpanded(t *testing.T) {
	sql := "WITH c0 AS (SELECT * FROM invoice)"
	for i := range 60 {
		sql += fmt.Sprintf(", c%d AS (SELECT a.*, b.* FROM c%d a, c%[2]d b, c%[2]d c WHERE a.invoice_id = b.invoice_id AND b.invoice_id = c.invoice_id)", i+1, i)
	}
	warnings, err := checkSQL(sql + " SELECT sum(total) FROM c60")
	assert.NoError(t, err)
	assert.Equal(t, warnings, "")
}

func FuzzCheck(f *testing.F) {
	f.Add("WITH RECURSIVE r(a) AS (SELECT total FROM invoice JOIN r ON true) SELECT sum(a) FROM r, (line l JOIN track USING (track_id)) j GROUP BY ROLLUP (1)")
	f.Add("SELECT count(x) FILTER (WHERE (l).quantity IN (1)) FROM (TABLE invoice) i(x) NATURAL JOIN line l, (VALUES (1)) v, (SELECT DISTINCT * FROM tag) t")
	f.Fuzz(func(t *testing.T, sql string) {
		if warnings, _ := checkSQL(sql); len(warnings) > 4000 {
			t.Errorf("got %d bytes of warnings", len(warnings))
		}
	})
}
