package diagnostics

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
)

// FormatText returns the report for a person. No name can start a line of its own or control a terminal.
func (r *Report) FormatText() string {
	var lines []string
	for _, finding := range r.Findings {
		lines = append(lines, fmt.Sprintf("%s %s: %s", strings.ToUpper(string(finding.Severity)), finding.Check, finding.Object))
		if finding.Check == engine.CheckBlocking {
			for i, link := range strings.Split(finding.Evidence, chainSeparator) {
				lines = append(lines, strings.Repeat("  ", min(i, 1)+1)+link)
			}
		} else {
			lines = append(lines, "  "+finding.Evidence)
		}
		lines = append(lines, "  fix: "+finding.Fix, "")
	}
	if len(r.Findings)+len(r.Omitted) == 0 {
		lines = append(lines, "No findings.")
	}
	for _, name := range slices.Sorted(maps.Keys(r.Omitted)) {
		lines = append(lines, fmt.Sprintf("%d more with --checks %s", r.Omitted[name], name))
	}
	for _, skipped := range r.Skipped {
		lines = append(lines, fmt.Sprintf("skipped %s: %s", skipped.Check, skipped.Reason))
	}
	for _, warning := range r.Warnings {
		lines = append(lines, "note: "+warning)
	}
	var passed []string
	for _, name := range r.Passed {
		passed = append(passed, string(name))
	}
	if len(passed) > 0 {
		lines = append(lines, "passed: "+strings.Join(passed, ", "))
	}
	for i, line := range lines {
		lines[i] = format.EscapeLine(line)
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}
