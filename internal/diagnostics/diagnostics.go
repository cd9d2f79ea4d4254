// Package diagnostics runs an engine's checks, and ranks what they find.
//
// The checks are data, in [engine.DiagnosticRules]. This package adds what all
// engines share: thresholds, blocking chains, index comparison, the policy, the
// removal of literals and the size of the report.
package diagnostics

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

// maxConcurrentChecks also bounds the connections that one call opens.
const maxConcurrentChecks = 3

// A Request selects checks and bounds the report.
type Request struct {
	// Checks, if not empty, are the only ones to run. They then also report what is below their thresholds.
	Checks []string
	// MaxBytes bounds the report's JSON. Without Checks, so does [maxSummaryBytes].
	MaxBytes int
	// SkipsAdvice omits index advice, which plans the top queries and samples their tables.
	SkipsAdvice bool
}

// A diagnosis is the state of one call.
type diagnosis struct {
	db         *query.Database
	rules      engine.DiagnosticRules
	isDetailed bool
	tables     *query.TableFilter
	queries    queryCache
}

// A checkResult is what one check found, and why it is incomplete.
type checkResult struct {
	check    check
	findings []Finding
	reasons  []string
}

// Run runs the checks on db. It fails only if the request is invalid, or the database cannot be reached.
func Run(ctx context.Context, db *query.Database, req Request) (*Report, error) {
	return runRules(ctx, db, db.Engine.Describe().Diagnostics(), req)
}

func runRules(ctx context.Context, db *query.Database, rules engine.DiagnosticRules, req Request) (*Report, error) {
	checks, err := selectChecks(req.Checks)
	if err != nil {
		return nil, err
	}
	d := &diagnosis{db: db, rules: rules, isDetailed: len(req.Checks) > 0}
	if !d.isDetailed {
		checks = slices.DeleteFunc(checks, func(c check) bool { return !d.hasCheck(c.name) })
		req.MaxBytes = min(req.MaxBytes, maxSummaryBytes)
	}
	results := make([]checkResult, len(checks))
	for i, c := range checks {
		results[i].check = c
	}
	isLocked, err := d.checkFileLock(ctx, results)
	if err == nil && !isLocked {
		err = d.runChecks(ctx, results)
	}
	if err != nil {
		return nil, err
	}
	if !req.SkipsAdvice {
		d.addIndexAdvice(ctx, results)
	}
	return d.buildReport(results, req.MaxBytes), nil
}

func (d *diagnosis) runChecks(ctx context.Context, results []checkResult) (err error) {
	if d.tables, err = d.db.LoadTableFilter(ctx); err != nil {
		return err
	}
	// Sessions are read first, on one connection, so that the other checks do not appear among them.
	for i := range results {
		if results[i].check.readsSessions {
			if err := d.runCheck(ctx, &results[i]); err != nil {
				return err
			}
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	concurrency := min(maxConcurrentChecks, max(d.db.Limits.MaxConcurrent, 1))
	if d.db.Engine.Describe().IsEmbedded() { // each connection would parse the whole schema again
		concurrency = 1
	}
	group.SetLimit(concurrency)
	for i := range results {
		if !results[i].check.readsSessions {
			group.Go(func() error { return d.runCheck(groupCtx, &results[i]) })
		}
	}
	return group.Wait()
}

// hasCheck reports whether the engine has the problem that a check looks for, and a way to see it.
func (d *diagnosis) hasCheck(name engine.CheckName) bool {
	switch name {
	case engine.CheckBlocking, engine.CheckDuplicateIndex:
		return true
	case engine.CheckUnindexedForeignKey:
		return !d.rules.IndexesForeignKeys
	default:
		return slices.ContainsFunc(d.rules.Probes, func(p engine.Probe) bool { return p.Check == name })
	}
}

func (r *checkResult) addReason(reason string) {
	if reason != "" && !slices.Contains(r.reasons, reason) {
		r.reasons = append(r.reasons, reason)
	}
}
