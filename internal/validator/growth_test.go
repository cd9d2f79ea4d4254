package validator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/parser"
)

// BenchmarkGrowth times the texts that cost most for their size, at two sizes.
// The speeds of each pair should be alike.
func BenchmarkGrowth(b *testing.B) {
	for _, c := range []struct {
		name, dbType                            string
		start, open, first, repeated, shut, end string
		depth                                   int
	}{
		{name: "tables", dbType: "postgres", first: "SELECT 1 FROM t", repeated: ",t"},
		{name: "accents", dbType: "mssql", first: "SELECT 1 FROM t", repeated: ",é"},
		{name: "calls", dbType: "postgres", first: "SELECT 1", repeated: ",f()"},
		{name: "fields", dbType: "postgres", first: "SELECT (a)", repeated: ".f"},
		{name: "signs", dbType: "postgres", first: "SELECT ", repeated: strings.Repeat("+", 62) + " ", end: "1"},
		{name: "joins", dbType: "postgres", first: "SELECT 1 FROM t", repeated: " JOIN t ON t.a=b"},
		{name: "terms", dbType: "mssql", first: "SELECT a", repeated: " ORDER BY a UNION SELECT a"},
		{name: "windows", dbType: "postgres", first: "SELECT 1 WINDOW w AS ()", repeated: ",w AS (ORDER BY a)"},
		{name: "dots", dbType: "oracle", first: "SELECT t", repeated: ".a", end: " FROM t"},
		{
			name: "CTEs", dbType: "mysql", depth: parser.MaxWithDepth,
			open: "WITH t AS (", first: "SELECT 1 FROM t", repeated: ",t", shut: ") SELECT 1",
		},
		{
			name: "renamedJoins", dbType: "postgres", depth: parser.MaxDepth - 10,
			start: "SELECT 1 FROM ", open: "(", first: "t", repeated: ",t", shut: ") j(a)",
		},
	} {
		for _, size := range []int{validator.MaxBytes / 16, validator.MaxBytes} {
			depth := c.depth * size / validator.MaxBytes
			before, after := c.start+strings.Repeat(c.open, depth)+c.first, strings.Repeat(c.shut, depth)+c.end
			sql := before + strings.Repeat(c.repeated, (size-len(before+after))/len(c.repeated)) + after
			b.Run(fmt.Sprintf("%s/%dKB", c.name, size>>10), func(b *testing.B) {
				b.SetBytes(int64(len(sql)))
				for b.Loop() {
					accept(b, c.dbType, sql)
				}
			})
		}
	}
}
