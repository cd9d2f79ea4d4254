package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// A probeFixture runs queries in this process, where the probes' time budget can be long enough for a busy machine.
type probeFixture struct {
	server  *testdb.Server
	project string
	audit   strings.Builder
}

func (f *probeFixture) Resolve(context.Context, string) (connection.Target, error) {
	e, err := all.Engines().Lookup(f.server.Connection.Type)
	target := connection.NewTarget(e, f.server.Connection)
	target.Root = f.project
	return target, err
}

func (f *probeFixture) getWarnings(t *testing.T, sql string, budget time.Duration) (warnings []string, err error) {
	service := query.NewService(query.Settings{Clients: f.server.Clients(), Audit: slog.NewJSONHandler(&f.audit, nil), ProbeTimeBudget: budget})
	defer service.Close()
	err = service.Use(t.Context(), query.Call{Connections: f}, func(db *query.Database) error {
		rows, err := db.Collect(t.Context(), query.Statement{SQL: sql, ExplainsEmptyResult: true})
		warnings = rows.Warnings
		return err
	})
	return warnings, err
}

func (f *probeFixture) assertWarnings(t *testing.T, sql string, expected ...string) {
	t.Helper()
	warnings, err := f.getWarnings(t, sql, time.Minute)
	assert.NoError(t, err)
	assert.Equal(t, strings.Join(warnings, "\n"), strings.Join(expected, "\n"))
}

func TestEmptyResultWarningReachesCallers(t *testing.T) {
	const sql, expected = "SELECT id FROM users WHERE country = 'nowhere'", "users.country has no 'nowhere'"
	assertReply(t, sendQuery(startServer(t, nil, "--demo"), sql), `"warnings":["`+expected)
	output, err := newCommand(t, nil, "--demo", "query", sql).CombinedOutput()
	assert.NoError(t, err)
	assert.Contains(t, string(output), expected)
}

func testEmptyResultWarnings(t *testing.T, server *testdb.Server) {
	server.Exec(t, `INSERT INTO customer VALUES (1, 'U.S.A.', '111-22-3333', 'zqkey'), (2, 'Germany', NULL, NULL), (3, '100% off', NULL, NULL);
		INSERT INTO invoice (id, customer_id, state) VALUES (1, 1, 'open'), (2, 2, 'paid');
		CREATE TABLE medium (name varchar(20));
		INSERT INTO medium VALUES ('7" Vinyl'), ('12" Vinyl'), ('Vinyl (coloured)'),
			('tape 1'), ('tape 2'), ('tape 3'), ('tape 4'), ('tape 5'), ('tape 6'), ('tape 7'), ('tape 8'), ('tape 9');
		CREATE TABLE setting (name varchar(20), value varchar(20)); INSERT INTO setting VALUES ('smtp_password', 'zqsecret')`)
	f := &probeFixture{server: server.AsSelectOnly(t)}
	for sql, expected := range map[string]string{
		"SELECT id FROM customer WHERE country = 'usa'":                                                               "customer.country has no 'usa'; it has 'U.S.A.'",
		"SELECT count(*) FROM customer c WHERE c.country IN ('Germnay')":                                              "customer.country has no 'Germnay'; it has 'Germany'",
		"SELECT id FROM customer WHERE country LIKE 'Gremany%'":                                                       "customer.country has no value like 'Gremany%'; it has 'Germany'",
		"SELECT 1 FROM invoice i JOIN customer c ON c.id = i.customer_id WHERE country = 'Germany' AND 'due' = state": "invoice.state has no 'due'; its values include 'open', 'paid'",
		"WITH x AS (SELECT id FROM invoice WHERE state = 'open' AND id = 99) SELECT * FROM x":                         "invoice.id has no 99",
	} {
		f.assertWarnings(t, sql, expected)
	}
	for _, aggregates := range []string{"sum(id)", "avg(id), min(id), max(id)", "count(*), sum(id)"} {
		f.assertWarnings(t, "SELECT "+aggregates+" FROM customer WHERE country = 'usa'", "customer.country has no 'usa'; it has 'U.S.A.'")
	}
	f.assertWarnings(t, "SELECT name FROM medium WHERE name = 'Vinyl'", `medium.name has no 'Vinyl'; it has '7" Vinyl', '12" Vinyl', 'Vinyl (coloured)'`)
	f.assertWarnings(t, "SELECT name FROM medium WHERE name = 'tape'",
		"medium.name has no 'tape'; it has 'tape 1', 'tape 2', 'tape 3', 'tape 4', 'tape 5', 'tape 6', 'tape 7', 'tape 8' and at least 1 more")
	for _, sql := range []string{
		"SELECT id FROM customer WHERE country = 'Germany' AND id = 1",
		"SELECT id FROM customer WHERE id = 99",
		"SELECT count(*) FROM customer WHERE country = 'usa' OR id = 1",
		"SELECT name FROM setting WHERE value = 'zqsecre'",
	} {
		f.assertWarnings(t, sql)
	}
	assert.Contains(t, f.audit.String(), `WHERE country = 'usa'","verdict":"OK","rows":0`)
	assert.NotContains(t, f.audit.String(), "dbcli_sample", "LIMIT")

	f.project = createProjectWithPolicy(t, "mask: {customer.country: redact}")
	for _, sql := range []string{"SELECT id FROM customer WHERE country = 'usa'", "SELECT id FROM customer WHERE api_key = 'zqke'"} {
		_, err := f.getWarnings(t, sql, time.Minute)
		assert.ErrorCode(t, err, fault.Policy)
	}
	f.project = createProjectWithPolicy(t, logicalViewPolicy)
	f.assertWarnings(t, "SELECT status FROM bill WHERE status = 'opne'", "bill.status has no 'opne'; it has 'open'")

	// The statement ends at once, but its probe would run for hours.
	seedNumbers(t, server)
	server.Exec(t, "CREATE VIEW endless AS SELECT a.n + b.n + c.n + d.n AS n FROM numbers a, numbers b, numbers c, numbers d")
	f = &probeFixture{server: server}
	warnings, err := f.getWarnings(t, "SELECT n FROM endless WHERE n = 0 AND 1 = 0 LIMIT 0", 0)
	assert.NoError(t, err)
	assert.Equal(t, len(warnings), 0)
	if server.Connection.Type != "sqlite" {
		server.AwaitRunning(t, 0)
	}
}

func testColumnStats(t *testing.T, server *testdb.Server) {
	server.Exec(t, `CREATE TABLE profile (doc json); INSERT INTO profile VALUES (NULL),
		('{"age": 3, "smtp_password": "zqsecret", "tags": [{"a b": true}, {"a b": false}]}'), ('{"age": null}')`)
	c := startServerFor(t, server.AsSelectOnly(t))
	search := func(column, text string) *mcptest.Call {
		return c.Tool("columnStats", arguments{"table": "customer", "column": column, "search": text})
	}
	assertReply(t, search("country", "GERM"), `"top":[{"value":"Germany","count":1}],"sampled":false`)
	assertReply(t, search("country", "%"), `"top":[{"value":"100% off","count":1}]`)
	assertReply(t, search("country", `'\_![`), `"rows":0`)
	assertReply(t, search("id", "2"), `"top":[{"value":"2","count":1}]`)
	assertReply(t, search("api_key", "zq"), `"code":"POLICY"`)
	assertReply(t, search("country", strings.Repeat("x", 2000)), `"code":"TOO_LARGE"`)

	paths := c.Tool("columnStats", arguments{"table": "profile", "column": "doc"}).Wait().Text
	assert.Contains(t, paths, `"paths":[{"path":"$.age","types":["null","number"],"count":2},{"path":"$.smtp_password","types":["string"],"count":1}`,
		`{"path":"$.tags[*].\"a b\"","types":["boolean"],"count":1}],"documents":2`)
	assert.NotContains(t, paths, "zqsecret")
	assertReply(t, c.Tool("runSelectQuery", arguments{"sql": "SELECT country FROM customer", "includeTypes": true}), `"types":["`)
	assert.NotContains(t, sendQuery(c, "SELECT country FROM customer").Wait().Text, "types")

	if server.Connection.Type != "postgres" {
		return
	}
	// The first rows all have era 0.
	server.Exec(t, "CREATE UNLOGGED TABLE reading AS SELECT n / 1000001 AS era, ''::text AS password FROM generate_series(1, 1300000) n; ANALYZE reading")
	stats := startServerFor(t, server, "--timeout=2").Tool("columnStats", arguments{"table": "reading", "column": "era"}).Wait().Text
	assert.Contains(t, stats, `"max":"1"`, "from random pages")
}

func testLongValues(t *testing.T, server *testdb.Server) {
	server.Exec(t, "CREATE TABLE article (body text); INSERT INTO article VALUES "+
		strings.Join(slices.Repeat([]string{fmt.Sprintf("('%s')", strings.Repeat("x", 17000))}, 20), ","))
	c := startServerFor(t, server)
	sample := c.Tool("sampleRows", arguments{"table": "article"}).Wait().Text
	assert.Equal(t, strings.Count(sample, "x…[cut; full length 17000]"), 5)
	assert.Equal(t, len(sample) < 6000, true)
	assert.Equal(t, strings.Count(sendQuery(c, "SELECT body FROM article").Wait().Text, "x…[cut; full length 17000]"), 20)
}
