package savedquery

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

func buildSQLFor(t *testing.T, dbType, text string, arguments Arguments) (string, error) {
	t.Helper()
	e, err := all.Engines().Lookup(dbType)
	assert.NoError(t, err)
	q, err := parseQuery("q", text)
	assert.NoError(t, err)
	sql, err := q.buildSQL(e, e.Describe().Dialect(), arguments)
	if err == nil {
		_, err = validator.Validate(e.Describe().Dialect(), sql, nil)
	}
	return strings.Join(strings.Fields(sql), " "), err
}

// No server checks these two dialects, so their literals are compared with the vendors' documented forms.
func TestVendorLiterals(t *testing.T) {
	const text = `-- param: s text = "it's"
		-- param: b boolean = true
		-- param: d date = 2024-01-31
		-- param: ts timestamp = 2024-01-31T10:00:00.5
		-- param: none integer[] = []
		SELECT :s , :b , :d , :ts FROM t WHERE a IN (:none)`
	for dbType, expected := range map[string]string{
		"mssql": "SELECT N'it''s' , CAST(1 AS bit) , CAST('2024-01-31' AS date) , CAST('2024-01-31 10:00:00.5' AS datetime2) FROM t " +
			"WHERE a IN ( SELECT 1 FROM (SELECT 1 AS dbcli_n) dbcli_row WHERE 1 = 0 )",
		"oracle": "SELECT 'it''s' , 1 , DATE '2024-01-31' , TIMESTAMP '2024-01-31 10:00:00.5' FROM t WHERE a IN ( SELECT 1 FROM sys.dual WHERE 1 = 0 )",
	} {
		sql, err := buildSQLFor(t, dbType, text, nil)
		assert.NoError(t, err)
		assert.Equal(t, sql, expected)
	}
}

func TestParameterCannotBeNameOrPosition(t *testing.T) {
	for _, dbType := range all.Engines().Types() {
		for _, sql := range []string{
			"SELECT * FROM :x", "SELECT * FROM (:x)", "SELECT t.:x FROM t", "SELECT a AS :x FROM t",
			"SELECT a, b FROM t ORDER BY :x", "SELECT a, b FROM t ORDER BY a, -(:x) DESC", "SELECT a FROM t GROUP BY :x",
			"SELECT * FROM ((SELECT a FROM t) UNION (SELECT a FROM t ORDER BY :x)) q", "SELECT :x, :y FROM t", "SELECT ':x' FROM t",
		} {
			built, err := buildSQLFor(t, dbType, "-- param: x text\n"+sql, Arguments{"x": NewTextArgument("users")})
			if err == nil || !strings.HasPrefix(err.Error(), ".mcp/queries/q.sql: ") {
				t.Errorf("%s: %s gave %q and the error %v", dbType, sql, built, err)
			}
		}
		_, err := buildSQLFor(t, dbType, "-- param: x text = \"a\"\nSELECT a FROM t ORDER BY CASE :x WHEN 'a' THEN a ELSE b END", nil)
		assert.NoError(t, err)
	}
	_, err := buildSQLFor(t, "sqlite", "-- param: x text = \"users\"\nSELECT a FROM t WHERE a IN :x", nil) // a string there names a table
	assert.ErrorCode(t, err, fault.Unparsable, "only stand for a value")
}

func TestInvalidArguments(t *testing.T) {
	for _, c := range []struct{ declaration, arguments, expected string }{
		{"integer[]", `{}`, "x is missing"},
		{"integer[]", `{"x": 1, "y": 2}`, `no parameter "y"`},
		{"integer[]", `{"x": 1, "X": 2}`, "given twice"},
		{"integer[]", `{"x": [1.5]}`, "not a valid integer"},
		{"integer[]", `{"x": [` + strings.Repeat("1,", 1000) + `1]}`, "the limit is 1000"},
		{"integer", `{"x": "1 OR 1=1"}`, "not a valid integer"},
		{"integer", `{"x": [1]}`, "expected one integer"},
		{"decimal", `{"x": "1,5"}`, "not a valid decimal"},
		{"boolean", `{"x": "maybe"}`, "not a valid boolean"},
		{"date", `{"x": "01/02/2024"}`, "such as 2024-01-31"},
		{"date", `{"x": "2023-02-29"}`, "not a valid date"},
		{"timestamp", `{"x": "2024-01-01T10:00:00+02:00"}`, "not a valid timestamp"},
		{"text", `{"x": "a\u0000"}`, "NUL"},
	} {
		_, err := buildSQLFor(t, "postgres", "-- param: x "+c.declaration+"\nSELECT 1 WHERE a IN (:x)", decodeArguments(t, c.arguments))
		assert.ErrorCode(t, err, fault.BadArgument, c.expected, "q(x "+c.declaration+")")
	}
	_, err := buildSQLFor(t, "postgres", "-- param: x text[]\nSELECT :x", nil)
	assert.ErrorCode(t, err, fault.BadArgument, "line 2", "IN (:x)")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	projectDir := t.TempDir()
	assert.Equal(t, Exist(projectDir), false)
	writeFile(t, projectDir, Dir+"/clean.sql", "-- description: Sales\n-- param: n integer[] = [1]\nSELECT 1\nWHERE 1 IN (:n)\n")
	writeFile(t, projectDir, Dir+"/Windows.SQL", "\ufeff\r\n/* Copyright */\r\n--Description : Sales \r\n\r\n-- note: it's fine\r\n  -- PARAM: n  INTEGER [ ]=[1]\r\nSELECT 1\r\nWHERE 1 IN (:n)")
	writeFile(t, projectDir, Dir+"/broken.sql", "\n-- param: n text = USA -- the default\nSELECT :n")
	writeFile(t, projectDir, Dir+"/empty.sql", "-- description: nothing")
	writeFile(t, projectDir, Dir+"/._clean.sql", "")
	writeFile(t, projectDir, Dir+"/README.md", "")
	queries, err := List(projectDir)
	assert.NoError(t, err)
	assert.Equal(t, FormatList(queries, 1000), `Windows(n integer[] = [1]): Sales
broken: cannot be used: .mcp/queries/broken.sql: line 2: the default of n is not JSON; write text as "a", and a list as ["a", "b"]
clean(n integer[] = [1]): Sales
empty: cannot be used: .mcp/queries/empty.sql: the file holds no statement
`)
	q, err := Find(projectDir, "windows")
	assert.NoError(t, err)
	assert.Equal(t, q.SQL, "\n\n\n\n\n\nSELECT 1\nWHERE 1 IN (:n)")
	_, err = Find(projectDir, "../queries/clean")
	assert.ErrorCode(t, err, fault.BadArgument, "The saved queries are: Windows, broken, clean, empty.")
}

func TestLinkOutOfProjectIsNotRead(t *testing.T) {
	projectDir, otherDir := t.TempDir(), t.TempDir()
	writeFile(t, otherDir, "private.sql", "SELECT 1")
	writeFile(t, projectDir, Dir+"/valid.sql", "SELECT 1")
	if err := os.Symlink(filepath.Join(otherDir, "private.sql"), filepath.Join(projectDir, Dir, "link.sql")); err != nil {
		t.Skip(err)
	}
	_, err := Find(projectDir, "link")
	assert.ErrorCode(t, err, fault.BadArgument, "link.sql")
	_, err = Find(projectDir, "valid")
	assert.NoError(t, err)
}

// FuzzBind checks, in every dialect, that a text argument never changes the statement's tokens.
func FuzzBind(f *testing.F) {
	f.Add("-- param: x text\nSELECT :x, a[1:x], ':x' FROM t WHERE b = :x::text", `it's \ "a"`)
	f.Add("/* a */ -- param: x text[] = [\"a\"]\r\n-- param: n integer = -1\nSELECT 1-:n FROM t WHERE a IN (:x) ORDER BY 1", "a--")
	f.Fuzz(func(t *testing.T, text, argument string) {
		q, err := parseQuery("q", text)
		index := q.findParameter("x")
		if err != nil || index < 0 || q.Parameters[index].Type != Text || len(argument) > 1000 {
			return
		}
		element := Argument{text: argument}
		if q.Parameters[index].IsList && (argument == "" || strings.ContainsAny(argument, ",[")) {
			return
		}
		for _, e := range all.Engines() {
			listKinds := func(a Argument) (kinds []lexer.Kind, ok bool) {
				sql, err := q.buildSQL(e, e.Describe().Dialect(), Arguments{"x": a})
				if err != nil {
					return nil, false
				}
				tokens, _ := validator.Tokens(e.Describe().Dialect(), sql)
				for _, token := range tokens {
					kinds = append(kinds, token.Kind)
				}
				return kinds, true
			}
			// Some engines write text that has a backslash as an expression, whose tokens depend only on that.
			plain := strings.Map(func(r rune) rune {
				if r == '\\' || unicode.IsSpace(r) {
					return r
				}
				return 'a'
			}, argument)
			if actual, ok := listKinds(element); ok {
				expected, _ := listKinds(Argument{text: plain})
				assert.Equal(t, actual, expected)
			}
		}
	})
}
