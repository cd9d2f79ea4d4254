package savedquery

import (
	"encoding/json/v2"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestOnServers(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, `CREATE TABLE sales (id int, country varchar(20), amount decimal(10,2), is_paid boolean, sold_on date, sold_at timestamp NULL);
			INSERT INTO sales VALUES (1, 'USA', 1.50, true, '2024-01-01', '2024-01-01 10:00:00'),
				(2, 'UK', 2.50, false, '2024-02-01', '2024-02-01 10:00:00'), (3, 'USA', 4.00, true, '2024-03-01', '2024-03-01 10:00:00');
			CREATE TABLE salaries (amount int)`)
		reader := server.AsSelectOnly(t)
		t.Run("types", func(t *testing.T) { testTypes(newFixture(t, reader)) })
		t.Run("checks", func(t *testing.T) { testChecks(newFixture(t, reader)) })
		t.Run("property", func(t *testing.T) { testParameterIsValue(newFixture(t, server)) })

		var settings []string
		switch server.Connection.Type {
		case "postgres":
			t.Run("colons", func(t *testing.T) { testPostgresColons(newFixture(t, reader)) })
			settings = []string{"ALTER DATABASE app SET standard_conforming_strings = off", "ALTER DATABASE app SET DateStyle = 'ISO, DMY'"}
		case "mysql", "mariadb":
			for _, mode := range []string{"NO_BACKSLASH_ESCAPES", "ANSI_QUOTES", "ANSI,NO_BACKSLASH_ESCAPES"} {
				settings = append(settings, "SET GLOBAL sql_mode = '"+mode+"'")
			}
		}
		for _, setting := range settings {
			t.Run(setting, func(t *testing.T) {
				server.Exec(t, setting)
				f := newFixture(t, server)
				testParameterIsValue(f)
				if strings.Contains(setting, "NO_BACKSLASH_ESCAPES") { // under the default mode, :x would be inside a string
					f.assertRow("-- param: x text\nSELECT 'a\\', :x, 'b\\'", `{"x": "v"}`, `a\`, "v", `b\`)
				}
			})
		}
	})
}

func testTypes(f *fixture) {
	for _, c := range []struct{ declaration, condition, argument, expectedSum string }{
		{"text", "country = :x", `"USA"`, "4"},
		{"text", ":x IS NULL OR country = :x", `null`, "6"},
		{"text[]", "country IN (:x)", `["UK", "it's"]`, "2"},
		{"text[]", "country NOT IN (:x)", `[]`, "6"},
		{"text[]", "country IN (:x)", `"UK"`, "2"},
		{"integer", "id = 1-:x", `-1`, "2"},
		{"integer[]", "id IN (:x)", `[1, "3"]`, "4"},
		{"integer[]", "id IN (:x)", `[]`, "0"},
		{"decimal", "amount > :x", `1.5`, "5"},
		{"decimal", "id / :x = 1.5", `2`, "3"},
		{"decimal[]", "amount IN (:x)", `[2.5, 4]`, "5"},
		{"boolean", "is_paid = :x", `false`, "2"},
		{"boolean[]", "is_paid IN (:x)", `[true]`, "4"},
		{"date", "sold_on >= :x", `"2024-02-01"`, "5"},
		{"date", "sold_at < :x", `"2024-02-01"`, "1"},
		{"date[]", "sold_on IN (:x)", `["2024-01-01", "2024-03-01"]`, "4"},
		{"date[]", "sold_on NOT IN (:x)", `[]`, "6"},
		{"timestamp", "sold_at <= :x", `"2024-02-01T10:00"`, "3"},
		{"timestamp", "sold_at < :x", `"2024-02-01 10:00:00.000001"`, "3"},
		{"timestamp[]", "sold_at IN (:x)", `["2024-03-01 10:00:00"]`, "3"},
	} {
		f.assertRow("-- param: x "+c.declaration+"\nSELECT coalesce(sum(id), 0) FROM sales WHERE "+c.condition, `{"x": `+c.argument+`}`, c.expectedSum)
	}
	f.assertRow("-- param: n integer = 1\nSELECT id FROM sales ORDER BY id LIMIT :n OFFSET :n", `{}`, "2")
	f.assertRow("-- param: x text\nSELECT ':x :y', /* :y */ :X -- :y\n;", `{"x": ":x"}`, ":x :y", ":x")
}

func testPostgresColons(f *fixture) {
	f.assertRow("-- param: n integer\n-- param: day date\n"+
		`SELECT :n::text, :day::text, a[1:n], a[n : n], a[1 :m], a[-:n : -:n], a[-:n], $$:n$$, ":n" FROM (SELECT ARRAY[5,6,7] a, 1 n, 3 m, 9 ":n") t`,
		`{"n": -2, "day": "2024-01-02"}`, "-2", "2024-01-02", "{5}", "{5}", "{5,6,7}", "{6}", "6", ":n", "9")
}

func generateText(random *rand.Rand) string {
	pieces := []string{
		"'", "''", `"`, "`", `\`, `\'`, `\\`, "--", "-- ", "#", "/*", "*/", "/*!", ";", ":a", ":b", "::", "$$", "$1", "?", "%s", "(", ")", "[", "]", ",",
		"\n", "\r", "\r\n", "\t", "\x1a", "\\\n", " ", "a", "E", "N", "é", "😀", "\u02bc", "\ufeff", " OR 1=1", "NULL", "\n.\n", "\n/\n", "\nGO\n", "$(x)", "&x", `\g`,
	}
	var text strings.Builder
	for range random.IntN(8) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

// testParameterIsValue asserts that the server returns each random argument unchanged, in a result of the same shape.
func testParameterIsValue(f *fixture) {
	const text = `-- param: a text
		-- param: b text[]
		-- param: n integer
		-- param: day date
		SELECT :a, '/* :a', -:n, :day, count(*), :a FROM sales WHERE :a IN (:b) AND country NOT IN (:b) -- '`
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		a := generateText(random)
		n := random.Int64N(math.MaxInt64) - math.MaxInt64/2
		day := time.Unix(random.Int64N(1<<32), 0).UTC().Format(time.DateOnly)
		arguments, err := json.Marshal(map[string]any{"a": a, "b": []string{generateText(random), a, generateText(random)}, "n": n, "day": day})
		assert.NoError(f.t, err)
		f.assertRow(text, string(arguments), a, "/* :a", strconv.FormatInt(-n, 10), day, "3", a)
	}
}

func testChecks(f *fixture) {
	for name, text := range map[string]string{
		"revenue":      "-- description: Revenue by country\n-- param: since date\n-- param: c text[]\nSELECT sum(amount) FROM sales WHERE sold_on > :since AND country IN (:c)",
		"stale":        "-- description: Old revenue\nSELECT price FROM sales",
		"hidden":       "-- description: Revenue paid out\nSELECT amount FROM salaries",
		"writes":       "DELETE FROM sales",
		"malformed":    "-- param: n float\nSELECT :n",
		"elsewhere":    "-- connection: warehouse*\nSELECT revenue FROM facts",
		"unrelated_ok": "SELECT 1",
	} {
		writeFile(f.t, f.Dir, Dir+"/"+name+".sql", text)
	}
	writeFile(f.t, f.Dir, ".mcp/dbcli.policy.yaml", "tables: {block: [salaries]}")
	assert.NoError(f.t, f.UseDatabase(f.t.Context(), func(db *query.Database) error {
		problems := CheckAll(f.t.Context(), db)
		if len(problems) != 4 {
			return fmt.Errorf("expected 4 problems, got %v", problems)
		}
		assert.ErrorCode(f.t, problems[0], fault.Policy, "hidden.sql: ")
		assert.ErrorCode(f.t, problems[1], fault.BadArgument, "malformed.sql: line 1: ", "float")
		assert.ErrorCode(f.t, problems[2], fault.SQLError, "stale.sql: ", "price")
		assert.ErrorCode(f.t, problems[3], fault.NotReadOnly, "writes.sql: ")

		matches := FormatMatches(f.t.Context(), db, "the revenues", 4000)
		assert.Contains(f.t, matches, "revenue(since date, c text[]): Revenue by country\n  SELECT sum(amount)")
		assert.NotContains(f.t, matches, "stale", "salaries", "elsewhere", "unrelated_ok")
		assert.Equal(f.t, FormatMatches(f.t.Context(), db, "revenue", 100), "")
		return nil
	}))
}
