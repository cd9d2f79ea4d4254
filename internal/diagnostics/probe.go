package diagnostics

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// runCheck fills in r.
func (d *diagnosis) runCheck(ctx context.Context, r *checkResult) (err error) {
	defer fault.Recover(string(r.check.name), &err) // a panic in a goroutine would end the process
	switch {
	case !d.hasCheck(r.check.name):
		r.addReason(UnavailableReason + d.db.Engine.Describe().Title)
		return nil
	case r.check.isAboutTables && d.tables.HidesAllReason != "":
		r.addReason(d.tables.HidesAllReason)
		return nil
	case r.check.name == engine.CheckBlocking:
		return d.findBlockingChains(ctx, r)
	case r.check.name == engine.CheckDuplicateIndex:
		return d.findDuplicateIndexes(ctx, r)
	case r.check.name == engine.CheckUnindexedForeignKey:
		return d.findUnindexedForeignKeys(ctx, r)
	}
	for _, probe := range d.rules.Probes {
		if probe.Check == r.check.name {
			if err := d.runProbe(ctx, probe, r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *diagnosis) runProbe(ctx context.Context, probe engine.Probe, r *checkResult) error {
	rows, err := d.loadRows(ctx, probe.Query, r)
	if err != nil {
		return err
	}
	if probe.Check == engine.CheckUnusedIndex {
		if rows, err = d.selectDroppableIndexes(ctx, rows, r); err != nil {
			return err
		}
	}
	for _, row := range rows {
		if !row.matches(probe.When) {
			continue
		}
		severity, measure := probe.Severity, 0.0
		if severity == "" {
			column := cmp.Or(probe.Measure, r.check.measure)
			if !row.has(column) {
				continue
			}
			measure = row.getNumber(column)
			severity = d.classify(measure, cmp.Or(probe.Thresholds, r.check.thresholds))
		}
		if severity != "" {
			d.addFinding(r, probe, row, severity, measure)
		}
	}
	return nil
}

// classify returns the severity of measure, or an empty one if it is not to be reported.
func (d *diagnosis) classify(measure float64, thresholds engine.Thresholds) engine.Severity {
	switch {
	case thresholds.Critical > 0 && measure >= thresholds.Critical:
		return engine.SeverityCritical
	case thresholds.Warning > 0 && measure >= thresholds.Warning:
		return engine.SeverityWarning
	case measure >= thresholds.Info || d.isDetailed:
		return engine.SeverityInfo
	}
	return ""
}

// addFinding fills the templates of probe, or else those of the check, with row.
func (d *diagnosis) addFinding(r *checkResult, probe engine.Probe, row row, severity engine.Severity, sortKey float64) {
	if row.isSet("is_weak") {
		severity = engine.SeverityInfo
	}
	if row.has("sort_key") {
		sortKey = row.getNumber("sort_key")
	}
	finding := Finding{
		Check: r.check.name, Severity: severity, sortKey: sortKey,
		Object:   d.expand(cmp.Or(probe.Object, r.check.object), row),
		Evidence: d.expand(cmp.Or(probe.Evidence, r.check.evidence), row),
		Fix:      d.expand(cmp.Or(probe.Fix, r.check.fix), row),
	}
	if row.has("sql_text") {
		finding.statement = d.redactStatement(row["sql_text"])
	}
	r.findings = append(r.findings, finding)
}

func (r row) matches(patternsByColumn map[string]string) bool {
	for column, patterns := range patternsByColumn {
		value := strings.ToLower(r[column])
		isMatch := func(pattern string) bool { return words.MatchGlob(pattern, value) }
		if !r.has(column) || !slices.ContainsFunc(strings.Split(patterns, "|"), isMatch) {
			return false
		}
	}
	return true
}
