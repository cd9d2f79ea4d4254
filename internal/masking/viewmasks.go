package masking

import (
	"errors"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking/lineage"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A handling is the most that a view does with a masked column.
type handling int

const (
	passed   handling = iota
	tested            // for NULL, in an expression that a plan may print with its value
	computed          // in an expression that may also fail, and quote it
)

// carryMasks masks the columns of view that show masked columns of its sources. It returns
// a refusal if masked values decide the view's rows or their order in a way that a statement may not.
func (s *accessResolver) carryMasks(view *tableAccess, definition *ast.Statement, sources []*tableAccess) error {
	sources = slices.Clone(sources)
	tables, hasMasks := make([]lineage.Table, len(sources)), false
	for i, source := range sources {
		if source != nil {
			view.handling = max(view.handling, source.handling)
			sources[i] = s.addUnlistedColumns(source, definition, definition.Tables[i])
			tables[i], hasMasks = newLineageTable(sources[i]), hasMasks || sources[i].hasMasks()
		}
	}
	if !hasMasks {
		return nil
	}
	result, err := lineage.Analyze(definition, tables, newLineageOptions(s.rules, true))
	if violation, ok := errors.AsType[*lineage.Violation](err); ok && !s.Policy.HidesTables() {
		source := sources[violation.Table]
		return fault.New(fault.Policy, "the rows of %.100q depend on the masked column %.200q", view.Name, source.Name+"."+source.Columns[violation.Column].Name).
			WithHint("Read the tables themselves.%s", formatLiftHint(source, violation.Column))
	}
	if err != nil || result.HasComputation && view.HasSetReturningFunction || !assignViewMasks(view, result.Outputs) {
		return newDependencyError(view.Name)
	}
	switch {
	case result.HasComputation, len(result.Compared) > 0:
		view.handling = computed
	case result.NullTested != nil:
		view.handling = max(view.handling, tested)
	}
	return nil
}

// assignViewMasks matches outputs to the view's columns by position, and reports whether that is possible.
func assignViewMasks(view *tableAccess, outputs []lineage.Output) bool {
	if !slices.ContainsFunc(outputs, func(output lineage.Output) bool { return output.Mask != policy.MaskNone }) {
		return true
	}
	for i, column := range view.Columns {
		if column.Hidden {
			continue
		}
		if len(outputs) == 0 || outputs[0].IsWildcard {
			return false
		}
		view.masks[i] = outputs[0].Mask
		// A column that also holds other values must not be compared: those values may be known.
		if view.masks[i] == policy.MaskCredential && !outputs[0].IsExact {
			view.masks[i] = policy.MaskRedact
		}
		outputs = outputs[1:]
	}
	return len(outputs) == 0
}

// addUnlistedColumns returns source with the masked columns that definition names but the catalog hides from this login.
func (s *accessResolver) addUnlistedColumns(source *tableAccess, definition *ast.Statement, table ast.Table) *tableAccess {
	for _, column := range definition.Columns {
		parts, name := column.Name.Parts, column.Name.Last().Text
		if len(parts) < 2 || parts[len(parts)-2].Text != getQualifier(table) {
			continue
		}
		if mask := s.getUnlistedMask(source, name); mask != policy.MaskNone {
			relation := *source.Relation
			relation.Columns = append(slices.Clip(relation.Columns), engine.Attribute{Name: name, Text: true, Hidden: true})
			source = &tableAccess{Relation: &relation, masks: append(slices.Clip(source.masks), mask), foldsNames: source.foldsNames}
		}
	}
	return source
}
