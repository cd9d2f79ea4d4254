package httpserver_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/auth"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/httpserver"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/tools"
)

const usersFile = `
organisations:
  finance: {profiles: [ledger]}
users:
  alice: {organisations: [finance], profiles: [main]}
  bob: {profiles: [main]}
  carol: {profiles: [absent, broken, down, gone]}
`

// A fixture is a project with some profiles, most of them on one database.
type fixture struct {
	t       *testing.T
	db      *testdb.Server
	project string
	keys    *auth.Keys
	log     *os.File

	endpoint httpserver.Endpoint
	limits   httpserver.Limits
	hosts    []engine.HostPort
	oidc     auth.OIDC
	grace    time.Duration
	client   *http.Client

	// These are of the server that was started last.
	url  string
	stop func()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t *testing.T, db *testdb.Server) *fixture {
	f := &fixture{
		t: t, db: db, project: must(filepath.EvalSymlinks(t.TempDir())), keys: auth.OpenKeys(filepath.Join(t.TempDir(), "keys.json")),
		log:      must(os.Create(filepath.Join(t.TempDir(), "log"))),
		endpoint: httpserver.Endpoint{Address: "127.0.0.1:0"},
		limits:   httpserver.Limits{BodyBytes: 1 << 20, PerSecond: 5000, Concurrent: 4},
		client:   &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}},
	}
	t.Cleanup(func() { f.client.CloseIdleConnections(); f.log.Close() })
	if db.Connection.Type == "sqlite" { // a file outside the project would need approval
		f.project = must(filepath.EvalSymlinks(filepath.Dir(db.Connection.Database)))
	}
	f.writeFile("users.yaml", usersFile)
	f.writeFile(".mcp/dbcli.config.json", fmt.Sprintf(`{"activeProfile": "ledger", "profiles": {
		"main": {"connection": {"url": %q}},
		"ledger": {"connection": {"url": %[1]q}, "limits": {"maxRows": 1}},
		"down": {"connection": {"url": %[1]q, "database": "private_name"}},
		"gone": {"dbType": "sqlite", "connection": {"database": "private_name.db"}},
		"broken": {"dbType": "postgres", "connection": {"password": "${private_name}"}}}}`, db.URL()))
	return f
}

func (f *fixture) writeFile(name, text string) {
	path := filepath.Join(f.project, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(text), 0o600))
	modified := time.Now().Add(-time.Hour) // a call would wait for a policy that was just written
	must(0, os.Chtimes(path, modified, modified))
}

func (f *fixture) startServer() *fixture {
	ctx, cancel := context.WithCancel(f.t.Context())
	log := slog.New(slog.NewJSONHandler(f.log, nil))
	state := map[string]string{"DBCLI_STATE_DIR": f.t.TempDir()}
	getenv := func(name string) string { return state[name] }
	store := connection.NewLocalRegistry(connection.Settings{Engines: all.Engines(), Getenv: getenv, Project: f.project})
	policies := &policy.Store{Getenv: getenv, Pending: store.ListPending}
	queries := query.NewService(query.Settings{Clients: f.db.Clients(), Audit: log.Handler(), Policies: policies})
	scope := &access.Scope{
		Version: "1.2.3", Engines: all.Engines(), Clients: f.db.Clients(), Queries: queries,
		Connections: store,
	}
	modes := []string{"key"}
	if f.oidc.Issuer != "" {
		modes = append(modes, "oidc")
	}
	listener := must(f.endpoint.Listen(ctx))
	server := must(httpserver.New(httpserver.Settings{
		Scope: scope, Tools: tools.All(), Connections: store, TemporaryHosts: f.hosts, Limits: f.limits,
		AllowedHosts: []string{"db.example.com"}, Log: log, Audit: log, IsBehindTLSProxy: f.endpoint.BehindProxy,
		Authenticator: must(auth.NewAuthenticator(ctx, auth.Settings{
			Modes: modes, OIDC: f.oidc, Keys: func() (*auth.Keys, error) { return f.keys, nil }, UsersFile: filepath.Join(f.project, "users.yaml"),
		})),
	}))
	done := make(chan struct{})
	go func() {
		defer close(done)
		must(0, server.Serve(ctx, listener, f.grace))
		scope.Queries.Close()
	}()
	f.url, f.stop = listener.URL, func() { cancel(); <-done }
	f.t.Cleanup(f.stop)
	return f
}

func (f *fixture) readLog() reply {
	return reply{t: f.t, text: string(must(os.ReadFile(f.log.Name())))}
}

// A user sends requests with one key.
type user struct {
	*fixture
	key string
	ctx context.Context
}

func (f *fixture) addUser(name string) user {
	return user{f, must(f.keys.Create(f.t.Context(), name, time.Time{})), f.t.Context()}
}

// An answer's text is its status, a space and its body.
type reply struct {
	t      *testing.T
	text   string
	header http.Header
}

// send takes headers as names and values in turn.
func (u user) send(method, path, body string, headers ...string) reply {
	r := must(http.NewRequestWithContext(u.ctx, method, u.url+path, strings.NewReader(body)))
	r.Header.Set("Authorization", "Bearer "+u.key)
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := u.client.Do(r)
	if err != nil {
		return reply{t: u.t, text: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a cut shows in the text
	return reply{u.t, fmt.Sprintf("%d %s", response.StatusCode, text), response.Header}
}

func (u user) callREST(tool, arguments string) reply {
	return u.send("POST", "/v1/tools/"+tool, arguments)
}

func (u user) runQuery(connection, sql string) reply {
	return u.callREST("runSelectQuery", fmt.Sprintf(`{"connectionId": %q, "sql": %q}`, connection, sql))
}

func (u user) callMCP(method, params string, headers ...string) reply {
	return u.send("POST", "/mcp", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params), headers...)
}

func (u user) runMCPQuery(sql string, headers ...string) reply {
	return u.callMCP("tools/call", fmt.Sprintf(`{"name":"runSelectQuery","arguments":{"connectionId":"main","sql":%q}}`, sql), headers...)
}

func (r reply) assertContains(substrings ...string) reply {
	r.t.Helper()
	assert.Contains(r.t, r.text, substrings...)
	return r
}

func (r reply) assertNotContains(substrings ...string) reply {
	r.t.Helper()
	assert.NotContains(r.t, r.text, substrings...)
	return r
}

func (r reply) decode(target any) {
	r.t.Helper()
	body, _ := strings.CutPrefix(r.assertContains("200 ").text, "200 ")
	assert.NoError(r.t, json.Unmarshal([]byte(body), target, json.MatchCaseInsensitiveNames(true)))
}

func runAsync(call func() reply) <-chan reply {
	done := make(chan reply, 1)
	go func() { done <- call() }()
	return done
}
