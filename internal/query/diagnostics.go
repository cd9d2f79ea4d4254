package query

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// RunDiagnosticSQL runs a query from the engine's [engine.DiagnosticRules], with no validation
// or policy: the caller must apply a [TableFilter] to its rows. It is safe for concurrent use.
func (db *Database) RunDiagnosticSQL(ctx context.Context, sql string, maxTimeout time.Duration) (*result.Table, error) {
	query := func(ctx context.Context, sql string) (*result.Table, error) {
		return db.queryCatalogWith(ctx, timeoutExecutor{db.state, maxTimeout}, sql)
	}
	if filter, hasUnsafeViews := db.Engine.Catalog().(engine.UnsafeViewFilter); hasUnsafeViews {
		var err error
		if sql, err = filter.ExcludeUnsafeViews(ctx, query, sql); err != nil {
			return nil, err
		}
	}
	return query(ctx, sql)
}

// A timeoutExecutor lowers the timeout of each request to maxTimeout.
type timeoutExecutor struct {
	state      *connectionState
	maxTimeout time.Duration
}

func (e timeoutExecutor) Execute(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	req.Timeout = min(req.Timeout, e.maxTimeout)
	return e.state.Execute(ctx, req, sink)
}

// A TableFilter applies the policy's table rules to names that a server reports.
type TableFilter struct {
	// HidesAllReason, if not empty, says why no table is visible.
	HidesAllReason string

	policy        *policy.Policy
	rules         engine.MaskingRules
	visibleTables map[engine.RelationName]bool
	// These are in lower case.
	visibleNames, hiddenNames map[string]bool
}

// LoadTableFilter reads the schema only if the policy hides tables.
func (db *Database) LoadTableFilter(ctx context.Context) (*TableFilter, error) {
	f := &TableFilter{
		policy: db.policy, rules: db.Engine.Describe().Masking,
		visibleTables: map[engine.RelationName]bool{}, visibleNames: map[string]bool{}, hiddenNames: map[string]bool{},
	}
	if db.policy.IsViewsOnly() {
		f.HidesAllReason = "the policy's viewsOnly hides every table"
	}
	if !f.HidesTables() || f.HidesAllReason != "" {
		return f, nil
	}
	whole, err := db.state.catalog.Schema(ctx, db.Engine.Catalog(), db.queryCatalog)
	var visible *engine.Schema
	if err == nil {
		visible, err = db.visible(ctx, whole)
	}
	switch {
	case ctx.Err() == nil && (fault.Is(err, fault.Busy) || fault.Is(err, fault.Timeout)):
		f.HidesAllReason = "the policy hides tables, and the schema could not be read in time"
	case err != nil:
		return nil, err
	case len(whole.Tables) == 0:
		f.HidesAllReason = "the policy hides tables, so the login needs SELECT on the others"
	default:
		f.addTables(whole, visible)
	}
	return f, nil
}

func (f *TableFilter) addTables(whole, visible *engine.Schema) {
	for _, table := range visible.Tables {
		if table.View && f.policy.FindView(table.Name) != nil { // a logical view may have a hidden table's name
			continue
		}
		f.visibleTables[f.qualify(table.Schema, table.Name)] = true
		f.visibleNames[strings.ToLower(table.Schema)] = true
		f.visibleNames[strings.ToLower(table.Name)] = true
		for _, column := range table.Columns {
			f.visibleNames[strings.ToLower(column.Name)] = true
		}
	}
	for _, table := range whole.Tables {
		if !f.visibleTables[f.qualify(table.Schema, table.Name)] {
			f.hiddenNames[strings.ToLower(table.Name)] = true
		}
	}
}

func (f *TableFilter) qualify(schema, name string) engine.RelationName {
	return engine.RelationName{Schema: cmp.Or(schema, f.rules.OnlySchema), Name: name}
}

// HidesTables reports whether the policy hides any table.
func (f *TableFilter) HidesTables() bool { return f.policy.HidesTables() }

// IsVisible reports whether table may be named. One that the schema does not list counts as hidden.
func (f *TableFilter) IsVisible(table engine.RelationName) bool {
	return !f.HidesTables() || f.visibleTables[f.qualify(table.Schema, table.Name)]
}

// IsHiddenName reports whether an identifier could refer to a hidden table.
func (f *TableFilter) IsHiddenName(name string) bool {
	name = strings.ToLower(name)
	return f.HidesAllReason != "" || f.hiddenNames[name] || f.policy.IsBlocked(f.rules, f.qualify("", name))
}

// IsVisibleName reports whether an identifier is the name of a visible schema, table or column.
func (f *TableFilter) IsVisibleName(name string) bool {
	return name != "" && f.visibleNames[strings.ToLower(name)]
}
