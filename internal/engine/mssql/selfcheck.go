package mssql

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func newSelfCheck() engine.SelfCheck {
	const edgeCaseText = " a\t\"b\"\r\nGO\n:r x\n$(HOME) é日本😀 "
	literals := []string{"CAST(NULL AS int)"}
	expected := []result.Cell{{Null: true}}
	for _, c := range [][2]string{
		{"N''", ""},
		{"'NULL'", "NULL"},
		{"N'" + edgeCaseText + "'", edgeCaseText},
		{"N'a' + NCHAR(0) + N'b'", "a\x00b"},
		{"REPLICATE('x', 300)", strings.Repeat("x", 300)},
		{"CAST(9223372036854775807 AS bigint)", "9223372036854775807"},
		{"CAST(-0.10 AS decimal(38, 2))", "-0.10"},
		{"CAST(1.2345 AS money)", "1.2345"},
		{testFloat + "e0", testFloat},
		{"CAST(0.1 AS real)", "0.1"},
		{"CAST(1 AS bit)", "1"},
		{"0x00FF", "0x00ff"},
		{"CAST('2024-02-29' AS date)", "2024-02-29"},
		{"CAST('2024-02-29T13:14:15.997' AS datetime)", "2024-02-29 13:14:15.997"},
		{"CAST('2024-02-29T13:14:15.1234567+05:30' AS datetimeoffset)", "2024-02-29 13:14:15.1234567 +05:30"},
		{"CAST('6F9619FF-8B86-D011-B42D-00C04FC964FF' AS uniqueidentifier)", "6F9619FF-8B86-D011-B42D-00C04FC964FF"},
		{"CAST(CAST(1.2345 AS money) AS sql_variant)", "1.2345"},
		{"CAST('<a>1</a>' AS xml)", "<a>1</a>"},
		{"CAST('/1/2/' AS hierarchyid)", "/1/2/"},
	} {
		literals, expected = append(literals, c[0]), append(expected, result.Cell{Text: c[1]})
	}
	return engine.SelfCheck{
		Literals:  "SELECT " + strings.Join(literals, ", "),
		Expected:  expected,
		Databases: "SELECT name FROM sys.databases WHERE database_id > 4 AND HAS_DBACCESS(name) = 1 ORDER BY name",
		Login: `SELECT CONVERT(nvarchar(128), SERVERPROPERTY('ProductVersion')),
CASE WHEN HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'CREATE TABLE') = 1 OR EXISTS (
  SELECT 1 FROM sys.objects AS o CROSS JOIN (VALUES ('INSERT'), ('UPDATE'), ('DELETE'), ('ALTER')) AS p (name)
  WHERE o.type IN ('U', 'V')
    AND HAS_PERMS_BY_NAME(QUOTENAME(SCHEMA_NAME(o.schema_id)) + '.' + QUOTENAME(o.name), 'OBJECT', p.name) = 1
) THEN 1 ELSE 0 END`,
		SlowQuery:    buildSlowQuery(),
		HashesUTF16:  true,
		GranteeQuery: "SELECT QUOTENAME(SUSER_SNAME()) AS login_name, QUOTENAME(USER_NAME()) AS user_name, QUOTENAME(DB_NAME()) AS database_name",
		Grants:       listGrants(),
	}
}

// buildSlowQuery returns a join of constants on one core, since a query cannot hold WAITFOR.
func buildSlowQuery() string {
	const digits = "(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))"
	var columns, tables []string
	for alias := range strings.FieldsSeq("a b c d e f g h i") {
		columns = append(columns, alias+".n")
		tables = append(tables, digits+" AS "+alias+" (n)")
	}
	return "SELECT MAX(CHECKSUM(" + strings.Join(columns, ", ") + ")) AS n FROM " + strings.Join(tables, ", ") + " OPTION (MAXDOP 1)"
}

func listGrants() []engine.Grant {
	const (
		isAzureDatabase = "CONVERT(int, SERVERPROPERTY('EngineEdition')) = 5"
		statePurpose    = "diagnose, and stopping a query that blocks the application"
	)
	buildTestQuery := func(permission string) string {
		return "SELECT 1 AS n WHERE HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', '" + permission + "') = 1"
	}
	return []engine.Grant{
		{
			Statement: "USE {database_name}; GRANT VIEW DEFINITION TO {user_name};", Purpose: "views, stored functions, and all definitions",
			TestQuery: buildTestQuery("VIEW DEFINITION"),
		},
		{
			Statement: "USE {database_name}; GRANT SHOWPLAN TO {user_name};", Purpose: "explainQuery",
			TestQuery: buildTestQuery("SHOWPLAN"), RequiredBy: engine.PlanFeature,
		},
		{
			Statement: "USE master; GRANT VIEW SERVER STATE TO {login_name};", Purpose: statePurpose,
			TestQuery: "SELECT 1 AS n WHERE HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER STATE') = 1 OR " + isAzureDatabase,
		},
		{
			Statement: "GRANT VIEW DATABASE STATE TO {user_name};", Purpose: statePurpose,
			TestQuery: buildTestQuery("VIEW DATABASE STATE") + " OR NOT " + isAzureDatabase,
		},
	}
}
