package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// forEachServer runs test on every engine that has a client and a server.
func forEachServer(t *testing.T, test func(*testing.T, *testdb.Server)) {
	t.Helper()
	for name, start := range map[string]testdb.Starter{"postgres": testdb.Postgres, "mariadb": testdb.MariaDB, "mysql": testdb.MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			seedNumbers(t, server)
			test(t, server)
		})
	}
}

func sendSignal(sig syscall.Signal, pids ...mcptest.PID) {
	for _, pid := range pids {
		_ = syscall.Kill(int(pid), sig) // it may have ended
	}
}

func assertProcessesEnd(t *testing.T, pids []mcptest.PID) {
	t.Helper()
	assert.WaitUntil(t, "every client has ended", func() bool { return !slices.ContainsFunc(pids, mcptest.PID.Alive) })
}

// assertQueryStops starts a query that would run for hours, with a timeout longer
// than the test waits, and asserts that stop ends it on the server.
func assertQueryStops(t *testing.T, server *testdb.Server, stop func(*mcptest.Client, *mcptest.Call), keepsServing bool) {
	t.Helper()
	c := startServerFor(t, server, "--timeout", "600")
	assertReply(t, sendQuery(c, "SELECT count(*) AS n FROM numbers"), "1000")
	call := sendQuery(c, slowQuery)
	server.AwaitRunning(t, 1)
	clients := c.PID().Children()
	for _, client := range clients {
		if strings.Contains(client.Arguments(), "s3cr") {
			t.Errorf("the password is in %q", client.Arguments())
		}
	}
	start := time.Now()
	stop(c, call)
	server.AwaitRunning(t, 0)
	t.Logf("the query ended after %v", time.Since(start))
	if keepsServing {
		assertServing(t, c)
		if reply, hasArrived := call.Poll(); hasArrived {
			t.Errorf("a cancelled call got the reply %s", reply.Text)
		}
		c.Close()
	}
	<-c.Exited
	assertProcessesEnd(t, clients)
}

func TestQueryStopsOnServer(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *testdb.Server) {
		for name, stop := range map[string]func(*mcptest.Client, *mcptest.Call){
			"cancel":       (*mcptest.Client).Cancel,
			"closed input": func(c *mcptest.Client, _ *mcptest.Call) { c.Stdin.Close() },
			"SIGTERM":      func(c *mcptest.Client, _ *mcptest.Call) { sendSignal(syscall.SIGTERM, c.PID()) },
			"SIGKILL":      func(c *mcptest.Client, _ *mcptest.Call) { sendSignal(syscall.SIGKILL, c.PID()) },
		} {
			t.Run(name, func(t *testing.T) { assertQueryStops(t, server, stop, name == "cancel") })
		}
		t.Run("timeout", func(t *testing.T) {
			c := startServerFor(t, server, "--timeout", "1")
			assertReply(t, sendQuery(c, slowQuery), `"code":"TIMEOUT"`)
			server.AwaitRunning(t, 0)
			assertServing(t, c)
		})
	})
}

func TestServiceResumes(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *testdb.Server) {
		network := testdb.NewNetwork(t, server)
		c := startServerFor(t, network.Server, "--timeout", "2")
		for _, fault := range []struct {
			name  string
			cause func()
			first string // the first answer, if a retry cannot hide the fault
		}{
			{"restart", func() { server.Stop(); server.Start(t) }, ""},
			{"dropped connection", network.Drop, ""},
			{"killed client", func() { sendSignal(syscall.SIGKILL, c.PID().Children()...) }, ""},
			{"frozen client", func() { sendSignal(syscall.SIGSTOP, c.PID().Children()...) }, `"code":"TIMEOUT"`},
			{"silent network", network.Silence, `"code":"TIMEOUT"`},
			{"server down", server.Stop, `"code":"CONNECT_FAILED"`},
		} {
			assertServing(t, c)
			clients := c.PID().Children()
			t.Log(fault.name)
			fault.cause()
			assertReply(t, sendQuery(c, "SELECT 7 AS n"), cmp.Or(fault.first, `[{"n":"7"}]`))
			assertProcessesEnd(t, clients)
		}
		server.Start(t)
		assertServing(t, c)
	})
}

func TestWrongPasswordIsTriedOnce(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *testdb.Server) {
		network := testdb.NewNetwork(t, server)
		network.Server.Connection.Password = "wrong"
		c := startServerFor(t, network.Server)
		assertReply(t, sendQuery(c, "SELECT 1"), `"code":"CONNECT_FAILED"`)
		once := network.Connections()
		var calls []*mcptest.Call
		for range 20 {
			calls = append(calls, sendQuery(c, "SELECT 1"))
		}
		for _, call := range calls {
			assertReply(t, call, `"code":"CONNECT_FAILED"`)
		}
		if actual := network.Connections(); actual != once {
			t.Errorf("%d more logins were tried", actual-once)
		}
	})
}

func TestOneRoundTrip(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *testdb.Server) {
		network := testdb.NewNetwork(t, server)
		c := startServerFor(t, network.Server)
		assertReply(t, sendQuery(c, "SELECT * FROM numbers WHERE n = 1"), `[{"n":"1"}]`)
		server.AwaitRunning(t, 0)
		before := network.Trips()
		assertReply(t, sendQuery(c, "SELECT * FROM numbers WHERE n = 2"), `[{"n":"2"}]`)
		server.AwaitRunning(t, 0)
		if trips := network.Trips() - before; trips != 1 {
			t.Errorf("a warm query took %d round trips", trips)
		}
	})
}

func TestOthersAreServedDuringSlowQueries(t *testing.T) {
	server := testdb.Postgres(t)
	seedNumbers(t, server)
	c := startServerFor(t, server, "--timeout", "600")
	calls := []*mcptest.Call{sendQuery(c, slowQuery)}
	server.AwaitRunning(t, 1)
	assertServing(t, c)
	for range 4 {
		calls = append(calls, sendQuery(c, slowQuery))
	}
	server.AwaitRunning(t, 5)
	if reply := c.Request("ping", nil).Wait(); reply.Failed {
		t.Fatal(reply.Text)
	}

	const flood = 400 // more than the queue holds
	replies := make(chan mcptest.Reply, flood)
	for range flood {
		call := sendQuery(c, "SELECT 42 AS n")
		go func() { replies <- call.Wait() }()
	}
	if reply := <-replies; !strings.Contains(reply.Text, `"code":"BUSY"`) {
		t.Fatalf("past the queue, got %s", reply.Text)
	}
	for _, call := range calls {
		c.Cancel(call)
	}
	served := 0
	for range flood - 1 {
		if reply := <-replies; !reply.Failed {
			served++
		}
	}
	if served < flood/2 {
		t.Errorf("only %d waiting calls actual their turn", served)
	}
}

func TestHugeCellsTakeLittleMemory(t *testing.T) {
	forEachServer(t, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, "CREATE TABLE huge AS SELECT repeat('x', 1000000) AS body FROM numbers WHERE n <= 3")
		c := startServerFor(t, server)
		var peak atomic.Int64
		var watcher sync.WaitGroup
		done := make(chan struct{})
		watcher.Go(func() { // a client that is replaced takes its figure with it
			for {
				for _, pid := range append(c.PID().Children(), c.PID()) {
					peak.Store(max(peak.Load(), int64(pid.PeakMB())))
				}
				select {
				case <-done:
					return
				case <-time.After(2 * time.Millisecond):
				}
			}
		})
		for _, sql := range []string{
			"SELECT body FROM huge, numbers a, numbers b",
			"SELECT repeat('x', 1000000 + a.n - a.n) FROM numbers a, numbers b LIMIT 900000",
		} {
			assertReply(t, sendQuery(c, sql), `[cut; full length 1000000]`)
		}
		close(done)
		watcher.Wait()
		if t.Logf("peak %d MB", peak.Load()); peak.Load() >= 100 {
			t.Error("a process passed 100 MB")
		}
	})
}

// TestConcurrentResponsesMatchRequests mixes queries with errors, cuts, cancels and killed
// clients. DBCLI_TEST_CALLS makes it longer.
func TestConcurrentResponsesMatchRequests(t *testing.T) {
	const callers = 16
	calls, _ := strconv.Atoi(cmp.Or(os.Getenv("DBCLI_TEST_CALLS"), "3200"))
	forEachServer(t, func(t *testing.T, server *testdb.Server) {
		var stderr strings.Builder
		cmd := newCommand(t, buildDatabaseEnv(server), "--stdio")
		cmd.Stderr = &stderr
		c := mcptest.Start(t, cmd)
		var answered atomic.Int64
		run := func(half uint64) {
			var group sync.WaitGroup
			for caller := range uint64(callers) {
				group.Go(func() {
					random := rand.New(rand.NewPCG(half, caller))
					for i := 0; i < calls/callers/2 && !t.Failed(); i++ {
						if makeRandomCall(t, c, random, fmt.Sprintf("nonce_%d_%d_%d_", half, caller, i)) {
							answered.Add(1)
						}
					}
				})
			}
			group.Wait()
		}
		run(0)
		memory := c.PID().PeakMB()
		run(1)
		t.Logf("%d of %d calls answered; peak memory %.0f MB at half time and %.0f MB at the end; %d descriptors",
			answered.Load(), calls, memory, c.PID().PeakMB(), c.PID().Descriptors())
		if int(answered.Load()) < calls*9/10 || c.PID().PeakMB() > 2*memory {
			t.Error("too few calls were answered, or memory grew")
		}
		assert.WaitUntil(t, "only the pool's clients and pipes are left", func() bool {
			return len(c.PID().Children()) <= 5 && c.PID().Descriptors() <= 40
		})
		sendSignal(syscall.SIGQUIT, c.PID()) // Go then prints every goroutine
		<-c.Exited
		goroutines := strings.Count(stderr.String(), "\ncreated by ") - strings.Count(stderr.String(), "\ncreated by runtime.")
		if t.Logf("%d goroutines", goroutines); goroutines == 0 || goroutines > 35 {
			t.Errorf("more goroutines are left than a full pool needs:\n%s", stderr.String())
		}
	})
}

// makeRandomCall makes one call and reports whether its own nonce came back.
func makeRandomCall(t *testing.T, c *mcptest.Client, random *rand.Rand, nonce string) bool {
	sql, roll := "SELECT '"+nonce+"' AS nonce", random.IntN(1000)
	switch {
	case roll < 50:
		sql = "SELECT " + nonce + " FROM numbers"
	case roll < 100:
		sql += " FROM numbers"
	}
	call := sendQuery(c, sql)
	var reply mcptest.Reply
	switch {
	case roll >= 998:
		clients := c.PID().Children()
		sendSignal(syscall.SIGKILL, clients[:min(1, len(clients))]...)
		reply = call.Wait()
	case roll >= 980:
		time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
		c.Cancel(call)
		c.Request("ping", nil).Wait()
		var hasArrived bool
		if reply, hasArrived = call.Poll(); !hasArrived {
			return false
		}
	default:
		reply = call.Wait()
	}
	nonceCount := strings.Count(reply.Text, nonce)
	interrupted := strings.Contains(reply.Text, "CONNECT_FAILED")
	if nonceCount != strings.Count(reply.Text, "nonce_") || nonceCount == 0 && !interrupted {
		t.Errorf("%s got %.300s", sql, reply.Text)
	}
	return nonceCount > 0
}
