package crosscheck

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/validatortest"
)

// crossCheck validates sql, and if it is accepted, checks that no reference
// parser finds a write in it, or a name that was not reported. It returns how
// many references could parse it.
func crossCheck(t *testing.T, dbType, sql string) (comparedCount int) {
	t.Helper()
	stmt, err := validator.Parse(validatortest.GetDialect(t, dbType), sql, nil)
	if err != nil {
		return 0
	}
	reported := listReportedNames(stmt)
	for _, read := range references[dbType] {
		r := read(stmt.SQL)
		if r == nil {
			continue
		}
		comparedCount++
		if r.writes {
			t.Errorf("%s: %q: accepted, but a reference reads it as a write", dbType, sql)
		}
		for kind, names := range map[string][]string{"table": r.tables, "column": r.columns, "function": r.functions} {
			for _, name := range names {
				if !reported[kind+" "+strings.ToLower(name)] && isWritten(stmt, kind, name) {
					t.Errorf("%s: %q: the %s %s is not reported", dbType, sql, kind, name)
				}
			}
		}
	}
	return comparedCount
}

func listReportedNames(stmt *ast.Statement) map[string]bool {
	names := map[string]bool{"column *": len(stmt.Stars) > 0}
	add := func(kind string, name ast.Ident) { names[kind+" "+strings.ToLower(name.Text)] = true }
	for _, table := range stmt.Tables {
		add("table", table.Name.Last())
	}
	for _, cte := range stmt.CTEs {
		add("table", cte.Name)
	}
	for _, column := range stmt.Columns {
		add("column", column.Name.Last())
	}
	for _, function := range stmt.Functions {
		add("function", function.Name.Last())
	}
	return names
}

// isWritten leaves out the calls that references make up for operators and keywords.
func isWritten(stmt *ast.Statement, kind, name string) bool {
	if kind != "function" {
		return true
	}
	for i, token := range stmt.Tokens[1:] {
		if before := stmt.Tokens[i]; token.Key == "(" && strings.EqualFold(strings.Trim(stmt.Text(before.Span), "\"`[]"), name) {
			return !slices.Contains([]string{"ROW", "INTERVAL", "NOT", "ANY", "SOME"}, before.Key)
		}
	}
	return false
}

func TestReferenceParsersAgree(t *testing.T) {
	m, r, comparedCounts := validatortest.NewMutator(t, "../testdata"), rand.New(rand.NewPCG(1, 2)), map[string]int{}
	for _, e := range validatortest.LoadExamples(t, "../testdata/reads.txt") {
		crossCheck(t, e.DBType, e.SQL)
	}
	for i := 0; i < 60_000 && !t.Failed(); i++ {
		dbType, sql := m.Next(r)
		comparedCounts[dbType] += crossCheck(t, dbType, sql)
	}
	for dbType := range references {
		if comparedCounts[dbType] < 200 {
			t.Errorf("%s: only %d statements were compared", dbType, comparedCounts[dbType])
		}
	}
}

func TestReferenceParsersSeeWrites(t *testing.T) {
	for dbType, readers := range references {
		for _, read := range readers {
			if !read("DELETE FROM t").writes || read("SELECT a FROM t").writes {
				t.Errorf("%s: a reference does not tell a write from a read", dbType)
			}
		}
	}
}

func FuzzReferenceParsers(f *testing.F) {
	dbTypes := []string{"postgres", "mysql", "sqlite"}
	for _, e := range validatortest.LoadExamples(f, "../testdata/reads.txt") {
		if index := slices.Index(dbTypes, e.DBType); index >= 0 {
			f.Add(uint8(index), e.SQL)
		}
	}
	f.Fuzz(func(t *testing.T, index uint8, sql string) { crossCheck(t, dbTypes[int(index)%len(dbTypes)], sql) })
}
