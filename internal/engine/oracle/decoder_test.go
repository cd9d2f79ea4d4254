package oracle

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// decodeLines returns the table if the output is complete and valid, and the query did not fail.
func decodeLines(limits result.Limits, lines []string) (table *result.Table, failure *queryFailure, ok bool) {
	table = &result.Table{}
	d := &decoder{req: engine.Request{Limits: limits}, sink: table}
	for _, line := range lines {
		if !d.decodeLine([]byte(strings.TrimPrefix(line, "~"))) {
			return nil, nil, false
		}
	}
	if d.state != stateEnded || d.failure != nil {
		return nil, d.failure, d.state == stateEnded
	}
	outcome, err := d.finish()
	table.Truncation = outcome.Truncation
	return table, nil, err == nil
}

// What the server truncates must decode as if the writer had seen every whole value.
func TestDecodeRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		limits := result.Limits{Rows: 1 + random.IntN(8), Bytes: 1 + random.IntN(20_000), Cell: 1 + random.IntN(3000)}
		columns := slices.Repeat([]string{"é,a"}, 1+random.IntN(3))
		expected := &result.Table{}
		writer := result.NewWriter(expected, result.NewColumns(columns), limits)
		rows := make([][]any, random.IntN(8))
		for i := range rows {
			text, null := func([]byte, int) {}, func() {}
			binary := text
			if writer.NextRow() {
				text, binary, null = writer.Text, writer.Binary, writer.Null
			}
			for range columns {
				value := []byte(strings.Repeat("\r\n~,\x00", random.IntN(3)*random.IntN(400)))
				kind := random.IntN(3)
				rows[i] = append(rows[i], []any{string(value), value, nil}[kind])
				[]func([]byte, int){text, binary, func([]byte, int) { null() }}[kind](value, len(value))
			}
		}
		out := outputBuilder{maxRows: limits.Rows, maxBytes: limits.Bytes, maxCellBytes: limits.Cell}
		out.table(columns, rows...)
		lines := out.lines()
		expected.Truncation, _ = writer.Finish()
		actual, _, _ := decodeLines(limits, lines)
		assert.Equal(t, actual, expected)
		lost := random.IntN(len(lines))
		if _, _, ok := decodeLines(limits, slices.Delete(lines, lost, lost+1)); ok {
			t.Fatalf("an output without its line %d was accepted", lost)
		}
	}
}

func listMalformedOutputs() []string {
	return []string{
		"Z1,", "x41,C,Z1", "x41,C,Z2,", "x41,C,Z1,R,", "x4,C,Z1,", "xZZ,C,Z1,", "x41,C,,Z1,", "R,Z1,", "x41,C,N,Z1,", "x41,C,R,Z1,",
		"x41,C,R,N,N,Z1,", "x41,C,R,x41,N,Z1,", "x41,C,R,x41,T2,Z1,", "x41,C,R,x4141,B1,Z1,", "x41,C,R,T-1,Z1,", "x41,C,R,N,x41,C,Z1,",
		"x41,C,M,R,N,Z1,", "x41,C,R,M,Z1,", "x41,C,P,Z1,", "P,P,x41,C,Z1,", "x41,E0,Z1,", "F,Z1,", "F,E0,Z1,", "x41,C,x41,Z1,", "x41,C,Q,Z1,", "x41,Y,Z1,", "x41,C,U,Z1,",
	}
}

func TestDecodeRefuses(t *testing.T) {
	for _, output := range listMalformedOutputs() {
		if _, _, ok := decodeLines(result.Limits{Rows: 9, Bytes: 99, Cell: 9}, []string{output}); ok {
			t.Errorf("%s was accepted", output)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, output := range append(listMalformedOutputs(), "x41,P,x41,C,x42,C,R,N,\nx00FF,B2,R,T0,x41414141,T9,M,Z2,", "x41,C,R,x41,F,x4F52412D30303934323A,E3,Z1,") {
		f.Add(output)
	}
	f.Fuzz(func(t *testing.T, output string) {
		limits := result.Limits{Rows: 2, Bytes: 20, Cell: 4}
		table, failure, ok := decodeLines(limits, strings.Split(output, "\n"))
		switch {
		case !ok:
		case (failure == nil) == (table == nil):
			t.Fatalf("got the table %v and the failure %v", table, failure)
		case failure != nil:
			if err := failure.toSQLError("SELECT é"); err.Position > len("SELECT é")+1 {
				t.Fatalf("position %d is outside the query", err.Position)
			}
		case len(table.Rows) > limits.Rows || slices.ContainsFunc(table.Rows, func(row []result.Cell) bool { return len(row) != len(table.Columns) }):
			t.Fatalf("got the misshapen table %+v", table)
		}
	})
}

func TestSQLError(t *testing.T) {
	const sql = `SELECT t.x FROM "My T" t, é, z`
	for f, expected := range map[queryFailure]engine.SQLError{
		{"ORA-00904: \"T\".\"X\": invalid identifier\nORA-06512: at \"SYS.DBMS_SQL\", line 1\nORA-06512: at line 9\n", 7}: {
			Message: `ORA-00904: "T"."X": invalid identifier`, Position: 8, Missing: engine.MissingColumn, Name: "T.X",
		},
		{"ORA-00942: no table", 16}:      {Message: "ORA-00942: no table", Position: 17, Missing: engine.MissingTable, Name: "My T"},
		{`ORA-00942: no "HR"."Z"`, 30}:   {Message: `ORA-00942: no "HR"."Z"`, Missing: engine.MissingTable, Name: "HR.Z"},
		{"ORA-00936: past the end", 999}: {Message: "ORA-00936: past the end"},
		{"ORA-20999: ours", 0}:           {Message: "ours"},
	} {
		if got := f.toSQLError(sql); *got != expected {
			t.Errorf("%+v: got %+v", f, *got)
		}
	}
}
