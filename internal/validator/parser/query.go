package parser

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

func (p *parser) atSubquery() bool { return p.tokenInfos[p.pos].opensQuery }

func (p *parser) parseSubquery() *ast.Query {
	p.expect("(")
	query := p.parseQuery()
	p.expect(")")
	return query
}

func (p *parser) parseQuery() *ast.Query {
	p.enter()
	outer, start, query := p.parseContext, p.pos, &ast.Query{}
	if p.accept("WITH") {
		query.With = p.parseWith()
		query.WithSpan = p.spanFrom(start)
	}
	inner, bodyStart := p.parseContext, p.pos
	var term ast.Term
	for {
		p.parseContext = inner
		p.parseQueryTerm(&term)
		query.Terms = append(query.Terms, term)
		query.BodySpan = p.spanFrom(bodyStart)
		last := p.lastBlock
		query.OrderBy = p.parseOrderBy(query, last)
		p.lastBlock = last

		operator := p.pos
		if !p.match(p.rules.setOperator) {
			break
		}
		term = ast.Term{Operator: p.key(operator), All: p.key(p.pos-1) == "ALL"}
		// SQL Server lets a subquery sort a block with TOP before a set operator.
		if query.OrderBy != nil {
			p.nestLastTerm(query)
		}
	}
	last := p.lastBlock
	p.clause, p.scope = ast.OtherClause, p.newUncertainScope(last)
	p.matchEach(p.rules.queryTail, func(start, firstCapture int) {
		clause := ast.TailClause{Keyword: p.key(start), Span: p.spanFrom(start), Exprs: p.popExprs(firstCapture)}
		if clause.Keyword == "FOR" {
			clause.Keyword += " " + p.key(start+1)
		}
		query.Tail = append(query.Tail, clause)
	})
	query.Span = p.spanFrom(start)
	p.parseContext, p.lastBlock = outer, last
	p.leave()
	return query
}

// parseOrderBy reads an optional ORDER BY, whose names count as those of block.
func (p *parser) parseOrderBy(query *ast.Query, block int) []ast.SortKey {
	p.block, p.clause, p.scope = block, ast.OrderBy, p.stmt.Blocks[block].Scope
	if query.SingleBlock() == ast.None {
		p.scope = p.newUncertainScope(block)
	}
	firstCapture := len(p.captures)
	p.match(p.rules.orderBy)
	return p.popSortKeys(firstCapture)
}

// nestLastTerm moves the last term and ORDER BY into a query of their own.
func (p *parser) nestLastTerm(query *ast.Query) {
	term := &query.Terms[len(query.Terms)-1]
	nested := &ast.Query{Terms: []ast.Term{{Block: term.Block, Query: term.Query}}, OrderBy: query.OrderBy}
	if term.Query != nil {
		nested.BodySpan = term.Query.Span
	} else {
		nested.BodySpan = p.stmt.Blocks[term.Block].Span
	}
	nested.Span = ast.Span{Start: nested.BodySpan.Start, End: query.OrderBy[len(query.OrderBy)-1].Expr.End}
	term.Block, term.Query = ast.None, nested
}

// newUncertainScope returns a scope in which no item of block is visible on every engine.
func (p *parser) newUncertainScope(block int) *ast.Scope {
	return &ast.Scope{Parent: p.stmt.Blocks[block].Scope.Parent, Block: block}
}

func (p *parser) parseQueryTerm(term *ast.Term) {
	if p.at("(") {
		term.Block, term.Query = ast.None, p.parseSubquery()
		return
	}
	outer, start, index := p.parseContext, p.pos, len(p.stmt.Blocks)
	p.scope = &ast.Scope{Parent: p.scope, Block: index}
	p.stmt.Blocks = append(p.stmt.Blocks, ast.Block{Parent: p.block, Scope: p.scope})
	p.block, p.clause = index, ast.OtherClause
	switch firstCapture := len(p.captures); {
	case p.accept("SELECT"):
		p.parseSelectBlock()
	case p.accept("TABLE"):
		p.parseTableBlock(start)
	default:
		p.require(p.rules.values)
		p.currentBlock().Values = p.popExprs(firstCapture)
	}
	block := p.currentBlock()
	block.Span = p.spanFrom(start)
	block.Scope.End = len(block.Items)
	term.Block = index
	p.parseContext, p.lastBlock = outer, index
}

// currentBlock returns a pointer that is valid until another block is parsed.
func (p *parser) currentBlock() *ast.Block { return &p.stmt.Blocks[p.block] }

func (p *parser) parseTableBlock(start int) {
	firstCapture := len(p.captures)
	table := p.parseTableReference()
	table.Form, table.Ref = ast.TableStatement, p.spanFrom(start)
	p.addTable(table, p.addItem(start+1, ast.Item{Name: table.Name.Last(), Exprs: p.popExprs(firstCapture)}))
	star := p.newStar(start, ast.Star{Span: table.Ref, Implicit: true})
	p.currentBlock().Select = []ast.SelectItem{{Span: star.Span, Expr: star, ExprSpan: star.Span}}
}

func (p *parser) parseWith() (ctes []*ast.CTE) {
	recursive := p.accept("RECURSIVE") || p.has(AlwaysRecursive)
	outer, outerScope, list, depth := p.ctes, p.scope, cteList{}, 1
	if outer != nil {
		depth += outer.depth
	}
	if depth > MaxWithDepth {
		panic(Refuse(fault.TooLarge, p.sql, p.token().Start, "more than %d WITH clauses stand within each other", MaxWithDepth).
			WithHint("List the CTEs side by side, in one WITH."))
	}
	p.scope = &ast.Scope{Parent: outerScope, Block: ast.None}
	for more := true; more; more = p.accept(",") {
		p.ctes = &cteScope{outer: outer, depth: depth, list: list, defining: len(ctes), recursive: recursive}
		p.match(p.rules.cteHead)
		if !p.atIdent() {
			p.failUnexpected()
		}
		cte := &ast.CTE{Name: p.parseIdent()}
		list.add(cte, len(ctes))
		ctes = append(ctes, cte)
		p.stmt.CTEs = append(p.stmt.CTEs, cte)
		p.parseCTEDefinition(cte)
	}
	p.ctes, p.scope = &cteScope{outer: outer, depth: depth, list: list, defining: ast.None}, outerScope
	return ctes
}

// parseCTEDefinition reads what follows a CTE's name.
func (p *parser) parseCTEDefinition(cte *ast.CTE) {
	options := p.pos
	p.require(p.rules.cteOptions)
	if p.key(options) == "(" {
		cte.ColumnAliases = p.readListedNames(options)
	}
	cte.Query = p.parseSubquery()
	p.matchEach(p.rules.cteTail, func(_, firstCapture int) {
		cte.HasImplicitUse = true
		cte.Exprs = append(cte.Exprs, p.popExprs(firstCapture)...)
	})
}
