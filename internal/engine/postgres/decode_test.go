package postgres

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func decodeOutput(t *testing.T, output io.Reader, hasCopy bool) (engine.Response, error) {
	stmt, err := newStatement(engine.Request{SQL: "SELECT 1", FingerprintQuery: "SELECT 1", Limits: result.Limits{Rows: 3, Bytes: 50, Cell: 8}})
	assert.NoError(t, err)
	s := &session{out: cli.NewReader(output), nullToken: "NIL", marker: "END"}
	table := &result.Table{}
	e := &execution{stmt: stmt, sink: table}
	if hasCopy {
		err = s.readCopyOutput(e)
	} else {
		err = s.readCursorOutput(e)
	}
	if err == nil {
		_, err = s.readStatus()
	}
	return engine.Response{Outcome: e.Outcome, Table: table}, err
}

func FuzzDecoder(f *testing.F) {
	f.Add(`|"|,|0|,|1s|,,,,,|f|,|on|,|{17}|,|99|`+"\n"+`|"|,|\x0000000200000019ffffffff00000011ffffffff|`+"\n"+
		"a,\"b\"\"\"\n\"x\ny\",\n\"\"\"\",\"a\\\\\\001\"\n,\"\\x00ff\"\n|\"|,|p||q|\nEND false\n", true)
	f.Add("|\"|\nColumn,Type\na,bytea\n|\"|\na\n\\x00\nNIL\n|\"|\nf\np\n|\"|\n|\"|\nEND false\n", false)
	f.Add("END true\n", true)
	f.Fuzz(func(t *testing.T, output string, hasCopy bool) {
		response, err := decodeOutput(t, strings.NewReader(output), hasCopy)
		if err != nil {
			return
		}
		assert.Contains(t, output, "END")
		for _, row := range response.Table.Rows {
			assert.Equal(t, len(row), len(response.Table.Columns))
		}
		bytewise, err := decodeOutput(t, iotest.OneByteReader(strings.NewReader(output)), hasCopy)
		assert.NoError(t, err)
		assert.Equal(t, bytewise, response)
	})
}

func FuzzReports(f *testing.F) {
	f.Add("NOTICE:  00000: n\nLOCATION:  a\nERROR:  42703: oops\nLINE 2: SELECT é\n               ^\nHINT:  h\nLOCATION:  b\n", "SELECT é")
	f.Fuzz(func(t *testing.T, stderr, sql string) {
		stmt, err := newStatement(engine.Request{SQL: sql})
		if err != nil {
			return
		}
		if failure := findFailure(stderr); failure != nil {
			if position := failure.toSQLError(stmt).Position; position < 0 || position > len(sql) {
				t.Errorf("position %d is outside the statement", position)
			}
		}
		if warnings := listServerWarnings(stderr); len(warnings) > 11 {
			t.Errorf("%d warnings exceed the limit", len(warnings))
		}
	})
}

// FuzzSettings checks that formatting is the inverse of parsing, and that no
// setting puts a line break or a psql command into a script.
func FuzzSettings(f *testing.F) {
	f.Add(`-c role=a\ b --search-path="A",b -capp.x=\\! endpoint=e -c lock_timeout=1s`)
	f.Fuzz(func(t *testing.T, text string) {
		settings, err := splitSettings(text)
		if err != nil || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
			return
		}
		for _, s := range settings {
			reparsed, err := splitSettings(s.format())
			if err != nil || len(reparsed) != 1 || reparsed[0] != s {
				t.Fatalf("%+v was read back as %+v, %v", s, reparsed, err)
			}
		}
		parsed, _ := parseSessionSettings(engine.Options{}.With(settingsOption, text))
		for _, statement := range parsed.statements {
			assert.NotContains(t, strings.ReplaceAll(statement, `\x`, ""), `\`, "\n", ";")
		}
	})
}
