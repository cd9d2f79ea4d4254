package validator_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

var updateGolden = flag.Bool("update", false, "rewrite testdata/verdicts.golden")

// describeVerdict returns the error for sql, or every name that the validator reports.
func describeVerdict(t *testing.T, dbType, sql string) string {
	t.Helper()
	stmt, err := validator.Parse(getEngine(t, dbType).Describe().Dialect(), sql, nil)
	if err != nil {
		return fmt.Sprintf("%s %q", fault.From(err).Code, err.Error())
	}
	var facts []string
	for _, table := range stmt.Tables {
		facts = append(facts, fmt.Sprintf("table %q%s%s", table.Name, mark(table.MaybeCTE, "maybe"), mark(table.ColumnAliases, "renamed")))
	}
	for _, column := range stmt.Columns {
		facts = append(facts, fmt.Sprintf("column %q@%d%s%s", column.Name, column.Block, mark(column.IsWholeItem, "whole"), mark(column.MayCall, "call")))
	}
	for _, star := range stmt.Stars {
		facts = append(facts, fmt.Sprintf("star@%d%s%s", star.Block, mark(star.IsWholeItem, "whole"), mark(star.Implicit, "implicit")))
	}
	for _, function := range stmt.Functions {
		facts = append(facts, fmt.Sprintf("function %q%s", function.Name, mark(function.Known, "known")))
	}
	for _, name := range stmt.Types {
		facts = append(facts, fmt.Sprintf("type %q", name))
	}
	return strings.TrimSpace("OK " + strings.Join(facts, ", "))
}

// TestVerdictsMatchGoldenFile detects unintended changes. After an intended
// one, run it with -update and review the difference.
func TestVerdictsMatchGoldenFile(t *testing.T) {
	const path = "testdata/verdicts.golden"
	var actual []string
	for _, e := range append(loadExamples(t, "reads.txt"), loadExamples(t, "refusals.txt")...) {
		actual = append(actual, fmt.Sprintf("%s %q => %s", e.DBType, e.SQL, describeVerdict(t, e.DBType, e.SQL)))
	}
	if *updateGolden {
		if err := os.WriteFile(path, []byte(strings.Join(actual, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	golden, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := map[string]string{}
	for line := range strings.Lines(string(golden)) {
		input, verdict, _ := strings.Cut(strings.TrimRight(line, "\r\n"), `" => `)
		recorded[input] = verdict
	}
	for _, line := range actual {
		input, verdict, _ := strings.Cut(line, `" => `)
		if expected := recorded[input]; verdict != expected {
			t.Errorf("%s\"\n  actual: %s\nexpected: %s\nIf this is intended, run go test ./internal/validator -run Golden -update", input, verdict, expected)
		}
	}
}
