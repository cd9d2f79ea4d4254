package postgres

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func newSelfCheck() engine.SelfCheck {
	return engine.SelfCheck{
		Literals: `SELECT NULL, '', 'NULL', E'a\tb\r\nc "d" ''e'' \\ é', 2047948614742839297, 1.10, '\x00ff'::bytea, '\x00ff'`,
		Expected: []result.Cell{
			{Null: true}, {}, {Text: "NULL"}, {Text: "a\tb\r\nc \"d\" 'e' \\ é"},
			{Text: "2047948614742839297"}, {Text: "1.10"}, {Text: "0x00ff"}, {Text: `\x00ff`},
		},
		Databases: "SELECT datname FROM pg_catalog.pg_database WHERE datallowconn AND NOT datistemplate AND has_database_privilege(oid, 'CONNECT') ORDER BY 1",
		Login: `SELECT current_setting('server_version'), (rolsuper OR rolcreatedb OR rolcreaterole
	OR has_database_privilege(current_database(), 'CREATE')
	OR EXISTS (SELECT FROM pg_namespace WHERE has_schema_privilege(oid, 'CREATE') AND nspname !~ '^pg_')
	OR EXISTS (SELECT FROM pg_class WHERE relkind IN ('r', 'p', 'f') AND has_table_privilege(oid, 'INSERT, UPDATE, DELETE, TRUNCATE')))::int
FROM pg_roles WHERE rolname = current_user`,
		SlowQuery:       "SELECT pg_catalog.pg_sleep(30)",
		HashRequirement: "SELECT 1 WHERE current_setting('server_version_num')::int >= 110000",
		GranteeQuery:    "SELECT pg_catalog.quote_ident(current_user) AS login_name",
		Grants: []engine.Grant{{
			Statement: "GRANT pg_monitor TO {login_name};", Purpose: "other users' sessions and statements in diagnose",
			TestQuery: "SELECT 1 WHERE pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE')",
		}},
	}
}
