package parser

import (
	"cmp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

func (p *parser) parseFromItem() {
	isLateral := p.key(p.pos-1) == "APPLY"
	if p.at("LATERAL") && (p.is(reservedWord) || p.tokenInfos[p.pos+1].opensQuery) {
		isLateral = true
		p.pos++
	}
	start, firstCapture, outerScope := p.pos, len(p.captures), p.scope
	p.scope = p.newUncertainScope(p.block)
	switch {
	case p.atSubquery():
		if !isLateral {
			p.scope = p.scope.Parent
		}
		query := p.parseSubquery()
		item := p.parseTableAlias()
		item.Subquery = query
		p.addItem(start, item)
	case p.accept("("):
		p.parseNestedJoin(start)
	case p.match(p.rules.fromItem):
		if p.key(start) != "{" { // ODBC's braces hold a join, whose items are counted
			p.parseFunctionItem(start, ast.Ident{}, firstCapture)
		}
	case p.atReservedCall():
		p.parseTableFunction(start, p.parseName())
	default:
		p.parseNamedItem()
	}
	p.scope = outerScope
}

func (p *parser) parseNestedJoin(start int) {
	firstReference, firstItem := len(p.references), p.itemCount()
	p.parseFromList()
	p.expect(")")
	item := p.parseTableAlias()
	if item.Name.Text == "" {
		return
	}
	index := p.addItem(start, item)
	p.currentBlock().Items[index].AliasedFrom = firstItem
	p.addStar(ast.Star{Span: p.spanFrom(start), Implicit: true})
	if item.ColumnAliases != nil {
		// This range replaces those within it, so that each table is marked once.
		for len(p.renamed) > 0 && p.renamed[len(p.renamed)-1].Start >= firstReference {
			p.renamed = p.renamed[:len(p.renamed)-1]
		}
		p.renamed = append(p.renamed, ast.Span{Start: firstReference, End: len(p.references)})
	}
}

func (p *parser) parseNamedItem() {
	start, firstCapture := p.pos, len(p.captures)
	maybeFunction := p.startsWith(p.rules.maybeFunction)
	table := p.parseTableReference()
	tailStart := p.pos
	var item ast.Item
	if p.at("(") && !table.Decorated() {
		if !p.match(p.rules.afterAlias) {
			p.parseTableFunction(start, table.Name)
			return
		}
		// The hints could also be a function's arguments.
		p.checkFunction(table.Name)
	} else {
		item = p.parseTableAlias()
		table.Alias, table.ColumnAliases, table.AliasSpan = item.Name, item.ColumnAliases != nil, p.spanFrom(tailStart)
		tailStart = p.pos
	}
	p.matchAll(p.rules.afterAlias)
	table.Tail = p.spanFrom(tailStart)
	if maybeFunction {
		p.scalars.add(table.Alias.Text, nil)
	}
	item.Name = cmp.Or(table.Alias, table.Name.Last())
	item.Exprs = p.popExprs(firstCapture)
	p.addTable(table, p.addItem(start, item))
}

// parseTableReference reads a table's name with the decorations that precede an alias.
func (p *parser) parseTableReference() ast.Table {
	start := p.pos
	enclosed := p.match(p.rules.only) && p.accept("(")
	table := p.parsePlainTable(ast.FromItem)
	if enclosed {
		p.expect(")")
	}
	p.matchAll(p.rules.beforeAlias)
	table.Ref = p.spanFrom(start)
	table.AliasSpan, table.Tail = p.spanFrom(p.pos), p.spanFrom(p.pos)
	return table
}

func (p *parser) parsePlainTable(form ast.Form) ast.Table {
	if !p.atIdent() && !p.atStringName() {
		p.failUnexpected()
	}
	name := p.parseName()
	p.checkLink(name)
	return ast.Table{Name: name, Form: form, Ref: name.Span, AliasSpan: p.spanFrom(p.pos), Tail: p.spanFrom(p.pos)}
}

func (p *parser) parseTableFunction(start int, name ast.Name) {
	firstCapture := len(p.captures)
	p.pushCapture(aCall, p.parseTableCall(start, name))
	p.parseFunctionItem(start, name.Last(), firstCapture)
}

func (p *parser) parseTableCall(start int, name ast.Name) *ast.Expr {
	function := len(p.stmt.Functions)
	call := p.parseCall(start, name, false)
	if !p.stmt.Functions[function].Known && p.has(CallsMayBeTables) {
		end := p.spanFrom(p.pos)
		p.addTable(ast.Table{Name: name, Form: ast.Called, Ref: name.Span, AliasSpan: end, Tail: end}, ast.None)
		p.addStar(ast.Star{Qualifier: name.Parts, Span: name.Span, Implicit: true})
	}
	return call
}

// parseFunctionItem reads what follows the calls of a function item, which are the captures from firstCapture.
func (p *parser) parseFunctionItem(start int, name ast.Ident, firstCapture int) {
	p.match(p.rules.functionTail)
	item := p.parseTableAlias()
	var columns []string
	for _, alias := range item.ColumnAliases {
		columns = append(columns, alias.Text)
	}
	p.scalars.add(item.Name.Text, columns)
	item.Name = cmp.Or(item.Name, name)
	item.Function = true
	item.Exprs = p.popExprs(firstCapture)
	p.addItem(start, item)
}

// parseTableAlias reads an optional alias and its column list, and returns an item that has only those.
func (p *parser) parseTableAlias() ast.Item {
	item := ast.Item{Name: p.parseAlias()}
	item.HasAlias = item.Name != ast.Ident{}
	if open := p.pos; item.HasAlias && p.match(p.rules.columnAliases) {
		item.ColumnAliases = p.readListedNames(open)
	}
	return item
}

// addItem adds the item whose first token has index start to the current block, and returns its index.
func (p *parser) addItem(start int, item ast.Item) int {
	item.Span, item.Table, item.AliasedFrom = p.spanFrom(start), ast.None, ast.None
	block := p.currentBlock()
	block.Items = append(block.Items, item)
	return len(block.Items) - 1
}

func (p *parser) checkLink(name ast.Name) {
	if p.has(FourPartLinks) && len(name.Parts) > 3 {
		panic(getRefusal(refuseLink).at(p.sql, name.Span))
	}
}
