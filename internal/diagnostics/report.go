package diagnostics

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
)

const (
	// maxSummaryBytes leaves room under 4 KB for the connection's id.
	maxSummaryBytes = 3850
	// The numbers of findings of one check.
	maxSummaryFindings  = 3
	maxDetailedFindings = 100
)

// A Finding is one problem. Fix is for a person, and is never run.
type Finding struct {
	Check    engine.CheckName `json:"check"`
	Severity engine.Severity  `json:"severity"`
	Object   string           `json:"object"`
	Evidence string           `json:"evidence"`
	Fix      string           `json:"fix"`

	sortKey   float64 // among the findings of one check and severity, the greatest is first
	statement string  // the whole of the redacted SQL that Evidence quotes
}

// The starts of a [SkippedCheck]'s reason for which no grant or setting is known to help.
const (
	UnavailableReason = "not available on "
	RejectedReason    = "the server rejected the query"
)

// A SkippedCheck did not run, or did not see everything.
type SkippedCheck struct {
	Check  engine.CheckName `json:"check"`
	Reason string           `json:"reason"`
}

// A Report is the result of [Run].
type Report struct {
	Findings []Finding      `json:"findings"`
	Skipped  []SkippedCheck `json:"skipped"`
	// Passed are the checks that ran in full and found nothing.
	Passed []engine.CheckName `json:"passed,omitempty"`
	// Omitted counts the findings of each check that did not fit.
	Omitted  map[engine.CheckName]int `json:"omitted,omitempty"`
	Warnings []string                 `json:"warnings,omitempty"`

	// HasCritical also covers the omitted findings.
	HasCritical bool `json:"-"`
}

// A candidate is a finding with its position in the ranking.
type candidate struct {
	Finding
	checkIndex, indexInCheck int
}

func getSeverityRank(severity engine.Severity) int {
	return slices.Index([]engine.Severity{engine.SeverityCritical, engine.SeverityWarning, engine.SeverityInfo}, severity)
}

func compareSeverity(a, b Finding) int {
	return getSeverityRank(a.Severity) - getSeverityRank(b.Severity)
}

func (d *diagnosis) buildReport(results []checkResult, maxBytes int) *Report {
	report := &Report{Omitted: map[engine.CheckName]int{}}
	if d.tables != nil && d.tables.HidesTables() {
		report.Warnings = []string{"the policy hides tables, so findings cover only those that getSchema lists"}
	}
	maxFindings := maxSummaryFindings
	if d.isDetailed {
		maxFindings = maxDetailedFindings
	}
	var candidates []candidate
	for checkIndex, r := range results {
		if len(r.reasons) > 0 {
			report.Skipped = append(report.Skipped, SkippedCheck{r.check.name, strings.Join(r.reasons, "; ")})
		} else if len(r.findings) == 0 {
			report.Passed = append(report.Passed, r.check.name)
		}
		if len(r.findings) == 0 {
			continue
		}
		slices.SortFunc(r.findings, func(a, b Finding) int {
			return cmp.Or(compareSeverity(a, b), cmp.Compare(b.sortKey, a.sortKey), cmp.Compare(a.Object, b.Object))
		})
		report.Omitted[r.check.name] = len(r.findings)
		report.HasCritical = report.HasCritical || r.findings[0].Severity == engine.SeverityCritical
		for i, finding := range r.findings[:min(len(r.findings), maxFindings)] {
			candidates = append(candidates, candidate{finding, checkIndex, i})
		}
	}
	report.addFindings(candidates, maxBytes)
	return report
}

// addFindings moves from Omitted to Findings the candidates that fit in maxBytes. After
// the critical ones, each check gets its first finding before any gets a second.
func (r *Report) addFindings(candidates []candidate, maxBytes int) {
	getRound := func(c candidate) int {
		if c.Severity == engine.SeverityCritical && c.indexInCheck < maxSummaryFindings {
			return c.indexInCheck - maxSummaryFindings
		}
		return c.indexInCheck
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(getRound(a)-getRound(b), compareSeverity(a.Finding, b.Finding))
	})
	var selected []candidate
	freeBytes := maxBytes - countJSONBytes(r)
	for _, c := range candidates {
		byteCount := countJSONBytes(c.Finding) + len(",")
		if byteCount > freeBytes {
			continue
		}
		freeBytes -= byteCount
		selected = append(selected, c)
		r.Omitted[c.Check]--
		if r.Omitted[c.Check] == 0 {
			delete(r.Omitted, c.Check)
			freeBytes += len(c.Check)
		}
	}
	slices.SortFunc(selected, func(a, b candidate) int {
		return cmp.Or(compareSeverity(a.Finding, b.Finding), a.checkIndex-b.checkIndex, a.indexInCheck-b.indexInCheck)
	})
	for _, c := range selected {
		r.Findings = append(r.Findings, c.Finding)
	}
}

func countJSONBytes(value any) int {
	text, _ := format.JSON(value) // strings and numbers always encode
	return len(text)
}
