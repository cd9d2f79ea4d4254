package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// TestMain lets the test binary act as the program.
func TestMain(m *testing.M) {
	if os.Getenv("ACT_AS_DBCLI") != "" {
		main()
	}
	m.Run()
}

// newCommand returns a command that runs dbcli-mcp in an empty project with an empty home.
func newCommand(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	assert.NoError(t, err)
	cmd := exec.Command(self, args...) //nolint:noctx // tests end it as an IDE would
	cmd.Dir = t.TempDir()
	cmd.Env = append([]string{"ACT_AS_DBCLI=1", "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "TZ=America/Chicago"}, env...)
	cmd.Env = append(cmd.Env, "GORACE=halt_on_error=1") // otherwise a race in the program would fail no test
	return cmd
}

func startServer(t *testing.T, env []string, flags ...string) *mcptest.Client {
	t.Helper()
	cmd := newCommand(t, env, append(flags, "--stdio")...)
	cmd.Stderr = t.Output()
	return mcptest.Start(t, cmd)
}

func startServerFor(t *testing.T, server *testdb.Server, flags ...string) *mcptest.Client {
	t.Helper()
	return startServer(t, buildDatabaseEnv(server), flags...)
}

// buildDatabaseEnv returns the environment in which server is the default database.
func buildDatabaseEnv(server *testdb.Server) []string {
	return []string{"PATH=" + server.Getenv("PATH"), "DBCLI_URL=" + server.URL()}
}

func sendQuery(c *mcptest.Client, sql string) *mcptest.Call {
	return c.Tool("runSelectQuery", mcptest.SQL(sql))
}

func assertReply(t *testing.T, call *mcptest.Call, expected string) {
	t.Helper()
	if reply := call.Wait(); !strings.Contains(reply.Text, expected) || reply.Failed != strings.HasPrefix(expected, `"code"`) {
		t.Fatalf("got %.500s\nwant %s", reply.Text, expected)
	}
}

func assertServing(t *testing.T, c *mcptest.Client) {
	t.Helper()
	assertReply(t, sendQuery(c, "SELECT 42 AS n"), `"rows":[{"n":"42"}]`)
}

// seedNumbers makes a table numbers(n) that counts from 1 to 1000.
func seedNumbers(t *testing.T, server *testdb.Server) {
	t.Helper()
	rows := make([]string, 1000)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d)", i+1)
	}
	server.Exec(t, "CREATE TABLE numbers (n int PRIMARY KEY); INSERT INTO numbers VALUES "+strings.Join(rows, ","))
}

// slowQuery works for hours on the table that seedNumbers makes.
const slowQuery = "SELECT count(*) FROM numbers a, numbers b, numbers c, numbers d WHERE a.n + b.n + c.n + d.n > 0"
