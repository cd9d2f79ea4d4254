package oracle

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// checkGrammar parses SQL statements and PL/SQL blocks with SQLcl's grammar,
// which knows nothing of names or types. It is skipped unless DBCLI_TEST_SQLCL
// names a directory made by `micromamba create -p FOLDER -c conda-forge sqlcl`.
func checkGrammar(t *testing.T, statements ...string) {
	t.Helper()
	prefix := os.Getenv("DBCLI_TEST_SQLCL")
	if prefix == "" {
		t.Skip("DBCLI_TEST_SQLCL names no copy of SQLcl")
	}
	const broken = "BEGIN IF 1 = 1 THEN NULL; END;" // shows that the grammar refuses something
	statements = append([]string{broken}, statements...)
	directory := t.TempDir()
	args := []string{"-cp", filepath.Join(prefix, "opt", "sqlcl", "lib", "*"), filepath.Join("testdata", "Grammar.java")}
	for i, statement := range statements {
		file := filepath.Join(directory, strconv.Itoa(i))
		if err := os.WriteFile(file, []byte(strings.TrimRight(statement, ";\n")+";"), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, file)
	}
	out, err := exec.CommandContext(t.Context(), filepath.Join(prefix, "bin", "java"), args...).Output()
	verdicts := strings.Split(strings.TrimSpace(string(out)), "\n")
	if err != nil || len(verdicts) != len(statements) {
		t.Fatalf("java: %v: %s", err, out)
	}
	for i, verdict := range verdicts {
		if (strings.TrimSpace(verdict) == "ok") == (statements[i] == broken) {
			t.Errorf("%.80s: %s", statements[i], verdict)
		}
	}
}

func TestGrammarOfScripts(t *testing.T) {
	req := enginetest.Request("SELECT 1 FROM dual")
	req.FingerprintQuery = req.SQL
	req.Precondition = "1 = 1"
	block := buildQueryBlock(req, true)
	setup, check := buildSetupBlock("TAG", "a.b"), Engine{}.Describe().SelfCheck
	statements := []string{block, setup, pingBlock, buildKillBlock("TAG"), identityQuery, check.Literals, check.Login}

	// The statements that the blocks hold as text.
	unquote := strings.NewReplacer("''", "'").Replace
	statements = append(statements,
		unquote(find(`'(EXPLAIN .*)' \|\|`, block))+req.SQL,
		unquote(find(`'(SELECT \* FROM TABLE.*)', SYS`, block)),
		unquote(find(`'(ALTER SESSION SET NLS.*)';`, block)),
		find(`'(BEGIN :piece.*)'`, block),
		getAssignedText("precondition_text", block),
		unquote(find(`'(ALTER SESSION SET CURRENT.*)';`, setup)))
	checkGrammar(t, statements...)
}

func TestGrammarOfCatalog(t *testing.T) {
	var queries []string
	_, err := Engine{}.LoadSchema(t.Context(), func(_ context.Context, sql string) (*result.Table, error) {
		queries = append(queries, sql)
		return &result.Table{}, nil
	})
	if len(queries) == 0 {
		t.Fatalf("the catalog ran no query: %v", err)
	}
	checkGrammar(t, append(queries, schemaVersionSQL)...)
}
