package sqlite_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/sqlite"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const counterCTE = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) "

func TestSuite(t *testing.T) {
	server := testdb.SQLite(t)
	enginetest.Run(t, enginetest.Subject{
		Engine: sqlite.Engine{}, Connection: server.Connection, Exec: server.Exec,
		Binary:      func(hex string) string { return "x'" + hex + "'" },
		NULInText:   true,
		Numbers:     counterCTE + "SELECT n FROM c LIMIT 100000000",
		FailsLate:   counterCTE + "SELECT abs(-9223372036854775803 - n) FROM c",
		LongText:    "SELECT replace(hex(zeroblob(50000)), '0', 'X')",
		Slow:        counterCTE + "SELECT count(*) FROM c",
		ColumnTypes: []string{"INT", "varchar(20)"},
		StreamsRows: true,
		Values: map[string]string{
			`json('{"a":9007199254740993,"b":1.10}')`: `{"a":9007199254740993,"b":1.10}`,
			"datetime('2024-03-10 02:30:00')":         "2024-03-10 02:30:00",
			"1.0 / 3":                                 "0.33333333333333332",
			"0.99":                                    "0.99",
			"9e999":                                   "Inf",
			"x''":                                     "0x",
			"CAST(x'ff41' AS text)":                   "0xff41",
		},
	})
}

func openSession(t *testing.T, server *testdb.Server) engine.Session {
	t.Helper()
	return enginetest.Open(t, sqlite.Engine{}, server.Connection, nil)
}

func queryValue(t *testing.T, session engine.Session, sql string) string {
	t.Helper()
	return enginetest.Query(t, session, enginetest.Request(sql)).Rows[0][0].Text
}

func TestOtherFilesAndSettingsAreRejected(t *testing.T) {
	server := testdb.SQLite(t)
	other := filepath.Join(t.TempDir(), "other.db")
	for _, sql := range []string{
		"ATTACH '" + other + "' AS other", "VACUUM INTO '" + other + "'", "PRAGMA query_only = OFF", "PRAGMA journal_mode = WAL",
		"CREATE TEMP TABLE t AS SELECT 1", "SELECT load_extension('x')", "SELECT ?", "",
	} {
		if _, err := engine.Collect(t.Context(), openSession(t, server), enginetest.Request(sql)); !engine.IsServerError(err) {
			t.Errorf("%s: error is %v, expected a SQLError", sql, err)
		}
	}
	if _, err := os.Stat(other); err == nil {
		t.Error("another file was created")
	}
}

func TestSettingsCanBeRead(t *testing.T) {
	session := openSession(t, testdb.SQLite(t))
	assert.Equal(t, queryValue(t, session, "SELECT user_version || encoding FROM pragma_user_version, pragma_encoding"), "1UTF-8")
}

func TestReplacedFileIsNotUsable(t *testing.T) {
	server := testdb.SQLite(t)
	session := openSession(t, server)
	if err := os.Rename(testdb.SQLite(t).Connection.Database, server.Connection.Database); err != nil {
		t.Skip("this system cannot replace an open file:", err)
	}
	assert.Equal(t, session.Usable(), false)
}

func TestPathCarriesNoURIParameters(t *testing.T) {
	server := testdb.SQLite(t)
	path := filepath.Join(t.TempDir(), "a%41 #b?mode=memory&_pragma=x.db")
	if err := os.Rename(server.Connection.Database, path); err != nil {
		t.Skip("this system does not allow the name:", err)
	}
	server.Connection.Database = path
	assert.Equal(t, queryValue(t, openSession(t, server), "SELECT * FROM pragma_user_version"), "1")
}

func TestNonDatabaseFileIsReported(t *testing.T) {
	server := testdb.SQLite(t)
	assert.NoError(t, os.WriteFile(server.Connection.Database, []byte("id,name\n1,this is a spreadsheet\n"), 0o600))
	_, err := engine.Collect(t.Context(), openSession(t, server), enginetest.Request("SELECT 1"))
	assert.ErrorCode(t, err, fault.ConnectFailed, "not a database")
}

func TestVirtualTablesAndWAL(t *testing.T) {
	server := testdb.SQLite(t)
	server.Exec(t, `PRAGMA journal_mode = WAL;
		CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('hello world');
		CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); INSERT INTO boxes VALUES (7, 1, 2);`)
	assert.Equal(t, queryValue(t, openSession(t, server), "SELECT id FROM notes, boxes WHERE notes MATCH 'hello' AND low < 5"), "7")
}

func TestConnStringKeys(t *testing.T) {
	path := testdb.SQLite(t).Connection.Database
	engines := engine.Set{sqlite.Engine{}}
	for query, expected := range map[string]string{
		"_journal_mode=WAL&_busy_timeout=5000&cache=shared&_fk=1": "1",
		"_pragma=case_sensitive_like(0)":                          "1",
		"_cslike=true":                                            "0",
		"case_sensitive_like=on":                                  "0",
		"_pragma=case_sensitive_like(1)&_pragma=foreign_keys(1)":  "0",
	} {
		parsed, err := connstr.ParseAs(engines, "file:"+path+"?"+query, "")
		assert.NoError(t, err)
		assert.Equal(t, parsed.IgnoredKeys, nil)
		assert.Equal(t, queryValue(t, enginetest.Open(t, sqlite.Engine{}, parsed.Config, nil), "SELECT 'a' LIKE 'A'"), expected)
	}
	for query, expected := range map[string]string{"vfs=memdb": "in-memory", "_key=x": "decrypt"} {
		_, err := connstr.Parse(engines, "file:"+path+"?"+query)
		assert.ErrorCode(t, err, fault.BadArgument, expected)
	}
}
