package parser

import (
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// checkHiddenCalls finds the calls that look like columns.
func (p *parser) checkHiddenCalls() {
	switch {
	case p.has(AttributeCalls):
		p.checkAttributeCalls()
	case p.has(BareCalls):
		p.checkBareCalls()
	}
}

// scalarItems are the FROM items that may be single values instead of rows.
type scalarItems struct {
	unnamed bool                // one has no alias, so the server names it, by rules of its own
	columns map[string][]string // by alias: the sorted names that are certain to be columns
}

func (s *scalarItems) add(alias string, columns []string) {
	if _, repeated := s.columns[alias]; repeated {
		columns = nil
	}
	if s.columns == nil {
		s.columns = map[string][]string{}
	}
	slices.Sort(columns)
	s.columns[alias], s.unnamed = columns, s.unnamed || alias == ""
}

// mayLack reports whether item may be a single value that has no such column.
func (s *scalarItems) mayLack(item, column string) bool {
	columns, scalar := s.columns[item]
	_, declared := slices.BinarySearch(columns, column)
	return s.unnamed || scalar && !declared
}

// checkAttributeCalls handles (x).f, and q.f where q is a function in FROM. The
// rows of tables and subqueries fit no denied function.
func (p *parser) checkAttributeCalls() {
	for i := range p.stmt.Columns {
		column := &p.stmt.Columns[i]
		parts := column.Name.Parts
		if !column.Field && (len(parts) < 2 || !p.scalars.mayLack(parts[len(parts)-2].Text, column.Name.Last().Text)) {
			continue
		}
		last := ast.Name{Parts: parts[len(parts)-1:], Span: column.Name.Span}
		if !p.isKnown(last, false) && !p.isKnown(last, true) && !p.checker.IsAllowed(last) {
			p.checkFunction(last)
			column.MayCall = true
		}
	}
}

// checkBareCalls treats a.b as a call unless a names rows of this statement, and
// a lone name as one where it cannot be a column.
func (p *parser) checkBareCalls() {
	rows, columnless := p.listRowQualifiers(), p.findColumnlessBlocks()
	for i, column := range p.stmt.Columns {
		name := column.Name
		parts, known, allowed := name.Parts, p.isKnown(name, false), p.checker.IsAllowed(name)
		// A lone built-in's name may be a stored function's too, as SCORE and RANK need arguments.
		p.stmt.Columns[i].MayCall = !allowed && !column.Field && (!known || len(parts) == 1)
		switch {
		case len(parts) == 1:
			// ORDER BY and GROUP BY may name an output.
			if columnless[column.Block] && column.Clause != ast.OrderBy && column.Clause != ast.GroupBy && !column.Field {
				p.addFunction(name, known)
			}
		case name.Last().Text == "NEXTVAL":
			panic(getRefusal(refuseSequence).at(p.sql, name.Span))
		case !rows[parts[0].Text] && (len(parts) == 2 || !rows[parts[1].Text]):
			p.addFunction(name, known)
		case !known && !allowed: // an alias must not shield a denied package
			p.checkFunction(ast.Name{Parts: parts[:len(parts)-1], Span: name.Span})
		}
	}
}

func (p *parser) listRowQualifiers() map[string]bool {
	rows := map[string]bool{}
	for _, name := range p.rowNames {
		rows[name.Text] = true
	}
	for _, block := range p.stmt.Blocks {
		for _, item := range block.Items {
			rows[item.Name.Text] = true
		}
	}
	return rows
}

// findColumnlessBlocks reports for each block whether it and those around it select
// from nothing but the one-row table. PIVOT and its kin make columns of their own.
func (p *parser) findColumnlessBlocks() []bool {
	columnless := make([]bool, len(p.stmt.Blocks))
	for i, block := range p.stmt.Blocks {
		columnless[i] = (block.Parent == ast.None || columnless[block.Parent]) && len(p.rowNames) == 0 &&
			!slices.ContainsFunc(block.Items, func(item ast.Item) bool {
				return item.Table == ast.None || p.stmt.Tables[item.Table].Name.Last().Text != p.oneRowTable
			})
	}
	return columnless
}
