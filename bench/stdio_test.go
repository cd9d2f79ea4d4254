package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// The queries differ from call to call, so that nobody can answer from a cache.
func oneRow(i int) string { return fmt.Sprintf("SELECT * FROM track WHERE track_id = %d", 1+i%3500) }

func manyRows(i int) string {
	return fmt.Sprintf("SELECT * FROM track WHERE track_id > %d ORDER BY track_id LIMIT 500", i*7%3000)
}

func join(i int) string {
	return fmt.Sprintf(`SELECT ar.artist_id, ar.name, count(*) AS tracks FROM track t JOIN album al ON al.album_id = t.album_id
		JOIN artist ar ON ar.artist_id = al.artist_id WHERE t.milliseconds > %d GROUP BY ar.artist_id, ar.name ORDER BY tracks DESC, ar.artist_id LIMIT 10`, i)
}

func aggregate(i int) string {
	return fmt.Sprintf("SELECT count(*) AS plays, max(milliseconds) AS longest FROM play WHERE name LIKE '%%e%%' AND milliseconds > %d", i)
}

func BenchmarkPostgres(b *testing.B) { compare(b, "PostgreSQL", testdb.Postgres(b)) }
func BenchmarkMariaDB(b *testing.B)  { compare(b, "MariaDB", testdb.MariaDB(b)) }
func BenchmarkSQLite(b *testing.B)   { compare(b, "SQLite", testdb.SQLite(b)) }

// A race is every contender, running against one database.
type race struct {
	contenders []contender
	clients    []*mcptest.Client
}

func startRace(b *testing.B, server *testdb.Server) race {
	r := race{contenders: contenders(b, server)}
	for _, c := range r.contenders {
		r.clients = append(r.clients, mcptest.StartLatest(b, c.command()))
	}
	return r
}

func compare(b *testing.B, title string, server *testdb.Server) {
	loadStore(b, server)
	loadPlays(b, server)
	usePlainPassword(b, server)
	r := startRace(b, server)
	var names []string
	for _, c := range r.contenders {
		names = append(names, c.name)
	}
	printHeader(title, append(names, "best peer ÷ ours")...)
	printRow("launch to first answer, ms", r.launch(b, 9)...)
	printRow("one row, ms", r.run(b, 2000, oneRow)...)
	printRow("500 rows, ms", r.run(b, 300, manyRows)...)
	printRow("three-table join, ms", r.run(b, 100, join)...)
	var memory []float64
	for _, client := range r.clients {
		memory = append(memory, client.PID().FamilyMB())
	}
	printRow("memory with children, MB", memory...)
	printRow("aggregate of 2M rows, ms", r.run(b, 3, aggregate)...)
	printHeader(title, names[0], names[1], "DBHub ÷ ours")
	printRow("SELECT * on 2M rows, ms", r.selectLargeTable(b)...)
}

// usePlainPassword spares the peers a password that not all of them can read from a URL.
func usePlainPassword(b *testing.B, server *testdb.Server) {
	if create, ok := map[string]string{
		"postgres": "CREATE ROLE bench SUPERUSER LOGIN PASSWORD 'bench'",
		"mariadb":  "CREATE USER bench IDENTIFIED BY 'bench'; GRANT ALL ON *.* TO bench",
	}[server.Connection.Type]; ok {
		server.Exec(b, create)
		server.Connection.Username, server.Connection.Password = "bench", "bench"
	}
}

// interleave calls measure for each contender in turn, in a new order each
// round, and returns the medians. A tenth more rounds come first, to warm up.
func interleave(contenders, rounds int, measure func(round, contender int) time.Duration) (medians []float64) {
	samples := make([][]time.Duration, contenders)
	random := rand.New(rand.NewPCG(1, 1))
	for round := range rounds + rounds/10 {
		for _, i := range random.Perm(contenders) {
			samples[i] = append(samples[i], measure(round, i))
		}
	}
	for _, own := range samples {
		medians = append(medians, median(own[rounds/10:]))
	}
	return medians
}

// run times a query, and checks that all contenders give the same rows.
func (r race) run(b *testing.B, rounds int, sql func(int) string) []float64 {
	var expected []row
	expectedRound := -1
	return interleave(len(r.clients), rounds, func(round, i int) time.Duration {
		c := r.contenders[i]
		reply := r.clients[i].Tool(c.tool, mcptest.SQL(sql(round))).Wait()
		if actual := c.rows(b, reply); round != expectedRound {
			expected, expectedRound = actual, round
		} else if !slices.EqualFunc(actual, expected, sameRow) {
			b.Fatalf("%s disagrees on %s:\n%.300v\n%.300v", c.name, sql(round), fmt.Sprint(actual), fmt.Sprint(expected))
		}
		return reply.Took
	})
}

func (r race) launch(b *testing.B, rounds int) []float64 {
	return interleave(len(r.clients), rounds, func(round, i int) time.Duration {
		c, began := r.contenders[i], time.Now()
		client := mcptest.StartLatest(b, c.command())
		defer client.Close()
		reply := client.Tool(c.tool, mcptest.SQL(oneRow(round))).Wait()
		took := time.Since(began)
		c.rows(b, reply)
		return took
	})
}

// selectLargeTable selects two million rows from the contenders that cap a result.
// The others would take seconds and gigabytes.
func (r race) selectLargeTable(b *testing.B) []float64 {
	cappedCount := slices.IndexFunc(r.contenders, func(c contender) bool { return !c.capped })
	return race{r.contenders[:cappedCount], r.clients[:cappedCount]}.run(b, 100, func(int) string { return "SELECT * FROM play" })
}
