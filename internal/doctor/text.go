package doctor

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/trust"
)

// FormatText returns the report for a terminal.
func (r *Report) FormatText() string {
	var out strings.Builder
	project := "none known; run this in the project directory, or give --project"
	if r.Project != "" {
		project = fmt.Sprintf("%s (from %s)", trust.Visible(r.Project), r.foundBy)
	}
	fmt.Fprintf(&out, "dbcli-mcp %s\nProject: %s\n\nClients\n", r.ServerVersion, project)
	var rows [][]string
	for _, c := range r.CLIStatus {
		if c.Installed {
			rows = append(rows, []string{"", c.DBType, c.CLI, c.Version, c.Path})
		} else {
			rows = append(rows, []string{"", c.DBType, c.CLI, "missing", c.Install})
		}
	}
	out.WriteString(formatColumns(rows))
	if len(r.entries) > 0 {
		out.WriteString("\nConnections\n" + FormatConnections(r.entries, true))
	}
	r.writeConnectSections(&out)
	out.WriteString("\n")
	for _, issue := range r.Issues {
		fmt.Fprintf(&out, "%s: %s\n", issue.Level, issue.Problem)
		if issue.Fix != "" {
			fmt.Fprintf(&out, "  fix: %s\n", issue.Fix)
		}
	}
	if len(r.Issues) == 0 {
		out.WriteString("No problems found.\n")
	}
	return out.String()
}

func (r *Report) writeConnectSections(out *strings.Builder) {
	if c := r.Connection; c != nil {
		yesOrNo := map[bool]string{true: "yes", false: "no"}
		fmt.Fprintf(out, "\nConnected to %s\n%s", trust.Visible(c.ID), formatColumns([][]string{
			{"", "server version", c.DatabaseVersion},
			{"", "login could write", yesOrNo[c.CanWrite]},
			{"", "values come back exact", yesOrNo[c.IsExact]},
		}))
	}
	if len(r.Checks) > 0 {
		var rows [][]string
		for _, check := range r.Checks {
			rows = append(rows, []string{"", string(check.Status), check.Name, check.Detail})
		}
		out.WriteString("\nChecks\n" + formatColumns(rows))
	}
	if len(r.MissingGrants) > 0 {
		out.WriteString("\nMissing grants, for a DBA to run if you need the feature\n")
	}
	for _, grant := range r.MissingGrants {
		fmt.Fprintf(out, "  %s -- for %s\n", trust.Visible(grant.Statement), grant.Purpose)
	}
}

// FormatConnections returns a line for each connection.
func FormatConnections(entries []connection.Entry, indent bool) string {
	var rows [][]string
	for _, e := range entries {
		s := e.Summarize()
		note := e.Stage
		if e.IsDefault {
			note = strings.TrimSpace("default " + note)
		}
		row := []string{"", s.ID, s.DBType, s.Format(), cmp.Or(s.Source, string(e.Origin)), note}
		if !indent {
			row = row[1:]
		}
		rows = append(rows, row)
	}
	return formatColumns(rows)
}

func formatColumns(rows [][]string) string {
	var padded, out strings.Builder
	w := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, trust.Visible(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // a write to a Builder cannot fail
	for line := range strings.Lines(padded.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return out.String()
}
