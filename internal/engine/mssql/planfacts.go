package mssql

import (
	"encoding/xml"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func newPlanRules() engine.PlanRules {
	return engine.PlanRules{Parse: parsePlanRows, PlaceholderPrefix: "@p", NeedsValues: true, HasIncludeClause: true}
}

// missingIndexOperation names a step whose object is an index definition, and whose
// cost is the percentage that the server expects the index to save.
const missingIndexOperation = "Missing index"

// readMissingIndexElement appends to the step's definition from an element of a MissingIndexGroup.
func (s *step) readMissingIndexElement(e xml.StartElement) {
	switch e.Name.Local {
	case "MissingIndex":
		s.object = getAttribute(e, "Schema") + "." + getAttribute(e, "Table") + "()"
	case "ColumnGroup":
		if getAttribute(e, "Usage") == "INCLUDE" {
			s.object += " INCLUDE ()"
		}
	case "Column":
		const maxDefinitionBytes = 8 << 10
		if len(s.object) > maxDefinitionBytes {
			return
		}
		s.object = strings.TrimSuffix(s.object, ")")
		if !strings.HasSuffix(s.object, "(") {
			s.object += ", "
		}
		s.object += getAttribute(e, "Name") + ")"
	}
}

// parsePlanRows converts the rows of [writePlan].
func parsePlanRows(table *result.Table) (plan engine.Plan) {
	for _, row := range table.Rows {
		if len(row) != 5 {
			continue
		}
		s := step{row[0].Text, row[1].Text, row[2].Text, row[3].Text, row[4].Text}
		operation, cost := strings.TrimSpace(s.operation), engine.ParsePlanNumber(s.cost)
		if operation == missingIndexOperation {
			plan.MissingIndexes = append(plan.MissingIndexes, engine.MissingIndex{Definition: s.object, SavingPercent: cost})
			continue
		}
		line := s.operation
		if s.object != "" {
			line += " on " + s.object
		}
		node := engine.PlanNode{
			Label: strings.TrimSpace(line), Depth: engine.CountIndent(line), IsLimit: operation == "Top",
			Cost: cost, EstimatedRows: engine.ParsePlanNumber(s.rows),
		}
		// A cost of 1 is that of about 1,350 pages read in sequence.
		const minCost, pagesPerCost = 0.1, 1350
		node.IsFilteredScan = s.condition != "" && strings.HasSuffix(operation, " Scan") && cost >= max(minCost, node.EstimatedRows/pagesPerCost)
		if strings.Contains(s.condition, "CONVERT_IMPLICIT(") && strings.HasSuffix(operation, " Scan") {
			node.Remark = "converts a type in its condition, which can prevent an index seek"
		}
		line += "  (cost=" + s.cost + " rows=" + s.rows + ")"
		if s.condition != "" {
			line += "  Filter: " + s.condition
		}
		plan.Lines = append(plan.Lines, line)
		plan.Nodes = append(plan.Nodes, node)
		plan.Cost = max(plan.Cost, cost)
	}
	return plan
}
