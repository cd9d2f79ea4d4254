package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// TestReportedFaults holds what users of other database servers have seen go wrong.
func TestReportedFaults(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		seedNumbers(t, server)
		moment := "datetime"
		if server.Connection.Type == "postgres" {
			moment = "timestamp"
		}
		long := strings.Repeat("X", 9000)
		server.Exec(t, "CREATE TABLE odd (big bigint, moment "+moment+", doc json, body text, nobody int);"+
			`INSERT INTO odd VALUES (2047948614742839297, '2024-03-10 02:30:00', '[9007199254740993]', '`+long+`', NULL)`)
		c := startServerFor(t, server)
		for sql, expected := range map[string]string{
			"SELECT big, moment, doc, nobody FROM odd":          `{"big":"2047948614742839297","moment":"2024-03-10 02:30:00","doc":"[9007199254740993]","nobody":null}`,
			"SELECT body FROM odd":                              `"` + long + `"}],"rowCount":1,"truncated":false`,
			"SELECT count(*) AS c, count(nobody) AS c FROM odd": `"columns":["c","c_2"],"rows":[{"c":"1","c_2":"0"}]`,
			"SELECT 1 AS a FROM odd WHERE false":                `"columns":["a"],"rows":[],"rowCount":0`,
			"SELECT '日本語 😀' AS t, '' AS e, 'NULL' AS n":         `{"t":"日本語 😀","e":"","n":"NULL"}`,
			"SELECT 1 AS a; -- end":                             `[{"a":"1"}]`,
			"UPDATE odd SET big = 1":                            `"code":"NOT_READ_ONLY"`,
		} {
			assertReply(t, sendQuery(c, sql), expected)
		}
		for _, sql := range []string{
			"SELECT 1 AS n UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4",
			"WITH c AS (SELECT n FROM numbers) SELECT n FROM c ORDER BY n",
			"SELECT n FROM numbers ORDER BY n LIMIT 100000",
		} {
			assertReply(t, c.Tool("runSelectQuery", map[string]string{"sql": sql, "maxRows": "3", "format": "arrays"}),
				`"rows":[["1"],["2"],["3"]],"rowCount":3,"truncated":true,"note":`)
		}
		assertReply(t, c.Tool("runSelectQuery", map[string]string{"sql": "SELECT n FROM numbers", "maxRows": "9999"}), `"rowCount":500,"truncated":true`)
	})
}

func TestPipeGetsEveryRow(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		seedNumbers(t, server)
		padding := strings.Repeat("x", 100)
		sql := "SELECT a.n, '" + padding + "' AS padding FROM numbers a, numbers b WHERE b.n <= 20"
		for maxRows, expectedCount := range map[string]int{"0": 20000, "100000": 20000, "15000": 15000} {
			output, err := newCommand(t, buildDatabaseEnv(server), "query", "--format", "csv", "--max-rows", maxRows, sql).Output()
			assert.NoError(t, err)
			assert.Equal(t, strings.Count(string(output), ","+padding+"\n"), expectedCount)
		}
	})
}

func TestLegacyCodePages(t *testing.T) {
	postgres := testdb.Postgres(t)
	postgres.Exec(t, "CREATE DATABASE legacy ENCODING 'EUC_JP' TEMPLATE template0")
	postgres.Connection.Database = "legacy"
	assertReply(t, sendQuery(startServerFor(t, postgres), "SELECT '日本語' AS t, octet_length('日本語') AS n"), `{"t":"日本語","n":"6"}`)

	mariadb := testdb.MariaDB(t)
	mariadb.Exec(t, "CREATE TABLE legacy (t varchar(9) CHARACTER SET sjis); INSERT INTO legacy VALUES ('日本語')")
	assertReply(t, sendQuery(startServerFor(t, mariadb), "SELECT t, length(t) AS n FROM legacy"), `{"t":"日本語","n":"6"}`)
}

func TestFailuresAreResults(t *testing.T) {
	c := startServer(t, nil)
	assertReply(t, sendQuery(c, "SELECT 1"), `"code":"NO_CONNECTION"`)
	assertReply(t, c.Tool("runSelectQuery", []int{1}), `"code":"BAD_ARGUMENT"`)
	assertReply(t, c.Tool("runSelectQuery", map[string]int{"sql": 1}), `"code":"BAD_ARGUMENT","error":"sql must be of type string"`)
	if _, err := io.WriteString(c.Stdin, "not JSON\r\n\n[]\n"+strings.Repeat("[", 17<<20)+"\n"); err != nil {
		t.Fatal(err)
	}
	if reply := c.Request("ping", nil).Wait(); reply.Failed {
		t.Errorf("after bad lines, ping got %s", reply.Text)
	}
}

func TestCallsPipedInAreAnswered(t *testing.T) {
	c := startServer(t, nil, "--demo")
	call := c.Tool("validateQuery", mcptest.SQL("SELECT lower(name) FROM users"))
	c.Stdin.Close()
	assertReply(t, call, `{"valid":true,"tables":["users"],"functions":["lower"]}`)
}

func TestMySQLOptionFilesAreNotRead(t *testing.T) {
	for _, start := range []testdb.Starter{testdb.MariaDB, testdb.MySQL} {
		server, home := start(t), t.TempDir()
		stored := fmt.Sprintf("[client]\npassword=%q\n", testdb.Password)
		for _, name := range []string{".my.cnf", "my.cnf"} {
			assert.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(stored), 0o600))
		}
		server.Connection.Password = ""
		c := startServer(t, []string{"PATH=" + server.Getenv("PATH"), "DBCLI_URL=" + server.URL(), "HOME=" + home, "MYSQL_HOME=" + home, "MYSQL_PWD=" + testdb.Password})
		assertReply(t, sendQuery(c, "SELECT 1"), `"code":"CONNECT_FAILED"`)
	}
}
