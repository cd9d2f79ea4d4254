// Package ast is the clause-level syntax tree of one read-only statement.
//
// A [Statement] has two views of the same content. The tree starts at
// [Statement.Query]. The flat lists (Tables, Columns, Functions and so on) hold
// every reference wherever it occurs, for checks that must not miss one. Nodes
// refer to the lists by index.
//
// Every node has a span. SQL is edited by span and validated again; it is never
// printed from the tree.
package ast

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A Kind is the form of an accepted statement.
type Kind int

// The kinds of statement that only read.
const (
	QueryStatement Kind = iota // SELECT, WITH, VALUES or TABLE: usable as a subquery
	Explain                    // EXPLAIN of a query
	Show                       // SHOW or DESCRIBE
)

// None is the index of an absent element.
const None = -1

// A Span is a range of bytes in the statement's text.
type Span = lexer.Span

// An Ident is one part of a name, with quotes and escapes removed. An unquoted
// one is folded as the server folds it: lower case on PostgreSQL, upper case on
// Oracle, and as written elsewhere. What the server ignores is gone too: bytes
// past PostgreSQL's 63rd, and final spaces on SQL Server.
type Ident struct {
	Text   string
	Quoted bool
}

// A Name is a dotted name, outermost part first. The middle part of SQL
// Server's db..table is empty.
type Name struct {
	Parts []Ident
	Span
}

// Last returns the name without its qualifiers.
func (n Name) Last() Ident { return n.Parts[len(n.Parts)-1] }

// String joins the parts with dots, for messages.
func (n Name) String() string {
	texts := make([]string, len(n.Parts))
	for i, part := range n.Parts {
		texts[i] = part.Text
	}
	return strings.Join(texts, ".")
}

// A Statement is what the validator learned about one read-only statement.
type Statement struct {
	// SQL is the text up to the end of its last token: no final semicolon or
	// comment, and a space for a leading semicolon. Offsets in it are offsets in
	// the text that was validated.
	SQL    string
	Kind   Kind
	Tokens []lexer.Token // of SQL
	Syntax lexer.Syntax  // the lexical rules by which SQL was read
	// Inner is the query that is explained, or else all of SQL. Analyze is set
	// when EXPLAIN would run it.
	Inner   Span
	Analyze bool

	// Query is the root of the tree: the statement, or the query that is explained. It is nil for Show.
	Query *Query
	// JoinStyle is the engine's rule for the columns of NATURAL and USING joins.
	JoinStyle JoinStyle

	Exprs     []*Expr // every expression node
	Tables    []Table // in the order of the text
	Columns   []Column
	Functions []Function
	Stars     []Star
	Joins     []Join
	Blocks    []Block
	CTEs      []*CTE
	Types     []Name // of casts, typed literals and column definitions; the first word of each
}

// Text returns the part of SQL that span covers.
func (s *Statement) Text(span Span) string { return s.SQL[span.Start:span.End] }

// TokensIn returns the tokens that start within span.
func (s *Statement) TokensIn(span Span) []lexer.Token {
	findToken := func(offset int) int {
		index, _ := slices.BinarySearchFunc(s.Tokens, offset, func(token lexer.Token, offset int) int { return token.Start - offset })
		return index
	}
	return s.Tokens[findToken(span.Start):findToken(span.End)]
}
