package parser

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

func (p *parser) atExpr() bool {
	switch t := p.token(); t.Kind {
	case lexer.End:
		return false
	case lexer.Symbol:
		return t.Key == "(" || p.startsWith(p.rules.prefix) || p.startsWith(p.rules.operand) || p.atPrefixOperator()
	case lexer.Word:
		return !p.is(reservedWord) || t.Key == "CASE" || p.atReservedCall() || p.startsWith(p.rules.prefix) || p.startsWith(p.rules.operand)
	}
	return true
}

func (p *parser) atOperator() bool {
	t := p.token()
	if t.Kind != lexer.Symbol || t.Key == "=>" || strings.IndexByte("(),.;[]{}:", t.Key[0]) >= 0 {
		return false
	}
	return p.syntax.Has(lexer.CustomOperators) || t.Key != "!" && strings.IndexByte("~@#`", t.Key[0]) < 0
}

func (p *parser) atPrefixOperator() bool {
	return p.syntax.Has(lexer.CustomOperators) && p.atOperator() && !p.at("*")
}

// parseValue reads one operand with its signs, casts, subscripts and fields.
func (p *parser) parseValue() *ast.Expr {
	p.enter()
	start := p.pos
	for more := true; more; {
		more = p.match(p.rules.prefix) || p.atPrefixOperator() && p.matchPrimitive(anOperator)
	}
	operandStart := p.pos
	result := p.parseSelectors(operandStart, p.parseOperand())
	p.leave()
	if operandStart > start {
		return p.newOperation(p.key(start), start, result)
	}
	return result
}

// parseSelectors reads the casts, subscripts and fields after operand. The first has a
// node of its own. The others share one Operation, so that the tree's depth stays bounded.
func (p *parser) parseSelectors(start int, operand *ast.Expr) *ast.Expr {
	first := p.parseSelector(start, operand)
	if first == nil {
		return operand
	}
	var others []*ast.Expr
	for next := p.parseSelector(p.pos); next != nil; next = p.parseSelector(p.pos) {
		others = append(others, next)
	}
	if others == nil {
		return first
	}
	return p.newOperation("", start, append([]*ast.Expr{first}, others...)...)
}

// parseSelector reads one cast, subscript or field of the operand, if any. It returns nil if none follows.
func (p *parser) parseSelector(start int, operand ...*ast.Expr) *ast.Expr {
	key, firstCapture, firstType := p.token().Key, len(p.captures), len(p.stmt.Types)
	switch {
	case p.accept("."):
		return p.parseField(start, operand)
	case !p.match(p.rules.selector):
		return nil
	case key == "::" && operand != nil:
		cast := p.newExpr(ast.Cast, start, operand...)
		cast.Index = firstType
		return cast
	}
	return p.newOperation(key, start, append(operand, p.popExprs(firstCapture)...)...)
}

func (p *parser) parseOperand() *ast.Expr {
	start, firstCapture := p.pos, len(p.captures)
	switch kind := p.token().Kind; {
	case p.match(p.rules.operand):
		return p.buildKeywordOperand(start, p.popExprs(firstCapture))
	case p.atStringName() && p.key(p.pos+1) == ".":
		return p.parseNamedOperand()
	case kind == lexer.Number, kind == lexer.String:
		p.pos++
		return p.newExpr(ast.Literal, start)
	case kind == lexer.Variable:
		p.pos++
		return p.newExpr(ast.Placeholder, start)
	case p.atSubquery():
		return p.newSubquery(start, p.parseSubquery())
	case p.accept("("):
		return p.parseParenthesized(start)
	case p.accept("CASE"):
		return p.parseCase(start)
	case !p.atIdent() && !p.atReservedCall():
		p.failUnexpected()
	}
	return p.parseNamedOperand()
}

// buildKeywordOperand returns the node for a match of the rule operand.
func (p *parser) buildKeywordOperand(start int, operands []*ast.Expr) *ast.Expr {
	key := p.key(start)
	if key == "EXISTS" {
		exists := operands[0]
		exists.Kind = ast.Exists
		exists.Span = p.spanFrom(start)
		return exists
	}
	expr := p.newOperation(key, start, operands...)
	switch last := p.tokens[p.pos-1].Kind; {
	case key == "ROW":
		expr.Kind = ast.Row
	case key == ":":
		expr.Kind = ast.Placeholder
	case key == "NULL", key == "TRUE", key == "FALSE", operands == nil && (last == lexer.String || last == lexer.Number):
		expr.Kind = ast.Literal
	}
	return expr
}

func (p *parser) newSubquery(start int, query *ast.Query) *ast.Expr {
	expr := p.newExpr(ast.Subquery, start)
	expr.Query = query
	return expr
}

func (p *parser) parseParenthesized(start int) *ast.Expr {
	var operands []*ast.Expr
	for more := !p.at(")"); more; more = p.accept(",") {
		operands = append(operands, p.parseExpr())
	}
	p.expect(")")
	if len(operands) != 1 {
		return p.newExpr(ast.Row, start, operands...)
	}
	operands[0].IsParenthesized = true
	return operands[0]
}

func (p *parser) parseCase(start int) *ast.Expr {
	var operands []*ast.Expr
	isSimple := !p.at("WHEN")
	if isSimple {
		operands = append(operands, p.parseExpr())
	}
	p.expect("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		operands = append(operands, p.parseExpr())
		p.expect("THEN")
		operands = append(operands, p.parseExpr())
	}
	if p.accept("ELSE") {
		operands = append(operands, p.parseExpr())
	}
	p.expect("END")
	if isSimple {
		return p.newOperation("CASE", start, operands...)
	}
	return p.newExpr(ast.Case, start, operands...)
}

// parseNamedOperand reads what starts with a name: a column, q.*, a call or a typed literal.
func (p *parser) parseNamedOperand() *ast.Expr {
	start := p.pos
	name := p.parseName()
	switch {
	case p.at("."):
		p.pos += 2
		return p.newStar(start, ast.Star{Qualifier: name.Parts, Span: p.spanFrom(start)})
	case p.at("(") && p.key(p.pos+1) == "+" && p.key(p.pos+2) == ")": // Oracle's outer join
	case p.at("("):
		call := p.parseCall(start, name, false)
		if p.has(TypedLiterals) && p.matchPrimitive(aString) { // as in numeric(5, 2) '1.5'
			p.stmt.Types = append(p.stmt.Types, name)
			return p.newOperation("", start, call)
		}
		return call
	case p.has(TypedLiterals) && p.matchPrimitive(aString):
		p.stmt.Types = append(p.stmt.Types, name)
		return p.newExpr(ast.Literal, start)
	}
	return p.newColumn(start, name)
}

// parseField reads what follows the dot in (x).f, (x).* and (x).method(). operand holds x, or nothing.
func (p *parser) parseField(start int, operand []*ast.Expr) *ast.Expr {
	if p.accept("*") {
		star := p.newStar(start, ast.Star{Span: p.spanFrom(p.pos - 1)})
		star.Operands = operand
		return star
	}
	if !p.atLabel() {
		p.failUnexpected()
	}
	name := p.parseSimpleName()
	if p.at("(") {
		call := p.parseCall(start, name, true)
		if operand != nil {
			call.Call.Receiver = operand[0]
		}
		return call
	}
	field := p.newColumn(start, name)
	field.Kind = ast.Field
	field.Operands = operand
	p.stmt.Columns[field.Index].Field = true
	return field
}

func (p *parser) parseTypeName() {
	p.stmt.Types = append(p.stmt.Types, p.parseName())
	p.matchAll(p.rules.typeTail)
}

// newColumn records a name that has just been read.
func (p *parser) newColumn(start int, name ast.Name) *ast.Expr {
	expr := p.addColumn(start, name)
	class := p.tokenInfos[p.pos-1].class
	if last := name.Last(); last.Quoted {
		class = p.words[lexer.Upper(last.Text)]
	}
	p.stmt.Columns[expr.Index].Indirect = class&keyAlias != 0
	return expr
}

func (p *parser) addColumn(start int, name ast.Name) *ast.Expr {
	expr := p.newExpr(ast.ColumnRef, start)
	expr.Index = len(p.stmt.Columns)
	p.stmt.Columns = append(p.stmt.Columns, ast.Column{Name: name, Block: p.block, Clause: p.clause, Scope: p.scope, Expr: expr})
	return expr
}

func (p *parser) newStar(start int, star ast.Star) *ast.Expr {
	expr := p.newExpr(ast.StarRef, start)
	expr.Index = len(p.stmt.Stars)
	p.addStar(star)
	return expr
}

func (p *parser) addStar(star ast.Star) {
	star.Block, star.Clause, star.Scope = p.block, p.clause, p.scope
	p.stmt.Stars = append(p.stmt.Stars, star)
}
