// Package validatortest supplies example statements, and mutations of them, to the validator's tests.
package validatortest

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// An Example is one statement for one engine.
type Example struct {
	DBType, SQL string
	Code        fault.Code // of its refusal, in refusals.txt
}

// GetDialect returns the dialect of an engine.
func GetDialect(t testing.TB, dbType string) *validator.Dialect {
	t.Helper()
	e, err := all.Engines().Lookup(dbType)
	assert.NoError(t, err)
	return e.Describe().Dialect()
}

// LoadExamples reads a file in the format that testdata/reads.txt describes.
func LoadExamples(t testing.TB, path string) (examples []Example) {
	t.Helper()
	text, err := os.ReadFile(path)
	assert.NoError(t, err)
	var heading []string
	for line := range strings.Lines(string(text)) {
		switch line = strings.TrimRight(line, "\r\n"); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			heading = strings.Fields(strings.Trim(line, "[]"))
		default:
			for _, dbType := range all.Engines().Types() {
				if heading[0] == "all" || slices.Contains(heading, dbType) {
					examples = append(examples, Example{dbType, strings.ReplaceAll(line, "⏎", "\n"), fault.Code(heading[len(heading)-1])})
				}
			}
		}
	}
	return examples
}

// A Mutator splices the tokens of examples into accepted statements.
type Mutator struct {
	dbTypes   []string
	tokens    [][]string
	readCount int // the first readCount examples are accepted ones
}

// NewMutator loads reads.txt and refusals.txt from dir.
func NewMutator(t testing.TB, dir string) *Mutator {
	t.Helper()
	reads := LoadExamples(t, filepath.Join(dir, "reads.txt"))
	m := &Mutator{readCount: len(reads)}
	for _, e := range append(reads, LoadExamples(t, filepath.Join(dir, "refusals.txt"))...) {
		texts := strings.Fields(e.SQL)
		if tokens, err := validator.Tokens(GetDialect(t, e.DBType), e.SQL); err == nil && tokens[0].Kind != lexer.End {
			texts = nil
			for _, token := range tokens[:len(tokens)-1] {
				texts = append(texts, e.SQL[token.Start:token.End])
			}
		}
		m.dbTypes, m.tokens = append(m.dbTypes, e.DBType), append(m.tokens, texts)
	}
	return m
}

// Next returns an accepted example with one or two runs of tokens replaced.
func (m *Mutator) Next(r *rand.Rand) (dbType, sql string) {
	base := r.IntN(m.readCount)
	texts := slices.Clone(m.tokens[base])
	for range 1 + r.IntN(2) {
		donor := m.tokens[r.IntN(len(m.tokens))]
		from, at := r.IntN(len(donor)), r.IntN(len(texts)+1)
		texts = slices.Replace(texts, at, min(at+r.IntN(3), len(texts)), donor[from:min(from+r.IntN(5), len(donor))]...)
	}
	separators := append(slices.Repeat([]string{" "}, 20), "", "", "/**/", "\n")
	var joined strings.Builder
	for _, text := range texts {
		joined.WriteString(text)
		joined.WriteString(separators[r.IntN(len(separators))])
	}
	return m.dbTypes[base], joined.String()
}
