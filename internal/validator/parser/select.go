package parser

import (
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/grammar"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

func (p *parser) parseSelectBlock() {
	p.matchEach(p.rules.selectOptions, p.buildSelectOption)
	p.clause = ast.SelectList
	// PostgreSQL allows an empty list.
	for more := p.at("*") || p.atExpr(); more; more = p.accept(",") {
		item := p.parseSelectItem()
		p.currentBlock().Select = append(p.currentBlock().Select, item)
	}
	p.clause = ast.OtherClause
	if p.accept("FROM") {
		p.parseFromList()
	}
	for p.parseSelectClause(p.rules.selectTail) {
	}
	p.parseSelectClause(p.rules.groupBy)
	for p.parseSelectClause(p.rules.afterGroupBy) {
	}
}

func (p *parser) buildSelectOption(start, firstCapture int) {
	block, exprs := p.currentBlock(), p.popExprs(firstCapture)
	switch key := p.key(start); {
	case key == "DISTINCT" && exprs != nil:
		block.DistinctOn = append(block.DistinctOn, exprs...)
		return
	case key == "DISTINCT", key == "DISTINCTROW", key == "UNIQUE":
		block.IsDistinct = true
	case key == "TOP":
		block.Top = p.spanFrom(start)
	}
	block.Other = append(block.Other, exprs...)
}

// parseSelectClause reads one clause that follows FROM, and reports whether rule matched one.
func (p *parser) parseSelectClause(rule *grammar.Node) bool {
	start, firstCapture, key := p.pos, len(p.captures), p.token().Key
	switch key {
	case "WHERE":
		p.clause = ast.Where
	case "GROUP":
		p.clause = ast.GroupBy
	case "HAVING":
		p.clause = ast.Having
	}
	matched := p.match(rule) && p.pos > start
	p.clause = ast.OtherClause
	switch block := p.currentBlock(); {
	case !matched:
	case key == "WHERE" && block.Where == nil:
		block.Where = p.popExprs(firstCapture)[0]
	case key == "HAVING" && block.Having == nil:
		block.Having = p.popExprs(firstCapture)[0]
	case key == "GROUP":
		block.Grouped = true
		block.GroupBySpan = p.spanFrom(start)
		block.HasGroupingSets = block.HasGroupingSets || p.hasGroupingSets(start)
		block.GroupBy = append(block.GroupBy, p.popSortKeys(firstCapture)...)
	case key == "WINDOW":
		block.Windows = append(block.Windows, p.buildNamedWindows(start, p.popCaptures(firstCapture))...)
	default:
		block.Other = append(block.Other, p.popExprs(firstCapture)...)
	}
	return matched
}

// hasGroupingSets examines the GROUP BY clause that starts at the token with index start.
func (p *parser) hasGroupingSets(start int) bool {
	for i := start; i < p.pos; i++ {
		switch key := p.key(i); {
		case key == "(":
			i = int(p.tokenInfos[i].closing)
		case key == "GROUPING" && p.key(i+1) == "SETS", key == "ROLLUP", key == "CUBE":
			return true
		}
	}
	return false
}

// buildNamedWindows splits the WINDOW clause that starts at the token with index start.
func (p *parser) buildNamedWindows(start int, captures []capture) (windows []*ast.Window) {
	end := p.pos
	for p.pos = start + 1; p.pos < end; {
		name := p.parseIdent()
		closing := int(p.tokenInfos[p.pos+1].closing)
		count, _ := slices.BinarySearchFunc(captures, p.tokens[closing].Start, func(c capture, offset int) int { return c.expr.Start - offset })
		window := buildWindow(captures[:count])
		window.Name = name
		windows, captures = append(windows, window), captures[count:]
		p.pos = closing + 2
	}
	p.pos = end
	return windows
}

func (p *parser) parseSelectItem() ast.SelectItem {
	start := p.pos
	if p.accept("*") {
		star := p.newStar(start, ast.Star{Span: p.spanFrom(start), IsWholeItem: true})
		return ast.SelectItem{Span: star.Span, Expr: star, ExprSpan: star.Span}
	}
	item := ast.SelectItem{Alias: p.parseAssignedAlias()}
	exprStart := p.pos
	item.Expr = p.parseItem()
	item.ExprSpan = p.spanFrom(exprStart)
	if item.Alias.Text == "" {
		item.Alias = p.parseAlias()
	}
	item.Span = p.spanFrom(start)
	switch item.Expr.Kind {
	case ast.StarRef:
		p.stmt.Stars[item.Expr.Index].IsWholeItem = true
	case ast.ColumnRef:
		p.stmt.Columns[item.Expr.Index].Alias = item.Alias
	}
	return item
}

// parseAssignedAlias reads the alias of SQL Server's SELECT alias = value.
func (p *parser) parseAssignedAlias() (alias ast.Ident) {
	if !p.has(AliasAssignment) || p.key(p.pos+1) != "=" {
		return alias
	}
	if p.token().Kind == lexer.Variable {
		p.phraseStart, p.pos = p.pos, p.pos+2
		p.refusePhrase(refuseAssignment)
	}
	if p.atIdent() || p.atStringAlias() {
		alias = p.parseIdent()
		p.pos++
	}
	return alias
}

// parseItem reads an expression that is a whole entry of its clause.
func (p *parser) parseItem() *ast.Expr {
	item := p.parseExpr()
	if item.Kind == ast.ColumnRef {
		p.stmt.Columns[item.Index].IsWholeItem = true
	}
	return item
}
