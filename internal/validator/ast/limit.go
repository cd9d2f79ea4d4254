package ast

import (
	"slices"
	"strconv"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A RowLimit is the clause that limits the number of rows in a statement's result.
type RowLimit struct {
	// Keyword is LIMIT, FETCH or TOP. It is empty if there is no such clause.
	Keyword string
	Span
	// CountSpan covers the row count: a number, an expression or ALL. It is empty
	// if the clause has none, as in FETCH FIRST ROW ONLY and LIMIT ROWS EXAMINED 9.
	CountSpan Span
	// IsConstant is set when the result has at most Count rows, and replacing the
	// text of CountSpan, if any, changes that bound. It is not set for an expression,
	// PERCENT or WITH TIES.
	IsConstant bool
	Count      uint64
	HasOffset  bool
	// InsertAt is the byte offset at which a LIMIT or FETCH clause can be added if
	// Keyword is empty: after ORDER BY and OFFSET, before FOR and OPTION.
	InsertAt int
}

// FindRowLimit returns the outermost row limit of s.Query. It looks inside
// parentheses that enclose the whole query. For Show it returns the zero value.
func (s *Statement) FindRowLimit() RowLimit {
	query := s.Query
	if query == nil {
		return RowLimit{}
	}
	for len(query.Terms) == 1 && query.Terms[0].Query != nil && query.End == query.BodySpan.End {
		query = query.Terms[0].Query
	}
	limit := RowLimit{InsertAt: query.End}
	if block := query.SingleBlock(); block != None && s.Blocks[block].Top != (Span{}) {
		s.readLimitClause(&limit, s.Blocks[block].Top)
	}
	for _, clause := range slices.Backward(query.Tail) {
		switch clause.Keyword {
		case "LIMIT", "FETCH", "OFFSET":
			s.readLimitClause(&limit, clause.Span)
		default:
			preceding := s.TokensIn(Span{Start: query.Start, End: clause.Start})
			limit.InsertAt = preceding[len(preceding)-1].End
		}
	}
	return limit
}

// readLimitClause updates limit from one LIMIT, OFFSET, FETCH or TOP clause.
func (s *Statement) readLimitClause(limit *RowLimit, clause Span) {
	tokens := s.TokensIn(clause)
	if tokens[0].Key == "OFFSET" {
		limit.HasOffset = true
		// On SQL Server, FETCH is part of the OFFSET clause.
		if tokens = tokens[findKey(tokens, "FETCH"):]; len(tokens) == 0 {
			return
		}
	}
	limit.Keyword = tokens[0].Key
	limit.Span = Span{Start: tokens[0].Start, End: clause.End}
	count := tokens[1:]
	switch comma := findKey(count, ","); {
	case limit.Keyword == "FETCH":
		count = count[findKey(count, "FIRST", "NEXT")+1:]
	case comma < len(count):
		limit.HasOffset = true
		count = count[comma+1:]
	case findKey(count, "OFFSET") < len(count):
		limit.HasOffset = true
	}
	count = count[:findKey(count, "OFFSET", "ROW", "ROWS", "PERCENT", "WITH")]
	isExact := findKey(tokens, "PERCENT", "TIES") == len(tokens)
	if len(count) == 0 {
		limit.CountSpan = Span{}
		limit.Count = 1
		limit.IsConstant = isExact && limit.Keyword == "FETCH"
		return
	}
	if len(count) == 3 && count[0].Key == "(" && count[1].Kind == lexer.Number {
		count = count[1:2]
	}
	limit.CountSpan = Span{Start: count[0].Start, End: count[len(count)-1].End}
	value, err := strconv.ParseUint(s.Text(limit.CountSpan), 10, 64)
	limit.Count = value
	limit.IsConstant = isExact && err == nil
}

// findKey returns the index of the first token outside parentheses that has one of keys, or len(tokens).
func findKey(tokens []lexer.Token, keys ...string) int {
	depth := 0
	for i, token := range tokens {
		switch {
		case token.Key == "(":
			depth++
		case token.Key == ")":
			depth--
		case depth == 0 && slices.Contains(keys, token.Key):
			return i
		}
	}
	return len(tokens)
}
