package mssql

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
)

// TestMasksParse has a stand-in for the catalog, so it shows only what SQL is made, and that its syntax is right.
func TestMasksParse(t *testing.T) {
	catalog := func(sql string) []string {
		has := func(name string) bool { return strings.Contains(sql, "["+name+"]") }
		switch {
		case strings.Contains(sql, "history_table_id"):
			return []string{"dbo|users"}
		case strings.Contains(sql, "constraint_column_id"):
			return []string{"1|owner|dbo|users|email"}
		case has("carts"):
			return []string{"dbo|carts|U|w|1|NULL|owner|nvarchar|0|1|0|NULL|0|1|NULL"}
		case has("users"):
			return []string{
				"dbo|users|U|w|1|NULL|id|int|0|1|0|NULL|0|0|1 ", "dbo|users|U|w|1|NULL|email|nvarchar|0|1|0|NULL|0|0|NULL",
				"dbo|users|U|w|1|NULL|Password|varbinary|0|1|0|NULL|0|0|NULL", "dbo|users|U|w|1|NULL|host|nvarchar|0|1|1|(right([email],(5)))|0|0|NULL",
			}
		case has("rates"):
			return []string{"dbo|rates|V|w|1|CREATE VIEW rates AS SELECT email FROM users|v|float|0|1|0|NULL|0|0|NULL"}
		case has("past"):
			return []string{"dbo|past|U|w|0|NULL|email|nvarchar|NULL|NULL|0|NULL|1|0|NULL"}
		case has("mails"):
			return []string{"dbo|mails|V|w|1|CREATE VIEW mails WITH SCHEMABINDING AS SELECT m = email FROM users WITH CHECK OPTION|m|nvarchar|0|1|0|NULL|0|0|NULL"}
		case has("locked"):
			return []string{"dbo|locked|V|w|1|NULL|v|int|0|1|0|NULL|0|0|NULL"}
		case has("wages"):
			return []string{"dbo|wages|SN|w|1|[hr].[payroll]|NULL|NULL|NULL|NULL|0|NULL|0|0|NULL"}
		case has("ring"):
			return []string{"dbo|ring|SN|w|1|[ring]|NULL|NULL|NULL|NULL|0|NULL|0|0|NULL"}
		case has("payroll"):
			return []string{"hr|payroll|U|w|1|NULL|id|int|0|1|0|NULL|0|0|NULL"}
		case strings.HasSuffix(sql, "AS probe"):
			return []string{"a name"}
		}
		return nil
	}
	for _, sql := range enginetest.MaskedSQL(t, Engine{}, catalog, map[string]string{
		"SELECT id FROM users":                                   "SELECT id FROM users",
		"SELECT TOP 5 * FROM users WITH (NOLOCK)":                "'***' END AS [Password], '***' AS [host]  FROM users WITH (NOLOCK)",
		"SELECT COALESCE(u.EMAIL, 1) FROM users u WITH (NOLOCK)": "FROM  [dbo].[users]  [u] WITH (NOLOCK)) u",
		"SELECT CHECKSUM(*) FROM users":                          "cannot be used in a computation",
		"SELECT DISTINCT email FROM users":                       "HASHBYTES",
		"SELECT [ｅmail] FROM users":                              "HASHBYTES",
		"SELECT * FROM mails":                                    "CONVERT(nvarchar(max),[mails].[m])",
		"SELECT email FROM archive..past":                        "HASHBYTES",
		"SELECT v FROM rates":                                    "CONVERT(nvarchar(max),v,3)",
		"SELECT owner FROM carts":                                "HASHBYTES",
		"SELECT * FROM locked":                                   "cannot be seen",
		"SELECT * FROM wages":                                    "does not allow",
		"SELECT * FROM ring":                                     "does not say",
		"SELECT dbo.peek()":                                      "stored function",
		"SELECT * FROM CONTAINSTABLE(users, *, 'a')":             "stored function",
		"SELECT * FROM sys.dm_db_stats_histogram(1, 1)":          "can show values",
		"SELECT 1 FROM users WITH (INDEX(by_mail)) WHERE id=1":   "index hint",
	}) {
		mustParse(t, sql)
	}
}
