package main

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

type arguments = map[string]any

// convertQuotes respells the double quotes of sql where a server wants backticks.
func convertQuotes(server *testdb.Server, sql string) string {
	if dbType := server.Connection.Type; dbType == "mysql" || dbType == "mariadb" {
		return strings.ReplaceAll(sql, `"`, "`")
	}
	return sql
}

func assertHint(t *testing.T, call *mcptest.Call, expected string) {
	t.Helper()
	var failure struct {
		Hint string `json:"hint"`
	}
	if reply := call.Wait(); json.Unmarshal([]byte(reply.Text), &failure) != nil || !strings.Contains(failure.Hint, expected) {
		t.Errorf("got %.500s\nwant the hint %s", reply.Text, expected)
	}
}

func TestSchemaTools(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		toDialect := func(sql string) string { return convertQuotes(server, sql) }
		server.Exec(t, toDialect(`
			CREATE TABLE artist (id int PRIMARY KEY, name varchar(20) NOT NULL);
			CREATE TABLE "order" (region int, num int, artist_id int, PRIMARY KEY (region, num), FOREIGN KEY (artist_id) REFERENCES artist (id));
			CREATE TABLE "Line'; --" (region int, num int, "group by" varchar(9), doc json, FOREIGN KEY (region, num) REFERENCES "order" (region, num));
			INSERT INTO artist VALUES (1, 'Ada');
			INSERT INTO "order" VALUES (1, 1, 1), (1, 2, 1);
			INSERT INTO "Line'; --" VALUES (1, 2, 'b', '{}'), (1, 2, 'b', '{}'), (1, 2, 'a', NULL), (1, 2, NULL, NULL)`))
		c := startServerFor(t, server)

		t.Run("names are matched and quoted", func(t *testing.T) {
			assertReply(t, c.Tool("getSchema", nil), toDialect(`(region, num) -> "order"(region, num))`))
			for _, name := range []string{"order", "ORDER", `"order"`, "[order]", "`order`"} {
				assertReply(t, c.Tool("sampleRows", arguments{"table": name}), `"rowCount":2`)
			}
			assertReply(t, c.Tool("describeTable", arguments{"table": "line'; --"}), toDialect(`"group by" varchar(9)?`))
			assertReply(t, c.Tool("sampleRows", arguments{"table": "artist WHERE 1 = 0"}), `"code":"BAD_ARGUMENT"`)
			assertReply(t, c.Tool("columnStats", arguments{"table": "artist", "column": "id + 1"}), `"code":"BAD_ARGUMENT"`)
		})
		t.Run("the join runs", func(t *testing.T) {
			join := c.Tool("getRelationships", arguments{"tables": []string{"artist", "Line'; --"}}).Wait()
			assertReply(t, sendQuery(c, join.Text), `"rowCount":4`)
		})
		t.Run("column figures", func(t *testing.T) {
			assertReply(t, c.Tool("columnStats", arguments{"table": "Line'; --", "column": "GROUP BY"}),
				`"rows":4,"nulls":1,"distinct":2,"min":"a","max":"b","top":[{"value":"b","count":2},{"value":"a","count":1}],"sampled":false}`)
			assertReply(t, c.Tool("columnStats", arguments{"table": "Line'; --", "column": "doc"}), `"rows":4,"nulls":2,"distinct":1,"min":"{}"`)
		})
		t.Run("errors name what is near", func(t *testing.T) {
			assertHint(t, sendQuery(c, "SELECT anme FROM artist"), "Did you mean artist.name?")
			assertHint(t, sendQuery(c, "SELECT a.nme FROM artist a"), "Did you mean a.name?")
			assertHint(t, sendQuery(c, "SELECT * FROM artists"), "Did you mean artist?")
			assertHint(t, sendQuery(c, "SELECT * FROM orders"), toDialect(`Did you mean "order"?`))
			assertHint(t, sendQuery(c, toDialect(`SELECT name FROM "order"`)), "Did you mean artist.name? That needs a join.")
			assertHint(t, sendQuery(c, "SELECT birthday FROM artist"), "artist has id, name.")
			assertHint(t, c.Tool("explainQuery", mcptest.SQL("SELECT * FROM artsit")), "Did you mean artist?")
		})
		t.Run("changes show at once", func(t *testing.T) {
			for _, step := range [][2]string{
				{"CREATE TABLE fresh (one text)", "fresh(one text?)"},
				{"ALTER TABLE fresh ADD two text", "fresh(one text?, two text?)"},
				{"ALTER TABLE fresh RENAME COLUMN two TO six", "fresh(one text?, six text?)"},
				{"ALTER TABLE fresh DROP COLUMN one", "fresh(six text?)"},
				{"ALTER TABLE fresh RENAME TO newer", "newer(six text?)"},
				{"DROP TABLE newer", "3 tables"},
			} {
				server.Exec(t, step[0])
				if actual := c.Tool("getSchema", nil).Wait().Text; !strings.Contains(strings.ToLower(actual), step[1]) {
					t.Errorf("after %s, got %s", step[0], actual)
				}
			}
		})
		t.Run("large tables", func(t *testing.T) {
			seedNumbers(t, server)
			server.Exec(t, `CREATE VIEW endless AS SELECT a.n + b.n + c.n + d.n AS n FROM numbers a, numbers b, numbers c, numbers d`)
			assertReply(t, c.Tool("sampleRows", arguments{"table": "endless"}), `"rowCount":5,"truncated":false`)
			assertReply(t, c.Tool("sampleRows", arguments{"table": "numbers", "limit": 100}), `"rowCount":100,"truncated":false`)
			assertReply(t, c.Tool("sampleRows", arguments{"table": "numbers", "limit": 500}), `"rowCount":100,"truncated":true`)
			assertReply(t, c.Tool("sampleRows", arguments{"table": "numbers", "limit": -1}), `"code":"BAD_ARGUMENT"`)
			shortTimeoutClient := startServerFor(t, server, "--timeout=4")
			assertReply(t, shortTimeoutClient.Tool("columnStats", arguments{"table": "endless", "column": "n"}), `"sampled":true,"note":"Every figure is of a sample`)
			server.Exec(t, "CREATE VIEW pairs AS SELECT a.n FROM numbers a, numbers b WHERE b.n <= 12")
			assertReply(t, c.Tool("columnStats", arguments{"table": "pairs", "column": "n"}), `"rows":12000,"nulls":0,"distinct":1000,"min":"1","max":"1000"`)
		})
	})
}

func TestResourcesAndPrompts(t *testing.T) {
	c := startServer(t, nil, "--demo")
	for _, step := range []struct {
		method   string
		params   arguments
		expected string
	}{
		{"resources/list", nil, "schema://overview"},
		{"resources/templates/list", nil, "schema://table/{name}"},
		{"resources/read", arguments{"uri": "schema://overview"}, "order_items(id INTEGER PK"},
		{"resources/read", arguments{"uri": "schema://table/main.%22Users%22"}, "referenced by"},
		{"resources/read", arguments{"uri": "schema://table/user"}, "Did you mean users?"},
		{"prompts/get", arguments{"name": "explore"}, "getSchema"},
		{"prompts/get", arguments{"name": "how_to_query", "arguments": arguments{"table": "orders"}}, "The table: orders"},
		{"prompts/get", arguments{"name": "answer", "arguments": arguments{"question": "Who buys most?"}}, "Who buys most?"},
		{"prompts/get", arguments{"name": "answer"}, "missing required argument"},
		{"prompts/get", arguments{"name": "answer", "arguments": arguments{"question": " "}}, "question is empty"},
	} {
		reply := c.Request(step.method, step.params).Wait()
		if actual := string(reply.Result) + reply.Text; !strings.Contains(actual, step.expected) {
			t.Errorf("%s %v: got %s, expected %s", step.method, step.params, actual, step.expected)
		}
	}
}
