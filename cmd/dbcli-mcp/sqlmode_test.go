package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestMasksFollowSQLMode(t *testing.T) {
	server := testdb.MariaDB(t)
	server.Exec(t, `CREATE TABLE users (k int, email varchar(20), password_hash varchar(20));
		INSERT INTO users VALUES (3, 'a@b.c', 'zqsecret'), (4, NULL, 'zqsecret');
		CREATE VIEW paths AS SELECT 'a\\' AS path, password_hash AS h FROM users WHERE k = 3`)
	for _, mode := range []string{"ANSI,NO_BACKSLASH_ESCAPES", "ORACLE,NO_BACKSLASH_ESCAPES"} {
		server.Exec(t, "SET GLOBAL sql_mode = '"+mode+"'")
		cmd := newCommand(t, buildDatabaseEnv(server), "--stdio")
		assert.NoError(t, os.Mkdir(filepath.Join(cmd.Dir, ".mcp"), 0o700))
		assert.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, ".mcp", "dbcli.policy.yaml"), []byte("mask: {users.email: hash}"), 0o600))
		c := mcptest.Start(t, cmd)
		for sql, expected := range map[string]string{
			`SELECT sum("k") AS n FROM "users"`:                          `{"n":"7"}`,
			`SELECT 'C:\new' AS p`:                                       `{"p":"C:\\new"}`,
			`SELECT "password_hash" AS h FROM users WHERE k = 3`:         `{"h":"***"}`,
			`SELECT '\' AS a, password_hash AS h FROM users -- '`:        `{"a":"\\","h":"***"}`,
			`SELECT path, h FROM "paths"`:                                `{"path":"a\\","h":"***"}`,
			`SELECT email FROM users WHERE k = 4`:                        `{"email":null}`,
			`SELECT '\', load_file('absent') -- '`:                       `"code":"FUNCTION_NOT_ALLOWED"`,
			`SELECT "load_file"('absent')`:                               `"code":"FUNCTION_NOT_ALLOWED"`,
			`SELECT count (*) AS n, max (k) AS m FROM users WHERE k > 0`: `{"n":"2","m":"4"}`,
		} {
			assertReply(t, sendQuery(c, sql), expected)
		}
	}
}
