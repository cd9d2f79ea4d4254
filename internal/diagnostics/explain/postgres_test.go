package explain_test

import (
	"context"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/diagnostics/explain"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestPostgresVersions(t *testing.T) {
	for name, start := range map[string]testdb.Starter{"13": testdb.OldPostgres, "18": testdb.NewPostgres} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			seedShopSchema(t, server)
			server.Exec(t, "ALTER DATABASE "+testdb.Database+" SET work_mem = '64kB'")
			f := newFixture(t, server)
			testPlaceholders(t, f, server)
			assert.Contains(t, f.getFindings(t, explain.Request{SQL: "SELECT * FROM orders ORDER BY customer_id", Analyze: true}), "Sort spills to disk: Disk: ")
			assert.Contains(t, f.getFindings(t, explain.Request{SQL: "SELECT * FROM orders WHERE id + 0 = reference", Analyze: true}),
				"Seq Scan on orders has a bad estimate: 150 rows expected, 30000 found")
			const correlatedQuery = "SELECT (SELECT sum(placed_at) FROM orders o WHERE o.customer_id = c.id) FROM customer c WHERE c.id < 5"
			assert.Contains(t, f.getFindings(t, explain.Request{SQL: correlatedQuery}), "The costliest node is Seq Scan on orders o: 100% of the estimated cost")
			_, err := f.tryReport(t.Context(), explain.Request{SQL: "SELECT absent FROM orders WHERE id = $1"})
			assert.ErrorCode(t, err, fault.SQLError, "line 1, column 8")
			assert.Equal(t, f.selectValue(t, "SELECT count(*) FROM pg_prepared_statements"), "0")
		})
	}
}

func TestHypopg(t *testing.T) {
	testdb.RequireHypopg(t)
	for name, start := range map[string]testdb.Starter{"direct": testdb.Postgres, "pgbouncer": testdb.PgBouncer} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			server.Exec(t, `CREATE SCHEMA "odd ""schema"; CREATE EXTENSION hypopg SCHEMA "odd ""schema"; CREATE TABLE document (body json)`)
			seedShopSchema(t, server)
			f := newFixture(t, server)
			if name == "direct" {
				testSuggestions(t, newFixture(t, server.AsSelectOnly(t)), "Planned with hypopg")
			}
			testHypotheticalIndexes(t, f)
			assertNoSessionState := func() {
				t.Helper()
				for range 4 { // PgBouncer rotates its server connections
					assert.NotContains(t, f.getReport(t, explain.Request{SQL: selectiveQuery}).Plan, "btree_")
					assert.Equal(t, f.selectValue(t, "SELECT count(*) FROM pg_prepared_statements"), "0")
				}
			}
			report := f.getReport(t, explain.Request{SQL: "SELECT * FROM orders WHERE customer_id = $1", HypotheticalIndexes: []string{"orders(customer_id)"}})
			assert.Contains(t, report.Plan, "btree_orders_customer_id")
			assertNoSessionState()

			// The second index fails after the first exists.
			report = f.getReport(t, explain.Request{SQL: selectiveQuery, HypotheticalIndexes: []string{"orders(customer_id)", "document(body)"}})
			assert.Contains(t, report.Warnings[0], "planning with hypopg failed")
			assertNoSessionState()

			// Planning fails after the statement is prepared.
			assert.ErrorCode(t, f.simulateIndex(t.Context(), "SELECT 1 / 0 FROM orders WHERE customer_id = $1"), fault.SQLError, "division by zero")
			assertNoSessionState()

			// The planner evaluates this constant, which takes until the call is cancelled.
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			failure := make(chan error)
			go func() {
				failure <- f.simulateIndex(ctx, "SELECT factorial(30000) > factorial(30001) + factorial(30002) FROM orders WHERE id = $1")
			}()
			assert.WaitUntil(t, "the planner runs", func() bool {
				return server.Exec(t, "SELECT 'found' FROM pg_stat_activity WHERE state = 'active' AND query LIKE '/* SELECT factorial%' AND now() - query_start > '50ms'") != ""
			})
			cancel()
			assert.ErrorCode(t, <-failure, fault.Timeout)
			assertNoSessionState()
		})
	}
}

func (f fixture) simulateIndex(ctx context.Context, sql string) error {
	options := engine.PlanOptions{ExtensionSchema: `odd "schema`, HypotheticalIndexes: []string{"CREATE INDEX ON orders (customer_id)"}}
	return f.UseDatabase(ctx, func(db *query.Database) error {
		_, err := db.Collect(ctx, query.Statement{SQL: sql, Plan: true, PlanOptions: options})
		return err
	})
}
