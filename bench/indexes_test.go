package bench

import (
	"encoding/json/v2"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// slowQueries read the tables of [loadShop], which have only primary keys and two other indexes.
const slowQueries = `equality: SELECT * FROM orders WHERE customer_id = 4711
text equality: SELECT id, name FROM customer WHERE email = 'user31337@example.com'
rare value: SELECT id, total FROM orders WHERE status = 'disputed' AND total > 900
two equalities: SELECT count(*) FROM event WHERE kind = 7 AND device = 13
equality and range: SELECT sum(total) FROM orders WHERE store_id = 12 AND placed_on >= '2025-11-01'
narrow range: SELECT count(*), sum(total) FROM orders WHERE placed_on BETWEEN '2024-06-01' AND '2024-06-03'
recent rows: SELECT kind, count(*) FROM event WHERE occurred_at > 199500 GROUP BY kind
list: SELECT * FROM order_line WHERE product_id IN (5, 77, 1234)
null test: SELECT id FROM orders WHERE shipped_on IS NULL
top n: SELECT id, total FROM orders ORDER BY total DESC LIMIT 10
filtered top n: SELECT * FROM orders WHERE status = 'paid' ORDER BY placed_on DESC LIMIT 20
mixed order: SELECT id FROM event ORDER BY device, occurred_at DESC LIMIT 25
maximum: SELECT max(placed_on) FROM orders WHERE store_id = 3
prefix: SELECT id, email FROM customer WHERE email LIKE 'user4242%'
lower case: SELECT id FROM customer WHERE lower(name) = 'name 777'
or: SELECT id FROM orders WHERE customer_id = 99 OR reference = 'R123456'
join from a key: SELECT o.id, l.quantity FROM orders o JOIN order_line l ON l.order_id = o.id WHERE o.id = 5000
join from a filter: SELECT o.* FROM customer c JOIN orders o ON o.customer_id = c.id WHERE c.email = 'user100@example.com'
three tables: SELECT sum(l.quantity) FROM customer c JOIN orders o ON o.customer_id = c.id JOIN order_line l ON l.order_id = o.id WHERE c.postcode = 321
left join: SELECT c.id, count(o.id) FROM customer c LEFT JOIN orders o ON o.customer_id = c.id WHERE c.id < 30 GROUP BY c.id
correlated subquery: SELECT c.id, (SELECT max(o.placed_on) FROM orders o WHERE o.customer_id = c.id) FROM customer c WHERE c.id <= 5
exists: SELECT c.id FROM customer c WHERE c.postcode = 12 AND EXISTS (SELECT 1 FROM event e WHERE e.customer_id = c.id AND e.kind = 3)
in subquery: SELECT * FROM order_line WHERE order_id IN (SELECT id FROM orders WHERE reference = 'R777')
cte: WITH recent AS (SELECT customer_id, total FROM orders WHERE placed_on = '2025-03-03') SELECT count(*), avg(total) FROM recent
weak existing index: SELECT count(*) FROM event WHERE source = 'web' AND customer_id = 2024`

// BenchmarkIndexAdvice creates the indexes that explainQuery suggests for each slow query, one query at a time.
func BenchmarkIndexAdvice(b *testing.B) {
	b.Run("postgres", func(b *testing.B) {
		testdb.RequireHypopg(b)
		server := testdb.Postgres(b)
		loadShop(b, server, "generate_series(1, %d) numbers(seq)", "DATE '2023-01-01' + %s", "VACUUM ANALYZE")
		measureIndexAdvice(b, server, "PostgreSQL")
		server.Exec(b, "CREATE EXTENSION hypopg")
		measureIndexAdvice(b, server, "PostgreSQL with hypopg")
	})
	b.Run("mariadb", func(b *testing.B) {
		server := testdb.MariaDB(b)
		loadShop(b, server, "seq_1_to_%d", "DATE '2023-01-01' + INTERVAL %s DAY", "ANALYZE TABLE customer, orders, order_line, event")
		measureIndexAdvice(b, server, "MariaDB")
	})
}

func loadShop(b *testing.B, server *testdb.Server, sequenceFormat, dateFormat, analyzeSQL string) {
	b.Helper()
	server.Exec(b, fmt.Sprintf(`
CREATE TABLE customer (id int PRIMARY KEY, name varchar(40), email varchar(60), postcode int);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int, store_id int, status varchar(10), reference varchar(12), total numeric(8,2), placed_on date, shipped_on date);
CREATE TABLE order_line (id int PRIMARY KEY, order_id int, product_id int, quantity int);
CREATE TABLE event (id int PRIMARY KEY, customer_id int, kind int, device int, source varchar(10), occurred_at int);
INSERT INTO customer SELECT seq, concat('Name ', seq), concat('user', seq, '@example.com'), seq * 7919 %% 9973 FROM %[1]s;
INSERT INTO orders SELECT seq, 1 + seq * 7919 %% 99991, seq %% 41, CASE WHEN seq %% 499 = 0 THEN 'disputed' WHEN seq %% 3 = 0 THEN 'open' ELSE 'paid' END,
  concat('R', seq), seq * 3571 %% 99989 / 100.0, %[3]s, CASE WHEN seq %% 1009 <> 0 THEN %[3]s END FROM %[2]s;
INSERT INTO order_line SELECT seq, 1 + seq * 6007 %% 99991, seq * 31 %% 4999, 1 + seq %% 5 FROM %[2]s;
INSERT INTO event SELECT seq, 1 + seq * 4999 %% 49999, seq %% 23, seq %% 37, CASE WHEN seq %% 4 = 0 THEN 'app' ELSE 'web' END, seq FROM %[2]s;
CREATE INDEX event_source ON event (source);
CREATE INDEX order_line_quantity ON order_line (quantity);
%[4]s`, fmt.Sprintf(sequenceFormat, 100_000), fmt.Sprintf(sequenceFormat, 200_000), fmt.Sprintf(dateFormat, "(seq * 13 % 1095)"), analyzeSQL))
}

func measureIndexAdvice(b *testing.B, server *testdb.Server, title string) {
	b.Helper()
	const minSpeedup, roundCount = 5, 5
	client := mcptest.Start(b, ours(b, server).command())
	defer client.Close()
	measureQuery := func(sql string) float64 {
		durations := make([]time.Duration, roundCount)
		for i := range durations {
			durations[i] = succeed(b, client.Tool("runSelectQuery", mcptest.SQL(sql)))
		}
		return slices.Min(durations).Seconds() * 1000 // the least affected by other load
	}
	indexPattern := regexp.MustCompile(`(\w+) ON (\w+) (.*)`)

	printHeader(title, "before, ms", "after, ms", "speedup", "advice, ms", "indexes")
	queries, fasterCount := strings.Split(slowQueries, "\n"), 0
	for _, line := range queries {
		label, sql, _ := strings.Cut(line, ": ")
		before := measureQuery(sql)
		reply := client.Tool("explainQuery", map[string]any{"sql": sql, "suggestIndexes": true}).Wait()
		var report struct {
			Indexes []struct {
				SQL string `json:"sql"`
			} `json:"indexes"`
		}
		if reply.Failed {
			b.Fatal(reply.Text)
		}
		assert.NoError(b, json.Unmarshal([]byte(reply.Text), &report))
		var definitions, drops []string
		for _, index := range report.Indexes {
			server.Exec(b, index.SQL)
			match := indexPattern.FindStringSubmatch(index.SQL)
			definitions = append(definitions, match[2]+match[3])
			drop := "DROP INDEX " + match[1]
			if server.Connection.Type != "postgres" {
				drop += " ON " + match[2]
			}
			drops = append(drops, drop)
		}
		after := measureQuery(sql)
		for _, drop := range drops {
			server.Exec(b, drop)
		}
		if before >= minSpeedup*after && len(drops) > 0 {
			fasterCount++
		}
		fmt.Printf("| %s | %.1f | %.1f | %.1f | %d | %s |\n", label, before, after, before/after, reply.Took.Milliseconds(), strings.Join(definitions, "; "))
	}
	fmt.Printf("\n%s: %d of %d queries run at least %d times faster.\n", title, fasterCount, len(queries), minSpeedup)
}
