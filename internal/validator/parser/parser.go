package parser

import (
	"strings"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A parser reads one statement. It refuses by panicking with a *fault.Error,
// which [Parse] recovers.
type parser struct {
	*Dialect
	sql        string
	tokens     []lexer.Token
	tokenInfos []tokenInfo // one for each token
	checker    NameChecker
	stmt       *ast.Statement

	pos         int // of the next token
	phraseStart int // where the pattern that is being matched started
	commits     int // counts the primitives that have recorded something
	depth       int
	parseContext
	captures []capture

	references []reference
	renamed    []ast.Span  // the ranges of references whose columns a join's alias renames
	rowNames   []ast.Ident // names, other than FROM items, that qualify columns
	scalars    scalarItems
	onScopes   map[int]*ast.Scope // by index in Statement.Joins
	lastBlock  int                // the last block of the query that was parsed last
	parts      []ast.Ident        // backs the Parts of names, to save allocations
}

// A parseContext is the block, clause and scopes that enclose the next token.
type parseContext struct {
	block  int
	clause ast.Clause
	scope  *ast.Scope
	ctes   *cteScope
}

// A tokenInfo is what is computed about a token before parsing.
type tokenInfo struct {
	class      wordClass
	opensQuery bool  // for a parenthesis: it holds a query, not an expression or a join
	closing    int32 // for a parenthesis: the index of its partner
}

func newParser(d *Dialect, sql string, tokens []lexer.Token, checker NameChecker) *parser {
	p := &parser{Dialect: d, sql: sql, tokens: tokens, checker: checker, tokenInfos: make([]tokenInfo, len(tokens))}
	p.stmt = &ast.Statement{Syntax: d.syntax, JoinStyle: d.joinStyle, Blocks: append(make([]ast.Block, 0, 2), ast.Block{Parent: ast.None})}
	open, words := make([]int, 0, 16), 0
	for i, token := range tokens {
		switch {
		case token.Kind == lexer.Word || token.Kind == lexer.QuotedName:
			if p.tokenInfos[i].class = d.words[token.Key]; p.tokenInfos[i].class&reservedWord == 0 {
				words++
			}
		case token.Key == "(" || token.Key == "[" || token.Key == "{":
			if open = append(open, i); len(open) > MaxDepth {
				p.failTooDeep(i)
			}
		case len(open) > 0 && (token.Key == ")" || token.Key == "]" || token.Key == "}"):
			start := open[len(open)-1]
			open = open[:len(open)-1]
			p.tokenInfos[start] = tokenInfo{closing: int32(i), opensQuery: tokens[start].Key == "(" && p.holdsQuery(start)}
		}
	}
	if len(open) > 0 {
		p.failUnclosed(open[len(open)-1])
	}
	p.parts = make([]ast.Ident, 0, words)
	p.stmt.Columns = make([]ast.Column, 0, min(words/2+1, 64))
	return p
}

// holdsQuery tells ((SELECT 1) UNION (SELECT 2)) from ((SELECT 1) + 1) without backtracking.
func (p *parser) holdsQuery(open int) bool {
	if inner := p.tokenInfos[open+1]; inner.opensQuery {
		switch p.key(int(inner.closing) + 1) {
		case ")", "UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER", "LIMIT", "OFFSET", "FETCH", "FOR":
			return true
		}
	}
	return p.startsQuery(open + 1)
}

func (p *parser) startsQuery(i int) bool {
	key := p.key(i)
	return key == "SELECT" || key == "WITH" || key == "TABLE" && p.key(i+1) != "(" ||
		key == "VALUES" && (p.key(i+1) == "(" || p.key(i+1) == "ROW")
}

func (p *parser) parseStatement() *ast.Statement {
	if !p.match(p.rules.statement) {
		p.failNotQuery()
	}
	end := p.pos
	for p.at(";") {
		p.pos++
	}
	if p.token().Kind != lexer.End {
		if p.pos > end {
			p.failSecondStatement()
		}
		p.failUnexpected()
	}
	s := p.stmt
	s.SQL, s.Tokens = p.sql[:p.tokens[end-1].End], p.tokens[:end]
	if first := s.Tokens[0]; first.Key == ";" { // T-SQL's habit of ;WITH
		s.SQL, s.Tokens = s.SQL[:first.Start]+" "+s.SQL[first.End:], s.Tokens[1:]
	}
	s.Blocks[0].End = len(s.SQL)
	if s.Kind != ast.Explain {
		s.Inner = s.Blocks[0].Span
	}
	if exprs := p.popExprs(0); s.Kind == ast.QueryStatement {
		s.Query = exprs[0].Query
	} else {
		s.Blocks[0].Other = exprs
	}
	p.linkParents()
	p.resolveTables()
	p.resolveColumns()
	p.checkHiddenCalls()
	return s
}

func (p *parser) token() *lexer.Token { return &p.tokens[p.pos] }

func (p *parser) key(i int) string { return p.tokens[min(i, len(p.tokens)-1)].Key }

func (p *parser) at(key string) bool { return p.tokens[p.pos].Key == key }

func (p *parser) accept(key string) bool {
	found := p.at(key)
	if found {
		p.pos++
	}
	return found
}

func (p *parser) expect(key string) {
	if !p.accept(key) {
		p.failUnexpected()
	}
}

// spanFrom covers the tokens from start to the last one consumed. With none, it
// is empty and lies at the end of the token before.
func (p *parser) spanFrom(start int) ast.Span {
	end := p.tokens[p.pos-1].End
	return ast.Span{Start: min(p.tokens[start].Start, end), End: end}
}

func (p *parser) enter() {
	if p.depth++; p.depth > MaxDepth {
		p.failTooDeep(p.pos)
	}
}

func (p *parser) leave() { p.depth-- }

func (p *parser) is(class wordClass) bool { return p.tokenInfos[p.pos].class&class != 0 }

func (p *parser) atIdent() bool {
	kind := p.token().Kind
	return kind == lexer.QuotedName || kind == lexer.Word && !p.is(reservedWord)
}

// atLabel reports whether the token is a name where no keyword could be meant.
// On SQL Server a reserved word always could: it would start a second statement.
func (p *parser) atLabel() bool {
	return p.atIdent() || p.token().Kind == lexer.Word && p.has(AnyWordLabels)
}

// atAlias reports whether the token is an alias without AS.
func (p *parser) atAlias() bool { return p.atIdent() && !p.is(clauseWord) || p.atStringAlias() }

// atOutputAlias reports whether the token is a word that ends an entry of the
// select list, and so is its alias although it could start a clause or be an operator.
func (p *parser) atOutputAlias() bool {
	if p.clause != ast.SelectList || p.token().Kind != lexer.Word || p.is(reservedWord) && !p.has(BareLabels) {
		return false
	}
	next := p.key(p.pos + 1)
	return (next == "," || next == "FROM") && !p.at("INTO")
}

func (p *parser) atStringAlias() bool { return p.has(StringAliases) && p.atPlainString() }

func (p *parser) atStringName() bool { return p.has(StringNames) && p.atPlainString() }

func (p *parser) atPlainString() bool {
	t := p.token()
	return t.Kind == lexer.String && (p.sql[t.Start] == '\'' || p.sql[t.Start] == '"')
}

// parseAlias reads an optional alias.
func (p *parser) parseAlias() ast.Ident {
	switch {
	case p.accept("AS"):
		if !p.atLabel() && !p.atStringAlias() {
			p.failUnexpected()
		}
	case !p.atAlias() && !p.atOutputAlias():
		return ast.Ident{}
	}
	return p.parseIdent()
}

// parseIdent consumes a token, whose kind the caller has checked, as a name.
func (p *parser) parseIdent() ast.Ident {
	t := p.token()
	id := ast.Ident{Text: p.sql[t.Start:t.End], Quoted: t.Kind != lexer.Word}
	switch {
	case id.Quoted:
		var ok bool
		// UESCAPE would change what the escapes in the name mean.
		if id.Text, ok = lexer.Unquote(id.Text); !ok || p.key(p.pos+1) == "UESCAPE" {
			p.failUnexpected()
		}
	case p.has(FoldsToLower):
		id.Text = lexer.Lower(id.Text)
	case p.has(FoldsToUpper):
		id.Text = strings.ToUpper(t.Key)
	}
	const maxNameBytes = 63
	if p.has(ClipsNames) && len(id.Text) > maxNameBytes {
		end := maxNameBytes
		for !utf8.RuneStart(id.Text[end]) {
			end--
		}
		id.Text = id.Text[:end]
	}
	if p.has(TrimsNames) {
		id.Text = strings.TrimRight(id.Text, " \u3000")
	}
	p.pos++
	return id
}

// parseName reads a dotted name, whose first token the caller has checked. It stops before .*.
func (p *parser) parseName() ast.Name {
	start, first := p.pos, len(p.parts)
	p.parts = append(p.parts, p.parseIdent())
	for p.at(".") && p.key(p.pos+1) != "*" {
		p.pos++
		switch {
		case p.atLabel(), p.atStringName():
			p.parts = append(p.parts, p.parseIdent())
		case p.at(".") && p.has(EmptyNameParts) && p.key(p.pos+1) != "*":
			p.parts = append(p.parts, ast.Ident{})
		default:
			p.failUnexpected()
		}
	}
	return ast.Name{Parts: p.parts[first:len(p.parts):len(p.parts)], Span: p.spanFrom(start)}
}

// parseSimpleName reads a name of one part, whose token the caller has checked.
func (p *parser) parseSimpleName() ast.Name {
	return ast.Name{Parts: []ast.Ident{p.parseIdent()}, Span: p.spanFrom(p.pos - 1)}
}
