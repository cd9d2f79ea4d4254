package redact

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

func newSSNMasker(syntax lexer.Syntax) LiteralMasker {
	return LiteralMasker{Syntax: syntax, IsMaskedColumn: func(name string) bool { return name == "ssn" }}
}

func TestMaskStatements(t *testing.T) {
	for _, pair := range [][2]string{
		{"SELECT ssn, 'a' FROM t WHERE ssn IN ('1', '2') AND state = 'on'", "SELECT ssn, 'a' FROM t WHERE ssn IN ('***', '***') AND state = 'on'"},
		{"WHERE ssn BETWEEN 1111 AND 2222 AND year = 2020", "WHERE ssn BETWEEN '***' AND '***' AND year = 2020"},
		{"DECLARE v_secret text := E'a\\'b'; n text := 'x'; -- it's\n", "DECLARE v_secret text := '***'; n text := 'x'; -- it's\n"},
		{"SELECT pgp_sym_decrypt(note, 'k3y'), 'a'", "SELECT pgp_sym_decrypt(note, '***'), 'a'"},
		{"jsonb_build_object('api_key', 'my-secret')", "jsonb_build_object('api_key', '***')"},
		{`post('/hook', '{"Authorization":"Bearer abcdef"}')`, "post('/hook', '***')"},
	} {
		assert.Equal(t, newSSNMasker(0).MaskStatements(pair[0]), pair[1])
	}
	mysql := newSSNMasker(lexer.BackslashEscapes | lexer.DoubleQuotedStrings)
	assert.Equal(t, mysql.MaskStatements("WHERE `ssn` IN ('a\\'b', \"c\")"), "WHERE `ssn` IN ('***', '***')")
	assert.Equal(t, mysql.MaskExpression("ssn", "AS (a OR 'b')"), "AS (a OR '***')")
}

func FuzzMaskStatements(f *testing.F) {
	f.Add("SELECT 'a', ssn = 'b' /* c */")
	f.Fuzz(func(t *testing.T, sql string) {
		if masked := newSSNMasker(0).MaskStatements(sql); !strings.Contains(masked, Mask) {
			assert.Equal(t, masked, sql)
		}
	})
}
