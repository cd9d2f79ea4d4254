package postgres

import (
	"regexp"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

func TestEncodeSQL(t *testing.T) {
	for source, expected := range map[string]string{
		`SELECT 'a;b:c$$/*--(', "x'y"::text`:   `SELECT 'a;b:c$$/*--(', "x'y"::text`,
		"-- it's\nSELECT 1 -- \\!\r\n+2 /*(*/": "SELECT 1 +2",
		`SELECT'a\b'`:                          `SELECT E'a\x5cb'`,
		`SELECT E'\'\n\101\xe9\u00e9\!'`:       `SELECT E'\x27\x0a\x41\xe9\u00e9\x21'`,
		"SELECT E'\\1' -- '\n'2'":              `SELECT E'\x012'`,
		"SELECT $a$'$$$a$\n'b'":                `SELECT E'\x27\x24\x24'/**/ 'b'`,
		"SELECT a[1:USER], 1:::USER":           "SELECT a[1: USER], 1::: USER",
		"SELECT N'\x1a', X'1'\n'f'":            `SELECT NCHAR E'\x1a', X'1f'`,
		"SELECT \"a\\\"\"\r\"":                 `SELECT U&"a\005C\0022\000D"`,
		`SELECT U&'\0041\\'`:                   `SELECT U&'\0041\005C'`,
		`SELECT U&'!0041\' UESCAPE '!'`:        `SELECT U&'!0041!005C' UESCAPE '!'`,
		"SELECT 'é', b":                        "SELECT 'é',\nb",
	} {
		encoded, err := encodeSQL(source)
		assert.NoError(t, err)
		assert.Equal(t, encoded.text, expected)
	}
}

func TestEncodeSQLRefusesIncompleteStatements(t *testing.T) {
	for _, source := range []string{
		"SELECT 1; SELECT 2", "SELECT 1)) TO STDOUT ((", "SELECT (1", "SELECT 'open", "SELECT /*", `SELECT 1 \! true`,
		"SELECT \x1a", "SELECT '\x00'", "SELECT '\xe0'", `SELECT E'\unset'`, `SELECT U&'\! true'`,
		`SELECT "a\" UESCAPE '!'`, `SELECT U&'\\' UESCAPE E'!'`,
	} {
		if _, err := encodeSQL(source); !engine.IsServerError(err) {
			t.Errorf("%q: error is %v, expected a SQLError", source, err)
		}
	}
}

// FuzzEncodeSQL checks that the output has the tokens of the input, whether or
// not a backslash is an escape in plain strings, and nothing for psql to act on.
func FuzzEncodeSQL(f *testing.F) {
	f.Add("SELECT 'a' -- it's\n'b\\', e'(\\'', u&\"x\\0041\"::text, 1<--2\n3, $a$:$a$, n'\\', a[:b]")
	numericEscapePattern := regexp.MustCompile(`\\(?:[xuU+]?[[:xdigit:]]{2}|v)`)
	syntax := descriptor().SQLRules.Syntax
	f.Fuzz(func(t *testing.T, source string) {
		encoded, err := encodeSQL(source)
		if err != nil {
			return
		}
		if rest := numericEscapePattern.ReplaceAllString(encoded.text, ""); strings.ContainsFunc(rest, func(r rune) bool { return r != '\n' && needsEscape(r) }) {
			t.Fatalf("%q has a raw backslash or control character", encoded.text)
		}
		for _, syntax := range []lexer.Syntax{syntax, syntax | lexer.BackslashEscapes} {
			tokens, _, lexErr := lexer.Split(syntax, encoded.text)
			if lexErr != nil {
				t.Fatalf("%q became %q: %v", source, encoded.text, lexErr)
			}
			for _, expected := range encoded.tokens {
				if expected.Kind == lexer.String && tokens[0].Key == "NCHAR" {
					tokens = tokens[1:]
				}
				actual := tokens[0]
				isVariable := actual.Key == ":" && actual.End < len(encoded.text) && !strings.ContainsAny(encoded.text[actual.End:][:1], " \n")
				if actual.Kind != expected.Kind || actual.Key != expected.Key || isVariable || actual.Kind == lexer.String && encoded.text[actual.Start] == '$' {
					t.Fatalf("%q became %q, with %+v for %+v", source, encoded.text, actual, expected)
				}
				tokens = tokens[1:]
			}
			assert.Equal(t, len(tokens), 1)
		}
	})
}
