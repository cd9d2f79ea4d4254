package mysql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// parseWarnings reads the row of [script.end]: an unused value, the number of
// warnings, and the text of the first, the second and the last.
func parseWarnings(markerRow []string) []string {
	if len(markerRow) != 5 {
		return nil
	}
	count, _ := strconv.Atoi(markerRow[1]) // zero if it is not a number
	texts := markerRow[2:]
	warnings := slices.Compact(slices.Clone(texts[:max(0, min(count, len(texts)))]))
	if count > len(texts) {
		// The server counts only as many as max_error_count.
		warnings = append(warnings, fmt.Sprintf("the server raised at least %d more warnings", count-len(texts)))
	}
	if len(warnings) == 0 {
		return nil
	}
	return warnings
}

// A variableDetector finds the session variables that a statement shows, and whose
// values are ours and not the server's.
type variableDetector struct {
	candidates []string // set only if the statement may list variables as rows
	found      []string
}

func newVariableDetector(e *execution) variableDetector {
	var detector variableDetector
	sql := strings.ToLower(e.req.SQL)
	listsVariables := strings.Contains(sql, "variables") && !strings.Contains(sql, "global")
	if !listsVariables && !strings.Contains(sql, "@@") {
		return detector
	}
	server := e.session.server
	names := []string{"character_set_client", "character_set_results"}
	for _, setting := range server.listSettings(e.req.Timeout, engine.LockTimeout) {
		if setting.name != "sql_mode" || server.getSQLMode(e.req.Syntax, e.req.SQL) != server.variables["sql_mode"] {
			names = append(names, setting.name)
		}
		if alias, ok := strings.CutPrefix(setting.name, "transaction_"); ok {
			names = append(names, "tx_"+alias)
		}
	}
	for _, name := range names {
		for _, prefix := range []string{"@@", "@@session.", "@@local.", "@@`", "@@session.`", "'"} {
			if (prefix != "'" || listsVariables) && strings.Contains(sql, prefix+name) {
				detector.add(name)
			}
		}
	}
	if listsVariables {
		detector.candidates = names
	}
	return detector
}

func (d *variableDetector) add(name string) {
	if !slices.Contains(d.found, name) {
		d.found = append(d.found, name)
	}
}

// wrapSink returns a sink that also looks for the variables in each row.
func (d *variableDetector) wrapSink(sink result.RowSink) result.RowSink {
	if d.candidates == nil {
		return sink
	}
	return variableSink{sink, d}
}

func (d *variableDetector) listWarnings() []string {
	if len(d.found) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("dbcli-mcp sets %s for its own session; SHOW GLOBAL VARIABLES has the server's values", strings.Join(d.found, ", "))}
}

type variableSink struct {
	result.RowSink
	detector *variableDetector
}

// AddRow implements [result.RowSink].
func (s variableSink) AddRow(row []result.Cell) (more bool, err error) {
	for _, cell := range row {
		if name := strings.ToLower(cell.Text); slices.Contains(s.detector.candidates, name) {
			s.detector.add(name)
		}
	}
	return s.RowSink.AddRow(row)
}
