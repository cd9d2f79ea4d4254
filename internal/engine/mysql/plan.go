package mysql

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func (e Engine) newPlanRules() engine.PlanRules {
	rules := engine.PlanRules{Parse: parsePlan, PlaceholderPrefix: "?", NeedsValues: true, HasDigests: true, LongKeySuffix: "(191)"}
	if !e.MariaDB {
		rules.FunctionKeyFormat = "(%s)"
	}
	return rules
}

// getExplainPrefix returns the text before a query that gives its most compact plan.
func (s *server) getExplainPrefix(options engine.PlanOptions) string {
	hasTree := !s.isMariaDB && s.version >= 80016 && !s.isProduct("tidb", "starrocks", "singlestore", "vitess", "dolt")
	switch {
	case options.Analyze && s.isMariaDB:
		return "ANALYZE "
	case options.Analyze && hasTree && s.version >= 80021:
		return "EXPLAIN ANALYZE FORMAT=TREE "
	case hasTree:
		return "EXPLAIN FORMAT=TREE "
	}
	return "EXPLAIN "
}

func parsePlan(table *result.Table) engine.Plan {
	if len(table.Columns) == 1 {
		return parseTreePlan(engine.ListPlanLines(table))
	}
	return parseTabularPlan(table)
}

var treeNodePattern = sync.OnceValue(func() *regexp.Regexp {
	const number = `\d+(?:\.\d+)?(?:e[-+]?\d+)?`
	return regexp.MustCompile(strings.ReplaceAll(`^ *-> (.*?)(?: +\(cost=(?:#\.\.)?(#)(?: rows=(#))?\))?`+
		`(?: +\(actual time=#\.\.(#) rows=(#) loops=(#)\)| +\(never executed\))?$`, "#", number))
})

func parseTreePlan(lines []string) engine.Plan {
	plan := engine.Plan{Lines: lines}
	for _, line := range lines {
		match := treeNodePattern().FindStringSubmatch(line)
		if match == nil {
			continue
		}
		loops := engine.ParsePlanNumber(match[6])
		node := engine.PlanNode{
			Label: match[1], Depth: engine.CountIndent(line), IsLimit: strings.HasPrefix(match[1], "Limit"),
			Cost: engine.ParsePlanNumber(match[2]), EstimatedRows: engine.ParsePlanNumber(match[3]),
			IsMeasured: loops > 0, Loops: loops,
			Milliseconds: engine.ParsePlanNumber(match[4]) * loops, ActualRows: engine.ParsePlanNumber(match[5]),
		}
		// A scan's filter is a node of its own, directly above it.
		if last := len(plan.Nodes) - 1; last >= 0 && plan.Nodes[last].Depth < node.Depth && strings.HasPrefix(plan.Nodes[last].Label, "Filter: ") {
			if node.IsMeasured {
				node.ReadRows = node.ActualRows
				node.KeptRows = plan.Nodes[last].ActualRows
			} else {
				node.IsFilteredScan = strings.HasPrefix(node.Label, "Table scan on ") && node.EstimatedRows >= minScanRows
			}
		}
		plan.Nodes = append(plan.Nodes, node)
		plan.IsMeasured = plan.IsMeasured || node.IsMeasured
	}
	return plan
}

// minScanRows is the size below which a scan of a whole table is not worth a finding.
const minScanRows = 1000

// parseTabularPlan writes each row as one line of name=value pairs, without the NULLs.
func parseTabularPlan(table *result.Table) (plan engine.Plan) {
	plan.IsMeasured = slices.Contains(table.Columns, "r_rows")
	inputRows := map[string]float64{} // by select id: the rows of the tables joined so far
	for _, row := range table.Rows {
		values := map[string]string{}
		var pairs []string
		for i, cell := range row[:min(len(row), len(table.Columns))] {
			if !cell.Null && cell.Text != "" {
				values[table.Columns[i]] = cell.Text
				pairs = append(pairs, table.Columns[i]+"="+cell.Text)
			}
		}
		plan.Lines = append(plan.Lines, strings.Join(pairs, "  "))
		if values["table"] == "" {
			continue
		}
		node := newTabularNode(values)
		// With no costs in the plan, the rows that a table's accesses read stand for its cost.
		const maxRows = 1e30
		node.Cost = min(maxRows, max(1, inputRows[values["id"]])*cmp.Or(node.ActualRows, node.EstimatedRows))
		inputRows[values["id"]] = node.Cost * engine.ParsePlanNumber(cmp.Or(values["r_filtered"], values["filtered"], "100")) / 100
		plan.Nodes = append(plan.Nodes, node)
	}
	return plan
}

func newTabularNode(values map[string]string) engine.PlanNode {
	getNumber := func(name string) float64 {
		text, _, _ := strings.Cut(values[name], " ") // a row ID filter adds its selectivity
		return engine.ParsePlanNumber(text)
	}
	extra := values["Extra"]
	// The table does not show a LIMIT, so any access may have stopped early.
	node := engine.PlanNode{Label: "Table scan on " + values["table"], EstimatedRows: getNumber("rows"), IsLimit: true}
	if key := values["key"]; key != "" {
		node.Label = "Index access on " + values["table"] + " using " + key
	}
	if values["r_rows"] != "" {
		node.IsMeasured = true
		node.Loops = 1
		node.ActualRows = getNumber("r_rows")
		node.ReadRows = node.ActualRows
		node.KeptRows = node.ActualRows * getNumber("r_filtered") / 100
	} else {
		node.IsFilteredScan = values["type"] == "ALL" && strings.Contains(extra, "Using where") && node.EstimatedRows >= minScanRows
	}
	switch {
	case node.EstimatedRows < minScanRows:
	case strings.Contains(extra, "Using join buffer") && values["type"] == "ALL":
		node.Remark = "is joined without an index"
	case strings.Contains(extra, "Using temporary"):
		node.Remark = "feeds a temporary table"
	case strings.Contains(extra, "Using filesort"):
		node.Remark = "is sorted without an index"
	}
	return node
}
