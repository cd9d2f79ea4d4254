package command

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/export"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/viewer"
)

// outputFlags say where the query and run commands write a result.
type outputFlags struct {
	path      string
	overwrite bool
}

func (f *outputFlags) declare(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.path, "output", "o", "", "write the whole result to a new `file`: .csv, .jsonl, .xlsx or .html")
	cmd.Flags().BoolVar(&f.overwrite, "overwrite", false, "let --output replace a file")
}

// A statementBuilder returns the SQL to run on db.
type statementBuilder func(db *query.Database) (string, error)

// runStatement prints a result, or exports it if f names a file.
func (a *app) runStatement(cmd *cobra.Command, f outputFlags, buildSQL statementBuilder) error {
	if cmd.Flags().Changed("output") {
		return a.exportResult(cmd, f, buildSQL)
	}
	output, err := a.newResultOutput(cmd)
	if err != nil {
		return err
	}
	defer output.close()
	stopProgress := showRowProgress(cmd, "running", &output.meter)
	err = a.scope.Use(cmd.Context(), cmd.Name(), "", func(db *query.Database) error {
		sql, err := buildSQL(db)
		if err != nil {
			return err
		}
		return output.run(cmd.Context(), db, sql)
	})
	stopProgress()
	if err != nil {
		return err
	}
	return output.print()
}

func (a *app) exportResult(cmd *cobra.Command, f outputFlags, buildSQL statementBuilder) error {
	file, err := export.Create(f.path, f.overwrite)
	if err != nil {
		return err
	}
	defer file.Close()
	limits := a.flags.limits
	req := export.Request{
		MaxRows: limits.MaxRows, MaxBytes: limits.MaxBytes, Timeout: time.Duration(limits.TimeoutSeconds) * time.Second, Meter: &result.Meter{},
	}
	var summary export.Summary
	var notes []string
	start := time.Now()
	stopProgress := showRowProgress(cmd, "exporting", req.Meter)
	err = a.scope.Use(cmd.Context(), cmd.Name(), "", func(db *query.Database) (err error) {
		if req.SQL, err = buildSQL(db); err != nil {
			return err
		}
		notes = format.BuildConnectionNotes(a.getReportedConnection(db))
		summary, err = export.Run(cmd.Context(), db, req, file)
		return err
	})
	stopProgress()
	if err != nil {
		return err
	}
	if err := file.Commit(); err != nil {
		return err
	}
	notes = append(notes, viewer.BuildNotes(summary.Outcome, summary.RowCount)...)
	notes = append(notes, fmt.Sprintf("Wrote %d rows to %s (%d bytes, %.1fs).", summary.RowCount, f.path, summary.ByteCount, time.Since(start).Seconds()))
	for i, note := range notes {
		notes[i] = format.EscapeControlChars(note)
	}
	printNotes(cmd, notes)
	return nil
}
