package oracle

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func newSelfCheck() engine.SelfCheck {
	const commands = "a&b\n/\n.\n\n#c\n@d"
	const thousandRows = "(SELECT LEVEL AS n FROM DUAL CONNECT BY LEVEL <= 1000)"
	check := engine.SelfCheck{
		Expected: []result.Cell{{Null: true}}, Login: loginQuery,
		// A query cannot call DBMS_SESSION.SLEEP.
		SlowQuery:    "SELECT /*+ NO_PARALLEL */ MAX(ORA_HASH(a.n || b.n || c.n)) AS n FROM " + thousandRows + " a, " + thousandRows + " b, " + thousandRows + " c",
		GranteeQuery: `SELECT '"' || USER || '"' AS login_name FROM DUAL`,
		// Without DBMS_SQL no query runs, so the error of the first one has that GRANT.
		Grants: []engine.Grant{
			{
				Statement: "GRANT EXECUTE ON SYS.DBMS_LOB TO {login_name};", Purpose: "BLOB values",
				TestQuery: "SELECT SYS.DBMS_LOB.GETLENGTH(TO_CLOB('a')) AS n FROM DUAL", RequiredBy: engine.ValuesFeature,
			},
			{
				Statement: "GRANT SELECT_CATALOG_ROLE TO {login_name};", Purpose: "diagnose",
				TestQuery: "SELECT COUNT(*) AS n FROM v$session WHERE ROWNUM = 1",
			},
		},
	}
	expressions := []string{"NULL"}
	for _, value := range [][2]string{
		{"'NULL'", "NULL"},
		{`' "a",''b'' '`, ` "a",'b' `},
		{"'a' || CHR(9) || CHR(13) || CHR(10) || 'b'", "a\t\r\nb"},
		{"'" + commands + "'", commands},
		{`UNISTR('\00E9\65E5\D83D\DE00')`, "é日😀"},
		{"2047948614742839297", "2047948614742839297"},
		{"-0.12345678901234567890123456789012345678", "-0.12345678901234567890123456789012345678"},
		{"DATE '2024-02-29'", "2024-02-29 00:00:00"},
		{"CAST(TIMESTAMP '2024-02-29 23:59:50.123456789' AS TIMESTAMP(9))", "2024-02-29 23:59:50.123456789"},
		{"CAST(TIMESTAMP '2024-02-29 23:59:50 -03:30' AS TIMESTAMP WITH TIME ZONE)", "2024-02-29 23:59:50-03:30"},
		{"HEXTORAW('00FF0A')", "0x00ff0a"},
		{"TO_BLOB(HEXTORAW('00FF0A'))", "0x00ff0a"},
		{"TO_CLOB(RPAD('x', 1000, 'x'))", strings.Repeat("x", 1000)},
		{`TO_NCLOB(UNISTR('\65E5'))`, "日"},
	} {
		expressions = append(expressions, value[0])
		check.Expected = append(check.Expected, result.Cell{Text: value[1]})
	}
	check.Literals = "SELECT " + strings.Join(expressions, ", ") + " FROM DUAL"
	return check
}

const loginQuery = `SELECT
  (SELECT MAX(version) FROM product_component_version WHERE product LIKE 'Oracle%'),
  CASE WHEN EXISTS (SELECT 1 FROM user_tables)
    OR EXISTS (SELECT 1 FROM session_privs
      WHERE privilege NOT IN ('CREATE SESSION', 'ALTER SESSION', 'SET CONTAINER')
        AND privilege NOT LIKE 'SELECT %' AND privilege NOT LIKE 'READ %')
    OR EXISTS (SELECT 1 FROM all_tab_privs
      WHERE privilege IN ('INSERT', 'UPDATE', 'DELETE', 'ALTER') AND grantee <> 'PUBLIC')
  THEN 1 ELSE 0 END
FROM DUAL`
