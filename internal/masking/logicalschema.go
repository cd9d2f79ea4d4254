package masking

import (
	"context"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
)

// describeLogicalViews describes the logical views that this database has the tables for.
// Comments and defaults are omitted, since they may hold physical names.
func (g *Enforcer) describeLogicalViews(ctx context.Context, schema *engine.Schema) (tables []*engine.Table, err error) {
	rules, described := g.Engine.Describe().Masking, map[*policy.View]*engine.Table{}
	for _, v := range g.Policy.Views() {
		x, err := g.resolveViewUncached(ctx, v)
		if fault.Is(err, fault.Policy) {
			continue
		} else if err != nil {
			return nil, err
		}
		base := &engine.Table{Rows: -1}
		if i := slices.IndexFunc(schema.Tables, func(t *engine.Table) bool { return qualifyTable(rules, t) == x.RelationName }); i >= 0 {
			base = schema.Tables[i]
		}
		table := &engine.Table{Name: foldLogicalName(rules, v.Name), InSearchPath: true, View: true, Rows: base.Rows}
		table.Comment = g.Policy.GetDescription(rules, engine.RelationName{Name: v.Name})
		labels := map[string]string{}
		for i, attribute := range x.Columns {
			column := engine.Column{Name: x.getLabel(i), Nullable: true, Mask: x.masks[i].String()}
			if j := slices.IndexFunc(base.Columns, func(c engine.Column) bool { return c.Name == attribute.Name }); j >= 0 {
				if column.Type, column.Nullable = base.Columns[j].Type, base.Columns[j].Nullable; column.Mask == "" {
					column.Enum = base.Columns[j].Enum
				}
			}
			table.Columns, labels[attribute.Name] = append(table.Columns, column), column.Name
		}
		for _, name := range base.PrimaryKey {
			table.PrimaryKey = append(table.PrimaryKey, labels[name])
		}
		if slices.Contains(table.PrimaryKey, "") {
			table.PrimaryKey = nil
		}
		tables, described[v] = append(tables, table), table
	}
	for _, v := range g.Policy.Views() {
		for _, j := range v.Joins {
			if described[v] != nil && described[j.To] != nil {
				addJoin(described[v], described[j.To], j.Pairs)
			}
		}
	}
	return tables, nil
}

func (g *Enforcer) resolveViewUncached(ctx context.Context, v *policy.View) (*tableAccess, error) {
	uncached := *g
	uncached.Cache = &Cache{}
	return uncached.newAnalysis(nil).resolveView(ctx, v)
}

// addJoin shows a join as a foreign key, which leads to a primary key if one side has it.
func addJoin(from, to *engine.Table, pairs [][2]int) {
	var own, other []string
	for _, pair := range pairs {
		own, other = append(own, from.Columns[pair[0]].Name), append(other, to.Columns[pair[1]].Name)
	}
	if slices.Equal(own, from.PrimaryKey) && !slices.Equal(other, to.PrimaryKey) {
		from, to, own, other = to, from, other, own
	}
	if !slices.ContainsFunc(from.ForeignKeys, func(key engine.ForeignKey) bool {
		return key.TargetTable == to.Name && slices.Equal(key.Columns, own) && slices.Equal(key.TargetColumns, other)
	}) {
		from.ForeignKeys = append(from.ForeignKeys, engine.ForeignKey{Columns: own, TargetTable: to.Name, TargetColumns: other})
	}
}
