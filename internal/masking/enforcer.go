// Package masking applies a policy to the statements and the schema of a connection.
//
// A query is never judged by what it returns. Before it runs, each use of a
// protected table is replaced by one that lacks the secret, so that no alias,
// function, filter, sort or error can show it. Where that cannot be done with
// certainty, the query is refused.
package masking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking/lineage"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// An Enforcer applies a policy on one connection.
type Enforcer struct {
	Policy *policy.Policy
	Engine engine.Engine
	DB     engine.CatalogQuerier
	Cache  *Cache
	// Key returns the key for hashes. It is called only when a query needs one.
	Key func(context.Context) (string, error)
	// RoutineReads lists what the stored functions that the statement reaches can read.
	RoutineReads []storedcode.RoutineRead
	// Probe, if set, replaces DB for a query that names one of the statement's
	// relations. Planning it can run stored code, even though it selects no row.
	Probe func(ctx context.Context, sql string) error
	// OnLookup, if set, is called with each relation that is read from the catalog.
	OnLookup func(*engine.Relation)
}

func (g *Enforcer) runProbe(ctx context.Context, sql string) error {
	if g.Probe != nil {
		return g.Probe(ctx, sql)
	}
	_, err := g.DB(ctx, sql)
	return err
}

// A statementAnalysis is the state of applying a policy to one statement.
type statementAnalysis struct {
	*Enforcer
	rules engine.MaskingRules
	stmt  *ast.Statement
	// These are parallel to stmt.Tables. An access is nil for a CTE or a function,
	// and a view is nil unless the name is a logical view's.
	accesses []*tableAccess
	views    []*policy.View

	resolver *accessResolver // nil until a look-up is needed
	used     []*entry        // the cache entries that the fingerprint query must confirm
	loaded   []*entry        // those of used that this analysis read from the catalog
	warnings []string
	outputs  []lineage.Output // nil unless the statement may reach a masked column
	// routinesReadSecrets is set when a stored function that may run reads masked values.
	routinesReadSecrets bool

	// These serve statistics relations that are masked by row.
	unprotectedColumns []engine.TableColumns
	rowMaskedColumns   []string // as table.column
}

func (g *Enforcer) newAnalysis(stmt *ast.Statement) *statementAnalysis {
	return &statementAnalysis{Enforcer: g, rules: g.Engine.Describe().Masking, stmt: stmt}
}

func (a *statementAnalysis) getResolver() *accessResolver {
	if a.resolver == nil {
		a.resolver = a.newAccessResolver()
	}
	return a.resolver
}

// Rewrite returns stmt as it may run, or refuses it. isPlan is true if only its plan is
// requested. The result depends on cached facts, which [Enforcer.Run] confirms.
func (g *Enforcer) Rewrite(ctx context.Context, stmt *ast.Statement, isPlan bool) (*RewrittenQuery, error) {
	for isRetry := false; ; isRetry = true {
		a := g.newAnalysis(stmt)
		query, err := a.analyze(ctx, isPlan || stmt.Kind == ast.Explain)
		if err == nil {
			return query, nil
		}
		if !fault.Is(err, fault.Policy) {
			return nil, err
		}
		// No fingerprint query will run, so only a new look-up can confirm a refusal.
		if isRetry || len(a.loaded) == len(a.used) {
			return nil, g.Policy.Explain(err)
		}
		g.Cache.evict(a.used...)
	}
}

func (a *statementAnalysis) analyze(ctx context.Context, isPlan bool) (*RewrittenQuery, error) {
	if isPlan && a.Policy.IsViewsOnly() {
		return nil, fault.New(fault.Policy, "a plan would show the tables behind the views").WithHint("Run the query itself, with a row limit.")
	}
	if err := a.checkBypassAccess(a.stmt); err != nil {
		return nil, err
	}
	if err := a.resolveTables(ctx, isPlan); err != nil {
		return nil, err
	}
	if err := a.checkRowTypes(ctx); err != nil {
		return nil, err
	}
	if err := a.checkStoredCalls(ctx); err != nil {
		return nil, err
	}
	if err := a.checkRoutineReads(ctx); err != nil {
		return nil, err
	}
	if err := a.checkJoins(); err != nil {
		return nil, err
	}
	query, err := a.rewrite(ctx, isPlan)
	if err != nil {
		return nil, err
	}
	query.Masked = appendMissing(query.Masked, a.rowMaskedColumns...)
	query.markColumns = a.markExemptions
	query.usesLongText = a.usesLongText()
	query.fingerprintCheck = a.newFingerprintCheck()
	return query, nil
}

// resolveTables fills in a.accesses and a.views, and refuses a table that may not be read.
func (a *statementAnalysis) resolveTables(ctx context.Context, isPlan bool) error {
	a.accesses, a.views = make([]*tableAccess, len(a.stmt.Tables)), make([]*policy.View, len(a.stmt.Tables))
	var physicalNames []ast.Name
	for i, table := range a.stmt.Tables {
		if len(table.Name.Parts) == 1 {
			a.views[i] = a.Policy.FindView(table.Name.Last().Text)
		}
		if a.views[i] == nil {
			physicalNames = append(physicalNames, table.Name)
		}
	}
	if err := a.prefetchTables(ctx, tableEntry, physicalNames); err != nil {
		return err
	}
	for i, table := range a.stmt.Tables {
		x, err := a.resolveTable(ctx, table, a.views[i])
		if err == nil && x != nil && isPlan {
			err = a.checkPlan(x, table.Name)
		}
		if err != nil {
			return a.withPosition(err, table.Name)
		}
		a.accesses[i] = x
		if x != nil && table.Form != ast.Described {
			a.addTableWarnings(x, table.Name.Last().Text)
		}
	}
	return nil
}

func (a *statementAnalysis) addTableWarnings(x *tableAccess, name string) {
	if x.IsRowFiltered {
		a.warnings = appendMissing(a.warnings, fmt.Sprintf("row-level security filters the rows of %.100q for this login, so some may be missing", name))
	}
	if x.isOpaque && x.hasMasks() {
		a.warnings = appendMissing(a.warnings, formatOpaqueViewWarning(name))
	}
}

// checkPlan refuses the plan of a table that would show more than its rows do.
func (a *statementAnalysis) checkPlan(x *tableAccess, name ast.Name) error {
	switch {
	case x.handling != passed && a.rules.PlansQuoteRows:
		return fault.New(fault.Policy, "a plan could quote protected values that %.100q reads", name.String()).
			WithHint("Ask for the plan of a query on the tables themselves.")
	case x.readsUnlisted && a.Policy.HidesTables():
		return fault.New(fault.Policy, "a plan could name hidden tables that %.100q reads", name.String()).
			WithHint("Run the query itself, with a row limit.")
	}
	return nil
}

// CheckNames refuses what can be refused from a statement's names alone, with no database.
func CheckNames(p *policy.Policy, e engine.Engine, stmt *ast.Statement) error {
	a := (&Enforcer{Policy: p, Engine: e}).newAnalysis(stmt)
	for _, table := range stmt.Tables {
		_, schema, last := engine.NameParts(table.Name)
		name := engine.RelationName{Schema: cmp.Or(schema, a.rules.OnlySchema), Name: last}
		switch {
		case schema == "" && p.FindView(last) != nil, table.MaybeCTE, table.Form == ast.Called:
		case a.rules.Constant.Contains(last):
		case p.IsViewsOnly():
			return a.withPosition(newUnknownViewError(p), table.Name)
		case p.IsBlocked(a.rules, name) || !p.MayAllow(a.rules, name):
			return a.withPosition(newHiddenError(last), table.Name)
		}
	}
	return a.checkBypassAccess(stmt)
}

// resolveTable returns the access to a table, or to view if that is not nil. It returns
// nil for a CTE or a function.
func (a *statementAnalysis) resolveTable(ctx context.Context, table ast.Table, view *policy.View) (*tableAccess, error) {
	if view != nil {
		return a.resolveView(ctx, view)
	}
	x, err := a.lookUpTable(ctx, tableEntry, table.Name)
	isHarmless := x == nil && table.Form == ast.Called || x != nil && x.System && a.rules.Constant.Contains(x.Name)
	switch {
	case err != nil && !engine.IsServerError(err):
		return nil, err
	case a.Policy.IsViewsOnly() && !isHarmless:
		return nil, newUnknownViewError(a.Policy)
	case err != nil:
		return nil, err
	case x == nil && (table.MaybeCTE || table.Form == ast.Called):
		return nil, nil
	case x == nil:
		return nil, a.explainMissingTable(ctx, table.Name)
	case table.Form == ast.Described && !errors.Is(x.refusal, errHidden):
		return x, nil // it shows no rows
	case x.refusal != nil:
		return nil, x.refusal
	}
	return a.maskStatisticsByRow(ctx, x)
}

// explainMissingTable returns the server's error for a name that its catalog lacks,
// without running a statement that might find the table after all.
func (a *statementAnalysis) explainMissingTable(ctx context.Context, name ast.Name) error {
	if format := a.rules.MissingTableFormat; format != "" {
		_, schema, last := engine.NameParts(name)
		written := strings.TrimPrefix(schema+"."+last, ".")
		return &engine.SQLError{Message: fmt.Sprintf(format, written), Missing: engine.MissingTable, Name: written}
	}
	if err := a.runProbe(ctx, "SELECT 1 FROM "+a.stmt.SQL[name.Start:name.End]+" WHERE 1=0"); err != nil {
		return err
	}
	return fault.New(fault.Policy, "the catalog does not say what %.100q is", name.String()).
		WithHint("Name the table with its schema, or read the table that it stands for.")
}

// withPosition gives a look-up's error, or a refusal, the position of name in the statement.
func (a *statementAnalysis) withPosition(err error, name ast.Name) error {
	if serverErr, ok := errors.AsType[*engine.SQLError](err); ok {
		positioned := *serverErr
		positioned.Position = name.Start + 1
		return &positioned
	}
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Code == fault.Policy {
		return validator.Refuse(fault.Policy, a.stmt.SQL, name.Start, "%w", refusal).WithHint("%s", refusal.Hint)
	}
	return err
}
