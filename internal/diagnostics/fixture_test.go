package diagnostics

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query/querytest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const (
	critical = engine.SeverityCritical
	warning  = engine.SeverityWarning
	info     = engine.SeverityInfo

	monitorUser, monitorPassword = "monitor", "m0nitor"
)

// A fixture is a project with one connection.
type fixture struct{ *querytest.Project }

func newFixture(t testing.TB, server *testdb.Server) *fixture {
	t.Helper()
	return &fixture{querytest.NewProject(t, server)}
}

func newPolicyFixture(t *testing.T, server *testdb.Server, policyText string) *fixture {
	t.Helper()
	f := newFixture(t, server)
	path := filepath.Join(f.Dir, policy.FileName)
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(t, os.WriteFile(path, []byte(policyText), 0o600))
	return f
}

func asMonitor(server *testdb.Server) *testdb.Server {
	monitor := *server
	monitor.Connection.Username, monitor.Connection.Password = monitorUser, monitorPassword
	return &monitor
}

// forEachLogin runs test as the superuser, and as a login that can monitor but read no table.
func forEachLogin(t *testing.T, server *testdb.Server, test func(*testing.T, *fixture)) {
	t.Helper()
	t.Run("superuser", func(t *testing.T) { test(t, newFixture(t, server)) })
	t.Run("monitor", func(t *testing.T) { test(t, newFixture(t, asMonitor(server))) })
}

func (f *fixture) diagnose(t testing.TB, checks ...string) (report *Report) {
	t.Helper()
	assert.NoError(t, f.UseDatabase(t.Context(), func(db *query.Database) (err error) {
		report, err = Run(t.Context(), db, Request{Checks: checks, MaxBytes: 32 << 10})
		return err
	}))
	text := encodeReport(t, report)
	if len(checks) == 0 && len(text) >= 4000 {
		t.Fatalf("the default report has %d bytes, expected under 4000", len(text))
	}
	if !slices.IsSortedFunc(report.Findings, compareSeverity) {
		t.Fatalf("findings are not sorted by severity: %s", text)
	}
	return report
}

func encodeReport(t testing.TB, report *Report) string {
	t.Helper()
	text, err := format.JSON(report)
	assert.NoError(t, err)
	return text
}

func findFinding(report *Report, severity engine.Severity, substrings []string) (Finding, bool) {
	for _, finding := range report.Findings {
		text := finding.Object + "\n" + finding.Evidence + "\n" + finding.Fix
		if finding.Severity == severity && !slices.ContainsFunc(substrings, func(s string) bool { return !strings.Contains(text, s) }) {
			return finding, true
		}
	}
	return Finding{}, false
}

// waitForFinding polls a check, since servers update their counters asynchronously.
func (f *fixture) waitForFinding(t *testing.T, check string, severity engine.Severity, substrings ...string) Finding {
	t.Helper()
	const interval = 150 * time.Millisecond // InnoDB refreshes innodb_trx only after 100 ms without a reader
	for deadline := time.Now().Add(15 * time.Second); ; time.Sleep(interval) {
		report := f.diagnose(t, check)
		if finding, found := findFinding(report, severity, substrings); found {
			return finding
		}
		if time.Now().After(deadline) {
			t.Errorf("no %s finding with %q in:\n%s", severity, substrings, report.FormatText())
			return Finding{}
		}
	}
}

func (f *fixture) assertFinding(t *testing.T, check string, severity engine.Severity, substrings ...string) Finding {
	t.Helper()
	report := f.diagnose(t, check)
	finding, found := findFinding(report, severity, substrings)
	if !found {
		t.Errorf("no %s finding with %q in:\n%s", severity, substrings, report.FormatText())
	}
	return finding
}

func (f *fixture) assertObjects(t *testing.T, check string, expected ...string) {
	t.Helper()
	var objects []string
	for _, finding := range f.diagnose(t, check).Findings {
		objects = append(objects, finding.Object)
	}
	slices.Sort(objects)
	assert.Equal(t, objects, expected)
}

// assertHealthy asserts that nothing is above info, and that exactly skippedChecks did not run.
func (f *fixture) assertHealthy(t *testing.T, skippedChecks ...engine.CheckName) {
	t.Helper()
	report := f.diagnose(t)
	var skipped []engine.CheckName
	for _, s := range report.Skipped {
		skipped = append(skipped, s.Check)
	}
	if !slices.Equal(skipped, skippedChecks) || slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.Severity != info }) {
		t.Errorf("expected no warning, and %v to be skipped:\n%s", skippedChecks, f.diagnose(t, ListCheckNames()...).FormatText())
	}
}

func (f *fixture) assertSkipped(t *testing.T, reasonByCheck map[engine.CheckName]string) {
	t.Helper()
	report := f.diagnose(t)
	for check, reason := range reasonByCheck {
		isSkipped := slices.ContainsFunc(report.Skipped, func(s SkippedCheck) bool { return s.Check == check && strings.Contains(s.Reason, reason) })
		if !isSkipped || slices.Contains(report.Passed, check) {
			t.Errorf("expected %s to be skipped for %q in:\n%s", check, reason, report.FormatText())
		}
	}
}

// assertFixesWork runs the fix of each finding, after which the checks must find nothing.
func (f *fixture) assertFixesWork(t *testing.T, server *testdb.Server, checks ...string) {
	t.Helper()
	for _, finding := range f.diagnose(t, checks...).Findings {
		server.Exec(t, finding.Fix)
	}
	// A terminated session ends, and its waiters finish, after the fix has returned.
	assert.WaitUntil(t, "the checks find nothing", func() bool { return len(f.diagnose(t, checks...).Findings) == 0 })
}

// assertOldTransactionWarns lowers the threshold, since a transaction's age cannot be set.
func (f *fixture) assertOldTransactionWarns(t *testing.T, substrings ...string) {
	t.Helper()
	var report *Report
	assert.NoError(t, f.UseDatabase(t.Context(), func(db *query.Database) (err error) {
		rules := db.Engine.Describe().Diagnostics()
		for i, probe := range rules.Probes {
			if probe.Check == engine.CheckLongTransaction {
				rules.Probes[i].Thresholds.Warning = 1
			}
		}
		report, err = runRules(t.Context(), db, rules, Request{Checks: []string{"long_transaction"}, MaxBytes: 32 << 10})
		return err
	}))
	if _, found := findFinding(report, warning, substrings); !found {
		t.Errorf("no warning with %q in:\n%s", substrings, report.FormatText())
	}
}
