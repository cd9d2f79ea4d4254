package policy

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

type description struct {
	table tablePattern
	text  string
}

// IsBlocked reports whether tables.block matches table.
func (p *Policy) IsBlocked(m engine.MaskingRules, table engine.RelationName) bool {
	return slices.ContainsFunc(p.block, func(rule tablePattern) bool { return rule.matchesLoosely(m, table) })
}

// HasAllowList reports whether tables.allow is set.
func (p *Policy) HasAllowList() bool { return p.allow != nil }

// IsAllowed reports whether tables.allow is unset or matches table.
func (p *Policy) IsAllowed(m engine.MaskingRules, table engine.RelationName) bool {
	return p.allow == nil || slices.ContainsFunc(p.allow, func(rule tablePattern) bool { return rule.matchesStrictly(m, table) })
}

// MayAllow is [Policy.IsAllowed] for a name that no server has resolved, whose
// letter case is uncertain and whose schema may be empty.
func (p *Policy) MayAllow(m engine.MaskingRules, table engine.RelationName) bool {
	return p.allow == nil || slices.ContainsFunc(p.allow, func(rule tablePattern) bool {
		return rule.table.matchesLoosely(m, table.Name) && (table.Schema == "" || rule.schema.matchesLoosely(m, table.Schema))
	})
}

// IsAllowedByName reports whether tables.allow names table without a wildcard,
// which a person would not do without knowing what it shows.
func (p *Policy) IsAllowedByName(m engine.MaskingRules, table engine.RelationName) bool {
	return slices.ContainsFunc(p.allow, func(rule tablePattern) bool { return rule.table.isLiteral() && rule.matchesStrictly(m, table) })
}

// GetDescription joins the texts of tables.describe that match table.
func (p *Policy) GetDescription(m engine.MaskingRules, table engine.RelationName) string {
	var texts []string
	for _, d := range p.descriptions {
		if d.table.matchesLoosely(m, table) {
			texts = append(texts, d.text)
		}
	}
	return strings.Join(texts, " ")
}
