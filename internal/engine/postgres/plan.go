package postgres

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

func newPlanRules() engine.PlanRules {
	return engine.PlanRules{
		Parse:             parsePlan,
		PlaceholderPrefix: "$",
		Simulator:         "hypopg",
		ExtensionQuery: `SELECT n.nspname FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_namespace n ON n.oid = e.extnamespace
WHERE e.extname = 'hypopg' AND pg_catalog.has_schema_privilege(n.oid, 'USAGE')`,
		OnlineKeyword:     "CONCURRENTLY",
		FunctionKeyFormat: "%s",
		PatternKeySuffix:  " text_pattern_ops",
		HasIncludeClause:  true,
	}
}

// A planScript holds the statements of a plan request.
//
// Hypothetical indexes and prepared statements outlive a rollback. setup runs
// after BEGIN, so after a failure a pooler keeps the server connection for the
// recovery script, which runs cleanup, or closes it if the client ends first.
type planScript struct {
	setup   []string
	explain string
	cleanup []string
}

func (s *session) buildPlanScript(stmt *statement) (planScript, error) {
	const firstVersionWithPlanCacheMode, firstVersionWithGenericPlan = 12, 16
	var plan planScript
	if indexes := stmt.PlanOptions.HypotheticalIndexes; len(indexes) > 0 {
		schema, err := encodeSQL(Engine{}.QuoteName(stmt.PlanOptions.ExtensionSchema))
		if err != nil {
			return plan, err
		}
		reset := buildSilentCall(schema.text + ".hypopg_reset()")
		plan.cleanup = []string{reset}
		plan.setup = []string{reset} // a login that cannot remove the indexes fails before it has any
		for _, index := range indexes {
			plan.setup = append(plan.setup, "COPY(SELECT FROM "+schema.text+".hypopg_create_index("+encodeText(index)+
				"::pg_catalog.text)WHERE indexrelid IS NULL)TO STDOUT")
		}
	}

	// Naming an option keeps the statement from bringing its own, such as ANALYZE.
	query := "(" + stmt.getLines() + ")"
	switch parameterCount, version := stmt.countParameters(), s.getMajorVersion(); {
	case stmt.PlanOptions.Analyze:
		plan.explain = "EXPLAIN(ANALYZE)" + query
	case parameterCount == 0:
		plan.explain = "EXPLAIN(COSTS)" + query // hypopg would take ANALYZE false for ANALYZE, and hide its indexes
	case version >= firstVersionWithGenericPlan:
		plan.explain = "EXPLAIN(GENERIC_PLAN)" + query
	case version >= firstVersionWithPlanCacheMode:
		name := "dbcli_" + rand.Text()
		plan.setup = append(plan.setup, "SET LOCAL plan_cache_mode=force_generic_plan", "PREPARE "+name+" AS"+query)
		plan.explain = "EXPLAIN EXECUTE " + name + "(NULL" + strings.Repeat(",NULL", parameterCount-1) + ")"
		plan.cleanup = append(plan.cleanup, "DEALLOCATE "+name) // last, since it fails if PREPARE did
	default:
		return plan, fault.New(fault.BadArgument, "a plan with placeholders needs PostgreSQL 12 or later, and the server has %s", s.serverVersion).
			WithHint("Replace each placeholder with a typical value.")
	}
	return plan, nil
}

// buildSilentCall returns a statement that calls a function of type void and prints nothing.
func buildSilentCall(call string) string {
	return "COPY(SELECT WHERE " + call + "::pg_catalog.text IS NULL)TO STDOUT"
}

func (s *session) getMajorVersion() (version int) {
	_, _ = fmt.Sscanf(s.serverVersion, "version %d", &version) // zero if the server reports none
	return version
}

// countParameters returns the greatest n of the statement's $n. The server
// rejects a statement that skips a number, so n is at most the number of tokens.
func (s *statement) countParameters() (count int) {
	for _, token := range s.sql.tokens {
		if token.Kind == lexer.Variable {
			number, _ := strconv.Atoi(s.SQL[token.Start+1 : token.End])
			count = max(count, min(number, len(s.sql.tokens)))
		}
	}
	return count
}

var (
	planNodePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^ *(?:->  )?(.+?)  \(cost=[\d.]+\.\.([\d.]+) rows=(\d+) width=\d+\)` +
			`(?: \(actual time=[\d.]+\.\.([\d.]+) rows=([\d.]+) loops=(\d+)\)| \(never executed\))?$`)
	})
	spillPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:Worker \d+: +)?(?:Sort Method|Buckets|Batches|Planned Partitions|Storage|Full-sort Groups|Pre-sorted Groups):` +
			`.*?(Disk(?: Usage)?: [1-9]\d*kB|Disk  Maximum Storage: \d+kB|Batches: (?:[2-9]|\d\d+))`)
	})
)

func parsePlan(table *result.Table) engine.Plan {
	plan := engine.Plan{Lines: engine.ListPlanLines(table)}
	var isSubPlan []bool // parallel to plan.Nodes
	for i, line := range plan.Lines {
		match := planNodePattern().FindStringSubmatch(line)
		if match == nil {
			if len(plan.Nodes) > 0 {
				readPlanDetail(&plan.Nodes[len(plan.Nodes)-1], strings.TrimSpace(line))
			}
			continue
		}
		isSubPlan = append(isSubPlan, i > 0 && strings.HasPrefix(strings.TrimSpace(plan.Lines[i-1]), "SubPlan "))
		loops := engine.ParsePlanNumber(match[6])
		plan.Nodes = append(plan.Nodes, engine.PlanNode{
			Label: match[1], Depth: engine.CountIndent(line), IsLimit: match[1] == "Limit",
			Cost: engine.ParsePlanNumber(match[2]), EstimatedRows: engine.ParsePlanNumber(match[3]),
			IsMeasured: loops > 0, Loops: loops,
			Milliseconds: engine.ParsePlanNumber(match[4]) * loops, ActualRows: engine.ParsePlanNumber(match[5]),
		})
	}
	if len(plan.Nodes) > 0 {
		plan.Cost = plan.Nodes[0].Cost
		plan.IsMeasured = plan.Nodes[0].IsMeasured
	}
	multiplyRepeatedCosts(plan, isSubPlan)
	return plan
}

// multiplyRepeatedCosts converts the cost of one execution of a subplan, or of a
// nested loop's inner side, to that of all its executions.
func multiplyRepeatedCosts(plan engine.Plan, isSubPlan []bool) {
	factors := make([]float64, len(plan.Nodes))
	outerRows := make([]float64, len(plan.Nodes)) // of each node's previous child
	for i, parent := range plan.FindParents() {
		factors[i] = 1
		if parent < 0 {
			continue
		}
		node, parentNode := &plan.Nodes[i], plan.Nodes[parent]
		loops := 1.0
		if isSubPlan[i] {
			loops = parentNode.EstimatedRows
		} else if strings.HasPrefix(parentNode.Label, "Nested Loop") {
			loops = max(1, outerRows[parent])
			outerRows[parent] = node.EstimatedRows
		}
		factors[i] = factors[parent]
		// Otherwise its result is hashed or materialized, and it runs once.
		if node.Cost > 0 && node.Cost*factors[i]*loops <= parentNode.Cost {
			factors[i] *= loops
		}
		node.Cost *= factors[i]
	}
}

// readPlanDetail updates node from one of the lines below it.
func readPlanDetail(node *engine.PlanNode, line string) {
	name, value, _ := strings.Cut(line, ": ")
	switch name {
	case "Filter":
		// The plan has no table size. A cost of 1 is that of a page, or of 100 rows.
		const minCost = 100
		node.IsFilteredScan = !node.IsMeasured && strings.Contains(node.Label, "Seq Scan on ") && node.Cost >= max(minCost, node.EstimatedRows)
	case "Rows Removed by Filter", "Rows Removed by Join Filter", "Rows Removed by Index Recheck":
		node.KeptRows = node.ActualRows
		node.ReadRows = max(node.ReadRows, node.ActualRows) + engine.ParsePlanNumber(value)
	default:
		if match := spillPattern().FindStringSubmatch(line); match != nil && node.Spill == "" {
			node.Spill = match[1] + "; work_mem is too small for it"
		}
	}
}
