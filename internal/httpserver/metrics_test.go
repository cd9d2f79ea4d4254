package httpserver_test

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestMetrics(t *testing.T) {
	f := newFixture(t, testdb.SQLite(t)).startServer()
	bob := f.addUser("bob")
	user{f, "", t.Context()}.send("GET", "/metrics", "").assertContains("401 ")
	bob.runQuery("main", "SELECT 1")
	bob.runMCPQuery("SELECT 2")
	bob.runQuery("main", "DROP TABLE t")
	bob.callREST("unknownTool", "")
	metrics := bob.send("GET", "/metrics", "").assertContains(
		"\n# TYPE dbcli_tool_calls_total counter\n",
		`dbcli_tool_calls_total{tool="runSelectQuery",code="OK"} 2`+"\n",
		`dbcli_tool_calls_total{tool="runSelectQuery",code="NOT_READ_ONLY"} 1`+"\n",
		`dbcli_tool_call_duration_seconds_bucket{tool="runSelectQuery",le="30"} 3`+"\n",
		`dbcli_tool_call_duration_seconds_bucket{tool="runSelectQuery",le="+Inf"} 3`+"\n",
		`dbcli_tool_call_duration_seconds_count{tool="runSelectQuery"} 3`+"\n",
		`dbcli_http_requests_rejected_total{code="UNAUTHORIZED"} 1`+"\n",
		"\ndbcli_http_connections_evicted_total 0\n",
	).assertNotContains("bob", "main", "SELECT", "unknownTool")
	assert.Contains(t, metrics.header.Get("Content-Type"), "text/plain; version=0.0.4")
}
