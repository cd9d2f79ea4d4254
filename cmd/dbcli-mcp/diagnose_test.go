package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestDiagnoseCommand(t *testing.T) {
	server := testdb.SQLite(t)
	auditPath := filepath.Join(t.TempDir(), "audit.jsonl")
	runDiagnose := func(expectedStatus int, args ...string) string {
		t.Helper()
		cmd := newCommand(t, buildDatabaseEnv(server), append([]string{"diagnose", "--audit-log", auditPath}, args...)...)
		output, _ := cmd.CombinedOutput() // the status is asserted
		assert.Equal(t, cmd.ProcessState.ExitCode(), expectedStatus)
		return string(output)
	}
	server.Exec(t, "CREATE TABLE \"a\x1b[2J\" (n int)")
	assert.Contains(t, runDiagnose(0), "INFO missing_primary_key", "passed: blocking")

	server.Exec(t, "CREATE TABLE tickets (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO tickets VALUES (9000000000000000000)")
	text := runDiagnose(1)
	assert.Contains(t, text, "CRITICAL sequence_exhaustion: tickets")
	assert.NotContains(t, text, "\x1b")
	assert.Contains(t, runDiagnose(1, "--json"), `{"findings":[{"check":"sequence_exhaustion","severity":"critical"`, `"skipped":[]`)
	assert.NotContains(t, runDiagnose(0, "--checks", "bloat,missing_primary_key"), "tickets")
	assert.Contains(t, runDiagnose(1, "--checks", "speed"), "BAD_ARGUMENT", "top_queries")
	assertReply(t, startServerFor(t, server).Tool("diagnose", struct{}{}), `"severity":"critical"`)

	audit, err := os.ReadFile(auditPath)
	assert.NoError(t, err)
	assert.Contains(t, string(audit), `"tool":"diagnose"`, `"verdict":"OK"`, `"verdict":"BAD_ARGUMENT"`)
}
