package diagnostics

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestSQLite(t *testing.T) {
	server := testdb.SQLite(t)
	server.Exec(t, `CREATE TABLE accounts (id INTEGER PRIMARY KEY, email TEXT UNIQUE); CREATE INDEX folded ON accounts (email COLLATE NOCASE);
CREATE TABLE details (account_id INTEGER PRIMARY KEY REFERENCES accounts); CREATE VIRTUAL TABLE documents USING fts5(body);
CREATE TABLE tags (account_id INTEGER REFERENCES accounts, tag TEXT, PRIMARY KEY (account_id, tag)) WITHOUT ROWID;`)
	f := newFixture(t, server)
	f.assertHealthy(t)
	assert.Equal(t, len(f.diagnose(t).Findings), 1)
	f.assertFinding(t, "unsafe_setting", info, "journal_mode")
	assert.Equal(t, f.diagnose(t, "wraparound").Skipped, []SkippedCheck{{engine.CheckWraparound, "not available on SQLite"}})

	server.Exec(t, `CREATE TABLE "a ""b" (id INTEGER PRIMARY KEY AUTOINCREMENT, "account id" REFERENCES accounts, x, y);
INSERT INTO "a ""b" (id) VALUES (9000000000000000000);
CREATE INDEX first_xy ON "a ""b" (x, y); CREATE INDEX second_xy ON "a ""b" (x, y); CREATE INDEX email_again ON accounts (email);
CREATE TABLE events (data); INSERT INTO events VALUES (zeroblob(6000000)); DELETE FROM events;`)
	f.assertFinding(t, "sequence_exhaustion", critical, `"a ""b"`, "97.6%")
	f.assertObjects(t, "duplicate_index", "email_again on accounts", `second_xy on "a ""b"`)
	f.assertObjects(t, "unindexed_foreign_key", `"a ""b" ("account id")`)
	f.assertObjects(t, "missing_primary_key", "events")
	f.assertFinding(t, "bloat", info, "hold no rows")
	f.assertFinding(t, "stale_statistics", info, "ANALYZE")

	text := encodeReport(t, newPolicyFixture(t, server, "tables: {block: [events]}").diagnose(t))
	assert.NotContains(t, text, "events")
	assert.Contains(t, text, "email_again")
	f.assertFixesWork(t, server, "duplicate_index", "unindexed_foreign_key", "stale_statistics", "bloat")

	lockSQLite(t, server)
	f.assertFinding(t, "blocking", critical, "no connection can read")
	newFixture(t, server).assertSkipped(t, map[engine.CheckName]string{engine.CheckBloat: "locked"})
}

func lockSQLite(t testing.TB, server *testdb.Server) {
	t.Helper()
	writer, err := sqlite3.Open(server.Connection.Database)
	assert.NoError(t, err)
	t.Cleanup(func() { writer.Close() })
	assert.NoError(t, writer.Exec("BEGIN EXCLUSIVE"))
}

func TestReportFitsAndCountsOmitted(t *testing.T) {
	server := testdb.SQLite(t)
	var schema strings.Builder
	for i := range 200 {
		fmt.Fprintf(&schema, `CREATE TABLE "%[1]s" (a REFERENCES parent, b); CREATE INDEX "%[1]s1" ON "%[1]s" (b); CREATE INDEX "%[1]s2" ON "%[1]s" (b);`,
			fmt.Sprintf("%s\x1b[2J\nCRITICAL %d_", strings.Repeat("long", 30), i))
	}
	server.Exec(t, "BEGIN;"+schema.String()+"COMMIT")
	f := newFixture(t, server)
	for _, report := range []*Report{f.diagnose(t), f.diagnose(t, "duplicate_index", "missing_primary_key")} {
		shownCounts := map[engine.CheckName]int{}
		for _, finding := range report.Findings {
			shownCounts[finding.Check]++
		}
		for _, check := range []engine.CheckName{engine.CheckDuplicateIndex, engine.CheckMissingPrimaryKey} {
			assert.Equal(t, shownCounts[check] > 0, true)
			assert.Equal(t, shownCounts[check]+report.Omitted[check], 200)
		}
		assert.Equal(t, len(encodeReport(t, report)) <= 32<<10, true)
		assert.NotContains(t, report.FormatText(), "\x1b", "\nCRITICAL")
	}
}
