package mssql

import (
	"context"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// connectToServer returns the Config in DBCLI_TEST_MSSQL_URL, and a function that
// runs a batch on it. It needs sqlcmd on PATH, and a throwaway server.
func connectToServer(t *testing.T) (engine.Config, func(testing.TB, string) string) {
	const name = "DBCLI_TEST_MSSQL_URL"
	text := os.Getenv(name)
	if text == "" {
		t.Skip(name + " names no server")
	}
	config := parseConnString(t, text)
	admin := enginetest.Open(t, Engine{}, config, cli.NewHostLauncher(os.Getenv)).(*session)
	return config, func(t testing.TB, sql string) string {
		t.Helper()
		admin.deadline = time.Now().Add(time.Minute)
		r, err := admin.runBatches(context.WithoutCancel(t.Context()), sql+"\nGO\n"+admin.script.buildDone(), func(record) error { return nil })
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		return strings.Join(r.messages, "\n")
	}
}

func openOnServer(t *testing.T, config engine.Config) engine.Session {
	return enginetest.Open(t, Engine{}, config, cli.NewHostLauncher(os.Getenv))
}

func TestRealServer(t *testing.T) {
	connection, exec := connectToServer(t)
	const numbers = "SELECT ROW_NUMBER() OVER (ORDER BY (SELECT NULL)) AS n FROM sys.all_columns AS a CROSS JOIN (SELECT TOP (200) 1 AS x FROM sys.all_columns) AS b"
	enginetest.Run(t, enginetest.Subject{
		Engine: Engine{}, Connection: connection, Clients: cli.NewHostLauncher(os.Getenv), Exec: exec,
		AwaitRunning: func(t testing.TB, expected int) {
			const running = "SELECT COUNT(*) FROM sys.dm_exec_requests AS r JOIN sys.dm_exec_sessions AS s ON s.session_id = r.session_id " +
				"WHERE s.is_user_process = 1 AND s.login_name = SUSER_SNAME() AND r.session_id <> @@SPID"
			assert.WaitUntil(t, "the running statements are as expected", func() bool { return exec(t, running) == strconv.Itoa(expected) })
		},
		Binary:       func(hex string) string { return "0x" + hex },
		NULInText:    true,
		Numbers:      numbers,
		FailsLate:    "SELECT 1 / (5 - n) FROM (VALUES (1), (2), (5)) AS t (n)",
		LongText:     "SELECT REPLICATE(CAST('X' AS varchar(max)), 100000)",
		Slow:         "SELECT MAX(CHECKSUM(a.name, b.name, c.name)) FROM sys.all_columns AS a, sys.all_columns AS b, sys.all_columns AS c",
		ColumnTypes:  []string{"int", "varchar(20)"},
		StreamsRows:  true,
		WarningQuery: "SELECT SUM(n) FROM (VALUES (1), (NULL)) AS t (n)", WarningText: "Null value is eliminated",
		Values: map[string]string{
			"CAST(-1.79e308 AS float)":                             "-1.79e+308",
			"CAST(0 AS float)":                                     "0",
			"CAST(922337203685477.5807 AS money)":                  "922337203685477.5807",
			"CAST('2024-02-29T13:14:00' AS smalldatetime)":         "2024-02-29 13:14:00",
			"CAST('0001-01-01T00:00:00.1' AS datetime2(3))":        "0001-01-01 00:00:00.100",
			"CAST('13:14:15.1234567' AS time)":                     "13:14:15.1234567",
			"CAST('a' AS char(3))":                                 "a  ",
			"CAST('a' AS text)":                                    "a",
			"CAST(N'é' AS ntext)":                                  "é",
			"CAST(0x01 AS image)":                                  "0x01",
			"CAST(N'日本' COLLATE Japanese_CI_AS AS varchar(9))":     "日本",
			"CAST(0x3DD8 AS nvarchar(1))":                          "0x3dd8",
			"CAST(0.1e0 AS sql_variant)":                           "0.1",
			"CAST(0xFF AS sql_variant)":                            "0xff",
			"CAST(N'é' AS sql_variant)":                            "é",
			"geometry::Point(1, 2, 0)":                             "POINT (1 2)",
			"1 AS a FOR JSON PATH":                                 `[{"a":1}]`,
			"1 AS a FOR XML RAW":                                   `<row a="1"/>`,
			"CAST(CAST('2024-02-29' AS datetime2) AS sql_variant)": "2024-02-29 00:00:00.0000000",
		},
	})

	t.Run("Columnstore", func(t *testing.T) {
		exec(t, "CREATE TABLE facts (n int, INDEX c CLUSTERED COLUMNSTORE); INSERT facts VALUES (1), (3), (2)")
		defer exec(t, "DROP TABLE facts")
		req := enginetest.Request("SELECT n FROM facts ORDER BY n DESC")
		req.Limits.Rows = 2
		expected := &result.Table{Columns: []string{"n"}, Rows: [][]result.Cell{{{Text: "3"}}, {{Text: "2"}}}, Truncation: result.TruncatedByRows}
		assert.Equal(t, enginetest.Query(t, openOnServer(t, connection), req), expected)
	})
	t.Run("RowLimitDoesNotApplyInFunctions", func(t *testing.T) {
		exec(t, "CREATE FUNCTION dbo.three() RETURNS @t TABLE (n int) AS BEGIN INSERT @t VALUES (1), (2), (3); RETURN; END")
		defer exec(t, "DROP FUNCTION dbo.three")
		req := enginetest.Request("SELECT COUNT(*) FROM dbo.three()")
		req.Limits.Rows = 1
		assert.Equal(t, enginetest.Query(t, openOnServer(t, connection), req).Rows, [][]result.Cell{{{Text: "3"}}})
	})
}

func TestRealServerJSONColumn(t *testing.T) {
	config, exec := connectToServer(t)
	if exec(t, "SELECT COUNT(*) FROM sys.types WHERE name = 'json'") == "0" {
		t.Skip("the server has no json type")
	}
	exec(t, "CREATE TABLE documents (id int, body json); INSERT documents VALUES (1, '{\"a\":1}')")
	defer exec(t, "DROP TABLE documents")
	table := enginetest.Query(t, openOnServer(t, config), enginetest.Request("SELECT * FROM documents"))
	assert.Equal(t, table.Rows, [][]result.Cell{{{Text: "1"}, {Text: `{"a":1}`}}})
}

func TestRealServerLockTimeout(t *testing.T) {
	config, exec := connectToServer(t)
	exec(t, "CREATE TABLE locked (n int)")
	defer exec(t, "IF @@TRANCOUNT > 0 ROLLBACK; DROP TABLE locked")
	blocker := exec(t, "BEGIN TRANSACTION; ALTER TABLE locked ADD m int; SELECT @@SPID")
	_, err := engine.Collect(t.Context(), openOnServer(t, config), enginetest.Request("SELECT * FROM locked"))
	assert.ErrorCode(t, err, fault.Busy, "held by session "+blocker)
}

func TestRealServerDataReaderLogin(t *testing.T) {
	config, exec := connectToServer(t)
	if config.Username == "" {
		t.Skip("the server may not accept SQL logins")
	}
	const password = "Throwaway_reader_1"
	exec(t, "CREATE LOGIN data_reader WITH PASSWORD = '"+password+"'; CREATE USER data_reader; ALTER ROLE db_datareader ADD MEMBER data_reader;"+
		"CREATE TABLE readable (n int PRIMARY KEY); INSERT readable VALUES (7)")
	defer exec(t, "DROP TABLE readable; DROP USER data_reader; DROP LOGIN data_reader")
	config.Username, config.Password = "data_reader", password
	session := openOnServer(t, config)
	defer session.Close()
	enginetest.CheckSelectOnlyLogin(t, Engine{}, session, "readable")
}
