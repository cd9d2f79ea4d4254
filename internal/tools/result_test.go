package tools_test

import (
	"encoding/json/jsontext"
	"fmt"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestReplyNamesDefaultConnectionIfThereIsAChoice(t *testing.T) {
	const maxBytes = 1024
	server := testdb.Postgres(t)
	var script strings.Builder
	script.WriteString("CREATE TABLE item AS SELECT n AS id, repeat(n::text, 100) AS body FROM generate_series(1, 50) n; ALTER TABLE item ADD PRIMARY KEY (id);")
	for i := range 100 {
		fmt.Fprintf(&script, "CREATE TABLE detail_%d (item_id int REFERENCES item);", i)
	}
	server.Exec(t, script.String())
	f := newFixture(t, server, profiles.Limits{MaxBytes: maxBytes})
	const key, note = `,"connection":"development"}`, "\n# connection: development\n"
	calls := []struct{ tool, arguments, expected string }{
		{"runSelectQuery", `"sql": "SELECT * FROM item"`, key},
		{"runSelectQuery", `"sql": "SELECT * FROM item", "format": "csv"`, note},
		{"runSelectQuery", `"sql": "SELECT * FROM absent"`, key},
		{"explainQuery", `"sql": "SELECT 1"`, key},
		{"validateQuery", `"sql": "SELECT 1"`, key},
		{"sampleRows", `"table": "item"`, key},
		{"columnStats", `"table": "item", "column": "body"`, key},
		{"getSchema", `"search": ""`, note},
		{"describeTable", `"table": "item"`, note},
		{"getRelationships", `"tables": []`, note},
	}

	f.callTool("initConfig", fmt.Sprintf(`{"profileName": "development", "url": %q}`, server.URL()), `"active":true`)
	for _, c := range calls {
		assert.NotContains(t, f.callTool(c.tool, "{"+c.arguments+"}"), "development")
	}
	f.callTool("createTemporaryConnection", fmt.Sprintf(`{"url": %q, "database": "postgres"}`, server.URL()), `"type":"temporary"`)
	for _, c := range calls {
		assert.NotContains(t, f.callTool(c.tool, `{"connectionId": "development", `+c.arguments+"}"), "development")
		text := f.callTool(c.tool, "{"+c.arguments+"}", c.expected)
		if len(text) > maxBytes || c.expected == key && !jsontext.Value(text).IsValid() {
			t.Errorf("%s: the reply is invalid or has %d bytes, expected at most %d:\n%s", c.tool, len(text), maxBytes, text)
		}
	}
}

func TestSchemaTextHoldsNoCredential(t *testing.T) {
	server := testdb.Postgres(t)
	server.Exec(t, "CREATE TABLE feed (password text, source text DEFAULT 'postgres://app:hunter2@db.test/shop')")
	f := newFixture(t, server, profiles.Limits{})
	f.callTool("createTemporaryConnection", fmt.Sprintf(`{"url": %q}`, server.URL()))
	assert.NotContains(t, f.callTool("describeTable", `{"table": "feed"}`, "password text", "db.test/shop"), "hunter2")
}
