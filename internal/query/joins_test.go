package query_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// A joinFixture is a new service, with empty caches, for a project with one policy.
type joinFixture struct {
	*codeFixture
	t *testing.T
}

func newJoinFixture(t *testing.T, server *testdb.Server, policyText string) *joinFixture {
	f := &joinFixture{newCodeFixture(t, server), t}
	if policyText != "" {
		f.root = t.TempDir()
		assert.NoError(t, os.Mkdir(filepath.Join(f.root, ".mcp"), 0o700))
		assert.NoError(t, os.WriteFile(filepath.Join(f.root, policy.FileName), []byte(policyText), 0o600))
	}
	return f
}

// useCounted leaves the requests of this call alone in requestCount.
func (f *joinFixture) useCounted(run func(*query.Database) error) error {
	f.requestCount.Store(0)
	return f.use(f.t, run)
}

// runQuery returns the first cell and the warnings, or the error and its hint.
func (f *joinFixture) runQuery(sql string) (text string) {
	err := f.useCounted(func(db *query.Database) error {
		rows, err := db.Collect(f.t.Context(), query.Statement{SQL: sql})
		if err == nil {
			text = strings.Join(append([]string{rows.Table.Rows[0][0].Text}, rows.Warnings...), " | ")
		}
		return err
	})
	if err != nil {
		return err.Error() + " | " + fault.From(err).Hint
	}
	return text
}

func (f *joinFixture) getRelationships(names ...string) (text string) {
	assert.NoError(f.t, f.useCounted(func(db *query.Database) error {
		tables, err := db.Catalog(f.t.Context())
		if err == nil {
			text, err = tables.Relationships(f.t.Context(), names, db.RunSample, db.Limits.MaxBytes)
		}
		return err
	}))
	return text
}

func TestJoins(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, `
			CREATE TABLE stores (id int PRIMARY KEY);
			CREATE TABLE regions (id int PRIMARY KEY);
			CREATE TABLE products (id int PRIMARY KEY, store_id int, region_id int, price int, FOREIGN KEY (store_id) REFERENCES stores (id));
			CREATE TABLE order_items (id int PRIMARY KEY, store_id int, product_id int, FOREIGN KEY (store_id) REFERENCES stores (id));
			CREATE TABLE details (id int PRIMARY KEY, product_id int UNIQUE, FOREIGN KEY (product_id) REFERENCES products (id));
			CREATE TABLE comments (id int PRIMARY KEY, subject_type varchar(40), subject_id int);
			INSERT INTO stores VALUES (1);
			INSERT INTO regions VALUES (1);
			INSERT INTO products VALUES (1, 1, 71, 10), (2, 1, 72, 5);
			INSERT INTO order_items VALUES (1, 1, 1), (2, 1, 1), (3, 1, 2);
			INSERT INTO details VALUES (1, 1);
			INSERT INTO comments VALUES (1, 'Shop::Product', 2), (2, 'Store', 1)`)
		if server.Connection.Type != "sqlite" {
			server = server.AsSelectOnly(t)
		}
		const multipliedSum = "SELECT sum(p.price) FROM products p JOIN order_items i ON i.product_id = p.id"

		t.Run("warnings need no schema and no request", func(t *testing.T) {
			f := newJoinFixture(t, server, "")
			for range 2 {
				assert.Contains(t, f.runQuery(multipliedSum), "25 | sum(p.price) may be wrong: the join repeats each row of products p once per matching row of order_items i.")
			}
			assert.Equal(t, f.requestCount.Load(), 1)
			assert.Equal(t, f.runQuery("SELECT sum(p.price) FROM products p JOIN details d ON d.product_id = p.id"), "10")
			assert.Contains(t, f.runQuery("SELECT count(*) FROM products, order_items"), "6 | no condition joins products with order_items")
		})
		t.Run("suggestions use cached facts", func(t *testing.T) {
			f := newJoinFixture(t, server, "")
			f.runQuery("SELECT price FROM products")
			assert.Contains(t, f.runQuery("SELECT prise FROM products"), "Did you mean products.price?")
			assert.Equal(t, f.requestCount.Load(), 1)
			f.getRelationships("stores")
			assert.Contains(t, f.runQuery("SELECT 1 FROM product"), "Did you mean products?")
			maxRequests := int64(2) // the look-up, and on some engines a query for the server's own error
			if server.Connection.Type == "mysql" || server.Connection.Type == "mariadb" {
				maxRequests = 4 // the unknown name is also checked as stored code, since it could be a view
			}
			if f.requestCount.Load() > maxRequests {
				t.Errorf("a misspelt table took %d requests", f.requestCount.Load())
			}
		})
		t.Run("inferred keys are sampled once", func(t *testing.T) {
			f := newJoinFixture(t, server, "")
			join := f.getRelationships("order_items", "products")
			assert.Contains(t, join, "-- many-to-one, nullable, inferred: 2 of 2 sampled values match")
			assert.NotContains(t, join, "stores")
			assert.Equal(t, f.runQuery(strings.Replace(join, "*", "count(*)", 1)), "3")

			join = f.getRelationships("products", "comments")
			assert.Contains(t, join, "'Shop::Product' -- one-to-many, inferred: 1 of 1")
			assert.Equal(t, f.runQuery(strings.Replace(join, "*", "count(*)", 1)), "1")
			assert.Contains(t, f.getRelationships("products", "regions"), "No declared or inferred keys connect")
			keys := f.getRelationships()
			assert.Contains(t, keys, "order_items.product_id -> products.id (inferred", "details.product_id -> products.id one-to-one", "the table that subject_type names")
			assert.NotContains(t, keys, "region_id")
			assert.Equal(t, f.getRelationships(), keys)
			repeatedCount := f.requestCount.Load()
			assert.NoError(t, f.useCounted(func(db *query.Database) error {
				_, err := db.Catalog(t.Context())
				return err
			}))
			assert.Equal(t, repeatedCount, f.requestCount.Load()) // only the schema version was read
		})
		t.Run("the policy applies", func(t *testing.T) {
			f := newJoinFixture(t, server, "tables: {block: [stores]}\nmask: {order_items.product_id: redact, comments.subject_type: redact}")
			assert.Contains(t, f.getRelationships("order_items", "products"), "inferred from names only: the sample is not allowed")
			assert.NotContains(t, f.getRelationships()+f.getRelationships("comments"), "stores", "Store", "Shop")

			f = newJoinFixture(t, server, "views:\n  goods: {table: products, columns: {nr: id, cost: price}}\n  sales: {table: order_items, columns: {good: product_id}}")
			reply := f.runQuery("SELECT sum(cost) FROM goods JOIN sales ON good = nr")
			assert.Contains(t, reply, "25 | sum(cost) may be wrong: the join repeats each row of goods once per matching row of sales.")
			assert.NotContains(t, reply+f.runQuery("SELECT prise FROM goods"), "product", "price", "order_items")
		})
	})
}
