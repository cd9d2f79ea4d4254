package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

const (
	// minRows is the number of rows below which neither a scan nor an estimate matters.
	minRows = 1000
	// minRatio is how far kept rows must be from read rows, and an estimate from the truth.
	minRatio           = 10
	maxFindingsPerKind = 3
)

// A finding is ranked by weight among those of its kind.
type finding struct {
	text   string
	weight float64
}

// listFindings returns what matters in plan. It is empty, and not nil, if nothing does.
func listFindings(plan engine.Plan) []string {
	parents := plan.FindParents()
	var discards, estimates, spills, remarks []finding
	isUnderLimit := make([]bool, len(plan.Nodes))
	for i, node := range plan.Nodes {
		isUnderLimit[i] = node.IsLimit || parents[i] >= 0 && isUnderLimit[parents[i]]
		label, loops := formatLabel(node), max(1, node.Loops)
		switch {
		case node.ReadRows*loops >= minRows && node.ReadRows >= minRatio*node.KeptRows:
			text := fmt.Sprintf("%s discards most rows: it reads %.0f and keeps about %.0f", label, node.ReadRows*loops, node.KeptRows*loops)
			discards = append(discards, finding{text, node.ReadRows * loops})
		case node.IsFilteredScan:
			discards = append(discards, finding{label + " reads the whole table to apply a filter, and may discard most rows", node.Cost})
		}
		if ratio := getEstimateError(node, isUnderLimit[i]); ratio >= minRatio {
			text := fmt.Sprintf("%s has a bad estimate: %.0f rows expected, %.0f found; statistics may be stale or columns correlated",
				label, node.EstimatedRows, node.ActualRows)
			estimates = append(estimates, finding{text, float64(node.Depth)}) // an error spreads upwards from its deepest node
		}
		if node.Spill != "" {
			spills = append(spills, finding{label + " spills to disk: " + node.Spill, node.Cost})
		}
		if node.Remark != "" {
			remarks = append(remarks, finding{label + " " + node.Remark, node.Cost})
		}
	}
	return slices.Concat(describeCostliestNode(plan, parents), selectTop(discards, maxFindingsPerKind), selectTop(estimates, 1),
		selectTop(spills, maxFindingsPerKind), selectTop(remarks, maxFindingsPerKind))
}

// getEstimateError returns the factor by which the node's estimate is wrong, or zero if that does not matter.
func getEstimateError(node engine.PlanNode, mayStopEarly bool) float64 {
	switch {
	case !node.IsMeasured || node.EstimatedRows == 0:
	case node.ActualRows > node.EstimatedRows && node.ActualRows*node.Loops >= minRows:
		return node.ActualRows / max(1, node.EstimatedRows)
	case node.EstimatedRows >= minRows && !mayStopEarly:
		return node.EstimatedRows / max(1, node.ActualRows)
	}
	return 0
}

func selectTop(findings []finding, count int) (texts []string) {
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(b.weight, a.weight) })
	for _, f := range findings[:min(count, len(findings))] {
		texts = append(texts, f.text)
	}
	return slices.Compact(texts)
}

// describeCostliestNode names the node with the greatest time or cost of its own.
func describeCostliestNode(plan engine.Plan, parents []int) []string {
	if len(plan.Nodes) == 0 {
		return nil
	}
	unit := "estimated cost"
	totals := make([]float64, len(plan.Nodes))
	for i, node := range plan.Nodes {
		totals[i] = node.Cost
	}
	if slices.ContainsFunc(plan.Nodes, func(node engine.PlanNode) bool { return node.Milliseconds > 0 }) {
		unit = "time"
		for i, node := range plan.Nodes {
			totals[i] = node.Milliseconds
		}
	}

	childTotals := make([]float64, len(totals))
	planTotal := 0.0
	for i := range slices.Backward(totals) {
		totals[i] = cmp.Or(totals[i], childTotals[i]) // some nodes have no figure
		if parents[i] >= 0 {
			childTotals[parents[i]] += totals[i]
		} else {
			planTotal += totals[i]
		}
	}
	// Children exceed their parent under a limit or in parallel, and are then scaled down.
	scales := make([]float64, len(totals))
	costliest, maxOwnTotal := 0, 0.0
	for i, parent := range parents {
		scales[i] = 1
		if parent >= 0 && childTotals[parent] > 0 {
			scales[i] = scales[parent] * min(1, totals[parent]/childTotals[parent])
		}
		if ownTotal := scales[i] * (totals[i] - childTotals[i]); ownTotal > maxOwnTotal {
			costliest = i
			maxOwnTotal = ownTotal
		}
	}
	if maxOwnTotal == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The costliest node is %s: %.0f%% of the %s", formatLabel(plan.Nodes[costliest]), 100*maxOwnTotal/planTotal, unit)}
}

func formatLabel(node engine.PlanNode) string {
	const maxLabelLength = 100
	return shortenText(strings.ToValidUTF8(node.Label, "�"), maxLabelLength)
}
