package masking

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking/lineage"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// maxComparisons bounds the references to protected tables in a statement, times its names.
const maxComparisons = 1_000_000

// An edit replaces a span of the user's statement.
type edit struct {
	ast.Span
	text string
}

// A rewriter collects the edits of one statement.
type rewriter struct {
	*statementAnalysis
	*RewrittenQuery
	isPlan bool
	// trailingEdits are insertions that must follow any others at their offset.
	trailingEdits []edit
	starLists     map[ast.Span][]string // see getStarLists
	expandedStars map[int]bool          // the indexes of the stars that maskOutputs has replaced
}

// A reference is one use of a logical view, or of a table whose masked columns the statement may reach.
type reference struct {
	ast.Table
	index      int // in Statement.Tables
	access     *tableAccess
	uses       tableUses
	quotedName string // qualifies its columns
}

// rewrite masks each masked column that the statement may reach, and replaces each logical view.
//
// A column is masked at its table, so that nothing in the statement can read it. The
// exception is a column that is compared with masked columns: that is masked in the result.
func (a *statementAnalysis) rewrite(ctx context.Context, isPlan bool) (*RewrittenQuery, error) {
	w := a.newRewriter(isPlan)
	references, err := w.listReferences()
	if err != nil || len(references) == 0 {
		return w.RewrittenQuery, err
	}
	result, err := w.classifyUses(ctx)
	if err != nil {
		return nil, err
	}
	a.outputs = result.Outputs
	if err := w.loadHashKey(ctx, references); err != nil {
		return nil, err
	}
	if err := w.maskOutputs(result); err != nil {
		return nil, err
	}
	if len(result.Compared) > 0 && !w.errorsQuoteSecrets {
		w.errorsQuoteSecrets = true
		w.rewriteForDiagnosis = func() (*RewrittenQuery, error) { return a.newRewriter(true).maskTables(references, nil) }
	}
	return w.maskTables(references, result.Compared)
}

func (a *statementAnalysis) newRewriter(isPlan bool) *rewriter {
	return &rewriter{
		statementAnalysis: a, RewrittenQuery: &RewrittenQuery{SQL: a.stmt.SQL, original: a.stmt, errorsQuoteSecrets: a.routinesReadSecrets}, isPlan: isPlan,
		starLists: map[ast.Span][]string{}, expandedStars: map[int]bool{},
	}
}

// maskTables masks each column at its table unless it is in comparedOrigins, and applies all edits.
func (w *rewriter) maskTables(references []reference, comparedOrigins []lineage.Origin) (*RewrittenQuery, error) {
	compared := map[int][]lineage.Origin{}
	for _, origin := range comparedOrigins {
		compared[origin.Table] = append(compared[origin.Table], origin)
	}
	for _, ref := range references {
		w.reportMaskedColumns(ref)
		if err := w.maskTable(ref, compared[ref.index]); err != nil {
			return nil, w.withPosition(err, ref.Name)
		}
	}
	slices.Sort(w.Masked)
	w.Masked = slices.Compact(w.Masked)
	for star, lists := range w.starLists {
		w.replace(star, " "+strings.Join(lists, ", ")+" ")
	}
	return w.RewrittenQuery, w.applyEdits()
}

func (w *rewriter) listReferences() (references []reference, err error) {
	protectedCount := 0
	for i, table := range w.stmt.Tables {
		access := w.accesses[i]
		w.errorsQuoteSecrets = w.errorsQuoteSecrets || access != nil && access.handling == computed
		if access == nil || access.labels == nil && !access.isReplaced && (!access.hasMasks() || table.Form == ast.Described) {
			continue
		}
		const bytesPerComparison = 64
		protectedCount += 1 + len(getQualifier(table))/bytesPerComparison
		if protectedCount*(len(w.stmt.Columns)+len(w.stmt.Stars)+len(w.stmt.Joins)) > maxComparisons {
			return nil, newTooManyNamesError()
		}
		if w.Policy.IsStrict() && access.hasMasks() && w.hasIndexHint(table) {
			refusal := fault.New(fault.Policy, "an index hint could sort %.100q by a masked column", table.Name.String())
			return nil, w.withPosition(refusal.WithHint("Leave the hint out."), table.Name)
		}
		ref := reference{table, i, access, findUses(w.stmt, table, access), w.quote(getQualifier(table))}
		if w.views[i] == nil && !access.isReplaced && ref.uses.isEmpty() {
			continue
		}
		if err := w.checkReplaceable(ref); err != nil {
			return nil, w.withPosition(err, table.Name)
		}
		references = append(references, ref)
	}
	return references, nil
}

func (w *rewriter) hasIndexHint(table ast.Table) bool {
	if _, hints, found := strings.Cut(strings.ReplaceAll(w.stmt.SQL, "--+", "/*+"), "/*+"); found && strings.Contains(strings.ToUpper(hints), "INDEX") {
		return true
	}
	previous := ""
	for _, token := range w.stmt.TokensIn(table.Tail) {
		if slices.Contains([]string{"USE", "FORCE", "BY", "FORCESEEK"}, token.Key) || token.Key == "INDEX" && previous != "IGNORE" {
			return true
		}
		previous = token.Key
	}
	return false
}

func (w *rewriter) checkReplaceable(ref reference) error {
	isInDecoration := func(span ast.Span) bool {
		return span != ref.Name.Span && (isWithin(span, ref.Ref) || isWithin(span, ref.Tail))
	}
	refusal := fault.New(fault.Policy, "%.100q cannot be used in this way under the policy", ref.Name.String())
	switch {
	case ref.MaybeCTE:
		return refusal.WithHint("Give the CTE a name that no table has.")
	case ref.Form == ast.Described:
		return refusal.WithHint("Use describeTable.")
	case ref.Form == ast.Called || ref.Form == ast.Argument, ref.access.labels != nil && ref.Decorated():
		return refusal.WithHint("Put its plain name after FROM.")
	case ref.Decorated() && (slices.ContainsFunc(w.stmt.Columns, func(c ast.Column) bool { return isInDecoration(c.Name.Span) }) ||
		slices.ContainsFunc(w.stmt.Tables, func(t ast.Table) bool { return isInDecoration(t.Name.Span) })):
		return refusal.WithHint("Use only constants in the clauses that follow its name.")
	}
	return nil
}

func (w *rewriter) loadHashKey(ctx context.Context, references []reference) (err error) {
	if !w.isPlan && slices.ContainsFunc(references, func(ref reference) bool { return slices.Contains(ref.access.masks, policy.MaskHash) }) {
		w.key, err = w.Key(ctx)
	}
	return err
}

func (w *rewriter) reportMaskedColumns(ref reference) {
	for i, mask := range ref.access.masks {
		if mask != policy.MaskNone && ref.uses.mayReach(i) && w.keepsColumn(ref, i) {
			w.Masked = append(w.Masked, w.getTableLabel(ref.index)+"."+ref.access.getLabel(i))
		}
	}
}

// maskTable masks the columns of one table reference, except those in compared.
func (w *rewriter) maskTable(ref reference, compared []lineage.Origin) error {
	if len(compared) > 0 {
		access := *ref.access
		access.masks = slices.Clone(access.masks)
		for _, origin := range compared {
			access.masks[origin.Column] = policy.MaskNone
		}
		ref.access, ref.uses = &access, findUses(w.stmt, ref.Table, &access)
	}
	switch view := w.views[ref.index]; {
	case view != nil:
		w.recordLogicalNames(view, ref.access)
		w.deriveTable(ref)
	case ref.access.isReplaced:
		w.deriveTable(ref)
	case !ref.access.hasMasks(), ref.uses.isEmpty():
	case !w.maskInPlace(ref):
		w.deriveTable(ref)
		return w.excludeHiddenColumns(ref)
	}
	return nil
}

// buildMaskedValue returns an expression for what may be seen of value.
func (w *rewriter) buildMaskedValue(value string, column engine.Attribute, mask policy.Mask) string {
	switch {
	case mask == policy.MaskNone:
		return value
	case mask == policy.MaskWithheld, w.isPlan && w.rules.PlansQuoteRows:
		return "'" + engine.Hidden + "'"
	case mask == policy.MaskHash && !w.isPlan: // a plan may print the key
		return w.Engine.SQLBuilder().BuildHash(value, column, w.key)
	}
	return "CASE WHEN " + value + " IS NOT NULL THEN '" + engine.Hidden + "' END"
}

func (w *rewriter) quote(name string) string { return w.Engine.SQLBuilder().QuoteName(name) }

func (w *rewriter) replace(span ast.Span, text string) { w.edits = append(w.edits, edit{span, text}) }

func (w *rewriter) insert(offset int, text string) {
	w.replace(ast.Span{Start: offset, End: offset}, text)
}

// applyEdits sets SQL to the edited statement, which it validates like any other.
func (w *rewriter) applyEdits() error {
	w.edits = append(w.edits, w.trailingEdits...)
	if len(w.edits) == 0 {
		return nil
	}
	slices.SortStableFunc(w.edits, func(a, b edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	w.edits = slices.Compact(w.edits) // two tables may both mask one name
	refusal := fault.New(fault.Policy, "the policy cannot be applied to this statement").WithHint("Name the columns that you need, or write it more plainly.")
	var sql strings.Builder
	copied := 0
	for _, e := range w.edits {
		if e.Start < copied {
			return refusal
		}
		sql.WriteString(w.stmt.SQL[copied:e.Start])
		sql.WriteString(e.text)
		copied = e.End
	}
	sql.WriteString(w.stmt.SQL[copied:])
	edited, err := validator.Parse(w.Engine.Describe().Dialect().WithSyntax(w.stmt.Syntax), sql.String(), w.Policy.AllowFunctions())
	if fault.Is(err, fault.TooLarge) {
		return fault.New(fault.TooLarge, "the statement is too large once the policy is applied").WithHint("Split it into several.")
	}
	if err != nil || edited.Kind != w.stmt.Kind || len(edited.Tables) != len(w.stmt.Tables) {
		return refusal // the validator's message could quote the key
	}
	w.SQL = edited.SQL
	return nil
}
