package masking

import (
	"context"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// FindUnusedRules returns a finding for each rule that matches nothing in schema, the whole schema of a connection.
func (g *Enforcer) FindUnusedRules(ctx context.Context, schema *engine.Schema, connection string) (findings []error, err error) {
	p := g.Policy
	tables := slices.Clone(schema.Tables)
	for _, v := range p.Views() {
		if _, err := g.resolveViewUncached(ctx, v); fault.Is(err, fault.Policy) {
			findings = append(findings, err)
		} else if err != nil {
			return nil, err
		}
		logical := &engine.Table{Name: v.Name}
		for _, f := range v.Fields {
			logical.Columns = append(logical.Columns, engine.Column{Name: f.Name})
		}
		tables = append(tables, logical)
	}
	return append(findings, p.FindUnusedRules(g.Engine.Describe().Masking, tables, connection)...), nil
}
