package parser

import (
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/grammar"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// rules are the patterns that the parser calls.
type rules struct {
	byName map[string]*grammar.Node // for calls with a syntax of their own

	statement, cteOptions, cteTail, setOperator, values, queryTail         *grammar.Node
	selectOptions, selectTail, groupBy, afterGroupBy, orderBy              *grammar.Node
	join, fromItem, only, beforeAlias, afterAlias, reshape                 *grammar.Node
	columnAliases, functionTail, or, prefix, operand, postfix              *grammar.Node
	infix, selector, arguments, callTail, typeTail, cteHead, maybeFunction *grammar.Node
}

func compileRules(extension string) rules {
	r := grammar.Compile(standardGrammar+extension, func(name string) int { return slices.Index(primitiveNames[:], name) })
	return rules{
		byName: r, statement: r["statement"], cteOptions: r["cteOptions"], cteTail: r["cteTail"],
		setOperator: r["setOperator"], values: r["values"], queryTail: r["queryTail"],
		selectOptions: r["selectOptions"], selectTail: r["selectTail"], groupBy: r["groupBy"],
		afterGroupBy: r["afterGroupBy"], orderBy: r["orderBy"], join: r["join"], fromItem: r["fromItem"],
		only: r["only"], beforeAlias: r["beforeAlias"], afterAlias: r["afterAlias"], reshape: r["reshape"],
		columnAliases: r["columnAliases"], functionTail: r["functionTail"], or: r["or"], prefix: r["prefix"],
		operand: r["operand"], postfix: r["postfix"], infix: r["infix"], selector: r["selector"],
		arguments: r["arguments"], callTail: r["callTail"], typeTail: r["typeTail"], cteHead: r["cteHead"],
		maybeFunction: r["maybeFunction"],
	}
}

// match consumes the tokens that n describes, or none. It backs up over single
// tokens only: once a primitive has recorded something, a mismatch is a syntax
// error. No text is therefore parsed twice, and time is linear.
func (p *parser) match(n *grammar.Node) bool {
	if n.Op == grammar.Literal {
		return p.accept(n.Text)
	}
	if !n.MayStartWith(p.token().Key) {
		return false
	}
	start, commits := p.pos, p.commits
	switch n.Op {
	case grammar.Primitive:
		return p.matchPrimitive(primitive(n.Index))
	case grammar.Sequence:
		for _, part := range n.Nodes {
			if p.phraseStart = start; !p.match(part) {
				return p.backtrack(start, commits)
			}
		}
	case grammar.Choice:
		return slices.ContainsFunc(n.Nodes, p.match)
	case grammar.Optional:
		p.match(n.Nodes[0])
	case grammar.Not:
		matched := p.match(n.Nodes[0])
		p.backtrack(start, commits)
		return !matched
	case grammar.Repeat:
		p.matchAll(n.Nodes[0])
		return p.pos > start
	case grammar.List:
		if !p.match(n.Nodes[0]) {
			return false
		}
		for p.accept(",") {
			if !p.match(n.Nodes[0]) {
				p.pos-- // the comma is the next item's
				break
			}
		}
	}
	return true
}

func (p *parser) backtrack(pos, commits int) bool {
	if p.commits != commits {
		p.failUnexpected()
	}
	p.pos = pos
	return false
}

// matchAll matches n for as long as that consumes tokens.
func (p *parser) matchAll(n *grammar.Node) {
	for before := ast.None; p.pos > before; p.match(n) {
		before = p.pos
	}
}

func (p *parser) require(n *grammar.Node) {
	if !p.match(n) {
		p.failUnexpected()
	}
}

// A primitive is a part of the grammar that is written in Go.
type primitive int

const (
	// These match one token, or none, and record nothing.
	aNever primitive = iota
	anIdent
	aLabel
	anAlias
	aString
	aNumber
	aVariable
	anOperator
	// These record what they read, and so commit the parser.
	anExpr
	aPredicate
	aValue
	anItem
	aSortKey
	aColumn
	aStar
	aCall
	aType
	aSubquery
	aQuery
	aJoined
	aRowName
	aTableArgument
	aDescribed
	aDatabase
	anExplained
	markAnalyze
	markShow
	// These refuse the phrase that precedes them.
	refuseLock
	refuseInto
	refuseSequence
	refuseAssignment
	refuseLink
	refuseCredentials
	refuseCode
	refuseExplain
)

var primitiveNames = [...]string{
	aNever: "never", anIdent: "ident", aLabel: "label", anAlias: "alias", aString: "string", aNumber: "number",
	aVariable: "variable", anOperator: "operator", anExpr: "expr", aPredicate: "predicate", aValue: "value",
	anItem: "item", aSortKey: "sortKey", aColumn: "column", aStar: "star", aCall: "call", aType: "type", aSubquery: "subquery",
	aQuery: "query", aJoined: "joined", aRowName: "rowName", aTableArgument: "tableArgument",
	aDescribed: "described", aDatabase: "database", anExplained: "explained", markAnalyze: "markAnalyze",
	markShow: "markShow", refuseLock: "refuseLock", refuseInto: "refuseInto", refuseSequence: "refuseSequence",
	refuseAssignment: "refuseAssignment", refuseLink: "refuseLink", refuseCredentials: "refuseCredentials",
	refuseCode: "refuseCode", refuseExplain: "refuseExplain",
}

func (p *parser) matchPrimitive(which primitive) bool {
	switch {
	case which >= refuseLock:
		p.refusePhrase(which)
	case !p.atPrimitive(which):
		return false
	case which < anExpr:
		p.pos++
	default:
		p.commits++
		p.parsePrimitive(which)
	}
	return true
}

func (p *parser) atPrimitive(which primitive) bool {
	switch kind := p.token().Kind; which {
	case aNever:
		return false
	case anIdent, aColumn, aRowName, aTableArgument, aDatabase:
		return p.atIdent()
	case aDescribed:
		return p.atIdent() || p.atStringName()
	case aLabel:
		return p.atLabel()
	case anAlias:
		return p.atAlias()
	case aString:
		return kind == lexer.String
	case aNumber:
		return kind == lexer.Number
	case aVariable:
		return kind == lexer.Variable
	case anOperator:
		return p.atOperator()
	case anExpr, aPredicate, aValue, anItem, aSortKey:
		return p.atExpr()
	case aStar:
		return p.at("*")
	case aCall:
		return p.atLabel() || p.atReservedCall()
	case aType:
		return p.atLabel()
	case aSubquery:
		return p.atSubquery()
	case aQuery, anExplained:
		return p.startsQuery(p.pos) || p.atSubquery()
	}
	return true
}

func (p *parser) parsePrimitive(which primitive) {
	switch start := p.pos; which {
	case anExpr, aSortKey:
		p.pushCapture(which, p.parseExpr())
	case aPredicate:
		p.pushCapture(which, p.parseNegation())
	case aValue:
		p.pushCapture(which, p.parseValue())
	case anItem:
		p.pushCapture(which, p.parseItem())
	case aColumn:
		p.pushCapture(which, p.newColumn(start, p.parseName()))
	case aStar:
		p.pos++
		p.pushCapture(which, p.newStar(start, ast.Star{Span: p.spanFrom(start)}))
	case aCall:
		p.pushCapture(which, p.parseCall(start, p.parseName(), false))
	case aType:
		p.parseTypeName()
	case aSubquery:
		p.pushCapture(which, p.newSubquery(start, p.parseSubquery()))
	case aQuery:
		p.pushCapture(which, p.newSubquery(start, p.parseQuery()))
	case aJoined:
		p.parseFromList()
	case aRowName:
		p.rowNames = append(p.rowNames, p.parseIdent())
	case aTableArgument:
		p.addTable(p.parsePlainTable(ast.Argument), ast.None)
	case aDescribed:
		p.addTable(p.parsePlainTable(ast.Described), ast.None)
	case aDatabase:
		p.qualifyDescribed(p.parseIdent())
	case anExplained:
		p.stmt.Query = p.parseQuery()
		p.stmt.Kind, p.stmt.Inner = ast.Explain, p.spanFrom(start)
	case markAnalyze:
		p.stmt.Analyze = true
	case markShow:
		p.stmt.Kind = ast.Show
	}
}

// startsWith reports whether one of n's alternatives starts with the very
// keyword or symbol that is next.
func (p *parser) startsWith(n *grammar.Node) bool {
	key := p.token().Key
	switch {
	case n.Op == grammar.Literal:
		return n.Text == key
	case n.Op == grammar.Primitive, !n.MayStartWith(key):
		return false
	case n.Op == grammar.Choice:
		return slices.ContainsFunc(n.Nodes, p.startsWith)
	}
	return len(n.Nodes) > 0 && p.startsWith(n.Nodes[0])
}
