package policy

import (
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A Mask is what replaces a column's values. A greater Mask reveals less.
type Mask int

// The masks, in order.
const (
	MaskNone Mask = iota
	MaskHash
	// MaskCredential is the default for a credential column that no rule matches.
	MaskCredential
	MaskRedact
	// MaskWithheld is for a value computed from a masked one. It is never read,
	// since even an error or a NULL would reveal something.
	MaskWithheld
)

// String returns the mask's name in a policy file, or "" for MaskNone.
func (m Mask) String() string { return [...]string{"", "hash", "redact", "redact", "redact"}[m] }

type maskRule struct {
	table  tablePattern
	column namePattern
	mask   Mask
}

// A MaskDecision is what the rules say about one column.
type MaskDecision struct {
	Mask Mask
	// IsExempt is set if a rule that names the table and the column without wildcards
	// says none. The column then inherits no mask from another.
	IsExempt bool
}

// MasksCredentials reports whether a credential column that no rule matches gets [MaskCredential].
func (p *Policy) MasksCredentials() bool { return !p.showCredentials }

// FindMask returns the strictest of the rules for a column under each name of its table.
func (p *Policy) FindMask(m engine.MaskingRules, tableNames []engine.RelationName, column string) (decision MaskDecision, hasRule bool) {
	for _, name := range tableNames {
		if rule := p.findMaskRule(m, name, column); rule != nil {
			hasRule = true
			decision.Mask = max(decision.Mask, rule.mask)
			decision.IsExempt = decision.IsExempt || rule.table.table.isLiteral() && rule.column.isLiteral()
		}
	}
	decision.IsExempt = decision.IsExempt && decision.Mask == MaskNone
	return decision, hasRule
}

// HasColumnRule reports whether the policy chooses to show or to hash result
// columns with this name, whichever table they come from.
func (p *Policy) HasColumnRule(column string) bool {
	return p.showCredentials || slices.ContainsFunc(p.masks, func(r maskRule) bool { return r.mask <= MaskHash && r.column.matchesIgnoringCase(column) })
}

// GetFieldMask returns the mask that a rule gives a logical view's field under its logical name.
func (p *Policy) GetFieldMask(m engine.MaskingRules, view *View, field Field) Mask {
	if rule := p.findMaskRule(m, engine.RelationName{Name: view.Name}, field.Name); rule != nil {
		return rule.mask
	}
	return MaskNone
}

// findMaskRule returns the most specific rule for a column, or the stricter of equally specific ones.
func (p *Policy) findMaskRule(m engine.MaskingRules, table engine.RelationName, column string) (best *maskRule) {
	for i := range p.masks {
		rule := &p.masks[i]
		if !rule.table.matchesLoosely(m, table) || !rule.column.matchesIgnoringCase(column) {
			continue
		}
		if best == nil || slices.Compare(rule.getSpecificity(), best.getSpecificity()) > 0 {
			best = rule
		}
	}
	return best
}

func (r *maskRule) getSpecificity() []int {
	literalCount := 0
	for _, name := range []namePattern{r.table.table, r.column} {
		if name.isLiteral() {
			literalCount++
		}
	}
	return []int{literalCount, r.column.countLiteralBytes(), r.table.table.countLiteralBytes(), r.table.schema.countLiteralBytes(), int(r.mask)}
}
