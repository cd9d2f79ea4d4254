package parser

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

func (p *parser) parseExpr() *ast.Expr {
	start := p.pos
	first := p.parseConjunction()
	var operands []*ast.Expr
	operator := "OR"
	for p.match(p.rules.or) {
		if p.key(p.pos-1) != "OR" {
			operator = p.key(p.pos - 1)
		}
		operands = append(operands, p.parseConjunction())
	}
	if operands == nil {
		return first
	}
	operands = slices.Insert(operands, 0, first)
	if operator != "OR" { // MySQL's XOR, and its ||, whose meaning depends on sql_mode
		return p.newOperation(operator, start, operands...)
	}
	return p.newExpr(ast.Or, start, operands...)
}

func (p *parser) parseConjunction() *ast.Expr {
	start := p.pos
	first := p.parseNegation()
	if !p.at("AND") {
		return first
	}
	operands := []*ast.Expr{first}
	for p.accept("AND") {
		operands = append(operands, p.parseNegation())
	}
	return p.newExpr(ast.And, start, operands...)
}

// parseNegation reads a predicate and the NOTs before it.
func (p *parser) parseNegation() *ast.Expr {
	start, count := p.pos, 0
	for p.accept("NOT") {
		count++
	}
	switch operand := p.parsePredicate(); count {
	case 0:
		return operand
	case 1:
		return p.newExpr(ast.Not, start, operand)
	default: // one node, so that the tree's depth stays bounded
		return p.newOperation("NOT", start, operand)
	}
}

// An operatorUse is an infix or postfix operator in a predicate, and the operands that follow it.
type operatorUse struct {
	start, end int // token indexes, of the operator alone for an infix one
	isPostfix  bool
	operands   []*ast.Expr
}

// parsePredicate reads values and the operators between them, up to AND or OR.
func (p *parser) parsePredicate() *ast.Expr {
	start := p.pos
	first := p.parseValue()
	var uses []operatorUse
	for !p.at(",") && !p.at(")") && !p.startsWith(p.rules.or) {
		use, firstCapture := operatorUse{start: p.pos}, len(p.captures)
		p.enter() // BETWEEN holds a predicate
		use.isPostfix = p.parseInTable() || p.match(p.rules.postfix)
		p.leave()
		if !use.isPostfix && (p.atOutputAlias() || !p.match(p.rules.infix)) {
			break
		}
		use.end = p.pos
		if !use.isPostfix {
			p.pushCapture(aValue, p.parseValue())
		}
		use.operands = p.popExprs(firstCapture)
		uses = append(uses, use)
	}
	return p.buildPredicate(start, first, uses)
}

// buildPredicate splits a predicate at its comparison. All engines agree that
// the other operators bind tighter. With more comparisons than one they do not
// agree, and the result is an Operation.
func (p *parser) buildPredicate(start int, first *ast.Expr, uses []operatorUse) *ast.Expr {
	isComparison := func(use operatorUse) bool { return !p.bindsTighterThanComparison(use) }
	index := slices.IndexFunc(uses, isComparison)
	if index < 0 || slices.ContainsFunc(uses[index+1:], isComparison) {
		return p.buildChain(start, p.pos, first, uses)
	}
	use, following := uses[index], uses[index+1:]
	kind, operator := p.classifyComparison(use)
	if kind == ast.Operation || len(following) > 0 && (kind == ast.IsNull || kind == ast.In) {
		return p.buildChain(start, p.pos, first, uses)
	}
	operands := append([]*ast.Expr{p.buildChain(start, use.start, first, uses[:index])}, use.operands...)
	last := len(operands) - 1
	switch right := operands[last]; {
	case kind == ast.IsNull:
		operands = operands[:1]
	case kind == ast.In && right.Kind == ast.Row && right.Operator == "" && !right.IsParenthesized:
		operands = append(operands[:1], right.Operands...)
		right.Operands = nil
	case kind == ast.Between && len(following) > 0:
		operands[last] = p.buildChain(use.end-1, p.pos, right, following)
		operands[last].Start = right.Start
	default:
		operands[last] = p.buildChain(use.end, p.pos, right, following)
	}
	expr := p.newExpr(kind, start, operands...)
	expr.Operator = operator
	return expr
}

// buildChain returns one Operation for the tokens from start to end, or first if there are no operators.
func (p *parser) buildChain(start, end int, first *ast.Expr, uses []operatorUse) *ast.Expr {
	if len(uses) == 0 {
		return first
	}
	chain := p.newOperation(p.key(uses[0].start), start, first)
	chain.End = p.tokens[end-1].End
	for _, use := range uses {
		chain.Operands = append(chain.Operands, use.operands...)
	}
	return chain
}

func (p *parser) bindsTighterThanComparison(use operatorUse) bool {
	switch key := p.key(use.start); key {
	case "COLLATE", "AT", "DIV", "MOD", "ESCAPE":
		return true
	case "&&", "<=>", "==": // MySQL's AND and two comparisons, but ordinary operators on PostgreSQL
		return p.syntax.Has(lexer.CustomOperators)
	case "=", "<>", "!=", "^=", "<", ">", "<=", ">=", "!<", "!>":
		return false
	}
	return p.tokens[use.start].Kind == lexer.Symbol && use.end == use.start+1
}

// classifyComparison returns the kind of node for an operator, and its normalized text.
func (p *parser) classifyComparison(use operatorUse) (ast.ExprKind, string) {
	const maxWords = 4 // IS NOT DISTINCT FROM
	var words []string
	for _, token := range p.tokens[use.start:min(use.end, use.start+maxWords)] {
		if words = append(words, token.Key); token.Key == "BETWEEN" {
			break
		}
	}
	operator := strings.Join(words, " ")
	if len(use.operands) == 1 && (operator == "IS" || operator == "IS NOT") { // SQLite reads NULL as a value
		if right := use.operands[0]; right.Kind == ast.Literal && right.Operator == "NULL" {
			return ast.IsNull, operator + " NULL"
		}
	}
	switch operator {
	case "IS NULL", "ISNULL":
		return ast.IsNull, "IS NULL"
	case "IS NOT NULL", "NOTNULL", "NOT NULL":
		return ast.IsNull, "IS NOT NULL"
	case "BETWEEN", "NOT BETWEEN":
		return ast.Between, operator
	case "IN", "NOT IN":
		if !use.isPostfix {
			return ast.In, operator
		}
	case "!=", "^=":
		return ast.Comparison, "<>"
	case "==":
		return ast.Comparison, "="
	}
	if use.isPostfix || operator == "&&" {
		return ast.Operation, operator
	}
	return ast.Comparison, operator
}

// parseInTable reads SQLite's IN t and IN f(x).
func (p *parser) parseInTable() bool {
	start := p.pos
	if !p.has(InTable) {
		return false
	}
	p.accept("NOT")
	if !p.accept("IN") || p.at("(") {
		p.pos = start
		return false
	}
	nameStart := p.pos
	table := p.parsePlainTable(ast.InOperand)
	if p.at("(") {
		p.pushCapture(aCall, p.parseTableCall(nameStart, table.Name))
		return true
	}
	p.addTable(table, ast.None)
	p.addStar(ast.Star{Qualifier: table.Name.Parts, Span: table.Ref, Implicit: true})
	return true
}
