package httpserver_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const slowQuery = "SELECT count(*) FROM generate_series(1, 100000) a, generate_series(1, 100000) b"

func TestCallerSeesOnlyGrantedConnections(t *testing.T) {
	db := testdb.Postgres(t)
	f := newFixture(t, db).startServer()
	alice, bob, carol := f.addUser("alice"), f.addUser("bob"), f.addUser("carol")
	private := []string{"ledger", "private_name", "dbcli.config", f.project, db.Bin, "127.0.0.1", strconv.Itoa(db.Connection.Port), "s3cr"}
	for _, u := range []user{bob, carol} {
		u.callREST("listConnections", `{"check": true}`).assertContains("200 ").assertNotContains(private...)
		u.callREST("doctor", "").assertContains("200 ").assertNotContains(private...)
		u.callREST("whoami", "").assertContains("200 ").assertNotContains(private...)
		u.callMCP("resources/read", `{"uri": "schema://overview"}`).assertNotContains(private...)
		u.runQuery("postgres://u:s3cr@h/d", "SELECT 1").assertContains("404 ").assertNotContains(private...)
		for _, id := range []string{"", "main", "absent", "broken", "down", "gone", "nothing"} {
			u.runQuery(id, "SELECT 1").assertNotContains(private...)
			u.callREST("validateQuery", fmt.Sprintf(`{"connectionId": %q, "sql": "SELECT f()"}`, id)).assertNotContains(private...)
			u.callREST("getSchema", fmt.Sprintf(`{"connectionId": %q}`, id)).assertNotContains(private...)
			u.callREST("closeConnection", fmt.Sprintf(`{"connectionId": %q}`, id)).assertNotContains(private...)
			u.callREST("setActiveProfile", fmt.Sprintf(`{"profileName": %q}`, id)).assertNotContains(private...)
		}
	}
	carol.runQuery("down", "SELECT 1").assertContains("502 ", "CONNECT_FAILED")
	f.readLog().assertContains("private_name", `"caller":"bob","tool":"runSelectQuery","connection":"main"`)
	if hidden, none := bob.runQuery("ledger", "SELECT 1").text, bob.runQuery("legend", "SELECT 1").text; strings.Replace(hidden, "ledger", "legend", 1) != none {
		t.Errorf("a profile can be told from none:\n%s\n%s", hidden, none)
	}

	const two = "SELECT generate_series(1, 2)"
	alice.runQuery("", two).assertContains("404 ", "ledger, main")
	alice.callREST("setActiveProfile", `{"profileName": "LEDGER"}`).assertContains(`"id":"ledger"`)
	alice.callREST("whoami", "").assertContains(`"organisations":["finance"],"connections":["ledger","main"],"defaultConnection":"ledger"`)
	alice.callREST("runSelectQuery", `{"sql": "`+two+`", "maxRows": 100}`).assertContains(`"rowCount":1`)
	bob.runQuery("", two).assertContains(`"rowCount":2`)
	f.writeFile("users.yaml", "users: {alice: {profiles: [main]}}")
	alice.runQuery("", two).assertContains("404 ")
	reply{t: t, text: string(must(os.ReadFile(f.project + "/.mcp/dbcli.config.json")))}.assertContains(`"activeProfile": "ledger"`)
}

func TestPolicyAppliesToRemoteCallers(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, "CREATE TABLE person (phone text); INSERT INTO person VALUES ('555-0100')")
	f := newFixture(t, db).startServer()
	bob := f.addUser("bob")
	const policy = ".mcp/dbcli.policy.yaml"
	f.writeFile(policy, "mask: {person.phone: redact}")
	bob.runQuery("", "SELECT * FROM person").assertContains("200 ").assertNotContains("555")
	for _, text := range []string{"connections: {allow: [ledger]}", "mask: [ledger", "ledger: 1", "mask: {person.phone: ledger}", "allowFunctions: [pg_sleep, ledger]"} {
		f.writeFile(policy, text)
		bob.runQuery("", "SELECT pg_sleep(0) FROM person").assertContains("403 ").assertNotContains("555", "ledger", f.project)
		for _, call := range [][2]string{
			{"listConnections", `{"check": true}`}, {"doctor"}, {"whoami"}, {"closeConnection"}, {"createTemporaryConnection"},
			{"setActiveProfile", `{"profileName": "main"}`},
			{"validateQuery", `{"sql": "SELECT pg_sleep(0)"}`}, {"validateQuery", `{"sql": "SELECT pg_sleep(0)", "dbType": "postgres"}`},
		} {
			bob.callREST(call[0], call[1]).assertNotContains("ledger", f.project, "This is a bug")
		}
	}
	f.readLog().assertContains(`unknown key \"ledger\"`, `"msg":"call failed","caller":"bob","code":"POLICY","error":"the policy needs a person's approval`)
}

func TestTemporaryConnectionsArePerCaller(t *testing.T) {
	db := testdb.Postgres(t)
	f, c := newFixture(t, db), db.Connection
	alice, bob := f.startServer().addUser("alice"), f.addUser("bob")
	create := func(u user, url, more string) reply {
		return u.callREST("createTemporaryConnection", fmt.Sprintf(`{"url": %q%s}`, url, more))
	}
	create(bob, db.URL(), "").assertContains("403 ", "no temporary")

	address := fmt.Sprintf("%s:%d", c.Host, c.Port)
	f.hosts = []engine.HostPort{must(connection.ParseAllowedHost(address))}
	f.startServer()
	for _, url := range []string{
		"sqlite:///" + f.project + "/a.db", "postgres://u@" + address + "/app", "postgres://u:p@localhost:" + strconv.Itoa(c.Port) + "/app",
		db.URL() + "?host=" + f.project, db.URL() + "?sslrootcert=ca.pem", db.URL() + "?sslcert=a&sslkey=b", db.URL() + "?port=1",
		fmt.Sprintf("Server=%s,%d;Database=app;Integrated Security=true", c.Host, c.Port),
	} {
		create(bob, url, "").assertContains(`"success":false`).assertNotContains(f.project)
	}
	var ofAlice, ofBob, literal struct{ ID string }
	create(alice, db.URL(), "").decode(&ofAlice)
	create(bob, db.URL(), "").assertNotContains("s3cr").decode(&ofBob)
	bob.runQuery(ofBob.ID, "SELECT 1").assertContains("200 ")
	bob.runQuery(ofAlice.ID, "SELECT 1").assertContains("404 ")
	bob.callREST("closeConnection", `{"connectionId": "`+ofAlice.ID+`"}`).assertContains("404 ")
	bob.callREST("listConnections", "").assertContains(ofBob.ID).assertNotContains(ofAlice.ID)
	f.readLog().assertContains(`"caller":"bob","connection":"`+ofBob.ID+`","address":`, address).assertNotContains("s3cr")
	create(bob, db.URL(), `, "database": "${PATH}"`).decode(&literal)
	bob.runQuery(literal.ID, "SELECT 1").assertContains("502 ", "Check the database's name").assertNotContains("${PATH}")
	f.readLog().assertContains(`${PATH}`)
	for i := range 3 {
		create(bob, db.URL(), fmt.Sprintf(`, "database": "d%d"`, i)).assertContains("200 ")
	}
	create(bob, db.URL(), `, "database": "sixth"`).assertContains("413 ")

	// All of these have the same settings, yet closing one stops no other.
	var disconnect context.CancelFunc
	alice.ctx, disconnect = context.WithCancel(t.Context())
	defer disconnect()
	running := []<-chan reply{
		runAsync(func() reply { return alice.runQuery("main", slowQuery) }),
		runAsync(func() reply { return alice.runQuery(ofAlice.ID, slowQuery) }),
	}
	own := runAsync(func() reply { return bob.runQuery(ofBob.ID, slowQuery) })
	db.AwaitRunning(t, 3)
	bob.callREST("closeConnection", `{"connectionId": "main"}`).assertContains(`"forgotten":false`)
	bob.callREST("closeConnection", `{"connectionId": "`+ofBob.ID+`"}`).assertContains(`"forgotten":true`)
	(<-own).assertContains("cancelled")
	db.AwaitRunning(t, 2)
	disconnect()
	for _, call := range running {
		(<-call).assertContains("context canceled")
	}

	must(0, f.keys.Revoke(t.Context(), "bob"))
	f.addUser("bob").callREST("listConnections", "").assertContains("main").assertNotContains(literal.ID)
}

func TestQueryStopsWithItsRequest(t *testing.T) {
	db := testdb.Postgres(t)
	f := newFixture(t, db).startServer()
	alice, bob := f.addUser("alice"), f.addUser("bob")
	const cancel, session = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`, "Mcp-Session-Id"
	disconnecting := bob
	var disconnect context.CancelFunc
	disconnecting.ctx, disconnect = context.WithCancel(t.Context())
	disconnected := runAsync(func() reply { return disconnecting.runMCPQuery(slowQuery, session, "one") })
	cancelled := runAsync(func() reply { return bob.runMCPQuery(slowQuery, session, "two") })
	db.AwaitRunning(t, 2)
	alice.send("POST", "/mcp", cancel, session, "one").assertContains("202 ")
	bob.send("POST", "/mcp", cancel, session, "two").assertContains("202 ")
	(<-cancelled).assertContains("202 ").assertNotContains("jsonrpc")
	db.AwaitRunning(t, 1)
	disconnect()
	(<-disconnected).assertContains("context canceled")
	db.AwaitRunning(t, 0)
}

func TestConcurrencyLimitIsPerCaller(t *testing.T) {
	db := testdb.Postgres(t)
	f := newFixture(t, db)
	f.limits.Concurrent = 1
	alice, bob := f.startServer().addUser("alice"), f.addUser("bob")
	const capacity = 65
	replies := make(chan reply, capacity+1)
	for range capacity + 1 {
		go func() { replies <- bob.runQuery("main", slowQuery) }()
	}
	(<-replies).assertContains("429 ")
	db.AwaitRunning(t, 1)
	alice.runQuery("main", "SELECT 1").assertContains("200 ")
	f.stop() // with no grace
	db.AwaitRunning(t, 0)
}

func TestShutdownWaitsForRunningCall(t *testing.T) {
	db := testdb.Postgres(t)
	const threeSecondQuery = `WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT 1 FROM r WHERE clock_timestamp() < now() + interval '3 s')
		SELECT 42 * max(n) AS n FROM r`
	f := newFixture(t, db)
	f.grace = time.Minute
	bob := f.startServer().addUser("bob")
	call := runAsync(func() reply { return bob.runQuery("", threeSecondQuery) })
	db.AwaitRunning(t, 1)
	f.stop()
	(<-call).assertContains("200 ", "42")
}

// DBCLI_TEST_LOAD sets how long this runs, such as 60s.
func TestTwoHundredCallers(t *testing.T) {
	length := must(time.ParseDuration(cmp.Or(os.Getenv("DBCLI_TEST_LOAD"), "3s")))
	f := newFixture(t, testdb.Postgres(t))
	f.writeFile("users.yaml", "everyone: {profiles: [main]}")
	users := make([]user, 200)
	for i := range users {
		users[i] = f.addUser(fmt.Sprint("user", i))
	}
	f.startServer()
	var calls atomic.Int64
	var callers sync.WaitGroup
	end := time.Now().Add(length)
	for i, u := range users {
		callers.Go(func() {
			for round := 0; !t.Failed() && (round < 4 || time.Now().Before(end)); round++ {
				nonce := fmt.Sprintf("<%d/%d>", i, round)
				switch sql := "SELECT '" + nonce + "' AS mark"; (i + round) % 4 {
				case 0:
					u.runQuery("main", sql).assertContains(`200 {"success":true`, `[{"mark":"`+nonce+`"}]`)
				case 1:
					u.callMCP("tools/call", `{"name":"whoami"}`).assertContains("200 ", fmt.Sprintf(`\"user%d\"`, i))
				default:
					u.runMCPQuery(sql).assertContains("200 ", `[{\"mark\":\"`+nonce+`\"}]`).assertNotContains("isError")
				}
				calls.Add(1)
			}
		})
	}
	callers.Wait()
	t.Logf("%d calls in %v", calls.Load(), length)
}
