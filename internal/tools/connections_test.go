package tools_test

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestScanReportsSkippedSettings(t *testing.T) {
	f := newFixture(t, testdb.SQLite(t), profiles.Limits{})
	for name, content := range map[string]string{
		"compose.yaml": "services: {db: {image: postgres}, pooler: {image: pgbouncer}}",
		".env":         "DATABASE_URL=postgres://u:s3cr@pooler/app",
	} {
		assert.NoError(t, os.WriteFile(filepath.Join(f.projectDir, name), []byte(content), 0o644))
	}
	f.callTool("scanProjectDbConfigs", `{"includeSkipped": true}`, `{"source":"compose.yaml","skipped":"`, "publishes no port, and the ",
		`{"source":".env","skipped":"DATABASE_URL: its host is a container that does not publish`)
}

func TestConnectionTools(t *testing.T) {
	server := testdb.Postgres(t)
	f := newFixture(t, server, profiles.Limits{})
	const selectDatabase = `{"sql": "SELECT current_database() AS name"}`
	countClients := func() string {
		return server.Exec(t, "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()")
	}

	var temporary struct {
		ID string `json:"id"`
	}
	reply := f.callTool("createTemporaryConnection", fmt.Sprintf(`{"url": %q}`, server.URL()), `"type":"temporary","dbType":"postgres","cli":"psql"`, `"password":"***"`)
	assert.NoError(t, json.Unmarshal([]byte(reply), &temporary))
	f.callTool("runSelectQuery", selectDatabase, `"name":"app"`)
	assert.WaitUntil(t, "one client is pooled", func() bool { return countClients() == "1" })
	f.callTool("closeConnection", fmt.Sprintf(`{"connectionId": %q}`, temporary.ID), `"forgotten":true`)
	assert.WaitUntil(t, "the client has ended", func() bool { return countClients() == "0" })
	f.callTool("runSelectQuery", selectDatabase, "NO_CONNECTION")

	f.callTool("initConfig", fmt.Sprintf(`{"profileName": "good", "url": %q}`, server.URL()), `"active":true`)
	f.callTool("initConfig", fmt.Sprintf(`{"profileName": "wrong", "url": %q, "password": "s3cr-wrong"}`, server.URL()), `"id":"wrong"`)
	assert.NoError(t, os.WriteFile(filepath.Join(f.projectDir, ".env.production"), []byte("DATABASE_URL="+server.URL()), 0o644))
	var listed []struct {
		Answers *bool  `json:"answers"`
		Error   string `json:"error"`
	}
	assert.NoError(t, json.Unmarshal([]byte(f.callTool("listConnections", `{"check": true}`, "Not tried")), &listed))
	assert.Equal(t, len(listed), 3)
	assert.Equal(t, []*bool{listed[0].Answers, listed[1].Answers, listed[2].Answers}, []*bool{new(true), new(false), nil})
	assert.Contains(t, listed[1].Error, "password")
	f.callTool("closeConnection", `{}`, `"id":"good","forgotten":false`)
	f.callTool("runSelectQuery", selectDatabase, `"name":"app"`)
	f.callTool("setActiveProfile", `{"profileName": "wrong"}`, `"active":true`)
	f.callTool("runSelectQuery", selectDatabase, "CONNECT_FAILED")
}
