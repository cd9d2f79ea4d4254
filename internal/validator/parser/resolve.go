package parser

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A blockName is a name within one block, in upper case.
type blockName struct {
	block int
	name  string
}

// A nameIndex finds items and output aliases in constant time.
type nameIndex struct {
	items   map[blockName]int // the item's index, or ast.None if several have the name
	aliases map[blockName]bool
}

// resolveColumns sets Source in each column whose FROM item is certain without a catalog.
func (p *parser) resolveColumns() {
	for join, scope := range p.onScopes {
		scope.First, scope.End = p.stmt.Joins[join].LeftFirst, p.stmt.Joins[join].End
	}
	index := nameIndex{items: map[blockName]int{}, aliases: map[blockName]bool{}}
	for b, block := range p.stmt.Blocks {
		for i, item := range block.Items {
			key := blockName{b, lexer.Upper(item.Name.Text)}
			if _, isRepeated := index.items[key]; isRepeated {
				i = ast.None
			}
			index.items[key] = i
		}
		for _, item := range block.Select {
			if item.Alias.Text != "" {
				index.aliases[blockName{b, lexer.Upper(item.Alias.Text)}] = true
			}
		}
	}
	for i := range p.stmt.Columns {
		switch column := &p.stmt.Columns[i]; {
		case column.Field, column.Clause == ast.Using, column.Scope == nil:
		case len(column.Name.Parts) == 1:
			column.Source = p.findOnlyItem(column, index)
		default:
			column.Source = p.findQualifiedItem(column, index)
		}
	}
}

// findOnlyItem resolves an unqualified name, if only one item is in scope and no output alias has the name.
func (p *parser) findOnlyItem(column *ast.Column, index nameIndex) (found ast.ItemRef) {
	name := lexer.Upper(column.Name.Last().Text)
	for scope := range column.Scope.Chain() {
		if scope.Block == ast.None {
			continue
		}
		block := &p.stmt.Blocks[scope.Block]
		mayBeAlias := index.aliases[blockName{scope.Block, name}] && (scope != column.Scope || column.Clause != ast.SelectList)
		switch {
		case mayBeAlias, block.HasReshape:
			return ast.ItemRef{}
		case len(block.Items) == 0:
		case len(block.Items) > 1, found.IsResolved(), !scope.Contains(0):
			return ast.ItemRef{}
		default:
			found = ast.ItemRef{Block: scope.Block}
		}
	}
	return found
}

// findQualifiedItem resolves q.name to the innermost item named q.
func (p *parser) findQualifiedItem(column *ast.Column, index nameIndex) ast.ItemRef {
	parts := column.Name.Parts
	qualifier := parts[len(parts)-2].Text
	key := lexer.Upper(qualifier)
	for scope := range column.Scope.Chain() {
		if scope.Block == ast.None {
			break
		}
		i, found := index.items[blockName{scope.Block, key}]
		if !found {
			continue
		}
		// Another spelling, or an item that only some engines can see, may also mean an item of an outer block.
		isOutermost := scope.Parent == nil
		if i == ast.None || !isOutermost && (!scope.Contains(i) || p.stmt.Blocks[scope.Block].Items[i].Name.Text != qualifier) {
			break
		}
		return ast.ItemRef{Block: scope.Block, Item: i}
	}
	return ast.ItemRef{}
}
