package httpserver_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/httpserver"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestOriginAndIdentityAreChecked(t *testing.T) {
	f := newFixture(t, testdb.SQLite(t)).startServer()
	bob, anonymous := f.addUser("bob"), user{f, "", t.Context()}
	anonymous.send("GET", "/healthz", "").assertContains("200 ")
	for _, path := range []string{"/mcp", "/v1/tools/whoami", "/openapi.json", "/healthz/../mcp", "/"} {
		for _, method := range []string{"GET", "POST", "DELETE", "OPTIONS"} {
			if anonymous.send(method, path, "", "X-Client-Username", "bob").assertContains("401 ").header.Get("WWW-Authenticate") == "" {
				t.Errorf("%s %s has no challenge", method, path)
			}
		}
	}
	for _, headers := range [][]string{
		{"Host", "evil.test"}, {"Host", "localhost.evil.test"}, {"Host", "192.0.2.1"}, {"Origin", "null"}, {"Origin", "https://evil.test"},
		{"Origin", "http://localhost:1"}, {"Host", "evil.test", "Origin", "http://evil.test"}, {"Host", "db.example.com", "Origin", "http://localhost"},
	} {
		bob.callMCP("ping", "{}", headers...).assertContains("403 ")
	}
	bob.callMCP("ping", "{}", "Origin", f.url).assertContains("200 ")
	bob.callMCP("ping", "{}", "Host", "DB.example.com", "Origin", "https://db.example.com").assertContains("200 ")
	f.addUser("dave").callREST("whoami", "").assertContains("403 ", "dave")

	f.writeFile("users.yaml", "users: {bob: {profile: [main]}}")
	bob.callREST("whoami", "").assertContains("503 ", "users file").assertNotContains(f.project)
	f.readLog().assertContains("unknown key profile").assertNotContains(bob.key)
	f.writeFile("users.yaml", usersFile)
	bob.callREST("whoami", "").assertContains("200 ")
	must(0, f.keys.Revoke(t.Context(), "bob"))
	bob.callREST("whoami", "").assertContains("401 ")
}

func TestRESTStatusesAndDocument(t *testing.T) {
	bob := newFixture(t, testdb.SQLite(t)).startServer().addUser("bob")
	bob.runQuery("", "SELECT 1 AS n").assertContains(`200 {"success":true,"columns":["n"],"rows":[{"n":"1"}]`)
	bob.runQuery("", "DROP TABLE t").assertContains("403 ", "NOT_READ_ONLY")
	bob.runQuery("", "SELECT (").assertContains("400 ", "UNPARSABLE")
	bob.runQuery("", "SELECT nothing_here").assertContains("422 ", "SQL_ERROR")
	bob.runQuery("other", "SELECT 1").assertContains("404 ", "NO_CONNECTION")
	bob.runQuery("", strings.Repeat(" ", 1<<20)).assertContains("413 ", "TOO_LARGE")
	bob.callREST("runSelectQuery", strings.Repeat("[", 500_000)).assertContains("400 ", "BAD_ARGUMENT")
	bob.send("GET", "/v1/tools/whoami", "").assertContains("405 ")
	if actual := bob.callREST("runSelectQuery", "\ufeff"+`{"sql":"SELECT 1 AS n","format":"csv"}`).assertContains("200 n\n1").header.Get("Content-Type"); !strings.HasPrefix(actual, "text/plain") {
		t.Errorf("CSV came as %s", actual)
	}

	var document struct{ Paths map[string]any }
	bob.send("GET", "/openapi.json", "").assertContains(`"required":["sql"]`).decode(&document)
	var listed struct {
		Result struct{ Tools []struct{ Name string } }
	}
	bob.callMCP("tools/list", "{}").decode(&listed)
	var names, paths []string
	for _, tool := range listed.Result.Tools {
		names, paths = append(names, tool.Name), append(paths, "/v1/tools/"+tool.Name)
	}
	// A tool joins this list only when someone has judged what it shows a remote caller.
	const expected = "closeConnection columnStats compareSchemas createTemporaryConnection describeTable diagnose doctor explainQuery getInstallInstructions " +
		"getRelationships getSchema listConnections runSelectQuery sampleRows setActiveProfile validateQuery whoami"
	paths = append(paths, "/v1/tools/runSavedQuery") // the document is the same with and without saved queries
	slices.Sort(paths)
	if strings.Join(names, " ") != expected || !slices.Equal(paths, slices.Sorted(maps.Keys(document.Paths))) {
		t.Errorf("MCP has %v, and REST %v", names, slices.Sorted(maps.Keys(document.Paths)))
	}
	for _, local := range []string{"initConfig", "scanProjectDbConfigs"} {
		bob.callREST(local, "{}").assertContains("404 ")
		bob.callMCP("tools/call", fmt.Sprintf(`{"name":%q}`, local)).assertContains("unknown tool")
	}
}

type bearerTransport string

func (key bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

func TestSDKClient(t *testing.T) {
	db := testdb.SQLite(t)
	db.Exec(t, "CREATE TABLE album (id int)")
	bob := newFixture(t, db).startServer().addUser("bob")
	for _, version := range []string{"2025-03-26", "2025-11-25", "2026-07-28"} {
		transport := &mcp.StreamableClientTransport{Endpoint: bob.url + "/mcp", HTTPClient: &http.Client{Transport: bearerTransport(bob.key)}}
		session := must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version}))
		result := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "whoami"}))
		schema := must(session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "schema://overview"}))
		reply{t: t, text: session.InitializeResult().ProtocolVersion + result.Content[0].(*mcp.TextContent).Text + schema.Contents[0].Text}.assertContains(version, `"name":"bob"`, "album(id")
		must(0, session.Close())
	}
}

func TestInvalidMCPRequests(t *testing.T) {
	bob := newFixture(t, testdb.SQLite(t)).startServer().addUser("bob")
	for _, body := range []string{"", "{", "{}", `[{"jsonrpc":"2.0","id":1,"method":"ping"}]`, `{"params":{"a":` + strings.Repeat("[", 500_000)} {
		bob.send("POST", "/mcp", body).assertContains("400 ")
	}
	bob.runMCPQuery("SELECT 1", "Mcp-Protocol-Version", "1999-01-01").assertContains("400 ")
	bob.runMCPQuery("SELECT 1", "Content-Type", "text/plain").assertContains("415 ")
	bob.send("GET", "/mcp", "").assertContains("405 ")
	bob.send("POST", "/mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`).assertContains("202 ")
}

func TestUnwritableAuditLogIsInternal(t *testing.T) {
	f := newFixture(t, testdb.SQLite(t)).startServer()
	bob := f.addUser("bob")
	assert.NoError(t, f.log.Close())
	bob.runQuery("main", "SELECT 4711").assertContains("500 ", `"code":"INTERNAL"`).assertNotContains("4711", f.log.Name())
}

func TestReplicasNeedNoStickySession(t *testing.T) {
	f := newFixture(t, testdb.SQLite(t)).startServer()
	bob := f.addUser("bob")
	session := bob.callMCP("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}`).assertContains("200 ").header.Get("Mcp-Session-Id")
	f.stop()
	f.startServer()
	bob.runMCPQuery("SELECT 41 + 1", "Mcp-Session-Id", session).assertContains("200 ", `\"42\"`)
	bob.callMCP("tools/list", "{}", "Mcp-Session-Id", session).assertContains("200 ", "runSelectQuery")
}

func TestRateLimitIsPerCaller(t *testing.T) {
	f := newFixture(t, testdb.SQLite(t))
	f.limits.PerSecond = 1
	alice, bob := f.startServer().addUser("alice"), f.addUser("bob")
	last := bob.callREST("whoami", "").assertContains("200 ")
	for try := 0; try < 50 && strings.HasPrefix(last.text, "200"); try++ {
		last = bob.callREST("whoami", "")
	}
	if last.assertContains("429 ", "BUSY").header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	alice.callREST("whoami", "").assertContains("200 ")
}

func TestTLS(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "db.example.com:0"} {
		if _, err := (httpserver.Endpoint{Address: address}).Listen(t.Context()); err == nil || !strings.Contains(err.Error(), "needs TLS") {
			t.Fatalf("%s: %v", address, err)
		}
	}
	f, files, roots := newFixture(t, testdb.SQLite(t)), testdb.NewCertificates(t, t.TempDir()), x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(files.CA)))
	f.endpoint.CertFile, f.endpoint.KeyFile = files.Cert, files.Key
	f.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "localhost"}}}
	f.startServer().addUser("bob").runQuery("", "SELECT 1").assertContains("200 ")
	reply{t: t, text: f.url}.assertContains("https://")
}
