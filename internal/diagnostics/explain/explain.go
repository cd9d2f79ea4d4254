// Package explain returns a query's plan, what matters in it, and index advice.
//
// Every statement that it sends passes [query.Database.Run], so validation, the
// policy and the timeout apply to plans, simulations and samples alike.
package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A Request asks for the plan of SQL, which may have placeholders.
type Request struct {
	SQL                 string
	Analyze             bool
	SuggestIndexes      bool
	HypotheticalIndexes []string // as in orders(customer_id, created_at)
	MaxBytes            int      // of the report as JSON
}

// An explanation is the state of one request.
type explanation struct {
	db       *query.Database
	builder  engine.SQLBuilder
	rules    engine.PlanRules
	sql      string         // with placeholders that the planner accepts
	stmt     *ast.Statement // nil if the text does not parse
	catalog  *catalog.Catalog
	warnings []string
}

// BuildReport plans a query. It runs the query only if req.Analyze is set.
func BuildReport(ctx context.Context, db *query.Database, req Request) (*Report, error) {
	if req.Analyze && len(req.HypotheticalIndexes) > 0 {
		return nil, fault.New(fault.BadArgument, "analyze runs the query, which cannot use hypotheticalIndexes").WithHint("Pass one of the two.")
	}
	e, err := newExplanation(ctx, db, req.SQL, req.Analyze)
	if err != nil {
		return nil, err
	}
	rows, err := db.Collect(ctx, e.newPlanStatement(engine.PlanOptions{Analyze: req.Analyze}))
	if err != nil {
		return nil, err
	}
	plan := e.rules.Parse(rows.Table)
	e.warnings = append(e.warnings, rows.Warnings...)
	if req.Analyze && !plan.IsMeasured {
		summary, err := e.measureQuery(ctx)
		if err != nil {
			return nil, err
		}
		plan.Lines = append(plan.Lines, summary)
	}

	report := &Report{Success: true, Masked: rows.Masked, IsTruncated: rows.Table.IsTruncated()}
	if req.SuggestIndexes || len(req.HypotheticalIndexes) > 0 {
		plan, report.Indexes, err = e.adviseIndexes(ctx, plan, req)
		if err != nil {
			return nil, err
		}
	}
	report.Findings = listFindings(plan)
	report.Warnings = e.warnings
	report.setPlan(plan.Lines, req.MaxBytes)
	return report, nil
}

// SuggestIndexes returns the index advice for sql, which it does not run.
func SuggestIndexes(ctx context.Context, db *query.Database, sql string) ([]Advice, error) {
	e, err := newExplanation(ctx, db, sql, false)
	if err != nil {
		return nil, err
	}
	plan, err := e.fetchPlan(ctx, engine.PlanOptions{})
	if err != nil {
		return nil, err
	}
	_, advice, err := e.adviseIndexes(ctx, plan, Request{SuggestIndexes: true})
	return advice, err
}

func newExplanation(ctx context.Context, db *query.Database, sql string, isAnalyzed bool) (*explanation, error) {
	e := &explanation{db: db, builder: db.Engine.SQLBuilder(), rules: db.Engine.Describe().Plans, sql: sql}
	dialect, _ := db.GetDialect(ctx, sql) // the plan request reports a failed login
	e.stmt = parseNormalized(dialect, e.rules, sql)
	if e.stmt == nil { // the plan request reports why
		return e, nil
	}
	e.sql = e.stmt.SQL
	placeholders := listPlaceholders(e.stmt, e.rules)
	switch {
	case len(placeholders) > 0 && isAnalyzed:
		return nil, fault.New(fault.BadArgument, "analyze runs the query, and the placeholder %.40s has no value", e.stmt.Text(placeholders[0])).
			WithHint("Replace each placeholder with a value, or leave analyze out.")
	case len(placeholders) > 0 && e.rules.NeedsValues:
		return e, e.substituteValues(ctx, placeholders)
	}
	return e, nil
}

func (e *explanation) newPlanStatement(options engine.PlanOptions) query.Statement {
	// Findings come from the whole plan, even if the report shows only its start.
	limits := result.Limits{Rows: 20_000, Bytes: 4 << 20, Cell: 4 << 20}
	return query.Statement{SQL: e.sql, Plan: true, PlanOptions: options, Limits: limits}
}

func (e *explanation) fetchPlan(ctx context.Context, options engine.PlanOptions) (engine.Plan, error) {
	rows, err := e.db.CollectAuxiliary(ctx, e.newPlanStatement(options))
	if err != nil {
		return engine.Plan{}, err
	}
	return e.rules.Parse(rows.Table), nil
}

// measureQuery times the query from the client, for a server that gives no measured plan.
func (e *explanation) measureQuery(ctx context.Context) (string, error) {
	startTime := time.Now()
	rows, err := e.db.Collect(ctx, query.Statement{SQL: e.sql})
	if err != nil {
		return "", err
	}
	summary := fmt.Sprintf("Execution: %d rows in %.2f ms, measured by the client", len(rows.Table.Rows), time.Since(startTime).Seconds()*1000)
	if rows.Truncation != result.NotTruncated {
		summary += ", which stopped at the result limit"
	}
	e.addWarning("the numbers in the plan's nodes are estimates; only the whole query was measured")
	return summary, nil
}

func (e *explanation) loadCatalog(ctx context.Context) (err error) {
	if e.catalog == nil {
		e.catalog, err = e.db.Catalog(ctx)
	}
	return err
}

func (e *explanation) addWarning(format string, args ...any) {
	if warning := e.db.MaskText(fmt.Sprintf(format, args...)); !slices.Contains(e.warnings, warning) {
		e.warnings = append(e.warnings, warning)
	}
}

// isStatementError reports whether err concerns one statement, so that others may still succeed.
func isStatementError(ctx context.Context, err error) bool {
	codes := []fault.Code{fault.Policy, fault.Timeout, fault.TooLarge, fault.Unparsable, fault.FunctionNotAllowed}
	return ctx.Err() == nil && (engine.IsServerError(err) || slices.ContainsFunc(codes, func(code fault.Code) bool { return fault.Is(err, code) }))
}

// An edit replaces a span of a statement's text.
type edit struct {
	ast.Span
	text string
}

// applyEdits returns a span of sql with edits, which are inside it, in order and disjoint.
func applyEdits(sql string, span ast.Span, edits []edit) string {
	var text strings.Builder
	for _, e := range edits {
		text.WriteString(sql[span.Start:e.Start])
		text.WriteString(e.text)
		span.Start = e.End
	}
	text.WriteString(sql[span.Start:span.End])
	return text.String()
}
