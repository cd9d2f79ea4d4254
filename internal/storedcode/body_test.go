package storedcode

import (
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

func listNames(body *Body, include func(BodyName) bool) string {
	var names []string
	for _, name := range body.Names {
		if include(name) {
			names = append(names, name.String())
		}
	}
	return strings.Join(names, " ")
}

func TestScanBodyFindsTables(t *testing.T) {
	for text, expected := range map[string]string{
		`SELECT a, b FROM t x, "S".u JOIN v ON f(c, d) = 1, w WHERE e IN (g, h)`: "t S.u v w",
		"SELECT 1 FROM ((a CROSS JOIN b), c), (SELECT x, y FROM d) q, e":         "a b c d e",
		"SELECT extract(year FROM a.b), c IS DISTINCT FROM d, e FROM t":          "t",
		"SELECT 1 FROM t USE INDEX FOR ORDER BY (i), u GROUP BY a, b; x := c, d": "t u",
		"SELECT 1 FROM t ON t.where, db..u STRAIGHT_JOIN v":                      "t db..u v",
		"TABLE t; INSERT INTO u SELECT 1 INTO x; UPDATE v SET a = 1":             "t u v",
		"SELECT 'FROM a' /* FROM b */ -- FROM c":                                 "",
	} {
		assert.Equal(t, listNames(ScanBody(text, 0, lexer.Lower), func(n BodyName) bool { return n.IsTable }), expected)
	}
}

func TestScanBodyFindsStars(t *testing.T) {
	for text, expected := range map[string]bool{
		"SELECT * FROM t": true, "SELECT t.* FROM t": true, "TABLE t": true, "SELECT 1 FROM a NATURAL JOIN b": true,
		"SELECT count(*), a * b FROM t": false,
	} {
		assert.Equal(t, ScanBody(text, 0, nil).HasStar, expected)
	}
}

// FuzzScanBody checks that no text hides a call or a table that follows it.
func FuzzScanBody(f *testing.F) {
	f.Add("SELECT (a).b, c..d FROM [e] {f} ) ) (", uint32(lexer.BracketNames))
	f.Add(`$a$ ' $a$ U&"\0041"`, uint32(lexer.DollarStrings|lexer.EscapeStrings))
	f.Fuzz(func(t *testing.T, text string, syntax uint32) {
		const suffix = "\n; SELECT last_call(1) FROM last_table"
		body := ScanBody(text+suffix, lexer.Syntax(syntax), nil)
		if body == nil {
			return
		}
		hasCall := slices.ContainsFunc(body.Names, func(n BodyName) bool { return n.IsCall && n.String() == "last_call" })
		if last := body.Names[len(body.Names)-1]; !hasCall || !last.IsTable || last.String() != "last_table" {
			t.Fatalf("%q hides the call or the table after it", text)
		}
	})
}
