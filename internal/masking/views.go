package masking

import (
	"context"
	"errors"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
)

// newUnknownViewError is the same whether or not there is a table of that name, and does not repeat it.
func newUnknownViewError(p *policy.Policy) error {
	names := make([]string, len(p.Views()))
	for i, v := range p.Views() {
		names[i] = v.Name
	}
	return fault.New(fault.Policy, "there is no view of this name").WithHint("Only these exist: %.1000s. getSchema lists their fields.", strings.Join(names, ", "))
}

// resolveView returns a view's table with just the declared columns. Its errors name neither.
func (a *statementAnalysis) resolveView(ctx context.Context, v *policy.View) (*tableAccess, error) {
	newViewError := func(problem string) error {
		return fault.New(fault.Policy, "the view %.100q %s", v.Name, problem).WithHint("A person must correct line %d of %s.", v.Line, policy.FileName)
	}
	written, stored := v.GetTableNames(a.rules)
	base, err := a.lookUpTable(ctx, viewTableEntry, buildName(written.Schema, written.Name))
	if base == nil {
		base, err = a.lookUpTable(ctx, viewTableEntry, buildName(stored.Schema, stored.Name))
	}
	if _, refused := errors.AsType[*engine.SQLError](err); err != nil && !refused {
		return nil, err
	}
	if base == nil {
		return nil, newViewError("has a table that this database lacks")
	}
	if base.refusal != nil {
		return nil, newViewError("has a table that the policy cannot let through")
	}
	relation := *base.Relation
	relation.Columns = nil
	x := &tableAccess{Relation: &relation, handling: base.handling, readsUnlisted: base.readsUnlisted, foldsNames: base.foldsNames}
	for _, f := range v.Fields {
		index := base.findColumn(f.Column)
		if index < 0 {
			return nil, newViewError("has a field, " + f.Name + ", that this database lacks")
		}
		column, mask := base.Columns[index], base.masks[index]
		mask = max(mask, a.Policy.GetFieldMask(a.rules, v, f))
		column.Hidden, column.Key = false, false
		relation.Columns, x.masks, x.labels = append(relation.Columns, column), append(x.masks, mask), append(x.labels, foldLogicalName(a.rules, f.Name))
	}
	return x, nil
}

// foldLogicalName spells a logical name so that it needs no quotes.
func foldLogicalName(m engine.MaskingRules, name string) string {
	if m.Fold == nil {
		return name
	}
	return m.Fold(name)
}

// recordLogicalNames records which physical names a server's message must not show.
func (w *rewriter) recordLogicalNames(v *policy.View, x *tableAccess) {
	if w.logicalNames == nil {
		w.logicalNames = map[string]string{}
	}
	w.logicalNames[strings.ToLower(x.Name)] = v.Name
	for i, column := range x.Columns {
		if !strings.EqualFold(column.Name, x.getLabel(i)) {
			w.logicalNames[strings.ToLower(column.Name)] = x.getLabel(i)
		}
	}
}
