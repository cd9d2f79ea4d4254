package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// BenchmarkPlainPsql shows what the checks and the script around a query cost.
func BenchmarkPlainPsql(b *testing.B) {
	server := testdb.Postgres(b)
	loadStore(b, server)
	loadPlays(b, server)
	c := server.Connection
	psql := command(b, server, []string{"PGPASSWORD=" + string(c.Password)},
		filepath.Join(server.Bin, "psql"), "-XqAt", "-R", " ", "-h", c.Host, "-p", strconv.Itoa(c.Port), c.Database, c.Username)()
	stdin, _ := psql.StdinPipe()
	stdout, _ := psql.StdoutPipe()
	if err := psql.Start(); err != nil {
		b.Fatal(err)
	}
	defer func() {
		stdin.Close()
		_ = psql.Wait() // a failure has shown as a missing line
	}()
	lines, client := bufio.NewReaderSize(stdout, 1<<20), mcptest.StartLatest(b, ours(b, server).command())

	printHeader("PostgreSQL, ms", "dbcli-mcp", "a warm psql alone", "psql ÷ ours")
	measure := func(label string, rounds int, sql func(int) string) {
		printRow(label, interleave(2, rounds, func(round, contender int) time.Duration {
			if contender == 0 {
				return succeed(b, client.Tool("runSelectQuery", mcptest.SQL(sql(round))))
			}
			began := time.Now()
			fmt.Fprintln(stdin, sql(round)+";")
			if _, err := lines.ReadSlice('\n'); err != nil {
				b.Fatal(err)
			}
			return time.Since(began)
		})...)
	}
	measure("one row", 2000, oneRow)
	measure("500 rows", 300, manyRows)
	measure("aggregate of 2M rows", 5, aggregate)

	file := filepath.Join(b.TempDir(), "plays.csv")
	exporters := []func() *exec.Cmd{
		command(b, server, []string{"DBCLI_URL=" + server.URL()}, binary(b), "query", "--output", file, "SELECT * FROM play"),
		command(b, server, psql.Env, append(slices.Clone(psql.Args), "-c", `\copy (SELECT * FROM play) TO '`+file+`' CSV HEADER`)...),
	}
	printRow("CSV export of 2M rows", interleave(2, 3, func(_, contender int) time.Duration {
		defer os.Remove(file)
		return measureCommand(b, exporters[contender]())
	})...)
}

func measureCommand(b *testing.B, cmd *exec.Cmd) time.Duration {
	b.Helper()
	startTime := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v: %s", cmd, err, out)
	}
	return time.Since(startTime)
}

func succeed(b *testing.B, call *mcptest.Call) time.Duration {
	b.Helper()
	reply := call.Wait()
	if reply.Failed {
		b.Fatal(reply.Text)
	}
	return reply.Took
}

// BenchmarkToolsAndCommands times what the peers have no match for.
func BenchmarkToolsAndCommands(b *testing.B) {
	servers := []*testdb.Server{testdb.Postgres(b), testdb.MariaDB(b), testdb.SQLite(b)}
	var clients []*mcptest.Client
	for _, server := range servers {
		loadStore(b, server)
		analyzeTables(b, server)
		clients = append(clients, mcptest.StartLatest(b, ours(b, server).command()))
	}
	measure := func(label string, rounds int, once func(server int) time.Duration) {
		figures := interleave(len(servers), rounds, func(_, server int) time.Duration { return once(server) })
		fmt.Printf("| %s | %.2f | %.2f | %.2f |\n", label, figures[0], figures[1], figures[2])
	}

	printHeader("dbcli-mcp alone, ms", "PostgreSQL", "MariaDB", "SQLite")
	for _, call := range []struct {
		tool      string
		arguments any
	}{
		{"getSchema", struct{}{}},
		{"describeTable", map[string]string{"table": "track"}},
		{"getRelationships", map[string][]string{"tables": {"track", "artist"}}},
		{"sampleRows", map[string]string{"table": "track"}},
		{"columnStats", map[string]string{"table": "track", "column": "composer"}},
		{"explainQuery", mcptest.SQL(join(0))},
		{"diagnose", struct{}{}},
		{"validateQuery", mcptest.SQL(join(0))},
	} {
		measure(call.tool, 50, func(i int) time.Duration { return succeed(b, clients[i].Tool(call.tool, call.arguments)) })
	}
	for _, args := range [][]string{{"query", oneRow(0)}, {"schema"}, {"scan"}, {"doctor"}} {
		measure("`dbcli-mcp "+args[0]+"`, start to exit", 10, func(i int) time.Duration {
			cmd := command(b, servers[i], []string{"DBCLI_URL=" + servers[i].URL(), "DBCLI_PROJECT=" + b.TempDir()}, append([]string{binary(b)}, args...)...)()
			return measureCommand(b, cmd)
		})
	}
}
