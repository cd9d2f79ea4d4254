package lineage

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A value is what is known of an expression or a column. The zero value is unmasked.
type value struct {
	mask   policy.Mask // the strictest among its origins
	origin Origin      // one that has that mask
	// group is set if the value is exact: always that of a masked column, or NULL.
	// Without it, a masked value may also hold data that the statement chose.
	group *group
	// fields is set for a whole row.
	fields *relation
}

func (v value) isMasked() bool { return v.mask != policy.MaskNone }

// isComparable reports whether the value's mask may reveal equality.
func (v value) isComparable() bool { return v.group != nil && v.mask <= policy.MaskCredential }

// A group is a set of origins whose values share a column somewhere, so all or none
// of them must be masked at the table. Groups form a union-find structure.
type group struct {
	parent *group
	origin Origin
	// These are valid in the root.
	hasComparison bool
	// pinnedAt is the offset of a use that is safe only if the column is masked
	// at its table, or ast.None.
	pinnedAt int
}

func (g *group) findRoot() *group {
	for g.parent != nil {
		if g.parent.parent != nil {
			g.parent = g.parent.parent
		}
		g = g.parent
	}
	return g
}

// isCompared reports whether the group is compared anywhere. g may be nil.
func (g *group) isCompared() bool { return g != nil && g.findRoot().hasComparison }

// pin records a use at offset that needs the group masked at its table. g may be nil.
func (g *group) pin(offset int) {
	if g != nil && g.findRoot().pinnedAt == ast.None {
		g.findRoot().pinnedAt = offset
	}
}

func pinColumns(offset int, columns []column) {
	for _, c := range columns {
		c.group.pin(offset)
	}
}

// unite returns an exact value that is either of two exact values.
func unite(left, right value) value {
	if root, other := left.group.findRoot(), right.group.findRoot(); root != other {
		other.parent = root
		root.hasComparison = root.hasComparison || other.hasComparison
		root.pinnedAt = max(root.pinnedAt, other.pinnedAt)
	}
	if right.mask > left.mask {
		return right
	}
	return left
}

// mix returns an inexact value that may be any of values, and pins them.
func mix(offset int, values ...value) (mixed value) {
	for _, v := range values {
		v.group.pin(offset)
		if v.mask > mixed.mask {
			mixed = value{mask: v.mask, origin: v.origin}
		}
	}
	return mixed
}

func mixColumns(offset int, columns []column) (mixed value) {
	for _, c := range columns {
		mixed = mix(offset, mixed, c.value)
	}
	return mixed
}

// either returns a value that is left in some rows and right in others.
func (a *analyzer) either(offset int, left, right value) value {
	switch {
	case left.group == nil || right.group == nil:
	case left.group.findRoot() == right.group.findRoot(), left.mask == right.mask && a.haveSameTypeClass(left, right):
		return unite(left, right)
	}
	return mix(offset, left, right)
}

// embed returns a value that contains values unchanged, as a JSON object does. The
// masks of a statement's tables show through it. A view has already read the real values.
func (a *analyzer) embed(offset int, values ...value) value {
	if a.IsView {
		a.requireUnmasked(Computed, offset, values...)
	}
	return mix(offset, values...)
}

// haveSameTypeClass reports whether comparing two exact values needs no conversion
// from text, which would make unequal values equal and could quote them in a warning.
func (a *analyzer) haveSameTypeClass(left, right value) bool {
	l, r := a.getColumn(left.origin), a.getColumn(right.origin)
	return l.Text == r.Text && l.Binary == r.Binary
}

func (a *analyzer) getColumn(origin Origin) Column {
	return a.tables[origin.Table].Columns[origin.Column]
}

// requireUnmasked records a violation if any of values is masked.
func (a *analyzer) requireUnmasked(use Use, offset int, values ...value) {
	for _, v := range values {
		if v.isMasked() && a.violation == nil {
			a.violation = &Violation{Origin: v.origin, Use: use, Offset: offset}
		}
	}
}

func (a *analyzer) requireUnmaskedColumns(use Use, offset int, columns []column) {
	for _, c := range columns {
		a.requireUnmasked(use, offset, c.value)
	}
}

// requireGroupable records that v is compared with its values in other rows.
func (a *analyzer) requireGroupable(offset int, v value) {
	if v.isComparable() {
		v.group.findRoot().hasComparison = true
		return
	}
	a.requireUnmasked(Grouped, offset, v)
}

// compare records a test for equality, and reports whether it is between two comparable values.
func (a *analyzer) compare(offset int, left, right value) bool {
	switch {
	case left.group == nil || right.group == nil:
		a.requireUnmasked(Compared, offset, left, right)
	case !left.isComparable() || !right.isComparable():
		a.requireUnmasked(Grouped, offset, mix(offset, left, right))
	case !a.haveSameTypeClass(left, right):
		a.requireUnmasked(Compared, offset, left)
	default:
		a.requireGroupable(offset, left)
		a.requireGroupable(offset, right)
		return true
	}
	return false
}

// compareAndMerge is compare for USING and set operations, which also make one column of two.
func (a *analyzer) compareAndMerge(offset int, left, right value) value {
	if a.compare(offset, left, right) {
		return unite(left, right)
	}
	return mix(offset, left, right)
}

// testNull records a use that depends only on whether v is NULL. A withheld value's mask hides that too.
func (a *analyzer) testNull(offset int, v value) {
	switch {
	case v.mask == policy.MaskWithheld:
		a.requireUnmasked(Computed, offset, v)
	case v.isMasked():
		a.result.NullTested = &v.origin
	}
}

// verifyComparedGroups records a violation for a compared group that is pinned,
// or that shares a name with a reference that could not be verified.
func (a *analyzer) verifyComparedGroups() {
	for _, name := range a.unverifiedNames {
		for _, part := range name.Parts {
			key := foldName(part.Text)
			for _, g := range a.groupsByName[key] {
				g.pin(name.Start)
			}
			delete(a.groupsByName, key)
		}
	}
	for _, g := range a.groups {
		if a.uncertainNameAt > 0 {
			g.pin(a.uncertainNameAt)
		}
		if root := g.findRoot(); root.hasComparison && root.pinnedAt != ast.None && a.violation == nil {
			a.violation = &Violation{Origin: g.origin, Use: Unverified, Offset: root.pinnedAt}
		}
	}
}
