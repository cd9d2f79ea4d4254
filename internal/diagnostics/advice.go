package diagnostics

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/diagnostics/explain"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// addIndexAdvice replaces the fix of the costliest top queries with the indexes that would help them.
//
// A statement keeps its general fix if it is not a query, is refused, or is not
// reached in time, as when its table is locked.
func (d *diagnosis) addIndexAdvice(ctx context.Context, results []checkResult) {
	index := slices.IndexFunc(results, func(r checkResult) bool { return r.check.name == engine.CheckTopQueries })
	if index < 0 {
		return
	}
	queryCount, timeout := maxSummaryFindings, 700*time.Millisecond
	if d.isDetailed {
		queryCount, timeout = 10, 5*time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	findings := results[index].findings
	slices.SortFunc(findings, func(a, b Finding) int { return cmp.Or(compareSeverity(a, b), cmp.Compare(b.sortKey, a.sortKey)) })
	for i, finding := range findings[:min(len(findings), queryCount)] {
		if ctx.Err() != nil {
			return
		}
		advice, err := explain.SuggestIndexes(ctx, d.db, finding.statement)
		if err != nil || len(advice) == 0 {
			continue
		}
		var statements []string
		for _, index := range advice {
			statements = append(statements, index.SQL+";")
		}
		findings[i].Fix = strings.Join(statements, " ") + " -- " + strings.Join(strings.Fields(advice[0].Evidence), " ")
	}
}
