package explain_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/diagnostics/explain"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query/querytest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const secretValue = "hunter2-secret"

// seedShopSchema creates 3,000 customers and 30,000 orders. Only orders.reference has a secondary index.
func seedShopSchema(t *testing.T, server *testdb.Server) {
	t.Helper()
	analyze := "ANALYZE"
	if isMySQLFamily(server) {
		analyze = "ANALYZE TABLE customer, orders"
	}
	server.Exec(t, `CREATE TABLE digit (d int);
INSERT INTO digit VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE numbers AS SELECT a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d AS n FROM digit a, digit b, digit c, digit d, digit e WHERE e.d < 3;
CREATE TABLE customer (id integer PRIMARY KEY, email varchar(40), password varchar(40));
CREATE TABLE orders (id integer PRIMARY KEY, customer_id int, store_id int, status varchar(10), reference int, placed_at int);
INSERT INTO customer SELECT n, concat('user', n), '`+secretValue+`' FROM numbers WHERE n < 3000 ORDER BY n;
INSERT INTO orders SELECT n, n * 7 % 3000, n % 10, CASE WHEN n % 2 = 0 THEN 'paid' ELSE 'open' END, n, n FROM numbers ORDER BY n;
CREATE INDEX orders_reference ON orders (reference);
CREATE VIEW paid_orders AS SELECT * FROM orders WHERE status = 'paid';
`+analyze)
}

func isMySQLFamily(server *testdb.Server) bool {
	return server.Connection.Type == "mysql" || server.Connection.Type == "mariadb"
}

type fixture struct{ *querytest.Project }

func newFixture(t *testing.T, server *testdb.Server) fixture {
	t.Helper()
	return fixture{querytest.NewProject(t, server)}
}

func (f fixture) writePolicy(t *testing.T, policy string) {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Join(f.Dir, ".mcp"), 0o700))
	assert.NoError(t, os.WriteFile(filepath.Join(f.Dir, ".mcp", "dbcli.policy.yaml"), []byte(policy), 0o600))
}

func (f fixture) tryReport(ctx context.Context, req explain.Request) (report *explain.Report, err error) {
	if req.MaxBytes == 0 {
		req.MaxBytes = 50_000
	}
	err = f.UseDatabase(ctx, func(db *query.Database) (err error) {
		report, err = explain.BuildReport(ctx, db, req)
		return err
	})
	return report, err
}

func (f fixture) getReport(t *testing.T, req explain.Request) *explain.Report {
	t.Helper()
	report, err := f.tryReport(t.Context(), req)
	if err != nil {
		t.Fatalf("%s: %v", req.SQL, err)
	}
	return report
}

func (f fixture) getFindings(t *testing.T, req explain.Request) string {
	t.Helper()
	report := f.getReport(t, req)
	return strings.Join(report.Findings, "\n") + "\nin the plan\n" + report.Plan
}

// selectValue returns the first value of a query.
func (f fixture) selectValue(t *testing.T, sql string) (value string) {
	t.Helper()
	assert.NoError(t, f.UseDatabase(t.Context(), func(db *query.Database) error {
		rows, err := db.Collect(t.Context(), query.Statement{SQL: sql})
		if err == nil {
			value = rows.Table.Rows[0][0].Text
		}
		return err
	}))
	return value
}

// formatIndexes returns the table and keys of each advised index.
func formatIndexes(report *explain.Report) string {
	var definitions []string
	for _, advice := range report.Indexes {
		_, definition, _ := strings.Cut(advice.SQL, " ON ")
		definitions = append(definitions, definition)
	}
	return strings.Join(definitions, "; ")
}
