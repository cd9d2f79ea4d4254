package explain

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const maxHypotheticalIndexes = 10

// An advisor is the state of the index advice for one statement.
type advisor struct {
	*explanation
	scans     []*scan
	isSampled bool
	simulator *simulator // nil if the server has none
}

// adviseIndexes returns the advice that req asks for, and the plan to show, which is
// the one with the hypothetical indexes if they can be simulated.
func (e *explanation) adviseIndexes(ctx context.Context, plan engine.Plan, req Request) (engine.Plan, []Advice, error) {
	if len(req.HypotheticalIndexes) > maxHypotheticalIndexes {
		return plan, nil, fault.New(fault.BadArgument, "hypotheticalIndexes has %d items, and the limit is %d",
			len(req.HypotheticalIndexes), maxHypotheticalIndexes).WithHint("Try them in several calls.")
	}
	a, err := e.newAdvisor(ctx, plan)
	if err != nil {
		return plan, nil, err
	}
	var suggested, evaluated []proposal
	shownPlan := plan
	if len(req.HypotheticalIndexes) > 0 {
		if shownPlan, evaluated, err = a.evaluateDefinitions(ctx, plan, req.HypotheticalIndexes); err != nil {
			return plan, nil, err
		}
	}
	if req.SuggestIndexes {
		if suggested, err = a.proposeIndexes(ctx, plan); err != nil {
			return plan, nil, err
		}
	}
	advice := []Advice{}
	for _, p := range slices.Concat(evaluated, suggested) {
		sql := e.buildCreateIndex(p.index, true)
		if !slices.ContainsFunc(advice, func(other Advice) bool { return other.SQL == sql }) {
			advice = append(advice, Advice{sql, p.evidence})
		}
	}
	return shownPlan, advice, nil
}

func (e *explanation) newAdvisor(ctx context.Context, plan engine.Plan) (*advisor, error) {
	if e.stmt == nil || e.stmt.Query == nil {
		return nil, fault.New(fault.Unparsable, "the query has a plan but no syntax tree, which index advice needs").WithHint("Ask for the plan alone.")
	}
	if err := e.loadCatalog(ctx); err != nil {
		return nil, err
	}
	a := &advisor{explanation: e}
	r := newResolver(e.stmt, e.catalog)
	var isComplete bool
	if a.scans, isComplete = findScans(r, e.rules); !isComplete {
		e.addWarning("index advice covers the first %d tables of the query", maxScans)
	}
	if slices.ContainsFunc(r.tables, func(table *engine.Table) bool { return table != nil && table.View && !canHaveIndexes(table) }) {
		e.addWarning("no index is suggested for the tables inside a view; explain the view's own query for those")
	}
	extensionSchema, isAvailable, err := e.db.FindIndexSimulator(ctx)
	if isAvailable {
		a.simulator = &simulator{e, extensionSchema, plan}
	}
	return a, err
}

func (a *advisor) sampleOnce(ctx context.Context) error {
	if a.isSampled {
		return nil
	}
	a.isSampled = true
	return a.sampleScans(ctx, a.scans)
}

// checkSimulation returns nil, and turns the simulator off, if err allows an estimate in its place.
func (a *advisor) checkSimulation(ctx context.Context, err error) error {
	if err == nil || !isStatementError(ctx, err) {
		return err
	}
	a.addWarning("planning with %s failed, so the evidence is an estimate: %.200v", a.rules.Simulator, err)
	a.simulator = nil
	return nil
}

// proposeIndexes uses the best evidence that the server offers.
func (a *advisor) proposeIndexes(ctx context.Context, plan engine.Plan) ([]proposal, error) {
	if proposals := a.proposeMissingIndexes(plan); len(proposals) > 0 {
		return proposals, nil
	}
	if !slices.ContainsFunc(a.scans, func(s *scan) bool { return len(s.listCandidates()) > 0 }) {
		return nil, nil
	}
	if a.simulator != nil && a.simulator.hasCosts() {
		proposals, err := a.simulator.proposeByCost(ctx, a.scans)
		if err := a.checkSimulation(ctx, err); err != nil || a.simulator != nil {
			return proposals, err
		}
	}
	if err := a.sampleOnce(ctx); err != nil {
		return nil, err
	}
	var proposals []proposal
	for _, s := range a.scans {
		for _, p := range s.proposeByEstimate() {
			if slices.ContainsFunc(proposals, func(other proposal) bool { return p.isPrefixOf(other.index) }) {
				continue
			}
			proposals = slices.DeleteFunc(proposals, func(other proposal) bool { return other.isPrefixOf(p.index) })
			proposals = append(proposals, p)
		}
	}
	if a.simulator != nil {
		confirmed, err := a.simulator.confirmProposals(ctx, proposals)
		if err := a.checkSimulation(ctx, err); err != nil || a.simulator != nil {
			return confirmed, err
		}
	}
	// The catalog does not say which expression an existing index holds.
	return slices.DeleteFunc(proposals, func(p proposal) bool { return p.keys[0].function != "" && hasExpressionIndex(p.table) }), nil
}

func hasExpressionIndex(table *engine.Table) bool {
	return slices.ContainsFunc(table.Indexes, func(existing engine.Index) bool {
		return len(existing.Columns) > 0 && findColumn(table, existing.Columns[0]) == nil
	})
}

// proposeMissingIndexes converts the planner's own requests, except those that name a hidden table or a masked column.
func (a *advisor) proposeMissingIndexes(plan engine.Plan) (proposals []proposal) {
	for _, missing := range plan.MissingIndexes {
		if x, err := parseIndex(missing.Definition, a.catalog, a.rules); err == nil {
			evidence := fmt.Sprintf("The server's planner reports it as missing, and expects it to save %.0f%% of the query's cost.", missing.SavingPercent)
			proposals = append(proposals, proposal{x, evidence})
		}
	}
	return proposals
}

func (a *advisor) evaluateDefinitions(ctx context.Context, plan engine.Plan, definitions []string) (engine.Plan, []proposal, error) {
	var indexes []index
	for _, definition := range definitions {
		x, err := parseIndex(definition, a.catalog, a.rules)
		if err != nil {
			return plan, nil, err
		}
		indexes = appendDistinct(indexes, x)
	}
	var proposals []proposal
	if a.simulator != nil {
		simulatedPlan, simulated, err := a.simulator.evaluateIndexes(ctx, indexes)
		if err := a.checkSimulation(ctx, err); err != nil {
			return plan, nil, err
		}
		if a.simulator != nil {
			a.addWarning("the plan is an estimate that assumes the hypothetical indexes")
			plan = simulatedPlan
			proposals = simulated
		}
	}
	if a.simulator == nil {
		if err := a.sampleOnce(ctx); err != nil {
			return plan, nil, err
		}
		a.addWarning("the plan is the current one, since this server cannot plan with hypothetical indexes%s", a.formatExtensionHint())
		for _, x := range indexes {
			proposals = append(proposals, proposal{x, describeByEstimate(x, a.scans)})
		}
	}
	for i, p := range proposals {
		if name := p.findCoveringIndex(); name != "" {
			proposals[i].evidence += " Its keys are already covered by " + name + "."
		}
	}
	return plan, proposals, nil
}

func (a *advisor) formatExtensionHint() string {
	if a.rules.ExtensionQuery == "" {
		return ""
	}
	return " without the extension " + a.rules.Simulator
}
