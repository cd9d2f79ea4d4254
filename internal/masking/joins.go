package masking

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A resolvedField is a field of one of a statement's tables.
type resolvedField struct{ table, field int }

// checkJoins refuses, under viewsOnly, a join between views that the policy does not declare.
func (a *statementAnalysis) checkJoins() error {
	if !a.Policy.IsViewsOnly() {
		return nil
	}
	for _, j := range a.stmt.Joins {
		if !a.isDeclaredJoin(j) {
			return a.newUndeclaredJoinError(j.Start)
		}
	}
	// A subquery that compares its fields with those around it is a join too.
	for _, e := range a.stmt.Exprs {
		if e.Kind != ast.Comparison || e.Operator != "=" || e.Operands[0].Kind != ast.ColumnRef || e.Operands[1].Kind != ast.ColumnRef {
			continue
		}
		left, right := a.stmt.Columns[e.Operands[0].Index], a.stmt.Columns[e.Operands[1].Index]
		l, r := a.resolveField(left), a.resolveField(right)
		if l.table >= 0 && r.table >= 0 && a.stmt.Tables[l.table].Block != a.stmt.Tables[r.table].Block &&
			!a.hasDeclaredJoin(l.table, r.table, func(pairs [][2]int) bool { return slices.Contains(pairs, [2]int{l.field, r.field}) }) {
			return a.newUndeclaredJoinError(left.Name.Start)
		}
	}
	return nil
}

// isDeclaredJoin reports whether a join's condition holds every equality of a declared join between its two sides.
func (a *statementAnalysis) isDeclaredJoin(j ast.Join) bool {
	items := a.stmt.Blocks[j.Block].Items
	var equalities [][2]resolvedField
	for _, e := range j.Equalities {
		l, r := a.resolveField(a.stmt.Columns[e.Left]), a.resolveField(a.stmt.Columns[e.Right])
		equalities = append(equalities, [2]resolvedField{l, r}, [2]resolvedField{r, l})
	}
	for _, left := range items[:j.First] {
		for _, right := range items[j.First:j.End] {
			l, r := left.Table, right.Table
			if l == ast.None || r == ast.None || a.views[l] == nil || a.views[r] == nil {
				continue
			}
			isJoined := func(pair [2]int) bool {
				return slices.Contains(equalities, [2]resolvedField{{l, pair[0]}, {r, pair[1]}}) || slices.ContainsFunc(j.Using, func(column int) bool {
					name := a.stmt.Columns[column].Name.Last().Text
					return pair == [2]int{a.views[l].FindField(name), a.views[r].FindField(name)}
				})
			}
			if a.hasDeclaredJoin(l, r, func(pairs [][2]int) bool {
				return !slices.ContainsFunc(pairs, func(p [2]int) bool { return !isJoined(p) })
			}) {
				return true
			}
		}
	}
	return false
}

// hasDeclaredJoin reports whether accept accepts a join between two tables, whichever of them declares it.
func (a *statementAnalysis) hasDeclaredJoin(left, right int, accept func(pairs [][2]int) bool) bool {
	from, to := a.views[left], a.views[right]
	return slices.ContainsFunc(from.Joins, func(j policy.Join) bool { return j.To == to && accept(j.Pairs) }) ||
		slices.ContainsFunc(to.Joins, func(j policy.Join) bool {
			reversed := make([][2]int, len(j.Pairs))
			for i, pair := range j.Pairs {
				reversed[i] = [2]int{pair[1], pair[0]}
			}
			return j.To == from && accept(reversed)
		})
}

// resolveField returns the field that a name means. Its table is -1 if the name is not a field of a logical view.
func (a *statementAnalysis) resolveField(column ast.Column) resolvedField {
	parts := column.Name.Parts
	for block := column.Block; block != ast.None && len(parts) <= 2; block = a.stmt.Blocks[block].Parent {
		for _, item := range a.stmt.Blocks[block].Items {
			if item.Table == ast.None || a.views[item.Table] == nil || len(parts) == 2 && !strings.EqualFold(item.Name.Text, parts[0].Text) {
				continue
			}
			if index := a.views[item.Table].FindField(column.Name.Last().Text); index >= 0 {
				return resolvedField{item.Table, index}
			}
		}
	}
	return resolvedField{table: -1}
}

func (a *statementAnalysis) newUndeclaredJoinError(offset int) error {
	var declared []string
	for _, v := range a.Policy.Views() {
		for _, j := range v.Joins {
			if !slices.Contains(a.views, v) && !slices.Contains(a.views, j.To) {
				continue
			}
			var equalities []string
			for _, pair := range j.Pairs {
				equalities = append(equalities, fmt.Sprintf("%s.%s = %s.%s", v.Name, v.Fields[pair[0]].Name, j.To.Name, j.To.Fields[pair[1]].Name))
			}
			declared = append(declared, strings.Join(equalities, " AND "))
		}
	}
	refusal := validator.Refuse(fault.Policy, a.stmt.SQL, offset, "the policy declares no such join")
	if len(declared) == 0 {
		return refusal.WithHint("Query these views one at a time.")
	}
	return refusal.WithHint("Join the views themselves with JOIN ... ON: %.1000s.", strings.Join(declared, "; "))
}
