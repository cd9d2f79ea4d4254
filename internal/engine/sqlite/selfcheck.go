package sqlite

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func newSelfCheck() engine.SelfCheck {
	return engine.SelfCheck{
		Literals: `SELECT NULL, '', 'NULL', 'a' || char(9, 13, 10, 0) || '"b" \ é', 2047948614742839297, 0.1 + 0.2, x'00ff'`,
		Expected: []result.Cell{
			{Null: true}, {}, {Text: "NULL"}, {Text: "a\t\r\n\x00\"b\" \\ é"},
			{Text: "2047948614742839297"}, {Text: "0.30000000000000004"}, {Text: "0x00ff"},
		},
		SlowQuery: "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 1000000000) SELECT max(n) FROM c",
		// There is no login: the file is opened read-only.
		Login: "SELECT sqlite_version(), 0",
	}
}
