package httpserver_test

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestRemoteViewsAndSavedQueries(t *testing.T) {
	f := newFixture(t, testdb.SQLite(t)).startServer()
	alice := f.addUser("alice")
	listTools := func(capabilities string) reply {
		params := `{"protocolVersion":"2025-11-25","clientInfo":{"name":"ide","version":"1"},"capabilities":` + capabilities + `}`
		return alice.callMCP("tools/list", "{}", "Mcp-Session-Id", alice.callMCP("initialize", params).header.Get("Mcp-Session-Id"))
	}
	listTools(`{}`).assertContains("runSelectQuery").assertNotContains("showResult", "exportQuery", "runSavedQuery")
	f.writeFile(".mcp/queries/double.sql", "-- param: n integer\nSELECT 2 * :n AS n")
	listTools(`{"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`).
		assertContains("showResult", "runSavedQuery").assertNotContains("exportQuery")

	alice.callREST("runSavedQuery", `{"connectionId": "main", "name": "double", "parameters": {"n": 21}}`).assertContains(`{"n":"42"}`)
	alice.callREST("exportQuery", `{"connectionId": "main", "sql": "SELECT 1"}`).assertContains("404 ")
	const manyRows = "WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 600) SELECT n FROM s"
	alice.runQuery("main", manyRows).assertContains(`"truncated":true`).assertNotContains("exportQuery")
	alice.callMCP("tools/call", `{"name":"showResult","arguments":{"connectionId":"main","sql":"`+manyRows+`"}}`).
		assertContains(`["500"]]`, "only the first 500 rows")
}
