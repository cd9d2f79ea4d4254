package oracle

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
)

func TestOnlyQueriesAreSent(t *testing.T) {
	for sql, expected := range map[string]bool{
		"select 1 from dual": true,
		"/* a */ -- b\r\n ( (WITH c AS (SELECT 1 FROM dual) SELECT * FROM c))": true,

		"":                                   false,
		"DROP TABLE t":                       false,
		"BEGIN NULL; END;":                   false,
		"/* */ DROP TABLE t /* */ SELECT":    false,
		"/*/ SELECT */ DROP TABLE t":         false,
		"/* SELECT":                          false,
		"-- SELECT\nTRUNCATE TABLE t":        false,
		"--\rDROP TABLE t --\nSELECT":        false,
		"SELECT '\xff' FROM dual":            false,
		"CREATE TABLE t AS SELECT 1 FROM tt": false,
	} {
		if err := validateRequest(enginetest.Request(sql)); (err == nil) != expected {
			t.Errorf("%q: got %v", sql, err)
		}
	}
}

func FuzzQueryBlock(f *testing.F) {
	f.Add("'&a\n/\n.\n#b\n\n{fingerprint}\n")
	f.Add(strings.Repeat("a😀日", 400))
	interpreted := regexp.MustCompile(`(?m)[^\n -z|~]|&|^$|^[#/.@]|-$`)
	f.Fuzz(func(t *testing.T, text string) {
		req := enginetest.Request("SELECT " + text)
		req.FingerprintQuery = text
		req.Precondition = text
		if validateRequest(req) != nil {
			return
		}
		block := buildQueryBlock(req, false)
		if getAssignedText("query_text", block) != req.SQL || getAssignedText("fingerprint_text", block) != text {
			t.Error("the block does not hold the query")
		}
		for line := range strings.Lines(block) {
			if line = strings.TrimSuffix(line, "\n"); len(line) > maxLineBytes || interpreted.MatchString(line) || !utf8.ValidString(getAssignedText("query_text", line)) {
				t.Errorf("this line would not arrive as it is: %q", line)
			}
		}
	})
}

func TestQuoting(t *testing.T) {
	e, long := Engine{}, strings.Repeat("é", 1000)
	for got, expected := range map[string]string{
		e.QuoteName("a b"):             `"a b"`,
		e.QuoteName(`a" "b`):           `""`,
		e.QuoteText("it's"):            "'it''s'",
		e.QuoteText(long + long + "'"): "(TO_CLOB('" + long + "') || TO_CLOB('" + long + "') || TO_CLOB(''''))",
	} {
		if got != expected {
			t.Errorf("got %.60s, expected %.60s", got, expected)
		}
	}
}
