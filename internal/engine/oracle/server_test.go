package oracle

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
)

// A realServer is the throwaway Unicode database that DBCLI_TEST_ORACLE_URL names,
// with a DBA's login. It needs sqlplus.
type realServer struct {
	config engine.Config
	admin  *session
}

func connectToServer(t *testing.T) realServer {
	url := os.Getenv("DBCLI_TEST_ORACLE_URL")
	if url == "" {
		t.Skip("DBCLI_TEST_ORACLE_URL names no server")
	}
	config := parseConnString(t, url)
	return realServer{config, openOnServer(t, config).(*session)}
}

func openOnServer(t *testing.T, config engine.Config) engine.Session {
	return enginetest.Open(t, Engine{}, config, cli.NewHostLauncher(os.Getenv))
}

// exec runs one SQL statement or PL/SQL unit, and commits it.
func (s realServer) exec(t testing.TB, sql string) string {
	t.Helper()
	printed, err := s.admin.runSilentScript(t.Context(), sql+"\n/\nCOMMIT;\n")
	if err != nil || len(printed) > 0 {
		t.Fatalf("%s: %v %s", sql, err, printed)
	}
	return ""
}

func TestRealServer(t *testing.T) {
	server := connectToServer(t)
	admin := server.admin
	const thousands = "(SELECT LEVEL AS n FROM dual CONNECT BY LEVEL <= 5000)"
	enginetest.Run(t, enginetest.Subject{
		Engine: Engine{}, Connection: server.config, Clients: cli.NewHostLauncher(os.Getenv), Exec: server.exec,
		AwaitRunning: func(t testing.TB, expected int) {
			t.Helper()
			running := enginetest.Request("SELECT COUNT(*) FROM v$session WHERE module = 'dbcli-mcp' AND status = 'ACTIVE' AND action <> '" + admin.tag + "'")
			assert.WaitUntil(t, "the running statements are as expected", func() bool {
				return enginetest.Query(t, admin, running).Rows[0][0].Text == strconv.Itoa(expected)
			})
		},
		FromDual:     " FROM dual",
		Binary:       func(hex string) string { return "HEXTORAW('" + hex + "')" },
		EmptyIsNull:  true,
		Numbers:      "SELECT ROWNUM AS n FROM " + thousands + ", " + thousands,
		FailsLate:    "SELECT 1 / (5 - LEVEL) FROM dual CONNECT BY LEVEL <= 9",
		LongText:     "SELECT RPAD(TO_CLOB('X'), 100000, 'X') FROM dual",
		Slow:         "SELECT MAX(ORA_HASH(a.n || b.n || c.n)) FROM " + thousands + " a, " + thousands + " b, " + thousands + " c",
		ColumnTypes:  []string{"NUMBER(38,0)", "VARCHAR2"},
		StreamsRows:  true,
		WarningQuery: "SELECT SYS.ODCINUMBERLIST(1), 2 FROM dual", WarningText: "ODCINUMBERLIST",
		Values: map[string]string{
			"TO_CLOB(RPAD('x', 3999, 'x')) || '😀😀'":                 strings.Repeat("x", 3999) + "😀😀",
			"JSON('{\"a\":1}')":                                     `{"a":1}`,
			"CASE WHEN DATE '2024-02-01' > '2024-01-31' THEN 1 END": "1",
			"0.5":                                 "0.5",
			"1e100":                               "1E+100",
			"DATE '-0044-03-15'":                  "-0044-03-15 00:00:00",
			"TIMESTAMP '2024-03-10 02:30:00.120'": "2024-03-10 02:30:00.12",
			"INTERVAL '1-2' YEAR TO MONTH":        "+01-02",
			"BINARY_DOUBLE_INFINITY":              "Inf",
			"CAST('a' AS CHAR(3))":                "a  ",
			"XMLELEMENT(\"a\", 'b')":              "<a>b</a>",
		},
	})
}

func TestRealServerSelectOnlyLogin(t *testing.T) {
	server := connectToServer(t)
	server.exec(t, `CREATE USER "JO.DOE" IDENTIFIED BY Throwaway_reader_1`)
	defer server.exec(t, `DROP USER "JO.DOE"`)
	server.exec(t, "CREATE USER shop NO AUTHENTICATION QUOTA UNLIMITED ON users DEFAULT TABLESPACE users")
	defer server.exec(t, "DROP USER shop CASCADE")
	server.exec(t, "CREATE TABLE shop.readable AS SELECT 7 AS n FROM dual")
	server.exec(t, `GRANT CREATE SESSION, SELECT ANY TABLE TO "JO.DOE"`)

	config := server.config
	config.Username, config.Password, config.Options.Schema = "jo.doe", "Throwaway_reader_1", "shop"
	session := openOnServer(t, config)
	defer session.Close()
	enginetest.CheckSelectOnlyLogin(t, Engine{}, session, "READABLE")
	assert.Equal(t, len(enginetest.Load(t, Engine{}, session)), 1)
}
