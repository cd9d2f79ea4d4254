package masking

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking/lineage"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// markExemptions returns columns with the policy's decisions, which the last pass over a result must not override.
func (a *statementAnalysis) markExemptions(columns []result.Column) []result.Column {
	sourceNames := findAliasSources(a.stmt)
	marked := slices.Clone(columns)
	for i := range marked {
		column := &marked[i]
		source := sourceNames[strings.ToLower(column.Name)]
		column.IsShownByRule = a.isShownByRule(column.Name) || source != "" && a.isShownByRule(source)
		column.IsHashed = a.isHashedOutput(i, column.Name)
	}
	return marked
}

// findAliasSources maps each alias, in lower case, to the one column name that it stands for, or to "".
func findAliasSources(stmt *ast.Statement) map[string]string {
	sources := map[string]string{}
	for _, block := range stmt.Blocks {
		for _, item := range block.Select {
			alias, source := strings.ToLower(item.Alias.Text), ""
			if item.Expr.Kind == ast.ColumnRef {
				source = stmt.Columns[item.Expr.Index].Name.Last().Text
			}
			if previous, isKnown := sources[alias]; alias == "" || isKnown && previous != source {
				source = ""
			}
			sources[alias] = source
		}
	}
	return sources
}

// isShownByRule reports whether a rule with none covers name in every table, or in one that the statement reads.
func (a *statementAnalysis) isShownByRule(name string) bool {
	if !a.Policy.HasColumnRule(name) && a.Policy.Views() == nil {
		return false
	}
	isShown := func(tables []engine.RelationName, column string, isTableColumn bool) bool {
		decision, hasRule := a.Policy.FindMask(a.rules, tables, column)
		return hasRule && decision.Mask == policy.MaskNone && (isTableColumn || decision.IsExempt)
	}
	if !a.Policy.MasksCredentials() || isShown([]engine.RelationName{{}}, name, true) {
		return true
	}
	for i, access := range a.accesses {
		if access == nil {
			continue
		}
		index := access.findColumn(name)
		if index >= 0 && isShown(access.getNames(), access.Columns[index].Name, true) || isShown(access.getNames(), name, false) ||
			a.views[i] != nil && isShown([]engine.RelationName{{Name: a.views[i].Name}}, name, index >= 0) {
			return true
		}
	}
	return false
}

// isHashedOutput reports whether the result's column with this index and name can hold hashes.
func (a *statementAnalysis) isHashedOutput(index int, name string) bool {
	firstWildcard := slices.IndexFunc(a.outputs, func(output lineage.Output) bool { return output.IsWildcard })
	if firstWildcard < 0 || index < firstWildcard {
		return index < len(a.outputs) && a.outputs[index].Mask == policy.MaskHash
	}
	return slices.ContainsFunc(a.outputs[firstWildcard:], func(output lineage.Output) bool {
		return output.Mask == policy.MaskHash && strings.EqualFold(output.Name, name)
	})
}
