package parser

import "github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"

// parseFromList reads FROM items and the joins between them. A condition belongs to
// the last join that has none, as in a JOIN b JOIN c ON x ON y.
func (p *parser) parseFromList() {
	p.enter()
	first := p.itemCount()
	leftFirst := first
	var open, unnested []int // joins that have no condition; joins that are in no other's right operand
	for p.parseFromItem(); ; {
		start, firstCapture := p.pos, len(p.captures)
		switch {
		case len(open) > 0 && (p.at("ON") || p.at("USING")):
			join := open[len(open)-1]
			open = open[:len(open)-1]
			for ; unnested[len(unnested)-1] > join; unnested = unnested[:len(unnested)-1] {
				nested := &p.stmt.Joins[unnested[len(unnested)-1]]
				nested.LeftFirst = max(nested.LeftFirst, p.stmt.Joins[join].First)
			}
			p.parseJoinCondition(join)
		case p.match(p.rules.reshape):
			p.addStar(ast.Star{Span: p.spanFrom(start), Implicit: true})
			p.rowNames = append(p.rowNames, p.parseTableAlias().Name)
			block := p.currentBlock()
			block.HasReshape = true
			block.Other = append(block.Other, p.popExprs(firstCapture)...)
		case p.accept(",") || p.match(p.rules.join):
			join := p.newJoin(start, leftFirst)
			if p.key(start) == "," && p.joinStyle != ast.CommonColumnsInPlace {
				join.LeftFirst, leftFirst = first, join.First
			}
			index := len(p.stmt.Joins)
			unnested = append(unnested, index)
			// SQLite and MySQL take a condition after CROSS JOIN too.
			if !join.Natural && !p.hasKeySince(start, "APPLY") {
				open = append(open, index)
			}
			p.stmt.Joins = append(p.stmt.Joins, join)
			p.currentBlock().Joins = append(p.currentBlock().Joins, index)
			p.parseFromItem()
			p.stmt.Joins[index].End = p.itemCount()
		default:
			p.leave()
			return
		}
	}
}

// newJoin returns the join whose keywords run from start to the last token consumed.
func (p *parser) newJoin(start, leftFirst int) ast.Join {
	join := ast.Join{
		Block: p.block, LeftFirst: leftFirst, First: p.itemCount(), Natural: p.hasKeySince(start, "NATURAL"), Span: p.spanFrom(start),
	}
	isLeft, isRight := p.hasKeySince(start, "LEFT"), p.hasKeySince(start, "RIGHT")
	switch {
	case p.hasKeySince(start, "FULL"), isLeft && isRight: // SQLite accepts LEFT RIGHT JOIN
		join.Kind = ast.FullJoin
	case isRight:
		join.Kind = ast.RightJoin
	case p.hasKeySince(start, "OUTER"), isLeft:
		join.Kind = ast.LeftJoin
	}
	return join
}

func (p *parser) itemCount() int { return len(p.currentBlock().Items) }

func (p *parser) parseJoinCondition(index int) {
	outer := p.parseContext
	p.stmt.Joins[index].End = p.itemCount()
	p.scope = p.newUncertainScope(p.block) // resolveColumns sets its range, once LeftFirst is final
	if p.onScopes == nil {
		p.onScopes = map[int]*ast.Scope{}
	}
	p.onScopes[index] = p.scope
	if p.accept("ON") {
		p.clause = ast.On
		condition := p.parseExpr()
		p.stmt.Joins[index].On = condition
		p.stmt.Joins[index].Equalities = findEqualities(condition)
	} else {
		p.clause = ast.Using
		p.parseUsingColumns(&p.stmt.Joins[index])
	}
	p.parseContext = outer
}

func findEqualities(condition *ast.Expr) (equalities []ast.Equality) {
	for _, conjunct := range condition.Conjuncts() {
		if conjunct.Kind != ast.Comparison || conjunct.Operator != "=" {
			continue
		}
		if left, right := conjunct.Operands[0], conjunct.Operands[1]; left.Kind == ast.ColumnRef && right.Kind == ast.ColumnRef {
			equalities = append(equalities, ast.Equality{Left: left.Index, Right: right.Index})
		}
	}
	return equalities
}

func (p *parser) parseUsingColumns(join *ast.Join) {
	p.expect("USING")
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		if !p.atIdent() {
			p.failUnexpected()
		}
		start := p.pos
		join.Using = append(join.Using, p.newColumn(start, p.parseName()).Index)
	}
	p.expect(")")
	if p.at("AS") {
		join.UsingAlias = p.parseAlias()
	}
}
