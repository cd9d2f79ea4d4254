package mssql

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// A token is a piece of a query as it was written.
type token struct {
	text  string
	start int
}

func (t token) is(word string) bool { return strings.EqualFold(t.text, word) }

func (t token) end() int { return t.start + len(t.text) }

func tokenize(sql string) ([]token, error) {
	spans, err := validator.Tokens(Engine{}.Describe().Dialect(), sql)
	if err != nil {
		return nil, err
	}
	tokens := make([]token, len(spans)-1) // the last only marks the end
	for i := range tokens {
		tokens[i] = token{sql[spans[i].Start:spans[i].End], spans[i].Start}
	}
	return tokens, nil
}
