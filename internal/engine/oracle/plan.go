package oracle

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func newPlanRules() engine.PlanRules {
	return engine.PlanRules{Parse: parsePlan, PlaceholderPrefix: ":p", FunctionKeyFormat: "%s"}
}

// parsePlan reads the table that DBMS_XPLAN.DISPLAY draws, whose columns vary with the plan.
func parsePlan(table *result.Table) (plan engine.Plan) {
	var header []string
	for _, line := range engine.ListPlanLines(table) {
		if strings.Trim(line, "- ") == "" {
			continue
		}
		plan.Lines = append(plan.Lines, strings.TrimRight(line, " "))
		cells := strings.Split(line, "|")
		switch {
		case cells[0] != "" || len(cells) < 3:
		case strings.TrimSpace(cells[1]) == "Id":
			header = cells
		case len(cells) == len(header):
			plan.Nodes = append(plan.Nodes, newPlanNode(header, cells))
		}
	}
	if len(plan.Nodes) > 0 {
		plan.Cost = plan.Nodes[0].Cost
	}
	return plan
}

func newPlanNode(header, cells []string) (node engine.PlanNode) {
	for i, cell := range cells {
		switch name, value := strings.TrimSpace(header[i]), strings.TrimSpace(cell); {
		case value == "":
		case name == "Operation":
			node.Label = value
			node.Depth = engine.CountIndent(cell)
			node.IsLimit = strings.HasSuffix(value, "STOPKEY")
		case name == "Name":
			node.Label += " on " + value
		case name == "Rows":
			node.EstimatedRows = parseScaledNumber(value)
		case name == "TempSpc":
			node.Spill = "an estimated " + value + " of temporary space"
		case strings.HasPrefix(name, "Cost"):
			cost, _, _ := strings.Cut(value, "(")
			node.Cost = parseScaledNumber(strings.TrimSpace(cost))
		}
	}
	const minCost = 100
	hasPredicate := strings.HasPrefix(cells[1], "*")
	node.IsFilteredScan = hasPredicate && strings.HasPrefix(node.Label, "TABLE ACCESS") && strings.Contains(node.Label, " FULL on ") &&
		node.Cost >= max(minCost, node.EstimatedRows)
	return node
}

// parseScaledNumber reads a number that may end in K, M, G or T.
func parseScaledNumber(text string) float64 {
	scale := 1.0
	for _, suffix := range []string{"K", "M", "G", "T"} {
		scale *= 1000
		if digits, found := strings.CutSuffix(text, suffix); found {
			return engine.ParsePlanNumber(digits) * scale
		}
	}
	return engine.ParsePlanNumber(text)
}
