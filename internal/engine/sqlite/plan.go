package sqlite

import (
	"fmt"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func newPlanRules() engine.PlanRules {
	return engine.PlanRules{Parse: parsePlan, PlaceholderPrefix: "?", Simulator: "a schema-only copy in memory", FunctionKeyFormat: "%s"}
}

// writePlan writes the plan of req.SQL to sink, a line per row.
func (c *connection) writePlan(req engine.Request, sink result.RowSink) (result.Truncation, error) {
	var lines []string
	var err error
	if indexes := req.PlanOptions.HypotheticalIndexes; len(indexes) > 0 {
		lines, err = c.explainOnSchemaCopy(req.SQL, indexes)
	} else {
		lines, err = explainQuery(c.Conn, req.SQL)
	}
	if err == nil && req.PlanOptions.Analyze {
		var measurements string
		measurements, err = c.measureQuery(req.SQL)
		lines = append(lines, measurements)
	}
	if err != nil {
		return result.NotTruncated, err
	}
	writer := result.NewWriter(sink, []result.Column{{Name: "plan"}}, req.Limits)
	for _, line := range lines {
		if !writer.NextRow() {
			break
		}
		writer.Text([]byte(line), len(line))
	}
	return writer.Finish()
}

// explainQuery turns the rows of EXPLAIN QUERY PLAN (id, parent, unused, detail) into indented lines.
func explainQuery(conn *sqlite3.Conn, sql string) (lines []string, err error) {
	stmt, err := prepareQuery(conn, "EXPLAIN QUERY PLAN "+sql)
	if err != nil {
		return nil, err
	}
	defer stmt.Close()
	childIndents := map[int]string{} // by id
	for stmt.Step() {
		indent := childIndents[stmt.ColumnInt(1)]
		childIndents[stmt.ColumnInt(0)] = indent + "  "
		lines = append(lines, indent+stmt.ColumnText(3))
	}
	return lines, stmt.Err()
}

const measurementsFormat = "Execution: %d rows in %f ms, %d full scan steps, %d sorts, %d rows in automatic indexes"

// measureQuery runs sql to its end. SQLite counts per statement, not per node.
func (c *connection) measureQuery(sql string) (string, error) {
	stmt, err := prepareQuery(c.Conn, sql)
	if err != nil {
		return "", err
	}
	defer stmt.Close()
	startTime, rowCount := time.Now(), 0
	for stmt.Step() {
		rowCount++
	}
	return fmt.Sprintf(strings.Replace(measurementsFormat, "%f", "%.2f", 1), rowCount, time.Since(startTime).Seconds()*1000,
		stmt.Status(sqlite3.STMTSTATUS_FULLSCAN_STEP, false), stmt.Status(sqlite3.STMTSTATUS_SORT, false),
		stmt.Status(sqlite3.STMTSTATUS_AUTOINDEX, false)), stmt.Err()
}

func parsePlan(table *result.Table) engine.Plan {
	plan := engine.Plan{Lines: engine.ListPlanLines(table)}
	for _, line := range plan.Lines {
		node := engine.PlanNode{Label: strings.TrimSpace(line), Depth: engine.CountIndent(line)}
		var rowCount, scanSteps, sortCount, indexedRows uint32
		var milliseconds float64
		_, scanErr := fmt.Sscanf(line, measurementsFormat, &rowCount, &milliseconds, &scanSteps, &sortCount, &indexedRows)
		switch {
		case scanErr == nil:
			plan.IsMeasured = true
			node = engine.PlanNode{Label: "The query", IsMeasured: true, Loops: 1, ReadRows: float64(scanSteps), KeptRows: float64(rowCount)}
		case strings.Contains(line, " USING AUTOMATIC "):
			node.Remark = "builds a temporary index each time the query runs"
		case strings.HasPrefix(node.Label, "USE TEMP B-TREE"):
			node.Remark = "sorts without an index"
		case strings.HasPrefix(node.Label, "SEARCH ") && !strings.Contains(line, " USING "), // MIN or MAX
			strings.HasPrefix(node.Label, "SCAN ") && !strings.Contains(line, " INDEX ") && !strings.Contains(line, "CONSTANT ROW") && !strings.Contains(line, "("):
			node.Remark = "reads its rows without an index"
		}
		plan.Nodes = append(plan.Nodes, node)
	}
	return plan
}
