package mysql

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func testNamesWithoutRows(t *testing.T, f fixture) {
	s := f.open(t)
	long := "n" + strings.Repeat(" + 1", 30)
	for sql, names := range map[string][]string{
		"SELECT n AS `a\r\n\tb``\n`, n AS `Field 1`, " + long + " FROM digits WHERE n < 0":                {"a\r\n\tb`\n", "Field 1", long},
		"SELECT a, a FROM (SELECT 1 AS a) c WHERE a = 2 LIMIT 5":                                          {"a", "a"},
		"(SELECT n FROM digits WHERE n < 0 LIMIT 5)":                                                      {"n"},
		"SELECT n +\n1, n m FROM digits WHERE n < 0 UNION SELECT 1, 2 FROM digits WHERE n < 0 ORDER BY m": {"n +\n1", "m"},
		"SELECT n FROM digits LIMIT 100, 5":                                                               {"n"},
		"SHOW TABLES LIKE 'none'":                                                                         {"Tables_in_app (none)"},
	} {
		assert.Equal(t, queryTable(t, s, sql), &result.Table{Columns: names})
	}
}

func testBinaryOrText(t *testing.T, f fixture) {
	f.Exec(t, `CREATE TABLE mixed (b varbinary(9), t varchar(9), u varchar(9) COLLATE utf8mb4_bin, f bit(8), e blob);
		INSERT INTO mixed VALUES (X'AB', '0xAB', '0xAB', 254, '')`)
	defer f.Exec(t, "DROP TABLE mixed")
	s := f.open(t)
	for _, sql := range []string{"SELECT * FROM mixed", "SELECT * FROM mixed LIMIT 5", "(SELECT * FROM mixed LIMIT 5)"} {
		assertRow(t, s, sql, "0xab", "0xAB", "0xAB", "0xfe", "0x")
	}
}

// testBinaryNull covers the clients that print a binary NULL like an empty value.
func testBinaryNull(t *testing.T, f fixture) {
	f.Exec(t, `CREATE TABLE blobs (n int, b blob, t text);
		INSERT INTO blobs SELECT n, ELT(n % 4, '', 'NULL', REPEAT('x', n * 7 % 3000 + 1)), ELT(n % 3, '', 'NULL') FROM thousand`)
	defer f.Exec(t, "DROP TABLE blobs")
	var expected [][]result.Cell
	for n := 1000; n > 0; n-- {
		size := n*7%3000 + 1
		long := result.Cell{Text: "0x" + strings.Repeat("78", min(size, 5))}
		if size > 5 {
			long.FullLength = size
		}
		binary := []result.Cell{{Null: true}, {Text: "0x"}, {Text: "0x4e554c4c"}, long}[n%4]
		expected = append(expected, []result.Cell{{Text: strconv.Itoa(n)}, binary, []result.Cell{{Null: true}, {}, {Text: "NULL"}}[n%3]})
	}
	queries := map[string][]string{"SELECT * FROM blobs ORDER BY n DESC": {"n", "b", "t"}}
	if f.hasCTEs(t) {
		queries["WITH c AS (SELECT * FROM blobs) SELECT n AS k, b AS a, t AS a FROM c ORDER BY k DESC"] = []string{"k", "a", "a"}
	}
	s := f.open(t)
	for sql, names := range queries {
		req := enginetest.Request(sql)
		req.Limits.Cell = 10
		assert.Equal(t, enginetest.Query(t, s, req), &result.Table{Columns: names, Rows: expected})
	}
}

func testNULInText(t *testing.T, f fixture) {
	f.Exec(t, `CREATE TABLE serialized (a text, b varchar(9) CHARSET latin1); INSERT INTO serialized VALUES (CONCAT('a', CHAR(0), ' b'), X'00E9')`)
	defer f.Exec(t, "DROP TABLE serialized")
	assertRow(t, f.open(t), "SELECT a, b, CAST(a AS BINARY) FROM serialized", "a\x00 b", "\x00é", "0x61002062")
}

func testSchemaInOtherCharsets(t *testing.T, f fixture) {
	f.Exec(t, "SET NAMES latin1; CREATE TABLE encoded (a varchar(9) CHARSET latin1 DEFAULT 'caf\xe9' COMMENT 'caf\xe9',"+
		" b varbinary(2) DEFAULT X'FFE9', e enum('\xe9') CHARSET binary); INSERT INTO encoded (e) VALUES (1)")
	defer f.Exec(t, "DROP TABLE encoded")
	s := f.open(t)
	columns := enginetest.Load(t, f.engine, s)["encoded"].Columns
	assert.Equal(t, len(columns), 3)
	assert.Equal(t, []string{columns[0].Comment, strings.Trim(columns[0].Default, "'")}, []string{"café", "café"})
	assertRow(t, s, "SELECT * FROM encoded", "café", "0xffe9", "0xe9")
}

func queryTypes(t *testing.T, s engine.Session, sql string) []string {
	t.Helper()
	req := enginetest.Request(sql)
	req.IncludeTypes = true
	return enginetest.Query(t, s, req).Types
}

func testColumnTypes(t *testing.T, f fixture) {
	types := []string{
		"tinyint", "bigint unsigned", "decimal(6,2)", "decimal(5,0) unsigned", "double", "char(3)", "varchar(20)", "varbinary(9)",
		"text", "mediumtext", "longtext", "blob", "longblob", "bit(3)", "date", "datetime", "time", "year",
	}
	var definitions []string
	for i, name := range types {
		definitions = append(definitions, fmt.Sprint("c", i, " ", name))
	}
	f.Exec(t, "CREATE TABLE typed ("+strings.Join(definitions, ",")+", e enum('a'), j json)")
	defer f.Exec(t, "DROP TABLE typed")
	actual := queryTypes(t, f.open(t), "SELECT * FROM typed")
	assert.Equal(t, actual[:len(types)+1], append(types, "enum"))
}

func testRowLimitKeepsFunctionValue(t *testing.T, f fixture) {
	f.Exec(t, `DELIMITER //
		CREATE FUNCTION count_rows() RETURNS int READS SQL DATA BEGIN
			DECLARE total, value, is_done int DEFAULT 0;
			DECLARE numbers CURSOR FOR SELECT n FROM thousand;
			DECLARE CONTINUE HANDLER FOR NOT FOUND SET is_done = 1;
			OPEN numbers;
			FETCH numbers INTO value;
			WHILE NOT is_done DO SET total = total + 1; FETCH numbers INTO value; END WHILE;
			RETURN total;
		END//`)
	defer f.Exec(t, "DROP FUNCTION count_rows")
	s := f.open(t)
	for _, sql := range []string{
		"SELECT count_rows()", "SELECT count_rows() FROM digits", "SELECT * FROM (SELECT count_rows() c) t",
		"SELECT count_rows() UNION ALL SELECT 1", "(SELECT count_rows() FROM digits LIMIT 7)",
	} {
		req := enginetest.Request(sql)
		req.Limits.Rows = 1
		assert.Equal(t, enginetest.Query(t, s, req).Rows, [][]result.Cell{{{Text: "1000"}}})
	}
	assert.Equal(t, len(queryTable(t, s, "(SELECT n FROM thousand LIMIT 7) ORDER BY n DESC").Rows), 7)
}

func listWarnings(t *testing.T, s engine.Session, req engine.Request) []string {
	t.Helper()
	response, err := engine.Collect(t.Context(), s, req)
	assert.NoError(t, err)
	return response.Warnings
}

func testWholeValues(t *testing.T, f fixture) {
	s := f.open(t)
	assertRow(t, s, "SELECT LENGTH(GROUP_CONCAT(REPEAT('x', 1999))) FROM thousand", "1999999")
	if f.engine.MariaDB {
		assertRow(t, s, "WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 5000) SELECT MAX(n) FROM c", "5000")
	}
	warnings := listWarnings(t, s, enginetest.Request("SELECT CAST(CONCAT(n, 'abc') AS SIGNED) FROM digits"))
	assert.Equal(t, len(warnings), 4)
	assert.Contains(t, strings.Join(warnings, "\n"), "'0abc'", "'1abc'", "'9abc'", "7 more warnings")
	for range 2 {
		assert.Equal(t, listWarnings(t, s, enginetest.Request("SELECT 1")), nil)
	}
}

// testHeaderReadsNoRows counts the calls of a function in the sources that a server may run under LIMIT 0.
func testHeaderReadsNoRows(t *testing.T, f fixture) {
	f.Exec(t, `DELIMITER //
		CREATE FUNCTION count_call(n int) RETURNS int NO SQL BEGIN SET @calls = COALESCE(@calls, 0) + 1; RETURN n; END//`)
	defer f.Exec(t, "DROP FUNCTION count_call")
	for _, sql := range []string{
		"SELECT count_call(n) FROM digits",
		"SELECT * FROM (SELECT SUM(count_call(n)) s FROM digits) t",
		"WITH c AS (SELECT SUM(count_call(n)) s FROM digits) SELECT s FROM (SELECT s FROM c) t",
		"SELECT count_call(n) FROM digits UNION SELECT 1 ORDER BY 1",
		"SELECT (SELECT SUM(count_call(n)) FROM digits)",
	} {
		s := f.open(t)
		queryTable(t, s, sql)
		assertRow(t, s, "SELECT @calls", countCalls(t, f, sql))
	}
}

// countCalls returns the value of @calls after sql in the vendor's client.
func countCalls(t *testing.T, f fixture, sql string) string {
	lines := strings.Fields(f.Exec(t, sql+"; SELECT @calls"))
	return lines[len(lines)-1]
}

func testOwnVariablesAreReported(t *testing.T, f fixture) {
	s := f.open(t)
	for sql, name := range map[string]string{
		"SELECT @@lock_wait_timeout":                                 "lock_wait_timeout",
		"SELECT @@SESSION.group_concat_max_len":                      "group_concat_max_len",
		"SHOW VARIABLES LIKE 'character_set_r%'":                     "character_set_results",
		"SELECT @@GLOBAL.lock_wait_timeout, @@sql_mode, @@time_zone": "",
		"SHOW GLOBAL VARIABLES LIKE 'lock_wait_timeout'":             "",
		"SHOW VARIABLES LIKE 'version'":                              "",
	} {
		warnings := strings.Join(listWarnings(t, s, newUserRequest(s, sql)), "\n")
		if name == "" {
			assert.Equal(t, warnings, "")
		} else {
			assert.Contains(t, warnings, "dbcli-mcp sets "+name)
		}
	}
}

func testPrecondition(t *testing.T, f fixture) {
	s := f.open(t)
	req := enginetest.Request("SELECT * FROM absent") // preparing it would fail with another error
	for _, condition := range []string{"1 = 0", "NULL", "EXISTS (SELECT 1 FROM digits WHERE n > 9)"} {
		req.Precondition = condition
		_, err := engine.Collect(t.Context(), s, req)
		assert.Equal(t, errors.Is(err, engine.ErrPreconditionFailed), true)
	}
	req.SQL, req.Precondition = "SELECT 7", "(SELECT COUNT(*) FROM digits) = 10"
	response, err := engine.Collect(t.Context(), s, req)
	assert.NoError(t, err)
	assert.Equal(t, response.Table.Rows, [][]result.Cell{{{Text: "7"}}})
	assert.Equal(t, response.HasFingerprint, false)
}

func testRoundTrips(t *testing.T, f fixture) {
	network := testdb.NewNetwork(t, f.Server)
	c := network.Server.Connection
	c.Options.SSLMode = engine.SSLDisable
	s := enginetest.Open(t, f.engine, c, f.clientServer.Clients())
	t.Logf("the login took %d round trips", network.Trips())
	for _, sql := range []string{"SELECT * FROM thousand", "SELECT n FROM digits WHERE n < 0", "SELECT X'AB', '0xAB'", "SELECT '1a' + 0", "SHOW TABLES"} {
		before := network.Trips()
		req := enginetest.Request(sql)
		req.Precondition, req.FingerprintQuery = "1 = 1", "SELECT 'a'"
		enginetest.Query(t, s, req)
		assert.Equal(t, network.Trips()-before, 1)
	}
	before := network.Trips()
	enginetest.Load(t, f.engine, s)
	assert.Equal(t, network.Trips()-before, 2) // the functions that opening a view could call, then the schema
	assert.Equal(t, network.Connections(), 1)
}

// testTextModeClient simulates Windows with a real client whose LFs become CRLFs.
// It is always called mysql, so its vendor must be detected.
func testTextModeClient(t *testing.T, f fixture) {
	if runtime.GOOS != "linux" {
		t.Skip("needs GNU sed")
	}
	dir := t.TempDir()
	script := "#!/bin/sh\n" + filepath.Join(f.clientServer.Bin, f.clientServer.Connection.Type) + ` "$@" | sed -u 's/$/\r/'` + "\n"
	if err := os.WriteFile(filepath.Join(dir, "mysql"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	c := f.Connection
	c.CLI = "mysql"
	s := enginetest.Open(t, f.engine, c, cli.NewHostLauncher(func(name string) string {
		return map[string]string{"PATH": dir + ":" + os.Getenv("PATH")}[name]
	}))
	assertRow(t, s, `SELECT X'0AFF', 'a\nb\r\nc\r'`, "0x0aff", "a\nb\r\nc\r")
	assert.Equal(t, queryTypes(t, s, "SELECT n FROM digits"), []string{"int"})
}

func testErrorDetails(t *testing.T, f fixture) {
	f.Exec(t, `DELIMITER //
		CREATE FUNCTION raise_error(substring text) RETURNS int NO SQL BEGIN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = substring; RETURN 1; END//`)
	defer f.Exec(t, "DROP FUNCTION raise_error")
	s := f.open(t)
	for sql, expected := range map[string]engine.SQLError{
		"SELECT 'é',\n n FORM digits LIMIT 99999": {Message: "syntax error near 'digits LIMIT 99999'", Position: 22},
		"SELECT n FROM":                         {Message: "syntax error at the end of the query", Position: 14},
		"SELECT ?":                              {Message: "the query has a ? with no value", Hint: "Write the value in its place."},
		`SELECT raise_error('one\ntwo: three')`: {Message: "one\ntwo: three"},
		"SELECT 1 FROM `no such`":               {Message: "Table 'app.no such' doesn't exist", Position: 15, Missing: engine.MissingTable, Name: "app.no such"},
	} {
		assert.Equal(t, *assertSQLError(t, s, sql), expected)
	}
	assert.Equal(t, assertSQLError(t, s, "SELECT 1,\n2 2"+strings.Repeat(", 'é'", 100)).Position, 13)
	assert.Equal(t, assertSQLError(t, s, "SELECT n, d.m FROM digits d").Position, 11)
	assert.Equal(t, assertSQLError(t, s, "SELECT 'm', m FROM digits").Position, 0)
	assert.Equal(t, s.Usable(), true)

	// A message that looks like the end of another may end the client, but never reaches another call.
	if _, err := engine.Collect(t.Context(), s, enginetest.Request(`SELECT raise_error('a\nERROR 1644 (45000) at line 9: b')`)); err == nil {
		t.Error("the error was lost")
	}
	if s.Usable() {
		if response, err := engine.Collect(t.Context(), s, enginetest.Request("SELECT 1")); err == nil {
			assert.Equal(t, response.Table.Rows, [][]result.Cell{{{Text: "1"}}})
		}
	}
}

func testInternalQuerySyntax(t *testing.T, f fixture) {
	defer f.Exec(t, "SET GLOBAL sql_mode = DEFAULT, GLOBAL completion_type = DEFAULT")
	f.Exec(t, "SET GLOBAL completion_type = 'RELEASE'")
	modes := []string{"", "ANSI", "ANSI_QUOTES,NO_BACKSLASH_ESCAPES"}
	if f.engine.MariaDB {
		modes = append(modes, "ORACLE", "MSSQL", "POSTGRESQL", "DB2", "MAXDB")
	}
	for _, mode := range modes {
		f.Exec(t, "SET GLOBAL sql_mode = '"+mode+"'")
		s := f.open(t)
		assertRow(t, s, `SELECT "n", 'a\'b', X'AB' FROM digits WHERE n = 1`, "n", "a'b", "0xab")
		assert.Equal(t, assertSQLError(t, s, "SELECT [n] FROM digits").Position, 8)
		assertRow(t, s, "SELECT @@sql_mode LIKE '%PIPES_AS_CONCAT%' = (@@global.sql_mode LIKE '%PIPES_AS_CONCAT%')", "1")
	}
}

func testFunctionChangesSettings(t *testing.T, f fixture) {
	readOnly := "transaction_read_only"
	if f.engine.MariaDB {
		readOnly = "tx_read_only"
	}
	f.Exec(t, `DELIMITER //
		CREATE FUNCTION reset_settings() RETURNS int NO SQL BEGIN
			SET SESSION `+readOnly+` = 0, sql_select_limit = 0, character_set_client = gbk, character_set_results = latin1;
			RETURN 1;
		END//
		CREATE FUNCTION insert_digit() RETURNS int DETERMINISTIC BEGIN DO reset_settings(); INSERT INTO digits VALUES (10); RETURN 1; END//`)
	defer f.Exec(t, "DROP FUNCTION reset_settings; DROP FUNCTION insert_digit")
	s := f.open(t)
	for _, write := range []string{"SELECT insert_digit()", "CREATE TABLE made (a int)", "DELETE FROM digits"} {
		assertRow(t, s, "SELECT reset_settings()", "1")
		if refusal := assertSQLError(t, s, write); !strings.Contains(refusal.Message, "READ ONLY") {
			t.Errorf("%s: %v", write, refusal)
		}
		assertRow(t, s, "SELECT '日本', COUNT(*) FROM digits", "日本", "10")
	}
}

func testLocksReleased(t *testing.T, f fixture) {
	s := f.open(t)
	const locking = "SELECT GET_LOCK('held', 0), n"
	free := func() {
		t.Helper()
		assert.Equal(t, f.Exec(t, "SET lock_wait_timeout = 5; LOCK TABLES digits WRITE; SELECT IS_FREE_LOCK('held')"), "1")
	}
	queryTable(t, s, locking+" FROM digits")
	free()
	_ = assertSQLError(t, s, locking+", (SELECT 1 FROM digits d WHERE d.n < t.n) FROM digits t")
	free()
	queryTable(t, s, "SELECT n FROM digits WHERE n < 0")
	free()
}
