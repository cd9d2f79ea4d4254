package explain_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/diagnostics/explain"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const selectiveQuery = "SELECT * FROM orders WHERE customer_id = 14"

func TestExplainOnEachServer(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		seedShopSchema(t, server)
		superuser, reader := newFixture(t, server), newFixture(t, server.AsSelectOnly(t))
		t.Run("findings", func(t *testing.T) { testFindings(t, reader, server) })
		t.Run("placeholders", func(t *testing.T) { testPlaceholders(t, reader, server) })
		t.Run("suggestions", func(t *testing.T) { testSuggestions(t, reader, "Estimate from a sample") })
		t.Run("hypothetical", func(t *testing.T) { testHypotheticalIndexes(t, superuser) })
		t.Run("budget", func(t *testing.T) { testByteBudget(t, reader) })
		t.Run("policy", func(t *testing.T) { testPolicy(t, newFixture(t, server)) })
		t.Run("cancellation", func(t *testing.T) { testAnalyzeCancellation(t, superuser, server) })
		t.Run("advice runs", func(t *testing.T) {
			req := explain.Request{SQL: selectiveQuery, SuggestIndexes: true}
			report := superuser.getReport(t, req)
			assert.Equal(t, formatIndexes(report), "orders (customer_id)") // so no earlier call has created it
			server.Exec(t, report.Indexes[0].SQL)
			report = superuser.getReport(t, req)
			assert.Contains(t, report.Plan, "ix_orders_customer_id")
			assert.Equal(t, report.Indexes, []explain.Advice{})
		})
	})
}

func testFindings(t *testing.T, f fixture, server *testdb.Server) {
	assert.Contains(t, f.getFindings(t, explain.Request{SQL: "SELECT * FROM orders WHERE customer_id < 30", Analyze: true}),
		"discards most rows: it reads ", "and keeps about 300\n")
	assert.NotContains(t, f.getFindings(t, explain.Request{SQL: "SELECT * FROM orders WHERE id = 5", Analyze: true}), "discards", "bad estimate", "spills")
	plain := f.getFindings(t, explain.Request{SQL: selectiveQuery})
	if server.Connection.Type == "sqlite" {
		assert.Contains(t, plain, "SCAN orders reads its rows without an index")
	} else {
		assert.Contains(t, plain, "The costliest node is ", "reads the whole table")
	}
	_, err := f.tryReport(t.Context(), explain.Request{SQL: "DELETE FROM orders", Analyze: true})
	assert.ErrorCode(t, err, fault.NotReadOnly)
}

func testPlaceholders(t *testing.T, f fixture, server *testdb.Server) {
	queries := []string{
		"SELECT * FROM orders WHERE reference = ? AND status = ? LIMIT ?",
		"SELECT * FROM orders WHERE reference=:reference AND status IN (:a, :b)",
	}
	switch {
	case server.Connection.Type == "postgres":
		queries = append(queries, "SELECT * FROM orders WHERE reference = $2 AND now() - interval $1 > date $3 AND extract($4 FROM now()) > $5")
	case isMySQLFamily(server):
		queries = append(queries, "SELECT COUNT ( * ) , SUM ( `store_id` ) FROM `orders` WHERE `reference` IN (...) LIMIT ?, ...")
	default:
		queries = append(queries, "SELECT * FROM orders WHERE reference = @p AND store_id = $1")
	}
	for _, sql := range queries {
		assert.Contains(t, f.getReport(t, explain.Request{SQL: sql}).Plan, "orders_reference")
		_, err := f.tryReport(t.Context(), explain.Request{SQL: sql, Analyze: true})
		assert.ErrorCode(t, err, fault.BadArgument, "has no value")
	}
}

func testSuggestions(t *testing.T, f fixture, expectedEvidence string) {
	const cases = `SELECT * FROM orders WHERE customer_id = ? => orders (customer_id)
SELECT * FROM orders o WHERE (14) = (o.customer_id) AND status = 'paid' => orders (customer_id)
SELECT * FROM orders WHERE placed_at BETWEEN 15000 AND 15100 => orders (placed_at)
SELECT * FROM orders ORDER BY placed_at DESC LIMIT 5 => orders (placed_at)
SELECT * FROM orders ORDER BY store_id, placed_at DESC LIMIT 5 => orders (store_id, placed_at DESC)
SELECT * FROM orders WHERE customer_id = 14 OR reference = 7 => orders (customer_id)
SELECT o.* FROM customer c JOIN orders o ON o.customer_id = c.id WHERE c.id = 14 => orders (customer_id)
SELECT (SELECT max(placed_at) FROM orders o WHERE o.customer_id = c.id) FROM customer c WHERE c.id < 5 => orders (customer_id, placed_at)
SELECT * FROM orders WHERE reference = 14 AND status = 'paid' =>
SELECT * FROM orders WHERE status = 'paid' =>
SELECT * FROM orders WHERE placed_at > 100 =>
SELECT * FROM orders o LEFT JOIN customer c ON c.id = o.customer_id AND o.placed_at = 5 =>
SELECT * FROM digit WHERE d = 1 =>`
	for line := range strings.SplitSeq(cases, "\n") {
		sql, expected, _ := strings.Cut(line, " =>")
		report := f.getReport(t, explain.Request{SQL: sql, SuggestIndexes: true})
		if actual := formatIndexes(report); actual != strings.TrimSpace(expected) {
			t.Errorf("%s: indexes are %q, expected %q; report: %+v", sql, actual, expected, report)
		}
		for _, advice := range report.Indexes {
			assert.Contains(t, advice.Evidence, expectedEvidence)
		}
	}
}

func testHypotheticalIndexes(t *testing.T, f fixture) {
	report := f.getReport(t, explain.Request{SQL: selectiveQuery, HypotheticalIndexes: []string{` ORDERS ( "customer_id" )`, "orders(reference)"}})
	assert.Equal(t, formatIndexes(report), "orders (customer_id); orders (reference)")
	assert.NotContains(t, report.Indexes[0].Evidence, "No gain")
	assert.Contains(t, report.Indexes[1].Evidence, "No gain", "already covered by orders_reference")
	assert.NotContains(t, strings.Join(report.Warnings, "\n"), "failed")
	assert.NotContains(t, f.getReport(t, explain.Request{SQL: selectiveQuery}).Plan, "orders_customer_id")

	for _, definition := range []string{"", "orders", "orders()", "orders(id); DROP TABLE orders", "orders(id) WHERE id > 1", "orders(absent)",
		"absent(id)", "orders(abs(id))", "orders(id,)", "paid_orders(id)"} {
		_, err := f.tryReport(t.Context(), explain.Request{SQL: selectiveQuery, HypotheticalIndexes: []string{definition}})
		assert.ErrorCode(t, err, fault.BadArgument)
	}
}

func testByteBudget(t *testing.T, f fixture) {
	const maxBytes = 1000
	sql := selectiveQuery + strings.Repeat(" UNION ALL "+selectiveQuery, 40)
	report := f.getReport(t, explain.Request{SQL: sql, MaxBytes: maxBytes})
	text, err := format.JSON(report)
	assert.NoError(t, err)
	assert.Contains(t, text, `"truncated":true`, "more lines")
	if len(text) > maxBytes || len(text) < maxBytes/2 {
		t.Errorf("the report has %d bytes, expected nearly %d", len(text), maxBytes)
	}
}

func testPolicy(t *testing.T, f fixture) {
	f.writePolicy(t, "tables:\n  block: [digit]\nmask:\n  customer.email: redact\n")
	for _, req := range []explain.Request{{Analyze: true}, {SuggestIndexes: true}, {HypotheticalIndexes: []string{"customer(id)"}}} {
		req.SQL = "SELECT c.* FROM customer c JOIN orders o ON o.customer_id = c.id WHERE c.id = 77"
		text, err := format.JSON(f.getReport(t, req))
		assert.NoError(t, err)
		assert.NotContains(t, text, secretValue, "user77")
		for _, req.SQL = range []string{"SELECT id FROM customer WHERE password LIKE 'h%'", "SELECT id FROM customer WHERE email = 'user7'", "SELECT * FROM digit"} {
			_, err = f.tryReport(t.Context(), req)
			assert.ErrorCode(t, err, fault.Policy)
		}
	}
	_, err := f.tryReport(t.Context(), explain.Request{SQL: "SELECT id FROM customer WHERE email = ?"})
	assert.ErrorCode(t, err, fault.Policy)
	_, err = f.tryReport(t.Context(), explain.Request{SQL: selectiveQuery, HypotheticalIndexes: []string{"customer(password)"}})
	assert.ErrorCode(t, err, fault.Policy, "masked column")
	_, err = f.tryReport(t.Context(), explain.Request{SQL: selectiveQuery, HypotheticalIndexes: []string{"digit(d)"}})
	assert.ErrorCode(t, err, fault.BadArgument, "there is no table")
}

func testAnalyzeCancellation(t *testing.T, f fixture, server *testdb.Server) {
	const slowQuery = "SELECT count(*) FROM numbers a, numbers b, numbers c WHERE a.n + b.n + c.n < 0"
	f.getReport(t, explain.Request{SQL: slowQuery}) // without analyze it does not run
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := f.tryReport(ctx, explain.Request{SQL: slowQuery, Analyze: true})
	assert.ErrorCode(t, err, fault.Timeout)
	if server.Connection.Type != "sqlite" {
		server.AwaitRunning(t, 0)
	}
}
