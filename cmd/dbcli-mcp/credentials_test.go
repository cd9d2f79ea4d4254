package main

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestLastPassMasksCredentialsInValues(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, `CREATE TABLE settings (name varchar(40), value varchar(200), doc json);
			INSERT INTO settings VALUES ('smtp_password', 'zqsecret', '{"smtp_password": "zqsecret"}'),
				('smtp_host', 'mail', NULL), ('replica', 'postgres://app:zqsecret@db/shop', NULL)`)
		c := startServerFor(t, server.AsSelectOnly(t))
		accessor := "json_extract(doc, '$.smtp_password')"
		if server.Connection.Type == "postgres" {
			accessor = "doc->>'smtp_password'"
		}
		for sql, expected := range map[string]string{
			"SELECT name, value FROM settings ORDER BY name": `[{"name":"replica","value":"postgres://app:***@db/shop"},` +
				`{"name":"smtp_host","value":"mail"},{"name":"smtp_password","value":"***"}],"rowCount":3,"truncated":false,"masked":["value"]`,
			"SELECT doc FROM settings WHERE doc IS NOT NULL":                          `{"doc":"{\"smtp_password\": \"***\"}"}`,
			"SELECT value FROM settings WHERE name = 'smtp_password'":                 `{"value":"***"}`,
			"SELECT value FROM settings WHERE name = 'smtp_host'":                     `[{"value":"mail"}],"rowCount":1,"truncated":false}`,
			"SELECT s.*, " + accessor + " AS x FROM settings s WHERE doc IS NOT NULL": `"x":"***"`,
			"SELECT value AS password FROM settings WHERE name = 'smtp_host'":         `{"password":"***"}`,
			"SELECT sum(length(name) * 1000) AS password FROM settings":               `{"password":"29000"}`,
		} {
			assertReply(t, sendQuery(c, sql), expected)
		}
	})
}

func TestLastPassMasksPostgresSettingsAndDefinitions(t *testing.T) {
	server := testdb.Postgres(t)
	server.Exec(t, `ALTER ROLE postgres SET app.jwt_secret = 'zqsecret';
		CREATE EXTENSION dblink;
		CREATE VIEW remote AS SELECT * FROM dblink('host=127.0.0.1 password=zqsecret dbname=app', 'SELECT 1') AS t(n int);
		CREATE TABLE account (note text DEFAULT 'mysql://root:zqsecret@db/shop', password text DEFAULT 'zqsecret');
		INSERT INTO account (note) VALUES ($x$my login is `+testdb.Password+`$x$)`)
	c := startServerFor(t, server)
	for _, sql := range []string{
		"SHOW app.jwt_secret",
		"SELECT current_setting('app.jwt_secret')",
		"SELECT rolconfig FROM pg_roles WHERE rolname = 'postgres'",
		"SELECT definition FROM pg_views WHERE viewname = 'remote'",
		"SELECT note FROM account",
		"SELECT query FROM pg_stat_activity WHERE pid = pg_backend_pid() UNION ALL SELECT 'ALTER ROLE a PASSWORD ''zq' || 'secret'''",
	} {
		reply := sendQuery(c, sql).Wait()
		assert.Contains(t, reply.Text, `"success":true`, "***", `"masked":[`)
		assert.NotContains(t, reply.Text, "zqsecret", "s3cr@t")
	}
	reply := sendQuery(c, "SELECT note::int FROM account").Wait()
	assert.Contains(t, reply.Text, "SQL_ERROR", "my login is ***")
}
