package enginetest

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func testSelfCheck(t *fixture) {
	check := t.Engine.Describe().SelfCheck
	assert.Equal(t, t.runQuery(check.Literals).Rows, [][]result.Cell{check.Expected})
	login := t.runQuery(check.Login).Rows
	if len(login) != 1 || len(login[0]) != 2 || login[0][0].Text == "" {
		t.Fatalf("the login query returned %v, expected a version and a flag", login)
	}
	if canWrite := login[0][1].Text == "1"; canWrite == t.Engine.Describe().IsEmbedded() {
		t.Errorf("the login query says that it could write: %v", canWrite)
	}
}

func testValues(t *fixture) {
	assert.Equal(t, t.runQuery(t.buildSelect("2047948614742839297")).Rows[0][0].Text, "2047948614742839297")
	for expression, expected := range t.Values {
		if got := t.runQuery(t.buildSelect(expression)).Rows[0][0]; got != (result.Cell{Text: expected}) {
			t.Errorf("%s = %+v, expected %q", expression, got, expected)
		}
	}
}

// listEdgeCaseTexts returns texts that some client or decoder treats specially.
func listEdgeCaseTexts() []string {
	return []string{
		"NULL", `\N`, "\t", "\r", "\n", "\r\n", "\n\n", " ", `"`, "'", "`", `\`, `\0`, `\x00ff`, "0x00ff", ",", ";", "|", "$$", "--", "/*", "#",
		"<", "&", "&amp;", "</field>", "]]>", "\x01", "\x1a", "\x1b[31m", "\x7f", "é", "日本語", "😀", "\u2028", "\ufeff", "a", "0", "ERROR",
		"\nGO\n", "\n/\n", "\n.\n", "\n:r x\n", "\n!! true\n", "\n\\! true\n", "\nsystem true\n", "\ndelimiter x\n", "$(HOME)", ":name", "&name",
	}
}

func (t *fixture) newTextCell(text string) result.Cell {
	return result.Cell{Text: text, Null: text == "" && t.EmptyIsNull}
}

func testEdgeCaseTexts(t *fixture) {
	for _, text := range listEdgeCaseTexts() {
		assert.Equal(t, t.runQuery(t.buildSelect(t.Text(text))).Rows, [][]result.Cell{{{Text: text}}})
	}
}

// testRoundTrip selects generated rows of text, binary and NULL, and expects them back.
func testRoundTrip(t *fixture) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := listEdgeCaseTexts()
	if t.NULInText {
		pieces = append(pieces, "\x00", "\x00")
	}
	generateText := func() (string, result.Cell) {
		var value strings.Builder
		for range random.IntN(5) {
			value.WriteString(pieces[random.IntN(len(pieces))])
		}
		return t.Text(value.String()), t.newTextCell(value.String())
	}
	generateBinary := func() (string, result.Cell) {
		value := make([]byte, 1+random.IntN(8))
		for i := range value {
			value[i] = byte(random.IntN(2) * random.IntN(256))
		}
		digits := hex.EncodeToString(value)
		return t.Binary(digits), result.Cell{Text: "0x" + digits}
	}

	for range 100 {
		generators := make([]func() (string, result.Cell), 1+random.IntN(4))
		for i := range generators {
			generators[i] = generateText
			if random.IntN(4) == 0 {
				generators[i] = generateBinary
			}
		}
		var selects []string
		var expected [][]result.Cell
		for n := range 1 + random.IntN(4) {
			expressions, row := []string{fmt.Sprint(n, " AS n")}, []result.Cell{{Text: fmt.Sprint(n)}}
			for i, generate := range generators {
				expression, cell := generate()
				if n > 0 && random.IntN(4) == 0 {
					expression, cell = "NULL", result.Cell{Null: true}
				}
				expressions, row = append(expressions, fmt.Sprint(expression, " AS c", i)), append(row, cell)
			}
			selects, expected = append(selects, t.buildSelect(expressions...)), append(expected, row)
		}
		assert.Equal(t, t.runQuery(strings.Join(selects, " UNION ALL ")+" ORDER BY 1").Rows, expected)
	}
}

func testColumnNames(t *fixture) {
	names := []string{"a", "a", "Two Words", "é<&>'", "a.b"}
	var list []string
	for _, name := range names {
		list = append(list, "id AS "+t.Engine.SQLBuilder().QuoteName(name))
	}
	for filter, rowCount := range map[string]int{"1 = 1": 1, "1 = 0": 0, "title = 'none'": 0} {
		table := t.runQuery("SELECT " + strings.Join(list, ", ") + " FROM enginetest WHERE " + filter)
		assert.Equal(t, table.Columns, names)
		assert.Equal(t, len(table.Rows), rowCount)
	}
	assert.Equal(t, t.runQuery("SELECT count(*), count(title) FROM enginetest").Rows, [][]result.Cell{{{Text: "1"}, {Text: "1"}}})
	assert.Equal(t, t.runQuery(t.buildSelect("NULL")).Rows, [][]result.Cell{{{Null: true}}})
}

func testLongStatement(t *fixture) {
	assert.Equal(t, t.runQuery("/*"+strings.Repeat("é ", 80_000)+"*/ "+t.buildSelect("7")).Rows, [][]result.Cell{{{Text: "7"}}})
}

func testColumnTypes(t *fixture) {
	if t.ColumnTypes == nil {
		t.Skip("Subject.ColumnTypes is not set")
	}
	for filter, rowCount := range map[string]int{"1 = 1": 1, "1 = 0": 0} {
		req := Request("SELECT id, title FROM enginetest WHERE " + filter)
		assert.Equal(t, Query(t, t.getSession(), req).Types, nil)
		req.IncludeTypes = true
		table := Query(t, t.getSession(), req)
		assert.Equal(t, table.Types, t.ColumnTypes)
		assert.Equal(t, len(table.Rows), rowCount)
	}
	t.assertSessionUsable()
}

func testWarnings(t *fixture) {
	if t.WarningQuery == "" {
		t.Skip("Subject.WarningQuery is not set")
	}
	response, err := engine.Collect(t.Context(), t.getSession(), Request(t.WarningQuery))
	assert.NoError(t, err)
	assert.Equal(t, len(response.Table.Rows) > 0, true)
	assert.Contains(t, strings.Join(response.Warnings, "\n"), t.WarningText)

	// A warning must not carry over to the next statement.
	response, err = engine.Collect(t.Context(), t.getSession(), Request(t.buildSelect("42")))
	assert.NoError(t, err)
	assert.Equal(t, len(response.Warnings), 0)
}
