package ast

import (
	"iter"
	"strings"
)

// A Scope is the FROM items of one block, as seen from some clause. The names
// in that clause may also refer to the items of Parent.
type Scope struct {
	Parent *Scope
	// Block is None at the boundary of a CTE's body. Beyond it, some engines resolve
	// names where the CTE is defined and others where it is used.
	Block int
	// Items[First:End] are visible on every engine. The others, such as those
	// outside the operands of a join, are visible on some.
	First, End int
}

// Chain yields s and its ancestors, innermost first. s may be nil.
func (s *Scope) Chain() iter.Seq[*Scope] {
	return func(yield func(*Scope) bool) {
		for scope := s; scope != nil; scope = scope.Parent {
			if !yield(scope) {
				return
			}
		}
	}
}

// Contains reports whether the item with this index is visible on every engine.
func (s *Scope) Contains(item int) bool { return s.First <= item && item < s.End }

// An ItemRef identifies Blocks[Block].Items[Item]. The zero value identifies no item.
type ItemRef struct{ Block, Item int }

// IsResolved reports whether r identifies an item.
func (r ItemRef) IsResolved() bool { return r.Block > 0 }

// Item returns the item that ref identifies, or nil.
func (s *Statement) Item(ref ItemRef) *Item {
	if !ref.IsResolved() {
		return nil
	}
	return &s.Blocks[ref.Block].Items[ref.Item]
}

// ResolveColumn returns column.Source, or else finds the FROM item of an unqualified
// name. hasColumn reports whether the table with that index in Tables has the column.
//
// The result is unresolved if two items have the column, or if a subquery, CTE
// or function in a nearer scope might have it. It is meant for diagnostics: on
// an engine that prefers output aliases in some clauses, the name may mean one.
func (s *Statement) ResolveColumn(column Column, hasColumn func(table int, name Ident) bool) ItemRef {
	if column.Source.IsResolved() || column.Field || len(column.Name.Parts) > 1 || s.IsOutputAlias(column) {
		return column.Source
	}
	for scope := range column.Scope.Chain() {
		if scope.Block == None {
			break
		}
		var found ItemRef
		hasUnknownColumns := false
		for i, item := range s.Blocks[scope.Block].Items {
			switch {
			case item.Table == None || s.Tables[item.Table].ColumnAliases:
				hasUnknownColumns = true
			case !scope.Contains(i) && scope.First < scope.End, !hasColumn(item.Table, column.Name.Last()):
			case found.IsResolved():
				return ItemRef{}
			default:
				found = ItemRef{scope.Block, i}
			}
		}
		if found.IsResolved() || hasUnknownColumns {
			return found
		}
	}
	return ItemRef{}
}

// IsOutputAlias reports whether an unqualified name in GROUP BY, HAVING or ORDER BY
// equals an alias in its block's select list.
func (s *Statement) IsOutputAlias(column Column) bool {
	if len(column.Name.Parts) > 1 || column.Clause != GroupBy && column.Clause != Having && column.Clause != OrderBy {
		return false
	}
	for _, item := range s.Blocks[column.Block].Select {
		if strings.EqualFold(item.Alias.Text, column.Name.Last().Text) {
			return true
		}
	}
	return false
}
