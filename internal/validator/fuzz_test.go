package validator_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/validatortest"
)

// assertInvariants checks what must hold for any text. The module in crosscheck adds other parsers' opinions.
func assertInvariants(t *testing.T, dbType, sql string) {
	t.Helper()
	stmt, err := validator.Parse(validatortest.GetDialect(t, dbType), sql, nil)
	if err != nil {
		if fault.From(err).Hint == "" {
			t.Errorf("%s: %q: no hint for %v", dbType, sql, err)
		}
		return
	}
	if again := accept(t, dbType, stmt.SQL); !slices.Equal(again.Tokens, stmt.Tokens) {
		t.Errorf("%s: %q: the text that would run has other tokens", dbType, sql)
	}
	assertTreeIsComplete(t, stmt)
}

func TestInvariantsHoldForMutations(t *testing.T) {
	m, r := validatortest.NewMutator(t, "testdata"), rand.New(rand.NewPCG(11, 12))
	for i := 0; i < 40_000 && !t.Failed(); i++ {
		dbType, sql := m.Next(r)
		assertInvariants(t, dbType, sql)
	}
}

func FuzzText(f *testing.F) {
	for _, e := range append(loadExamples(f, "reads.txt"), loadExamples(f, "refusals.txt")...) {
		if e.DBType != "mariadb" {
			f.Add(uint8(slices.Index(engines.Types(), e.DBType)), e.SQL)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, sql string) {
		assertInvariants(t, engines.Types()[int(which)%len(engines)], sql)
	})
}

func FuzzTokens(f *testing.F) {
	m := validatortest.NewMutator(f, "testdata")
	f.Add(uint64(0))
	f.Fuzz(func(t *testing.T, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 0))
		for range 50 {
			dbType, sql := m.Next(r)
			assertInvariants(t, dbType, sql)
		}
	})
}
