package postgres_test

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

func formatOptions(c engine.Config) string {
	parts := []string{c.Host}
	for name, value := range c.Options.All() {
		parts = append(parts, name+"="+value)
	}
	return strings.Join(parts, "|")
}

func TestDriverOptionsAreHonoured(t *testing.T) {
	for text, expected := range map[string]string{
		// libpq, and the proxies that read its options
		"postgresql:///d":              "localhost|default_socket=true",
		"dbname=d user=u":              "localhost|default_socket=true",
		"jdbc:postgresql:d":            "localhost",
		"host=h hostaddr=::1 dbname=d": "::1",
		"postgres://a,b:5433/d?target_session_attrs=standby&load_balance_hosts=random":  "a,b:5433|load_balance_hosts=random|target_session_attrs=standby",
		"postgres://h/d?channel_binding=require&options=endpoint%3Dep-1":                "h|sslmode=require|channel_binding=require|settings=endpoint=ep-1",
		"postgres://h/d?options=--cluster%3Dc-1&application_name=a&connect_timeout=3":   "h|settings=--cluster=c-1",
		`host=h dbname=d options='-c search_path="A",B -c application_name=a -crole=r'`: "h|schema=A,b|settings=-c role=r",
		// pgjdbc
		"jdbc:postgresql://h/d?targetServerType=preferSecondary&currentSchema=App&reWriteBatchedInserts=true&prepareThreshold=0&stringtype=unspecified": "h|schema=app|target_session_attrs=prefer-standby",
		"jdbc:postgresql://h/d?options=-c+TimeZone=+03+-c+app.id=1":                                                                                     "h|settings=-c timezone=+03 -c app.id=1",
		// Npgsql
		"Host=h;Username=u;Timezone=Asia/Tokyo;Target Session Attributes=ReadWrite;Include Error Detail=true;Maximum Pool Size=5;Integrated Security=false": "h|settings=-c timezone=Asia/Tokyo|target_session_attrs=read-write",
		"Host=h;Username=u;Options=-c role=r;Trust Server Certificate=true":                                                                                 "h|settings=-c role=r",
		// Prisma, node-postgres, asyncpg and pgx
		"postgresql://h/d?schema=App&pgbouncer=true&connection_limit=1&pool_timeout=5&socket_timeout=9&statement_cache_size=0": "h|schema=App",
		"postgres://h/d?statement_timeout=5000&query_timeout=1&client_encoding=utf8&uselibpqcompat=true":                       "h|settings=-c statement_timeout=5000",
		"postgresql+asyncpg://h/d?prepared_statement_cache_size=0&app.tenant_id=7&role=r":                                      "h|settings=-c app.tenant_id=7 -c role=r",
		"host=h user=u dbname=d TimeZone=Asia/Shanghai pool_max_conns=4":                                                       "h|settings=-c timezone=Asia/Shanghai",
	} {
		parsed, err := connstr.ParseAs(engine.Set{postgres.Engine{}}, text, "")
		assert.NoError(t, err)
		assert.NoError(t, postgres.Engine{}.ValidateConfig(parsed.Config))
		assert.Equal(t, formatOptions(parsed.Config), expected)
		assert.Equal(t, parsed.IgnoredKeys, nil)
	}
}

func TestFrameworkSettingsAreHonoured(t *testing.T) {
	fields := engine.ConnString{Grouped: true}
	for _, field := range [][2]string{
		{"host", "h"}, {"encoding", "unicode"}, {"schema_search_path", `"$user", public`}, {"variables.statement_timeout", "5s"},
		{"variables.lock_timeout", "<%= ENV['T'] %>"}, {"variables.log_statement", "none"},
		{"variables.app.tenant", "a b"}, {"assume_role", "r"}, {"timezone", "+05:30"},
	} {
		fields.SetField(field[0], field[1])
	}
	c, ignoredKeys, err := engine.ReadConnString(postgres.Engine{}, fields)
	assert.NoError(t, err)
	assert.Equal(t, formatOptions(c), `h|schema=$user,public|settings=-c statement_timeout=5s -c app.tenant=a\ b -c role=r -c timezone=<+0530>-05:30`)
	assert.Equal(t, ignoredKeys, nil)
}

func TestUnsupportedOptionsAreRefused(t *testing.T) {
	for query, expected := range map[string]string{
		"options=-c%20standard_conforming_strings%3Doff": "standard_conforming_strings",
		"options=-c%20zero_damaged_pages%3Don":           "zero_damaged_pages",
		"options=-c%20pgaudit.log%3Dnone":                "pgaudit.log",
		"options=-c%20session_authorization%3Du":         "session_authorization",
		"options=-c%20app.jwt_secret%3Dhunter2":          "named like a secret",
		"options=-c%20statement_timeout%3Dsoon":          "not a duration",
		"options=-e%20hunter2":                           "-c name=value",
		"targetServerType=preferPrimary":                 "prefer a primary",
		"hostaddr=127.0.0.1&sslmode=verify-full":         "hostaddr",
		"gssencmode=require":                             "Kerberos",
		"sslpassword=hunter2":                            "client key",
		"socketFactory=com.example.Factory":              "tunnelCommand",
		"replication=database":                           "replication",
		"passfile=/a":                                    "password file",
	} {
		_, err := connstr.Parse(engine.Set{postgres.Engine{}}, "postgres://h/d?"+query)
		assert.ErrorCode(t, err, fault.BadArgument, expected)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
