package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// HasTableRules reports whether the policy has rules that a database could fail to match.
func (p *Policy) HasTableRules() bool {
	return len(p.allow)+len(p.block)+len(p.descriptions)+len(p.masks)+len(p.views) > 0
}

// FindUnusedRules returns a finding for each rule that matches none of a connection's tables.
func (p *Policy) FindUnusedRules(m engine.MaskingRules, tables []*engine.Table, connectionID string) (findings []error) {
	check := func(kind string, rule tablePattern, matches func(engine.RelationName, []engine.Column) bool) {
		if slices.ContainsFunc(tables, func(t *engine.Table) bool {
			return matches(engine.RelationName{Schema: cmp.Or(t.Schema, m.OnlySchema), Name: t.Name}, t.Columns)
		}) {
			return
		}
		if !p.viewsOnly { // a model may read the finding, and must learn no physical name
			kind += fmt.Sprintf(" %.100q", rule.written)
		}
		findings = append(findings, fault.New(fault.Policy, "%s: line %d: the %s matches nothing in %s", FileName, rule.line, kind, connectionID).
			WithHint("Check its spelling, unless it is meant for another database."))
	}
	for _, rule := range p.allow {
		check("allow rule", rule, func(name engine.RelationName, _ []engine.Column) bool { return rule.matchesStrictly(m, name) })
	}
	for _, rule := range p.block {
		check("block rule", rule, func(name engine.RelationName, _ []engine.Column) bool { return rule.matchesLoosely(m, name) })
	}
	for _, d := range p.descriptions {
		check("description", d.table, func(name engine.RelationName, _ []engine.Column) bool { return d.table.matchesLoosely(m, name) })
	}
	for _, rule := range p.masks {
		check("mask", rule.table, func(name engine.RelationName, columns []engine.Column) bool {
			return rule.table.matchesLoosely(m, name) && slices.ContainsFunc(columns, func(c engine.Column) bool { return rule.column.matchesIgnoringCase(c.Name) })
		})
	}
	return findings
}

// FindUnusedConnections returns a finding for each allowed connection that is not among ids.
func (p *Policy) FindUnusedConnections(ids []string) (findings []error) {
	for _, allowed := range p.connections {
		if !slices.ContainsFunc(ids, func(id string) bool { return words.MatchGlob(allowed, id) }) {
			findings = append(findings, fault.New(fault.Policy, "%s: connections.allow has %.60q, which matches no connection", FileName, allowed).
				WithHint("Use a profile's name, or an id from `dbcli-mcp scan`."))
		}
	}
	return findings
}
