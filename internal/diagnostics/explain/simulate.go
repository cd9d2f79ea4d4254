package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A simulator plans the query with hypothetical indexes.
type simulator struct {
	*explanation
	extensionSchema string
	current         engine.Plan
}

func (s *simulator) simulateIndexes(ctx context.Context, indexes []index) (engine.Plan, error) {
	if len(indexes) == 0 {
		return s.current, nil
	}
	options := engine.PlanOptions{ExtensionSchema: s.extensionSchema}
	for _, x := range indexes {
		options.HypotheticalIndexes = append(options.HypotheticalIndexes, s.buildCreateIndex(x, false))
	}
	return s.fetchPlan(ctx, options)
}

// hasCosts is false for a planner that shows only which indexes it uses.
func (s *simulator) hasCosts() bool { return s.current.Cost > 0 }

// proposeByCost starts from all candidates and removes, widest first, each one that
// the plan does not need. That keeps indexes which help only together, as for an OR.
func (s *simulator) proposeByCost(ctx context.Context, scans []*scan) ([]proposal, error) {
	const (
		maxCandidates = 32
		minCost       = 100 // a cheaper query is not worth an index
		minCostRatio  = 2
		// An index is kept if the plan costs this much more without it, relative to the best and the current cost.
		bestTolerance, currentTolerance = 0.25, 0.03
	)
	var indexes []index
	for _, scan := range scans {
		for _, candidate := range scan.listCandidates() {
			indexes = appendDistinct(indexes, candidate)
		}
	}
	slices.SortStableFunc(indexes, compareWidths)
	indexes = indexes[:min(len(indexes), maxCandidates)]
	if s.current.Cost < minCost {
		return nil, nil
	}
	plan, err := s.simulateIndexes(ctx, indexes)
	if err != nil || plan.Cost*minCostRatio > s.current.Cost {
		return nil, err
	}
	maxCost := min(plan.Cost*(1+bestTolerance)+s.current.Cost*currentTolerance, s.current.Cost/minCostRatio)
	for i := range slices.Backward(indexes) { // a removal moves only the indexes after i
		remaining := slices.Concat(indexes[:i], indexes[i+1:])
		reduced, err := s.simulateIndexes(ctx, remaining)
		if err != nil {
			return nil, err
		}
		if reduced.Cost <= maxCost {
			indexes = remaining
			plan = reduced
		}
	}
	proposals := make([]proposal, len(indexes))
	for i, x := range indexes {
		proposals[i] = proposal{x, s.describeCosts(plan, len(indexes))}
	}
	return proposals, nil
}

func (s *simulator) describeCosts(plan engine.Plan, indexCount int) string {
	evidence := fmt.Sprintf("Planned with %s: the query's cost falls from %.0f to %.0f", s.rules.Simulator, s.current.Cost, plan.Cost)
	if indexCount > 1 {
		evidence += " with the listed indexes together"
	}
	return evidence + "."
}

// confirmProposals keeps the proposals that the planner uses.
func (s *simulator) confirmProposals(ctx context.Context, proposals []proposal) (confirmed []proposal, err error) {
	var indexes []index
	for _, p := range proposals {
		indexes = append(indexes, p.index)
	}
	plan, err := s.simulateIndexes(ctx, indexes)
	for _, p := range proposals {
		if evidence, isUsed := s.describeUse(plan, p.index); isUsed {
			confirmed = append(confirmed, proposal{p.index, evidence + " " + p.evidence})
		}
	}
	return confirmed, err
}

// describeUse quotes the node of plan that names x.
func (s *simulator) describeUse(plan engine.Plan, x index) (evidence string, isUsed bool) {
	for _, node := range plan.Nodes {
		if slices.Contains(strings.Fields(node.Label), x.buildName()) {
			return fmt.Sprintf("Planned with %s: %s.", s.rules.Simulator, formatLabel(node)), true
		}
	}
	return fmt.Sprintf("No gain: planned with %s, the query does not use it.", s.rules.Simulator), false
}

// evaluateIndexes returns the plan with the caller's indexes, and what each contributes to it.
func (s *simulator) evaluateIndexes(ctx context.Context, indexes []index) (plan engine.Plan, proposals []proposal, err error) {
	if plan, err = s.simulateIndexes(ctx, indexes); err != nil {
		return plan, nil, err
	}
	for i, x := range indexes {
		evidence, _ := s.describeUse(plan, x)
		if s.hasCosts() {
			reduced, err := s.simulateIndexes(ctx, slices.Concat(indexes[:i], indexes[i+1:]))
			if err != nil {
				return plan, nil, err
			}
			evidence = s.describeCosts(plan, len(indexes))
			if reduced.Cost <= plan.Cost {
				evidence = fmt.Sprintf("No gain: planned with %s, the query costs %.0f with or without it.", s.rules.Simulator, plan.Cost)
			}
		}
		proposals = append(proposals, proposal{x, evidence})
	}
	return plan, proposals, nil
}
