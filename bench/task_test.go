package bench

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// taskQueries are ten different questions, one a line. Each takes a number, so no text is sent twice.
const taskQueries = `SELECT track_id, name, composer FROM track WHERE album_id = 1 + %d ORDER BY track_id
SELECT ar.artist_id, ar.name, count(*) AS tracks FROM track t JOIN album al ON al.album_id = t.album_id JOIN artist ar ON ar.artist_id = al.artist_id WHERE ar.artist_id < 30 + %d GROUP BY ar.artist_id, ar.name ORDER BY tracks DESC, ar.artist_id LIMIT 10
SELECT country, count(*) AS customers FROM customer WHERE customer_id > %d GROUP BY country ORDER BY customers DESC, min(customer_id) LIMIT 5
SELECT c.customer_id, c.last_name, sum(i.total) AS spent FROM customer c JOIN invoice i ON i.customer_id = c.customer_id WHERE i.invoice_id > %d GROUP BY c.customer_id, c.last_name ORDER BY spent DESC, c.customer_id LIMIT 5
SELECT g.genre_id, g.name, max(t.milliseconds) AS longest FROM genre g JOIN track t ON t.genre_id = g.genre_id WHERE t.track_id > %d GROUP BY g.genre_id, g.name ORDER BY g.genre_id
SELECT e.employee_id, e.last_name, count(c.customer_id) AS customers FROM employee e LEFT JOIN customer c ON c.support_rep_id = e.employee_id AND c.customer_id > %d GROUP BY e.employee_id, e.last_name ORDER BY e.employee_id
WITH sold AS (SELECT track_id, sum(quantity) AS units FROM invoice_line WHERE invoice_id > %d GROUP BY track_id) SELECT units, count(*) AS tracks FROM sold GROUP BY units ORDER BY units
SELECT p.playlist_id, p.name FROM playlist p WHERE EXISTS (SELECT 1 FROM playlist_track pt WHERE pt.playlist_id = p.playlist_id AND pt.track_id = 1 + %d) ORDER BY p.playlist_id
SELECT invoice_id, total, rank() OVER (ORDER BY total DESC) AS total_rank FROM invoice WHERE customer_id = 1 + %d ORDER BY invoice_id
SELECT media_type_id, upper(name) AS label FROM media_type WHERE media_type_id <= 5 + %d ORDER BY media_type_id`

// BenchmarkTask times what a model does: it starts a server, reads the schema, and sends ten different queries.
func BenchmarkTask(b *testing.B) {
	starters := []testdb.Starter{testdb.Postgres, testdb.MariaDB}
	for i, title := range []string{"PostgreSQL", "MariaDB"} {
		b.Run(title, func(b *testing.B) {
			server := starters[i](b)
			loadStore(b, server)
			analyzeTables(b, server)
			usePlainPassword(b, server)
			measureTask(b, title+", 11 tables", server, 20*time.Millisecond, 5)
			measureTask(b, title+", 11 tables", server, time.Millisecond, 5)
			addApplicationTables(b, server)
			measureTask(b, title+", 311 tables", server, 20*time.Millisecond, 3)
		})
	}
}

// A taskTimer collects the durations of each step, for each contender.
type taskTimer struct {
	contenderCount int
	labels         []string
	samples        map[string][][]time.Duration
}

func (t *taskTimer) record(label string, contender int, duration time.Duration) {
	if t.samples[label] == nil {
		t.labels = append(t.labels, label)
		t.samples[label] = make([][]time.Duration, t.contenderCount)
	}
	t.samples[label][contender] = append(t.samples[label][contender], duration)
}

func measureTask(b *testing.B, title string, server *testdb.Server, roundTrip time.Duration, roundCount int) {
	network := testdb.NewNetwork(b, server)
	network.SetRoundTrip(roundTrip)
	all := contenders(b, network.Server)
	timer := &taskTimer{contenderCount: len(all), samples: map[string][][]time.Duration{}}
	names, expectedRows := make([]string, len(all)), map[string][]row{}

	totals := interleave(len(all), roundCount, func(round, i int) time.Duration {
		c, startTime := all[i], time.Now()
		client := mcptest.StartLatest(b, c.command())
		defer client.Close()
		total := time.Since(startTime)
		names[i] = c.name + " (MCP " + client.ProtocolVersion + ")"
		timer.record("launch", i, total)

		schema := client.Tool(c.schemaTool, jsontext.Value(c.schemaArguments)).Wait()
		if schema.Failed || !strings.Contains(schema.Text, "customer") {
			b.Fatalf("%s returned the schema %.300s", c.name, schema.Text)
		}
		timer.record("schema, with the login if not at launch", i, schema.Took)
		total += schema.Took

		for index, format := range strings.Split(taskQueries, "\n") {
			sql := fmt.Sprintf(format, round)
			reply := client.Tool(c.tool, mcptest.SQL(sql)).Wait()
			if actual := c.rows(b, reply); expectedRows[sql] == nil {
				expectedRows[sql] = actual
			} else if !slices.EqualFunc(actual, expectedRows[sql], sameRow) {
				b.Fatalf("%s disagrees on %s:\n%v\n%v", c.name, sql, actual, expectedRows[sql])
			}
			timer.record([]string{"first query, on one table", "second query, on three tables", "each later query"}[min(index, 2)], i, reply.Took)
			total += reply.Took
		}
		for _, step := range listExtraSteps(round) {
			reply := client.Tool(c.tool, mcptest.SQL(step.sql)).Wait()
			if reply.Failed != step.isInvalid {
				b.Fatalf("%s answered %s with %.300s", c.name, step.sql, reply.Text)
			}
			timer.record(step.label, i, reply.Took)
		}
		return total
	})

	printHeader(fmt.Sprintf("%s, %s round trip, ms", title, roundTrip), append(names, "best peer ÷ ours")...)
	printRow("the whole task", totals...)
	for _, label := range timer.labels {
		var medians []float64
		for _, samples := range timer.samples[label] {
			medians = append(medians, median(samples))
		}
		printRow(label, medians...)
	}
}

// An extraStep is timed after the task, and is not part of its total.
type extraStep struct {
	label, sql string
	isInvalid  bool
}

func listExtraSteps(round int) []extraStep {
	return []extraStep{
		{"a misspelt column", fmt.Sprint("SELECT titel FROM album WHERE album_id > ", round), true},
		{"a backslash and a comment", fmt.Sprint("SELECT count(*) AS n FROM artist -- names\nWHERE name NOT LIKE '%\\_%' AND artist_id > ", round), false},
		{"EXPLAIN", fmt.Sprint("EXPLAIN SELECT * FROM invoice WHERE customer_id = ", round), false},
	}
}
