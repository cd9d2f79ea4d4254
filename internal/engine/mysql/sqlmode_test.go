package mysql

import (
	"context"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

func testSQLModes(t *testing.T, f fixture) {
	defer f.Exec(t, "SET GLOBAL sql_mode = DEFAULT")
	cases := [][3]string{
		{"ANSI_QUOTES", `SELECT SUM("n") FROM "digits"`, "45"},
		{"NO_BACKSLASH_ESCAPES", `SELECT CONCAT('C:\new', '\')`, `C:\new\`},
		{"ANSI", `SELECT TRIM ("n") || 'a' FROM digits WHERE n = 1`, "1a"},
		{"", `SELECT CONCAT("n", '\'', 0 || 1)`, "n'1"},
	}
	if f.engine.MariaDB {
		cases = append(cases,
			[3]string{"ORACLE", `SELECT "n" || NULL || 'a' FROM digits WHERE n = 1`, "1a"},
			[3]string{"ORACLE", `SELECT n||NULL FROM digits WHERE n = 1`, "1"},
			[3]string{"MSSQL", `SELECT [a'b]]] FROM (SELECT 7 AS [a'b]]]) t`, "7"})
	}
	f.Exec(t, "SET GLOBAL sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'")
	earlier := f.open(t)
	for _, c := range cases {
		mode, sql, expected := c[0], c[1], [][]result.Cell{{{Text: c[2]}}}
		f.Exec(t, "SET GLOBAL sql_mode = '"+mode+"'")
		s := f.open(t)
		req := newUserRequest(s, sql)
		_, err := validator.Validate(f.engine.Describe().Dialect().WithSyntax(req.Syntax), sql, nil)
		assert.NoError(t, err)
		assert.Equal(t, enginetest.Query(t, s, req).Rows, expected)

		const text = "a\\'\"\x00"
		assert.Equal(t, enginetest.Query(t, s, newUserRequest(s, "SELECT "+f.engine.QuoteText(text))).Rows, [][]result.Cell{{{Text: text}}})
		// A session that logged in under another mode splits the text as the validator did.
		if mode != "ANSI" && mode != "ORACLE" {
			assert.Equal(t, enginetest.Query(t, earlier, req).Rows, expected)
		}
	}
}

func TestIgnoreSpaceDoesNotSkipComments(t *testing.T) {
	dialect := Engine{}.Describe().Dialect().WithSyntax(GetSyntax("IGNORE_SPACE"))
	for sql, isKnown := range map[string]bool{"SELECT sum \n(1)": true, "SELECT sum/**/(1)": false, "SELECT sum #\n(1)": false} {
		stmt, err := validator.Parse(dialect, sql, nil)
		assert.NoError(t, err)
		assert.Equal(t, stmt.Functions[0].Known, isKnown)
	}
}

// A userEngine runs each request as a validated statement, under the session's own sql_mode.
type userEngine struct{ Engine }

type userSession struct{ engine.Session }

func (e userEngine) Connect(ctx context.Context, c engine.Config, env engine.ConnectEnv) (engine.Session, error) {
	s, err := e.Engine.Connect(ctx, c, env)
	return userSession{s}, err
}

func (s userSession) Run(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	req.Syntax = s.Session.(engine.SyntaxReporter).GetSyntax()
	return s.Session.Run(ctx, req, sink)
}

func testRowsArePrefixOfClient(t *testing.T, f fixture) {
	newMode := func(variable, value string, expressions ...string) enginetest.ServerMode {
		return enginetest.ServerMode{Name: value, Expressions: expressions, Enable: func(t *testing.T) {
			f.Exec(t, "SET GLOBAL "+variable+" = '"+value+"'")
			t.Cleanup(func() { f.Exec(t, "SET GLOBAL "+variable+" = DEFAULT") })
		}}
	}
	f.Exec(t, `DELIMITER //
		CREATE FUNCTION count_digits() RETURNS int READS SQL DATA BEGIN
			DECLARE total, value int DEFAULT 0;
			DECLARE numbers CURSOR FOR SELECT n FROM digits;
			DECLARE EXIT HANDLER FOR NOT FOUND RETURN total;
			OPEN numbers;
			LOOP FETCH numbers INTO value; SET total = total + 1; END LOOP;
		END//`)
	defer f.Exec(t, "DROP FUNCTION count_digits")
	enginetest.RunDifferential(t, enginetest.Differential{
		Engine: userEngine{f.engine}, Connection: f.Connection, Clients: f.Clients(), Exec: f.Exec,
		QueryReference: func(t testing.TB, sql string) [][]result.Cell { return enginetest.SplitRows(f.Exec(t, sql), "\t") },
		Expressions: []string{
			"a.amount / 3", "a.label + 0", "JSON_OBJECT('k', a.label)", "FROM_UNIXTIME(a.id * 86400)", "18446744073709551615 - a.id",
			"count_digits()", "a.id * 1e-7", `CONCAT('x', "id")`, `CONCAT('\\', a.id)`, "a.id || 7", "CONVERT(a.label USING latin1) > 'f'",
		},
		Modes: []enginetest.ServerMode{
			newMode("sql_mode", "ANSI,NO_BACKSLASH_ESCAPES", `"a"."bucket"`, `CONCAT('\', a.id)`, "TRIM (a.id)"),
			newMode("time_zone", "+09:00"),
		},
	})
}
