package diagnostics

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestPostgres(t *testing.T) {
	server := testdb.Postgres(t, testdb.WithFlags("-c", "fsync=on", "-c", "autovacuum=on", "-c", "autovacuum_naptime=1d",
		"-c", "shared_preload_libraries=pg_stat_statements", "-c", "max_connections=23"))
	server.Exec(t, `CREATE SCHEMA extensions; CREATE EXTENSION pg_stat_statements SCHEMA extensions;
CREATE ROLE monitor LOGIN PASSWORD '`+monitorPassword+`' IN ROLE pg_monitor;
GRANT USAGE ON SCHEMA extensions TO monitor; ALTER DEFAULT PRIVILEGES GRANT SELECT ON SEQUENCES TO monitor;
CREATE TABLE accounts (id serial PRIMARY KEY, email text UNIQUE, note text);
CREATE TABLE salaries (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, account_id int REFERENCES accounts, amount int);
CREATE INDEX ON salaries (account_id, amount); CREATE INDEX ON salaries (account_id) WHERE amount > 0;
CREATE INDEX ON accounts (email text_pattern_ops); CREATE INDEX ON accounts (lower(email)); CREATE INDEX ON accounts USING hash (email);
CREATE INDEX ON accounts (email) INCLUDE (note);
INSERT INTO accounts (email) VALUES ('a'), ('b'); INSERT INTO salaries (account_id) VALUES (1);`)

	t.Run("healthy", func(t *testing.T) {
		forEachLogin(t, server, func(t *testing.T, f *fixture) {
			f.assertHealthy(t)
			assert.NotContains(t, encodeReport(t, f.diagnose(t, "top_queries")), "pg_") // diagnose's own queries
		})
	})
	t.Run("missing grants", func(t *testing.T) {
		newFixture(t, server.AsSelectOnly(t)).assertSkipped(t, map[engine.CheckName]string{
			engine.CheckLongTransaction: "pg_monitor", engine.CheckTopQueries: "pg_stat_statements", engine.CheckSequenceExhaustion: "SEQUENCES",
		})
	})
	t.Run("replication", func(t *testing.T) { testPostgresReplication(t, server) })
	t.Run("tables", func(t *testing.T) { testPostgresTables(t, server) })
	t.Run("blocking", func(t *testing.T) { testPostgresBlocking(t, server) })
	t.Run("server", func(t *testing.T) {
		server.Exec(t, `ALTER SYSTEM SET full_page_writes = off; SELECT pg_reload_conf();
UPDATE pg_database SET datfrozenxid = (txid_current() + 4294967296 - 1800000000)::text::xid WHERE datname = 'template0';
`+strings.Repeat("SELECT pg_sleep(0.03), 'hunter2' FROM salaries;", 3))
		for range 16 {
			server.OpenSession(t, "")
		}
		forEachLogin(t, server, func(t *testing.T, f *fixture) {
			f.waitForFinding(t, "unsafe_setting", warning, "full_page_writes is off")
			f.assertFinding(t, "wraparound", critical, "template0", "83.8%")
			f.assertFinding(t, "top_queries", info, "3 calls", "of counters", "SELECT pg_sleep($1), $2 FROM salaries")
			f.waitForFinding(t, "connection_usage", warning, "of 20 connections")
		})
	})
}

func testPostgresReplication(t *testing.T, server *testdb.Server) {
	standby := server.StartStandby(t, "standby_slot")
	assert.WaitUntil(t, "the standby streams", func() bool { return standby.Exec(t, "SELECT status FROM pg_stat_wal_receiver") == "streaming" })
	newFixture(t, standby).assertHealthy(t, engine.CheckStaleStatistics, engine.CheckBloat)

	standby.Exec(t, "SELECT pg_wal_replay_pause()")
	const writeSegment = "SELECT txid_current(); SELECT pg_logical_emit_message(false, 'a', 'b'); SELECT pg_switch_wal();"
	server.Exec(t, strings.Repeat(writeSegment, 8))
	forEachLogin(t, standby, func(t *testing.T, f *fixture) { f.assertFinding(t, "replication", critical, "replay is paused") })
	forEachLogin(t, server, func(t *testing.T, f *fixture) {
		f.assertFinding(t, "replication", warning, "standby", "MB of WAL not replayed")
	})
	newFixture(t, server.AsSelectOnly(t)).assertSkipped(t, map[engine.CheckName]string{engine.CheckReplication: "pg_monitor"})

	standby.Stop()
	server.Exec(t, strings.Repeat(writeSegment, 2))
	forEachLogin(t, server, func(t *testing.T, f *fixture) {
		f.waitForFinding(t, "replication", warning, "slot standby_slot", "inactive")
	})
	newFixture(t, server).assertFixesWork(t, server, "replication")
}

func testPostgresTables(t *testing.T, server *testdb.Server) {
	server.Exec(t, `CREATE TABLE "Order; Items" (id serial PRIMARY KEY, "account id" int REFERENCES accounts, a int, b int);
SELECT setval('"Order; Items_id_seq"', 2100000000);
CREATE SEQUENCE wide; CREATE TABLE narrow (id smallint PRIMARY KEY DEFAULT nextval('wide')); SELECT setval('wide', 26000);
CREATE INDEX first_ab ON "Order; Items" (a, b); CREATE INDEX "second""ab" ON "Order; Items" (a, b); CREATE INDEX only_a ON "Order; Items" (a);
CREATE INDEX broken ON "Order; Items" (b); UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'broken'::regclass;
CREATE TABLE parts (id int PRIMARY KEY, account_id int REFERENCES accounts) PARTITION BY RANGE (id);
CREATE TABLE events AS SELECT n, repeat('x', 300) AS padding FROM generate_series(1, 40000) n; CREATE INDEX never_read ON events (n);
CREATE TABLE sparse AS SELECT * FROM events; DELETE FROM sparse WHERE n % 10 > 0; VACUUM ANALYZE sparse;
DELETE FROM events WHERE ctid > '(700,0)';`)
	forEachLogin(t, server, func(t *testing.T, f *fixture) {
		f.assertFinding(t, "sequence_exhaustion", critical, `public."Order; Items".id`, "2100000000 of 2147483647")
		f.assertFinding(t, "sequence_exhaustion", warning, "narrow.id", "26000 of 32767")
		f.assertFinding(t, "invalid_index", warning, "broken")
		f.assertFinding(t, "duplicate_index", warning, `DROP INDEX CONCURRENTLY public."second""ab";`, "duplicates first_ab")
		f.assertObjects(t, "duplicate_index", `"second""ab" on public."Order; Items"`, `only_a on public."Order; Items"`)
		f.assertObjects(t, "unindexed_foreign_key", `public."Order; Items" ("account id")`, "public.parts (account_id)")
		f.waitForFinding(t, "stale_statistics", warning, "public.events", "of counters")
		f.waitForFinding(t, "bloat", warning, "public.events", "dead rows")
		f.assertFinding(t, "missing_primary_key", warning, "public.events")
		f.assertFinding(t, "unused_index", info, "never_read", "of counters")
		assert.NotContains(t, encodeReport(t, f.diagnose(t, "unused_index")), "salaries_account_id", "_pkey", "accounts_email_key")
		assert.Equal(t, f.diagnose(t).HasCritical, true)
	})
	f := newFixture(t, server)
	f.assertFinding(t, "bloat", info, "public.sparse", "hold no rows")
	newFixture(t, asMonitor(server)).assertSkipped(t, map[engine.CheckName]string{engine.CheckBloat: "SELECT on the large tables"})

	hiding := newPolicyFixture(t, server, "tables: {block: [events, 'Order*']}")
	text := encodeReport(t, hiding.diagnose(t, ListCheckNames()...))
	assert.NotContains(t, text, "events", "never_read", "Order", "first_ab")
	assert.Contains(t, text, "public.sparse", "the policy hides tables")

	f.assertFixesWork(t, server, "invalid_index", "duplicate_index", "unindexed_foreign_key")
	server.Exec(t, f.assertFinding(t, "sequence_exhaustion", critical).Fix)
	_, isStillCritical := findFinding(f.diagnose(t, "sequence_exhaustion"), critical, nil)
	assert.Equal(t, isStillCritical, false)
}

func testPostgresBlocking(t *testing.T, server *testdb.Server) {
	waitForSession := func(id, condition string) {
		assert.WaitUntil(t, condition, func() bool {
			return server.Exec(t, "SELECT "+condition+" FROM pg_stat_activity WHERE pid = "+id) == "t"
		})
	}
	root := server.OpenSession(t, "BEGIN; LOCK events; UPDATE salaries SET amount = 987654 /* hunter2 */;")
	waitForSession(root, "state = 'idle in transaction' AND query LIKE 'UPDATE%'")
	migration := server.OpenSession(t, "ALTER TABLE salaries ADD bonus text DEFAULT 'hunter2';")
	waitForSession(migration, "wait_event_type = 'Lock'")
	var reader string
	for range 2 {
		reader = server.OpenSession(t, "SELECT email FROM accounts, salaries WHERE email = '"+strings.Repeat("hunter2 ", 200)+"';")
		waitForSession(reader, "wait_event_type = 'Lock'")
	}
	forEachLogin(t, server, func(t *testing.T, f *fixture) {
		f.waitForFinding(t, "blocking", critical, "3 blocked; root "+root, "idle in transaction", "UPDATE salaries SET amount = $1",
			"for "+root+": ALTER TABLE salaries", reader+" waits", "for "+migration+": SELECT email FROM accounts, salaries WHERE email = …")
		f.assertObjects(t, "blocking", "session "+root)
		f.assertOldTransactionWarns(t, "session "+root)
		report := f.diagnose(t, ListCheckNames()...)
		assert.NotContains(t, fmt.Sprint(report.Skipped), "waited for a lock")
		assert.NotContains(t, encodeReport(t, report), "hunter2", "987654")
		assert.Equal(t, f.diagnose(t).Findings[0].Check, engine.CheckBlocking)
	})
	for _, policyText := range []string{"tables: {block: [salaries]}", "tables: {allow: [narrow]}", "viewsOnly: true\nviews: {v: {table: narrow, columns: {id: id}}}"} {
		text := encodeReport(t, newPolicyFixture(t, server, policyText).diagnose(t, "blocking", "long_transaction", "top_queries", "unused_index"))
		assert.Contains(t, text, "root "+root, hiddenStatement)
		assert.NotContains(t, text, "salaries", "amount")
	}
	newFixture(t, server).assertFixesWork(t, server, "blocking")
}

func TestOtherPostgresVersions(t *testing.T) {
	for name, start := range map[string]testdb.Starter{"10": testdb.Postgres10, "new": testdb.NewPostgres} {
		t.Run(name, func(t *testing.T) {
			server := start(t, testdb.WithFlags("-c", "fsync=on", "-c", "autovacuum=on", "-c", "shared_preload_libraries=pg_stat_statements"))
			server.Exec(t, "CREATE TABLE t (id serial PRIMARY KEY, a int UNIQUE)")
			f := newFixture(t, server)
			f.assertHealthy(t, engine.CheckTopQueries)
			server.Exec(t, "CREATE EXTENSION pg_stat_statements; CREATE INDEX again ON t (a)")
			f.assertFinding(t, "duplicate_index", warning, "again")
			assert.Equal(t, len(f.diagnose(t).Skipped), 0)
		})
	}
}
