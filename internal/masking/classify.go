package masking

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking/lineage"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

func newLineageOptions(rules engine.MaskingRules, isView bool) lineage.Options {
	return lineage.Options{IsView: isView, FoldsNames: rules.Fold != nil, RowTypes: rules.RowTypes, KeepsDeclaredNames: rules.KeepsDeclaredNames}
}

func newLineageTable(access *tableAccess) lineage.Table {
	table := lineage.Table{Schema: access.Schema, Columns: make([]lineage.Column, len(access.Columns))}
	for i, attribute := range access.Columns {
		attribute.Name = access.getLabel(i)
		attribute.Key = attribute.Key && len(access.InheritanceRelations) == 0 // a child table may repeat a key
		table.Columns[i] = lineage.Column{Attribute: attribute, Mask: access.masks[i]}
		if access.System && access.masks[i] == policy.MaskCredential { // a session may choose the values of a system table
			table.Columns[i].Mask = policy.MaskRedact
		}
	}
	return table
}

// classifyUses returns how the statement uses masked columns, or refuses a use
// that would reveal a value or give a wrong answer.
func (w *rewriter) classifyUses(ctx context.Context) (*lineage.Result, error) {
	tables := make([]lineage.Table, len(w.accesses))
	tableByAccess := map[*tableAccess]lineage.Table{nil: {}}
	for i, access := range w.accesses {
		if _, isKnown := tableByAccess[access]; !isKnown {
			tableByAccess[access] = newLineageTable(access)
		}
		tables[i] = tableByAccess[access]
	}
	result, err := lineage.Analyze(w.stmt, tables, newLineageOptions(w.rules, false))
	if violation, ok := errors.AsType[*lineage.Violation](err); ok {
		return nil, w.explainViolation(ctx, violation)
	}
	if err != nil {
		return nil, newTooManyNamesError()
	}
	return result, w.checkPlanUses(result)
}

func newTooManyNamesError() error {
	return fault.New(fault.TooLarge, "the statement has too many protected tables and columns to check").WithHint("Split it into several.")
}

// checkPlanUses refuses a plan that would either quote a masked value or describe another query.
func (w *rewriter) checkPlanUses(result *lineage.Result) error {
	const problem = "is in a condition, which a plan cannot show without its values"
	switch {
	case !w.isPlan:
	case len(result.HashLookups) > 0:
		return w.newUseError(result.HashLookups[0].Origin, w.stmt.Inner.Start, problem, "Run the query itself.")
	case w.rules.PlansQuoteRows && len(result.Compared) > 0:
		return w.newUseError(result.Compared[0], w.stmt.Inner.Start, problem, "Run the query itself.")
	case w.rules.PlansQuoteRows && result.NullTested != nil:
		return w.newUseError(*result.NullTested, w.stmt.Inner.Start, problem, "Run the query itself.")
	}
	return nil
}

func (w *rewriter) explainViolation(ctx context.Context, violation *lineage.Violation) error {
	if name := violation.UnknownName; name != nil {
		if err := w.checkAttributeName(ctx, violation.Table, *name); err != nil {
			return w.withPosition(err, *name)
		}
	}
	problem := map[lineage.Use]string{
		lineage.Computed:   "cannot be used in a computation",
		lineage.Compared:   "cannot be compared in this way",
		lineage.Grouped:    "cannot be joined on, grouped by or deduplicated",
		lineage.Sorted:     "cannot be sorted by",
		lineage.Unverified: problemUnverified,
	}[violation.Use]
	step := "It can be selected, counted and tested with IS NULL."
	switch mask := w.accesses[violation.Table].masks[violation.Column]; {
	case violation.Use == lineage.Unverified:
		step = stepUnverified
	case mask == policy.MaskWithheld:
		step = "It is derived from masked values, so it can only be selected."
	case w.accesses[violation.Table].System:
	case mask != policy.MaskRedact:
		step = "It can be selected, counted, tested with IS NULL, grouped by, and compared with = to another masked column."
	case violation.Use == lineage.Grouped:
		step = "The mask hash allows that and still hides the values."
	}
	return w.newUseError(violation.Origin, violation.Offset, problem, step)
}

const (
	problemUnverified = "is compared, and also used in a way that cannot be masked afterwards"
	stepUnverified    = "Give each table an alias, and select the column as alias.column."
)

// checkAttributeName returns the server's error for alias.name, if name is not a
// function of the table's row either. A misspelled column then gets its usual error.
func (w *rewriter) checkAttributeName(ctx context.Context, table int, name ast.Name) error {
	source := w.accesses[table].SQL
	if w.views[table] != nil {
		source = "(SELECT)"
	}
	quote := w.Engine.SQLBuilder().QuoteName
	alias := quote(name.Parts[len(name.Parts)-2].Text)
	return w.runProbe(ctx, "SELECT "+alias+"."+quote(name.Last().Text)+" FROM "+source+" "+alias+" WHERE 1=0")
}

// newUseError refuses a use of origin at offset. It names the policy line that would allow it.
func (w *rewriter) newUseError(origin lineage.Origin, offset int, problem, step string) error {
	table, column := w.getTableLabel(origin.Table), w.accesses[origin.Table].getLabel(origin.Column)
	refusal := validator.Refuse(fault.Policy, w.stmt.SQL, offset, "the masked column %.200q %s", table+"."+column, problem)
	if w.views[origin.Table] != nil { // the rule would need the physical names
		return refusal.WithHint("%s A person can change its mask in %s.", step, policy.FileName)
	}
	return refusal.WithHint("%s%s", step, formatLiftHint(w.accesses[origin.Table], origin.Column))
}

// formatLiftHint returns a space and the sentence that says how to lift a column's mask, or "" if no rule can.
func formatLiftHint(access *tableAccess, column int) string {
	if access.System {
		return ""
	}
	return fmt.Sprintf(" If it holds no secret, a person can put this line in %s: mask: {%s: none}",
		policy.FileName, formatRuleKey(access.Name, access.Columns[column].Name))
}

// getTableLabel returns the name under which replies show the table with this index.
func (w *rewriter) getTableLabel(table int) string {
	if view := w.views[table]; view != nil {
		return view.Name
	}
	return w.accesses[table].Name
}

// formatRuleKey returns table.column as a key under mask in the policy file.
func formatRuleKey(table, column string) string {
	if strings.Trim(strings.ToLower(table+column), "abcdefghijklmnopqrstuvwxyz0123456789_") == "" {
		return table + "." + column
	}
	escape := strings.NewReplacer(`"`, `""`, "'", "''").Replace
	return fmt.Sprintf(`'"%s"."%s"'`, escape(table), escape(column))
}
