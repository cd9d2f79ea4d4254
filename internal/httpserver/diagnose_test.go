package httpserver_test

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestRemoteDiagnose(t *testing.T) {
	server := testdb.SQLite(t)
	server.Exec(t, "CREATE TABLE keyless (n int)")
	alice := newFixture(t, server).startServer().addUser("alice")
	alice.callREST("diagnose", `{"connectionId": "main"}`).
		assertContains(`"check":"missing_primary_key"`, "keyless").assertNotContains(server.Connection.Database)
	alice.callMCP("tools/call", `{"name":"diagnose","arguments":{"connectionId":"main","checks":["speed"]}}`).
		assertContains("BAD_ARGUMENT", "top_queries")
}
