package validator_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A serverFixture runs generated queries on a real server.
type serverFixture struct {
	*testing.T
	dialect *validator.Dialect
	session engine.Session
}

// run returns nil if the server refuses sql.
func (p serverFixture) run(sql string) *result.Table {
	p.Helper()
	result, err := engine.Collect(p.Context(), p.session, enginetest.Request(sql))
	if _, refused := errors.AsType[*engine.SQLError](err); err != nil && !refused {
		p.Fatalf("%q: %v", sql, err)
	}
	if err != nil {
		return nil
	}
	return result.Table
}

func TestServersAgree(t *testing.T) {
	// Sessions must undo the settings that change how a server reads text.
	const otherMode = "SET GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'"
	unusual := map[string]string{
		"postgres": "ALTER DATABASE app SET standard_conforming_strings = off", "mysql": otherMode, "mariadb": otherMode,
	}
	test := func(t *testing.T, server *testdb.Server) {
		for _, table := range scopeTables {
			server.Exec(t, fmt.Sprintf("CREATE TABLE %[1]s (v varchar(9)); INSERT INTO %[1]s VALUES ('%[1]s')", table))
		}
		if setting := unusual[server.Connection.Type]; setting != "" {
			server.Exec(t, setting)
		}
		e := getEngine(t, server.Connection.Type)
		session := enginetest.Open(t, e, server.Connection, server.Clients())
		t.Run("tokens", func(t *testing.T) { serverFixture{t, e.Describe().Dialect(), session}.checkTokens() })
		t.Run("layer", func(t *testing.T) { serverFixture{t, e.Describe().Dialect(), session}.checkLayer(server) })
		t.Run("scopes", func(t *testing.T) { serverFixture{t, e.Describe().Dialect(), session}.checkScopes() })
	}
	testdb.Each(t, test)
	t.Run("postgres13", func(t *testing.T) { test(t, testdb.OldPostgres(t)) })
	t.Run("postgres18", func(t *testing.T) { test(t, testdb.NewPostgres(t)) })
}

// checkLayer requires that the server itself stops what docs/security.md says,
// beyond the plain DML and DDL that package enginetest tries.
func (p serverFixture) checkLayer(server *testdb.Server) {
	stopped := []string{"CREATE TEMPORARY TABLE made (a int)"}
	switch server.Connection.Type {
	case "postgres":
		server.Exec(p, "CREATE SEQUENCE s; CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM a RETURNING 1'")
		stopped = append(stopped, "SELECT nextval('s')", "SELECT setval('s', 5)", "SELECT v FROM a FOR UPDATE", "SELECT v FROM a FOR SHARE", "SELECT wipe()")
	case "mariadb":
		server.Exec(p, "CREATE SEQUENCE s")
		stopped = append(stopped, "SELECT nextval(s)", "SELECT v FROM a FOR UPDATE")
	case "mysql":
		stopped = append(stopped, "SELECT v FROM a FOR UPDATE")
	}
	for _, sql := range stopped {
		if p.run(sql) != nil {
			p.Errorf("%s ran", sql)
		}
	}
}

// checkTokens requires that the server sees the commas that we see, and that
// dropping what we take for comments changes nothing.
func (p serverFixture) checkTokens() {
	r, compared := rand.New(rand.NewPCG(3, 4)), 0
	for tries := 0; compared < 700; tries++ {
		if tries > 200_000 {
			p.Fatalf("only %d queries were compared", compared)
		}
		stmt, err := validator.Parse(p.dialect, generateLexicalEdgeCase(r), nil)
		if err != nil || len(stmt.Columns) > 0 || slices.ContainsFunc(stmt.Tokens, func(t lexer.Token) bool { return t.Kind == lexer.Variable }) {
			continue
		}
		got := p.run(stmt.SQL)
		if got == nil {
			continue
		}
		compared++
		columns, spaced := 1, make([]string, len(stmt.Tokens))
		for i, token := range stmt.Tokens {
			if spaced[i] = text(stmt, token.Span); token.Key == "," {
				columns++
			}
		}
		if want := p.run(strings.Join(spaced, " ")); len(got.Columns) != columns || want == nil || !reflect.DeepEqual(got.Rows, want.Rows) {
			p.Errorf("%q: the server gives %v, but for our tokens %q it gives %v", stmt.SQL, got, spaced, want)
		}
	}
}

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func generateLexicalEdgeCase(r *rand.Rand) string {
	enclosed := func(delimiters ...string) string {
		open, closing, _ := strings.Cut(pick(r, delimiters...), " ")
		pieces := []string{open}
		for range r.IntN(5) {
			pieces = append(pieces, pick(r, "'", "''", `"`, `""`, "`", "]", `\`, `\\`, `\'`, "$$", "$a$", "/*", "*/", "--", "-- ", "#",
				"\n", "\r", "\f", "'\n'", ",1", ",1 ", " ", "a", "41", "é", "\u00a0", "\u2028", "表"))
		}
		return strings.Join(pieces, "") + closing
	}
	blank := func() string {
		return pick(r, " ", " ", "", "\t", "\v", "\f", "\r", enclosed("/* */", "/*+ */", "-- \n", "--\t \n", "# \n", "-- \r"))
	}
	pieces := []string{"SELECT 1"}
	for range 1 + r.IntN(2) {
		number := pick(r, "1", "1.", ".5", "0x1", "0b1", "0X1f", "1e1", "1e-1", "-") + pick(r, "", "", "", "1", "e", "e+", ".", "-1", "--1")
		quoted := enclosed("' '", "' '", `" "`, "E' '", "n' '", "x' '", "b' '", "U&' '", "$$ $$", "$a$ $a$", "_utf8mb4' '")
		alias := pick(r, "", "", "a", "é", "$a", enclosed(`" "`, "` `", "[ ]", `U&" "`))
		pieces = append(pieces, ",", blank(), pick(r, number, quoted, quoted), blank(), alias, blank())
	}
	return strings.Join(pieces, "")
}

var scopeTables = []string{"a", "b"}

// checkScopes requires that a table whose row reaches the result was reported,
// however CTEs shadow it.
func (p serverFixture) checkScopes() {
	r, compared := rand.New(rand.NewPCG(5, 6)), 0
	for range 500 {
		stmt, err := validator.Parse(p.dialect, generateShadowingQuery(r, 3), nil)
		if err != nil {
			p.Fatal(err)
		}
		// With each reported table replaced, as the data policy does, none of their rows is left.
		replaced := stmt.SQL
		for _, table := range slices.Backward(stmt.Tables) {
			replaced = replaced[:table.Ref.Start] + "(SELECT 'hidden' AS v)" + replaced[table.Ref.End:]
		}
		got := p.run(replaced)
		if got == nil {
			continue
		}
		compared++
		if slices.ContainsFunc(got.Rows, func(row []result.Cell) bool { return slices.Contains(scopeTables, row[0].Text) }) {
			p.Errorf("the server reads a table that is not reported: %s", replaced)
		}
	}
	if compared < 100 {
		p.Errorf("only %d queries were compared", compared)
	}
}

func generateShadowingQuery(r *rand.Rand, depth int) string {
	name := func() string { return pick(r, "a", "a", "b", "b", "A") }
	with := ""
	if depth > 0 && r.IntN(3) > 0 {
		first, second, _ := strings.Cut(pick(r, "a b", "b a", "A b", "a c"), " ")
		with = "WITH " + pick(r, "", "", "RECURSIVE ") + first + " AS (" + generateShadowingQuery(r, depth-1) + ") "
		if r.IntN(2) == 0 {
			with += ", " + second + " AS (" + generateShadowingQuery(r, depth-1) + ") "
		}
	}
	switch choice := r.IntN(6); {
	case choice == 0:
		return with + "SELECT 'made up' AS v"
	case choice == 1 && depth > 0:
		return with + "SELECT v FROM (" + generateShadowingQuery(r, depth-1) + ") x"
	case choice == 2 && depth > 0:
		return with + "SELECT (" + generateShadowingQuery(r, depth-1) + " LIMIT 1) AS v"
	}
	return with + "SELECT v FROM " + name() + " x"
}
