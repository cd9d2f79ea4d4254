package mysql

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func newSelfCheck() engine.SelfCheck {
	return engine.SelfCheck{
		Literals: `SELECT NULL AS a, '' AS b, 'NULL' AS c, ' a\tb\r\nc\n"<&>''\\ ' AS d, 'é日本😀' AS e,` +
			` 9223372036854775807 AS f, 1.10 AS g, X'00FF' AS h, '0x00FF' AS i, 'a\0b' AS j`,
		Expected: []result.Cell{
			{Null: true}, {}, {Text: "NULL"}, {Text: " a\tb\r\nc\n\"<&>'\\ "}, {Text: "é日本😀"},
			{Text: "9223372036854775807"}, {Text: "1.10"}, {Text: "0x00ff"}, {Text: "0x00FF"}, {Text: "a\x00b"},
		},
		Databases: "SELECT schema_name FROM information_schema.schemata " +
			"WHERE schema_name NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys') ORDER BY 1",
		// These views leave out what a role grants, so any active role counts. MySQL 5.7 has none.
		Login: `SELECT VERSION(), EXISTS (SELECT 1 FROM (
  SELECT grantee, privilege_type FROM information_schema.user_privileges
  UNION ALL SELECT grantee, privilege_type FROM information_schema.schema_privileges
  UNION ALL SELECT grantee, privilege_type FROM information_schema.table_privileges
  UNION ALL SELECT grantee, privilege_type FROM information_schema.column_privileges) p
WHERE REPLACE(grantee, '''', '') = CURRENT_USER()
  AND privilege_type IN ('INSERT', 'UPDATE', 'DELETE', 'CREATE', 'DROP', 'ALTER', 'FILE', 'SUPER'))
/*!80000 OR CURRENT_ROLE() <> 'NONE' */ /*M! OR CURRENT_ROLE() IS NOT NULL */`,
		SlowQuery: "SELECT SLEEP(30)",
		// A user name may hold an @, and a host may not.
		GranteeQuery: `SELECT CONCAT(QUOTE(LEFT(CURRENT_USER(), CHAR_LENGTH(CURRENT_USER()) - CHAR_LENGTH(SUBSTRING_INDEX(CURRENT_USER(), '@', -1)) - 1)),
  '@', QUOTE(SUBSTRING_INDEX(CURRENT_USER(), '@', -1))) AS login_name, ` + "CONCAT('`', REPLACE(DATABASE(), '`', '``'), '`') AS database_name",
		Grants: listGrants(),
	}
}

// listGrants tests each privilege by its effect, since the privilege views omit what a role grants.
func listGrants() []engine.Grant {
	const (
		canReadRoutines = "SELECT 1 FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM information_schema.routines " +
			"WHERE routine_schema = DATABASE() AND routine_definition IS NULL)"
		hasProcTable    = "(VERSION() LIKE '%MariaDB%' OR VERSION() LIKE '5.%')"
		routinesPurpose = "stored functions, and their definitions"
	)
	return []engine.Grant{
		{
			Statement: "GRANT SHOW VIEW ON {database_name}.* TO {login_name};", Purpose: "masks and plans through views, and their definitions",
			TestQuery: "SELECT 1 FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM information_schema.views WHERE table_schema = DATABASE() AND view_definition = '')",
		},
		{Statement: "GRANT SHOW_ROUTINE ON *.* TO {login_name};", Purpose: routinesPurpose, TestQuery: canReadRoutines + " OR " + hasProcTable},
		{Statement: "GRANT SELECT ON mysql.proc TO {login_name};", Purpose: routinesPurpose, TestQuery: canReadRoutines + " OR NOT " + hasProcTable},
		{
			Statement: "GRANT PROCESS ON *.* TO {login_name};", Purpose: "other users' sessions in diagnose and in lock errors",
			TestQuery: "SELECT COUNT(*) FROM information_schema.innodb_trx",
		},
		{
			Statement: "GRANT SELECT ON performance_schema.* TO {login_name};", Purpose: "metadata locks, top queries and unused indexes in diagnose",
			TestQuery: "SELECT COUNT(*) FROM performance_schema.threads",
		},
	}
}
