package explain

import (
	"fmt"
	"math"
	"slices"
)

// The estimate counts the rows that a scan reads, and assumes that columns are independent.
const (
	// indexRowCost is the cost of a row read through an index, relative to one of a table scan.
	indexRowCost = 2
	// minGain is the factor by which an index must lower a scan's cost to be advised.
	minGain = 5
	// maxJoinDepth is how many joins a filter's effect is followed through.
	maxJoinDepth = 4
)

// A proposal is an index with the evidence for it.
type proposal struct {
	index
	evidence string
}

// getFilterSelectivity returns the fraction of the table's rows that pass the scan's own conditions.
func (s *scan) getFilterSelectivity() float64 {
	selectivity := 1.0
	for _, p := range s.predicates {
		selectivity *= p.selectivity
	}
	for _, disjunction := range s.disjunctions {
		sum := 0.0
		for _, p := range disjunction {
			sum += p.selectivity
		}
		selectivity *= min(1, sum)
	}
	return selectivity
}

// estimateOutputRows returns the rows that s passes to a join, if it is read before the scans in path.
func (s *scan) estimateOutputRows(path []*scan) float64 {
	if s.sampleSize == 0 {
		return math.Inf(1)
	}
	fraction := 1.0
	for _, join := range s.joins {
		if len(path) < maxJoinDepth && !slices.Contains(path, join.outer) {
			fraction = min(fraction, join.outer.estimateOutputRows(append(slices.Clip(path), s))*join.selectivity)
		}
	}
	rows := max(1, s.rowCount*fraction*s.getFilterSelectivity())
	if s.isLimitFinal {
		return min(rows, s.limit)
	}
	return rows
}

// countRescans returns how often the query reads the scan's table.
func (s *scan) countRescans() float64 {
	for _, join := range s.joins {
		if join.isRescanned && join.outer.sampleSize > 0 {
			return join.outer.estimateOutputRows([]*scan{s})
		}
	}
	return 1
}

// estimateIndexRows returns the rows that s reads through x.
func (s *scan) estimateIndexRows(x index) float64 {
	rows := s.estimateLookupRows(x, nil) * s.countRescans()
	for _, join := range s.joins {
		lookupCount := join.outer.estimateOutputRows([]*scan{s})
		rows = min(rows, s.estimateLookupRows(x, join.outer)*lookupCount)
	}
	return rows
}

// estimateLookupRows returns the rows of one search of x, with the values of one row of outer, which may be nil.
func (s *scan) estimateLookupRows(x index, outer *scan) float64 {
	rows, residualSelectivity := s.rowCount, s.getFilterSelectivity()
	for _, join := range s.joins {
		if join.isRescanned { // within one execution of the subquery, it is a filter
			residualSelectivity *= join.selectivity
		}
	}
	isOrdered, keepsOrder := false, true
	for i, k := range x.keys {
		isOrdered = isOrdered || keepsOrder && len(s.sortKeys) > 0 && index{keys: s.sortKeys}.isPrefixOf(index{keys: x.keys[i:]})
		isFixed := false
		for _, p := range s.predicates {
			if p.hasSameValue(k) {
				rows *= p.selectivity
				residualSelectivity /= p.selectivity
				isFixed = isFixed || !p.isRange
				keepsOrder = keepsOrder && (p.isRange || p.valueCount <= 1)
			}
		}
		joinIndex := slices.IndexFunc(s.joins, func(join *predicate) bool { return join.outer == outer && join.hasSameValue(k) })
		if joinIndex >= 0 && !isFixed {
			join := s.joins[joinIndex]
			rows *= join.selectivity
			if join.isRescanned {
				residualSelectivity /= join.selectivity
			}
			isFixed = true
			keepsOrder = keepsOrder && !s.isLimitFinal
		}
		if !isFixed {
			break
		}
	}
	if isOrdered {
		if s.isLimitFinal { // rows that a join discards do not count towards the limit
			for _, join := range s.joins {
				residualSelectivity *= join.outer.getFilterSelectivity()
			}
		}
		if residualSelectivity > 0 {
			rows = min(rows, s.limit/residualSelectivity)
		}
	}
	return max(1, rows)
}

// estimateCurrentRows returns the rows that s reads with the existing indexes, and their cost.
func (s *scan) estimateCurrentRows() (rows, cost float64) {
	rows = s.rowCount * s.countRescans()
	cost = rows
	for _, existing := range listExistingIndexes(s.table) {
		if indexRows := s.estimateIndexRows(existing); indexRows*indexRowCost < cost {
			rows = indexRows
			cost = indexRows * indexRowCost
		}
	}
	return rows, cost
}

// selectIndex returns the narrowest of indexes that is nearly as good as the best one.
func (s *scan) selectIndex(indexes []index) (best index, rows float64) {
	const tolerance, negligibleRows = 2, 20
	rows = math.Inf(1)
	for _, x := range indexes {
		if indexRows := s.estimateIndexRows(x); indexRows*tolerance+negligibleRows < rows {
			best = x
			rows = indexRows
		}
	}
	return best, rows
}

// proposeByEstimate returns the indexes that make a sampled scan much cheaper.
func (s *scan) proposeByEstimate() []proposal {
	currentRows, currentCost := s.estimateCurrentRows()
	if s.sampleSize == 0 || s.rowCount < minRows || currentCost < minRows {
		return nil
	}
	isWorthwhile := func(rows float64) bool { return rows*indexRowCost*minGain <= currentCost }
	if best, rows := s.selectIndex(s.listCandidates()); isWorthwhile(rows) {
		return []proposal{{best, s.describeEstimate(currentRows, rows)}}
	}
	// An OR avoids a table scan only if each of its operands has an index.
	for _, disjunction := range s.disjunctions {
		var missing []index
		rows := 0.0
		for _, p := range disjunction {
			rows += s.rowCount * p.selectivity
			if x := (index{table: s.table, keys: []key{p.key}}); x.findCoveringIndex() == "" {
				missing = appendDistinct(missing, x)
			}
		}
		if !isWorthwhile(rows) {
			continue
		}
		var proposals []proposal
		for _, x := range missing {
			proposals = append(proposals, proposal{x, s.describeEstimate(currentRows, rows) + " Each operand of the OR needs an index."})
		}
		return proposals
	}
	return nil
}

func (s *scan) describeEstimate(currentRows, rows float64) string {
	evidence := fmt.Sprintf("Estimate from a sample of %.0f rows: the query reads about %.0f rows of %s instead of %.0f.",
		s.sampleSize, max(1, rows), s.table.Name, currentRows)
	if slices.ContainsFunc(s.predicates, func(p *predicate) bool { return p.isRange && p.condition == nil }) {
		evidence += fmt.Sprintf(" An unknown bound is assumed to select %.0f%%.", 100*assumedRangeSelectivity)
	}
	return evidence
}

// describeByEstimate returns the evidence for or against an index that the caller proposes.
func describeByEstimate(x index, scans []*scan) string {
	evidence := "No gain: the query does not read this table directly, or its sample failed."
	for _, s := range scans {
		if s.table != x.table || s.sampleSize == 0 {
			continue
		}
		currentRows, currentCost := s.estimateCurrentRows()
		if rows := s.estimateIndexRows(x); rows*indexRowCost < currentCost {
			return s.describeEstimate(currentRows, rows)
		}
		evidence = fmt.Sprintf("No gain by itself, by an estimate from a sample of %.0f rows.", s.sampleSize)
	}
	return evidence
}
