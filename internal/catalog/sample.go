package catalog

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

const (
	maxSampledRows   = 10_000
	maxSampledValues = 200
	maxTypeValues    = 30
	// These bound the samples of one call.
	maxSampleCount  = 40
	samplingTimeout = 2 * time.Second
)

// A Sampler runs a query under the caller's policy and a short timeout.
type Sampler func(ctx context.Context, sql string) (*result.Table, error)

type sampleStatus int

const (
	notSampled sampleStatus = iota
	unverifiable
	confirmed
	refuted
)

// A sampleResult says how the values of an inferred key compare with its parent's.
type sampleResult struct {
	status                 sampleStatus
	reason                 string // why it is unverifiable
	valueCount, matchCount int
	hasDuplicateParents    bool
}

// A sampleCache lives as long as its Catalog, and so for one schema version under one policy.
type sampleCache struct {
	mu               sync.Mutex
	results          map[*edge]sampleResult
	polymorphicEdges map[polymorphicKey][]*edge
}

// A verifier confirms inferred keys during one call.
type verifier struct {
	*Catalog
	runSample   Sampler
	deadline    time.Time
	sampleCount int
	err         error // the first failure that is not about one sample
}

func (c *Catalog) newVerifier(runSample Sampler) *verifier {
	return &verifier{Catalog: c, runSample: runSample, deadline: time.Now().Add(samplingTimeout)}
}

func (c *Catalog) getSampleResult(e *edge) sampleResult {
	c.samples.mu.Lock()
	defer c.samples.mu.Unlock()
	return c.samples.results[e]
}

// isUsable reports whether e is declared, confirmed, or has a strong name that no sample refutes.
func (c *Catalog) isUsable(e *edge) bool {
	if e.inference == nil {
		return true
	}
	status := c.getSampleResult(e).status
	return status == confirmed || status != refuted && e.inference.isStrong
}

// query returns the rows of sql, or the result that its failure stands for.
func (v *verifier) query(ctx context.Context, sql string) (*result.Table, sampleResult) {
	if v.err != nil || v.sampleCount == maxSampleCount || time.Now().After(v.deadline) {
		return nil, sampleResult{}
	}
	v.sampleCount++
	rows, err := v.runSample(ctx, sql)
	switch {
	case err == nil:
		return rows, sampleResult{}
	case ctx.Err() != nil:
		v.err = ctx.Err()
	case fault.Is(err, fault.Timeout), fault.Is(err, fault.Busy):
		return nil, sampleResult{status: unverifiable, reason: "the sample timed out"}
	case engine.IsServerError(err):
		return nil, sampleResult{status: unverifiable, reason: "the server rejected the sample"}
	case fault.Is(err, fault.ConnectFailed):
		v.err = err
	default:
		return nil, sampleResult{status: unverifiable, reason: "the sample is not allowed"}
	}
	return nil, sampleResult{}
}

// verify samples e if it is inferred and has no cached result, and reports whether it is usable.
func (v *verifier) verify(ctx context.Context, e *edge) bool {
	if e.inference == nil || v.getSampleResult(e).status != notSampled {
		return v.isUsable(e)
	}
	rows, outcome := v.query(ctx, v.buildMatchQuery(e))
	if rows != nil {
		outcome = parseMatchCounts(rows)
	}
	v.samples.mu.Lock()
	if v.samples.results == nil {
		v.samples.results = map[*edge]sampleResult{}
	}
	if outcome.status != notSampled {
		v.samples.results[e] = outcome
	}
	v.samples.mu.Unlock()
	return v.isUsable(e)
}

// buildSampleQuery selects up to maxValues distinct values of column from the first rows of t.
// Aliases have a prefix, since on Oracle a short name may be a function.
func (c *Catalog) buildSampleQuery(t *table, column string, facts *inference, maxValues int) string {
	builder := c.engine.SQLBuilder()
	columns, condition := builder.QuoteName(column)+" AS dbcli_value", "dbcli_value IS NOT NULL"
	if facts.typeColumn != "" {
		columns += ", " + builder.QuoteName(facts.typeColumn) + " AS dbcli_type"
		condition += " AND dbcli_type = " + builder.QuoteText(facts.typeValue)
	}
	rows := builder.BuildLimitedSelect(maxSampledRows, columns+" FROM "+c.Quoted(t.Table))
	return builder.BuildLimitedSelect(maxValues, "dbcli_value FROM ("+rows+") dbcli_rows WHERE "+condition+" GROUP BY dbcli_value")
}

// buildMatchQuery counts the sampled values, those that the parent has, and the parent rows that have them.
func (c *Catalog) buildMatchQuery(e *edge) string {
	return fmt.Sprintf("SELECT COUNT(DISTINCT dbcli_sample.dbcli_value) AS dbcli_values, COUNT(DISTINCT %[1]s) AS dbcli_matches, COUNT(%[1]s) AS dbcli_parents "+
		"FROM (%[2]s) dbcli_sample LEFT JOIN %[3]s dbcli_parent ON %[1]s = dbcli_sample.dbcli_value",
		"dbcli_parent."+c.engine.SQLBuilder().QuoteName(e.TargetColumns[0]),
		c.buildSampleQuery(e.child, e.Columns[0], e.inference, maxSampledValues), c.Quoted(e.parent.Table))
}

func parseMatchCounts(rows *result.Table) sampleResult {
	var counts [3]int
	if len(rows.Rows) != 1 || len(rows.Rows[0]) != len(counts) {
		return sampleResult{status: unverifiable, reason: "the sample was truncated"}
	}
	for i, cell := range rows.Rows[0] {
		counts[i], _ = strconv.Atoi(cell.Text) // COUNT gives an integer
	}
	outcome := sampleResult{status: refuted, valueCount: counts[0], matchCount: counts[1], hasDuplicateParents: counts[2] > counts[1]}
	// With no constraint, some orphans are usual, and so is one placeholder such as 0.
	orphanCount := outcome.valueCount - outcome.matchCount
	switch {
	case outcome.valueCount == 0:
		outcome.status, outcome.reason = unverifiable, "the sample has no values"
	case orphanCount*10 <= outcome.valueCount, orphanCount == 1 && outcome.matchCount >= 2:
		outcome.status = confirmed
	}
	return outcome
}

// listPolymorphicEdges returns a candidate edge for each sampled value of the type column that names a table.
func (v *verifier) listPolymorphicEdges(ctx context.Context, key polymorphicKey) []*edge {
	v.samples.mu.Lock()
	edges, isCached := v.samples.polymorphicEdges[key]
	v.samples.mu.Unlock()
	if isCached {
		return edges
	}
	rows, outcome := v.query(ctx, v.buildSampleQuery(key.child, key.typeColumn, &inference{}, maxTypeValues))
	if rows == nil && outcome.status == notSampled {
		return nil
	}
	if rows != nil {
		edges = v.buildPolymorphicEdges(key, rows)
	}
	v.samples.mu.Lock()
	defer v.samples.mu.Unlock()
	if v.samples.polymorphicEdges == nil {
		v.samples.polymorphicEdges = map[polymorphicKey][]*edge{}
	}
	v.samples.polymorphicEdges[key] = edges
	return edges
}

func (c *Catalog) buildPolymorphicEdges(key polymorphicKey, typeValues *result.Table) (edges []*edge) {
	x := c.getInferences()
	for _, row := range typeValues.Rows {
		value := row[0].Text
		if len(value) > maxNameBytes || escapeLine(value) != value { // it could not be shown as it is
			continue
		}
		for _, parent := range x.findParentsByTypeValue(key.child, value) {
			if target := x.identifiers[parent.index]; areTypesCompatible(key.child.getColumn(key.idColumn), target) {
				edges = append(edges, newInferredEdge(key.child, key.idColumn, parent, target.Name, inference{typeColumn: key.typeColumn, typeValue: value}))
			}
		}
	}
	return edges
}

// formatEvidence returns the reason for an inferred edge, or "" for a declared one.
func (c *Catalog) formatEvidence(e *edge) string {
	if e.inference == nil {
		return ""
	}
	switch outcome := c.getSampleResult(e); outcome.status {
	case confirmed:
		return fmt.Sprintf("inferred: %d of %d sampled values match", outcome.matchCount, outcome.valueCount)
	case unverifiable:
		return "inferred from names only: " + outcome.reason
	default:
		return "inferred from names only: not sampled yet"
	}
}
