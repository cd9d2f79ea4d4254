package parser

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/grammar"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// atReservedCall reports whether a reserved word is a function here, as in LEFT(s, 1).
func (p *parser) atReservedCall() bool {
	if !p.is(reservedWord) || p.key(p.pos+1) != "(" {
		return false
	}
	key := p.token().Key
	return p.is(knownFunction) || p.rules.byName[key] != nil || p.checker.IsDeniedFunction(key)
}

// parseCall reads the arguments and the clauses that follow a function's name. A
// method is called on the value before it.
func (p *parser) parseCall(start int, name ast.Name, method bool) *ast.Expr {
	known := p.isKnown(name, method) && (p.tokenInfos[p.pos-1].class&spaceSensitiveFunction == 0 || p.isAdjacentCall(name))
	hasReceiver := len(name.Parts) > 1 && p.has(Methods) && !known
	// In t.column.method(), checkBareCalls proves that the receiver is no package.
	if last := len(name.Parts) - 1; hasReceiver && last > 1 && p.has(BareCalls) {
		known = p.isKnown(ast.Name{Parts: name.Parts[last:]}, true)
	}
	call := &ast.Call{Function: p.addFunction(name, known)}
	if known && !hasReceiver && !method {
		call.BuiltIn = lexer.Upper(name.Last().Text)
	}
	rule := p.rules.arguments
	if hasReceiver {
		receiver := ast.Name{Parts: name.Parts[:len(name.Parts)-1], Start: name.Start, End: p.tokens[p.pos-3].End}
		call.Receiver = p.addColumn(start, receiver)
		call.Receiver.Span = receiver.Span
	} else if special := p.rules.byName[p.key(p.pos-1)]; special != nil && len(name.Parts) == 1 && !method {
		rule = special
	}
	clause := p.clause
	if clause == ast.OrderBy {
		p.clause = ast.OtherClause
	}
	arguments := p.parseArguments(call, rule)
	p.matchEach(p.rules.callTail, func(start, firstCapture int) { p.buildCallTail(call, start, p.popCaptures(firstCapture)) })
	p.clause = clause
	call.IsAggregate = call.IsDistinct || call.OrderBy != nil || call.Filter != nil || p.words[call.BuiltIn]&aggregateFunction != 0

	expr := p.newExpr(ast.FunctionCall, start, arguments...)
	expr.Call = call
	if p.key(start) == "CAST" && len(name.Parts) == 1 && !method && len(arguments) == 1 && len(expr.Children()) == 1 {
		expr.Kind = ast.Cast
		expr.Index = len(p.stmt.Types) - 1
		expr.Call = nil
	}
	return expr
}

// parseArguments reads a call's parentheses, whose content rule describes.
func (p *parser) parseArguments(call *ast.Call, rule *grammar.Node) (arguments []*ast.Expr) {
	p.expect("(")
	call.IsDistinct = p.at("DISTINCT") || p.at("UNIQUE")
	firstCapture := len(p.captures)
	p.match(rule)
	p.expect(")")
	for _, captured := range p.popCaptures(firstCapture) {
		if captured.primitive == aSortKey {
			call.OrderBy = append(call.OrderBy, captured.sortKey())
		} else {
			arguments = append(arguments, captured.expr)
		}
	}
	return arguments
}

// buildCallTail adds to call the clause that starts at the token with index start.
func (p *parser) buildCallTail(call *ast.Call, start int, captures []capture) {
	switch key := p.key(start); {
	case key == "OVER" && call.Window == nil:
		call.Window = buildWindow(captures)
	case key == "FILTER" && call.Filter == nil:
		call.Filter = captures[0].expr
	default: // WITHIN GROUP, KEEP, or a repeated clause, which no server accepts
		for _, captured := range captures {
			call.OrderBy = append(call.OrderBy, captured.sortKey())
		}
	}
}

func buildWindow(captures []capture) *ast.Window {
	window := &ast.Window{}
	for _, captured := range captures {
		switch captured.primitive {
		case aSortKey:
			window.OrderBy = append(window.OrderBy, captured.sortKey())
		case aPredicate:
			window.Frame = append(window.Frame, captured.expr)
		default:
			window.PartitionBy = append(window.PartitionBy, captured.expr)
		}
	}
	return window
}

func (p *parser) isKnown(name ast.Name, method bool) bool {
	const maxParts = 3 // schema.package.function
	if len(name.Parts) > maxParts {
		return false
	}
	key := ""
	for i, part := range name.Parts {
		// In quotes, only the folded spelling is sure to be the built-in.
		upper := lexer.Upper(part.Text)
		folded := p.has(FoldsToLower) && part.Text == lexer.Lower(upper) || p.has(FoldsToUpper) && part.Text == upper
		switch {
		case part.Quoted && !folded || part.Text == "":
			return false
		case i == 0 && len(name.Parts) > 1 && upper == p.systemSchema:
		case key == "" && !method:
			key = upper
		default:
			key += "." + upper
		}
	}
	return p.words[key]&knownFunction != 0
}

func (p *parser) addFunction(name ast.Name, known bool) ast.Function {
	function := ast.Function{Name: name, Known: known, Allowed: p.checker.IsAllowed(name)}
	if !function.Known && !function.Allowed {
		p.abortOn(p.checker.CheckUnknownCall(name))
	}
	p.stmt.Functions = append(p.stmt.Functions, function)
	return function
}

func (p *parser) checkFunction(name ast.Name) { p.abortOn(p.checker.CheckFunction(name)) }

// isAdjacentCall reports whether the server sees the parenthesis directly after name.
// [lexer.SpacedCalls] allows white space there, but no comment.
func (p *parser) isAdjacentCall(name ast.Name) bool {
	gap := p.sql[name.End:p.token().Start]
	return gap == "" || p.syntax.Has(lexer.SpacedCalls) && strings.Trim(gap, " \t\r\n") == ""
}
