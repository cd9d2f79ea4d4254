package parser

import (
	"cmp"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A cteList holds the names of one WITH clause, by their upper-case text.
type cteList map[string][]cte

type cte struct {
	*ast.CTE
	position int
}

func (l cteList) add(definition *ast.CTE, position int) {
	// Few spellings of one name are kept, so that look-ups take constant time.
	const maxSpellings = 4
	if key := lexer.Upper(definition.Name.Text); len(l[key]) < maxSpellings {
		l[key] = append(l[key], cte{definition, position})
	}
}

// A cteScope is a WITH clause as seen from one of its CTEs, or from its query.
type cteScope struct {
	outer     *cteScope
	depth     int // counts it and those around it
	list      cteList
	defining  int // the position of the CTE whose body this is, or None
	recursive bool
}

// A reference is a name that is a table unless it turns out to be a CTE, which
// can be defined after its use.
type reference struct {
	ast.Table
	ctes *cteScope
}

func (p *parser) addTable(table ast.Table, item int) {
	table.Block, table.Item = p.block, item
	p.references = append(p.references, reference{table, p.ctes})
}

// qualifyDescribed applies the db of SHOW COLUMNS FROM t FROM db.
func (p *parser) qualifyDescribed(database ast.Ident) {
	name := &p.references[len(p.references)-1].Name
	name.Parts = []ast.Ident{database, name.Last()}
}

func (p *parser) resolveTables() {
	for _, renamed := range p.renamed {
		for i := renamed.Start; i < renamed.End; i++ {
			p.references[i].ColumnAliases = true
		}
	}
	// A decoration's subquery is complete before the table that it decorates.
	slices.SortStableFunc(p.references, func(a, b reference) int { return a.Name.Start - b.Name.Start })
	p.stmt.Tables = make([]ast.Table, 0, len(p.references))
	for _, ref := range p.references {
		if p.resolveCTE(&ref) {
			continue
		}
		p.abortOn(p.checker.CheckTable(ref.Table))
		if ref.Item != ast.None {
			p.stmt.Blocks[ref.Block].Items[ref.Item].Table = len(p.stmt.Tables)
		}
		p.stmt.Tables = append(p.stmt.Tables, ref.Table)
	}
}

// resolveCTE links ref to the CTE that it may mean, and reports whether it is certain not to be a table.
func (p *parser) resolveCTE(ref *reference) bool {
	if len(ref.Name.Parts) > 1 || ref.ctes == nil {
		return false
	}
	found, isCertain := p.findCTE(ref.ctes, ref.Name.Last().Text)
	switch {
	case found == nil:
		return false
	case ref.Item == ast.None:
		found.HasImplicitUse = true
	default:
		p.stmt.Blocks[ref.Block].Items[ref.Item].CTE = found
	}
	ref.MaybeCTE = !isCertain || ref.Form != ast.FromItem && ref.Form != ast.TableStatement && ref.Form != ast.InOperand
	return !ref.MaybeCTE
}

// findCTE returns the CTE that name means, or else the innermost one that it might mean, or nil.
func (p *parser) findCTE(scope *cteScope, name string) (found *ast.CTE, isCertain bool) {
	key := lexer.Upper(name)
	for inDoubt := false; scope != nil; scope = scope.outer {
		for _, c := range scope.list[key] {
			later := scope.defining != ast.None && c.position > scope.defining
			sameName := c.Name.Text == name || p.has(CTEsIgnoreCase)
			switch {
			case !scope.recursive && (later || c.position == scope.defining):
			case !sameName && p.has(FoldsToLower|FoldsToUpper):
			case !sameName, inDoubt, later && !p.has(ForwardCTEs):
				found = cmp.Or(found, c.CTE)
			default:
				return c.CTE, true
			}
		}
		inDoubt = inDoubt || scope.defining != ast.None && p.has(NestedCTEsInDoubt)
	}
	return found, false
}
