package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

type countedCall struct {
	tool              string
	arguments         map[string]string
	expectedText      string
	postgres, mariadb int // the most round trips
}

// TestRoundTripsPerCall follows one session from its first call. No query is sent twice.
func TestRoundTripsPerCall(t *testing.T) {
	const schemaSQL = `CREATE TABLE artist (id int PRIMARY KEY, name varchar(40));
		CREATE TABLE album (id int PRIMARY KEY, artist_id int, title varchar(40), FOREIGN KEY (artist_id) REFERENCES artist (id));
		CREATE TABLE track (id int PRIMARY KEY, album_id int, name varchar(40), FOREIGN KEY (album_id) REFERENCES album (id));
		CREATE TABLE account (id int PRIMARY KEY, password varchar(40));
		INSERT INTO artist VALUES (1, 'Ana'); INSERT INTO album VALUES (1, 1, 'First');
		INSERT INTO track VALUES (1, 1, NULL); INSERT INTO account VALUES (1, 'secret')`
	const queryTool = "runSelectQuery"
	calls := []countedCall{
		// This includes the login. The first message of a connection is not counted.
		{"getSchema", map[string]string{}, "artist_id", 5, 6},
		{queryTool, mcptest.SQL("SELECT * FROM track"), `"name":null`, 1, 1},
		{queryTool, mcptest.SQL("SELECT r.name, count(*) AS n FROM track t JOIN album a ON a.id = t.album_id JOIN artist r ON r.id = a.artist_id GROUP BY r.name"), "Ana", 1, 1},
		{queryTool, mcptest.SQL("SELECT * FROM account"), `"masked"`, 1, 1},
		{queryTool, mcptest.SQL("WITH named AS (SELECT upper(name) AS name FROM artist) SELECT * FROM named"), "ANA", 1, 1},
		{queryTool, mcptest.SQL("SELECT id, rank() OVER (ORDER BY id) AS r FROM album"), `"r":"1"`, 1, 1},
		{queryTool, mcptest.SQL("SELECT name FROM artist -- a comment\nWHERE name NOT LIKE '%\\_%'"), "Ana", 1, 1},
		{queryTool, mcptest.SQL("SELECT titel FROM album"), "title", 1, 2},
		{queryTool, mcptest.SQL("EXPLAIN SELECT * FROM album"), "album", 1, 1},
		{"getSchema", map[string]string{}, "artist_id", 1, 1},
		{"describeTable", map[string]string{"table": "album"}, "title", 2, 3},
		{"sampleRows", map[string]string{"table": "album"}, "First", 2, 2},
	}
	for name, start := range map[string]testdb.Starter{"postgres": testdb.Postgres, "mariadb": testdb.MariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			server.Exec(t, schemaSQL)
			assertRoundTrips(t, server, calls)

			// A schema this large is not cached whole. The first query also reads the tables related to its own.
			var sql strings.Builder
			for i := range 100 {
				fmt.Fprintf(&sql, "CREATE TABLE filler_%d (id int);", i)
			}
			server.Exec(t, sql.String()+"ALTER TABLE artist ADD password varchar(40) DEFAULT 'secret'")
			assertRoundTrips(t, server, []countedCall{
				{"getSchema", map[string]string{}, "104 tables", 4, 5},
				{queryTool, mcptest.SQL("SELECT * FROM track"), `"name":null`, 2, 2},
				{queryTool, mcptest.SQL("SELECT title FROM album"), "First", 1, 1},
				{queryTool, mcptest.SQL("SELECT * FROM artist"), `"masked"`, 1, 1},
			})
		})
	}
}

func assertRoundTrips(t *testing.T, server *testdb.Server, calls []countedCall) {
	t.Helper()
	network := testdb.NewNetwork(t, server)
	client := startServerFor(t, network.Server)
	if count := network.Connections(); count != 0 {
		t.Errorf("%d connections were opened before the first call", count)
	}
	for _, call := range calls {
		before := network.FirstConnectionTrips()
		reply := client.Tool(call.tool, call.arguments).Wait()
		if !strings.Contains(reply.Text, call.expectedText) {
			t.Errorf("%s %v returned %s, expected %s", call.tool, call.arguments, reply.Text, call.expectedText)
		}
		maxTrips := call.postgres
		if server.Connection.Type == "mariadb" {
			maxTrips = call.mariadb
		}
		trips := network.FirstConnectionTrips() - before
		t.Logf("%d: %s %v", trips, call.tool, call.arguments)
		if trips < 1 || trips > maxTrips {
			t.Errorf("%s %v took %d round trips, expected 1 to %d", call.tool, call.arguments, trips, maxTrips)
		}
	}
}
