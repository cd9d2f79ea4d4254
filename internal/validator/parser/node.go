package parser

import (
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/grammar"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A capture is an expression that a pattern has read. Patterns build no nodes:
// their primitives push captures, which the Go function that matched the pattern pops.
type capture struct {
	expr         *ast.Expr
	primitive    primitive // which read it, and so its role in the pattern
	isDescending bool
}

func (p *parser) pushCapture(which primitive, expr *ast.Expr) {
	p.captures = append(p.captures, capture{expr, which, p.at("DESC")})
}

// popCaptures removes and returns the captures from index first. The result is valid until the next push.
func (p *parser) popCaptures(first int) []capture {
	popped := p.captures[first:]
	p.captures = p.captures[:first]
	return popped
}

// popExprs is popCaptures for a pattern whose expressions all have one role.
func (p *parser) popExprs(first int) (exprs []*ast.Expr) {
	for _, captured := range p.popCaptures(first) {
		exprs = append(exprs, captured.expr)
	}
	return exprs
}

func (p *parser) popSortKeys(first int) (keys []ast.SortKey) {
	for _, captured := range p.popCaptures(first) {
		keys = append(keys, captured.sortKey())
	}
	return keys
}

func (c capture) sortKey() ast.SortKey {
	return ast.SortKey{Expr: c.expr, IsDescending: c.isDescending}
}

// matchEach matches n for as long as that consumes tokens. It calls build after
// each match, with the indexes of the match's first token and first capture.
func (p *parser) matchEach(n *grammar.Node, build func(start, firstCapture int)) {
	for {
		start, firstCapture := p.pos, len(p.captures)
		if !p.match(n) || p.pos == start {
			return
		}
		build(start, firstCapture)
	}
}

// newExpr returns a node for the tokens from start to the last one consumed.
func (p *parser) newExpr(kind ast.ExprKind, start int, operands ...*ast.Expr) *ast.Expr {
	expr := &ast.Expr{Kind: kind, Span: p.spanFrom(start), Operands: operands}
	p.stmt.Exprs = append(p.stmt.Exprs, expr)
	return expr
}

func (p *parser) newOperation(operator string, start int, operands ...*ast.Expr) *ast.Expr {
	expr := p.newExpr(ast.Operation, start, operands...)
	expr.Operator = operator
	return expr
}

// linkParents sets Parent in every expression.
func (p *parser) linkParents() {
	for _, expr := range p.stmt.Exprs {
		for _, child := range expr.Children() {
			child.Parent = expr
		}
	}
}

// hasKeySince reports whether a token from start to the last one consumed has key.
func (p *parser) hasKeySince(start int, key string) bool {
	return slices.ContainsFunc(p.tokens[start:p.pos], func(token lexer.Token) bool { return token.Key == key })
}

// readListedNames returns the first name of each entry in the list that opens at the token with index open.
func (p *parser) readListedNames(open int) (names []ast.Ident) {
	resume := p.pos
	for p.pos = open + 1; p.pos < int(p.tokenInfos[open].closing); {
		switch {
		case p.at("("):
			p.pos = int(p.tokenInfos[p.pos].closing) + 1
		case p.pos == open+1 || p.key(p.pos-1) == ",":
			names = append(names, p.parseIdent())
		default:
			p.pos++
		}
	}
	p.pos = resume
	return names
}
