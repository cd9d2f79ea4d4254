package mssql

import (
	"cmp"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/sqlc-dev/teesql/parser"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

func listColumnOfEachType(t *testing.T) (columns []column) {
	for name := range strings.FieldsSeq(`bit tinyint smallint int bigint decimal(38,10) numeric(5,0) money smallmoney float real
		date time(7) smalldatetime datetime datetime2(3) datetimeoffset(7) char(3) varchar(max) text nchar(1) nvarchar(50) ntext
		binary(8) varbinary(max) image timestamp uniqueidentifier xml json vector(3) sql_variant sys.hierarchyid sys.geography dbo.Point`) {
		schema, typeName := "", name
		if before, after, ok := strings.Cut(name, "."); ok {
			schema, typeName = before, after
		}
		c, err := newColumn(name, schema, typeName, "")
		if err != nil {
			t.Fatal(err)
		}
		columns = append(columns, c)
	}
	return columns
}

// TestScriptsParse also counts statements, since the parser passes over some that it cannot read.
func TestScriptsParse(t *testing.T) {
	columns := listColumnOfEachType(t)
	target := sessionIdentity{id: 51, loginTime: "2024-02-29T13:14:15.997"}
	for _, s := range []script{{marker: "#M"}, {marker: "#M", supportsUTF8: true}} {
		buildLoop := func(source rowSource) string {
			return listEncodedTexts(s.buildCursorLoop(source, columns, testLimits))[0]
		}
		checks := listEncodedTexts(s.buildTransaction("EXISTS (SELECT 1) -- a", "SELECT 1 AS a -- b", ""))
		for _, batch := range []string{
			s.buildHandshake("British"),
			s.buildLockCheck(target),
			s.buildKill(target),
			s.buildTransaction("1 = 1", "", s.buildDescribe("SELECT 'é'")),
			s.buildTransaction("1 = 1", "SELECT 1", s.buildCursorLoop(rowSource{query: "SELECT 1"}, columns, testLimits)),
			checks[0],
			checks[1],
			buildLoop(rowSource{query: "WITH c AS (SELECT 1 AS a) SELECT a, a FROM c ORDER BY a OPTION (MAXDOP 1)"}),
			buildLoop(buildCopySource(parseQuery("WITH c AS (SELECT 1 AS a) SELECT a FROM c ORDER BY a OPTION (MAXDOP 1)"), columns, 5)),
			buildLoop(buildCopySource(parseQuery("SELECT 1 UNION SELECT 2"), columns, 5)),
			prepareForCursor("WITH c AS (SELECT 1 AS a) SELECT a FROM c FOR JSON PATH OPTION (MAXDOP 1)") + ";",
			Engine{}.Describe().SelfCheck.Literals + ";",
			Engine{}.Describe().SelfCheck.Login + ";",
		} {
			parsed, err := parser.Parse(t.Context(), strings.NewReader(batch))
			if err != nil {
				t.Fatalf("%v in:\n%s", err, batch)
			}
			tree, _ := parser.MarshalScript(parsed)
			expected := len(regexp.MustCompile(`;|IF @@|IF CASE|IF EXISTS|WHILE |CURSOR \w+ FOR`).FindAllString(batch, -1))
			assert.Equal(t, len(regexp.MustCompile(`"\$type": "\w+Statement"`).FindAll(tree, -1)), expected)
		}
	}
}

func TestScriptsAreShortLinesOfASCII(t *testing.T) {
	s := script{marker: "#M", isODBC: true, supportsUTF8: true}
	sql := strings.Repeat("é\n", 5000)
	batches := s.buildHandshake("é") + s.buildDescribe(sql) + s.buildTransaction(sql, sql, s.buildCursorLoop(rowSource{query: sql}, listColumnOfEachType(t), testLimits))
	for line := range strings.Lines(string(s.buildInput(batches, time.Second))) {
		if len(line) > 4000 || utf8.RuneCountInString(line) != len(line) {
			t.Errorf("%.100s", line)
		}
	}
}

func TestTypeNamesCannotAddToAScript(t *testing.T) {
	for _, c := range [][2]string{{"", "int; DROP TABLE t"}, {"", "time(1) DROP TABLE t --)"}, {"", ""}, {"", "novel"}, {"dbo", "a]; --"}, {"a\nGO\nb", "p"}, {"dbo", "?"}} {
		if _, err := newColumn("a", c[0], c[1], ""); err == nil {
			t.Errorf("%q was accepted", c)
		}
	}
}

func TestSelfCheckIsValid(t *testing.T) {
	if _, err := validator.Validate(Engine{}.Describe().Dialect(), Engine{}.Describe().SelfCheck.Literals, nil); err != nil {
		t.Error(err)
	}
}

func TestQuoteText(t *testing.T) {
	assert.Equal(t, Engine{}.QuoteText(`it's a\b`), `N'it''s a\b'`)
	assert.Equal(t, Engine{}.QuoteText("a\\\n\x00"), "(CAST(N'' AS nvarchar(max)) + N'a\\' + N'\n' + NCHAR(0) + N'')")
}

func TestPrepareForCursor(t *testing.T) {
	for sql, expected := range map[string]string{
		"SELECT a FROM t ORDER BY a for json auto": "SELECT (SELECT a FROM t ORDER BY a for json auto\n) AS [json] ",
		"WITH c (a) AS (SELECT 1), d AS (SELECT 2 b) SELECT a FROM c FOR XML RAW OPTION (MAXDOP 1)": "WITH c (a) AS (SELECT 1), d AS (SELECT 2 b) " +
			"SELECT (SELECT a FROM c FOR XML RAW \n) AS [xml] OPTION (MAXDOP 1)",
		"SELECT (SELECT 1 a FOR JSON PATH), 'FOR JSON', [for] json": "",
		";WITH c AS (SELECT 1 a) SELECT a FROM c":                   "WITH c AS (SELECT 1 a) SELECT a FROM c",
		"SELECT a FROM t FOR SYSTEM_TIME ALL":                       "",
	} {
		assert.Equal(t, prepareForCursor(sql), cmp.Or(expected, sql))
	}
}

func TestCopyKeepsOrderAndLimit(t *testing.T) {
	for sql, expected := range map[string]string{
		"SELECT a FROM t":                                              "INSERT TOP (6) INTO #copy (c1) SELECT a FROM t\n\n",
		"SELECT a FROM t ORDER BY a":                                   "INSERT INTO #copy (c1) SELECT a FROM t ORDER BY a\nOFFSET 0 ROWS FETCH NEXT 6 ROWS ONLY \n",
		"SELECT a FROM t ORDER BY a OFFSET 2 ROWS":                     "OFFSET 2 ROWS\nFETCH NEXT 6 ROWS ONLY \n",
		"SELECT TOP 9 a FROM t ORDER BY a":                             "INSERT INTO #copy (c1) SELECT TOP 9 a FROM t ORDER BY a\n\n",
		"WITH c AS (SELECT TOP 9 a FROM t ORDER BY a) SELECT a FROM c": "a) INSERT TOP (6) INTO #copy (c1) SELECT a FROM c\n\n",
	} {
		if got := buildCopySource(parseQuery(sql), listColumnOfEachType(t)[:1], 5).setup; !strings.Contains(got, expected) {
			t.Errorf("got %q, expected it to hold %q", got, expected)
		}
	}
}

func TestErrorPositions(t *testing.T) {
	for _, c := range []struct {
		sql, number string
		expected    engine.SQLError
	}{
		{"SELECT 1 FROM [dbo].albun", "208", engine.SQLError{Message: "Invalid object name 'dbo.albun'.", Position: 15, Missing: engine.MissingTable, Name: "dbo.albun"}},
		{"SELECT t.x FROM t", "207", engine.SQLError{Message: `Ungültiger Spaltenname "x".`, Position: 10, Missing: engine.MissingColumn, Name: "x"}},
		{"SELECT x, (SELECT x) FROM t", "207", engine.SQLError{Message: "Invalid column name 'x'.", Missing: engine.MissingColumn, Name: "x"}},
		{"SELECT a FROM t LIMIT 5", "102", engine.SQLError{Message: "Incorrect syntax near '5'.", Position: 23}},
		{"SELECT json FROM t", "16922", engine.SQLError{
			Message: "Cursor Fetch: Implicit conversion from data type json to nvarchar(max) is not allowed.",
			Hint:    "Select each column of that type as CAST(name AS nvarchar(max)).",
		}},
		{"SELECT CAST(a AS int) FROM t", "245", engine.SQLError{Message: "Conversion failed when converting the value 'a' to data type int."}},
	} {
		assert.Equal(t, *(&serverError{c.number, c.expected.Message}).toSQLError(c.sql), c.expected)
	}
}
