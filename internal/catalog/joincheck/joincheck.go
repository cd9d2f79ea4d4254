// Package joincheck finds joins that make a query's result wrong: an aggregate over
// rows that a join repeats, and a join with no condition.
//
// It reasons from keys alone and reads no data. Where keys do not show that a join
// is one-to-many, it assumes that it is not. A warning names only what the statement does.
package joincheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

const (
	maxWarnings = 3
	// maxSteps bounds the analysis of one statement, in which nested CTEs can expand exponentially.
	maxSteps = 200_000
)

// A checker analyzes one statement.
type checker struct {
	stmt      *ast.Statement
	tables    []*engine.Table
	stepCount int
}

// Check returns the warnings for stmt. listTables returns the columns and keys of each
// of stmt.Tables, or nil for one that is not known. It is called only if stmt has a join.
func Check(stmt *ast.Statement, listTables func() []*engine.Table) (warnings []string) {
	if len(stmt.Joins) == 0 {
		return nil
	}
	c := &checker{stmt: stmt, tables: listTables()}
	aggregates := c.groupAggregatesByBlock()
	for i := range stmt.Blocks {
		block := &stmt.Blocks[i]
		if len(aggregates[i]) == 0 && len(block.Joins) == 0 {
			continue
		}
		g := newGraph(c)
		blockScope := g.addBlock(block, nil)
		found := []string{g.checkJoinConditions(blockScope)}
		for _, call := range aggregates[i] {
			found = append(found, g.checkAggregate(blockScope, call))
		}
		if c.exceedsStepLimit() { // the graph is incomplete
			break
		}
		for _, warning := range found {
			if warning != "" && len(warnings) < maxWarnings && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

// addSteps counts work, and reports whether the analysis may continue.
func (c *checker) addSteps(count int) bool {
	c.stepCount += count
	return !c.exceedsStepLimit()
}

func (c *checker) exceedsStepLimit() bool { return c.stepCount > maxSteps }

// groupAggregatesByBlock returns the calls whose result depends on how often a row occurs.
func (c *checker) groupAggregatesByBlock() map[int][]*ast.Expr {
	calls := map[int][]*ast.Expr{}
	for _, e := range c.stmt.Exprs {
		if e.Call == nil || e.Call.IsDistinct || len(e.Operands) != 1 || !slices.Contains([]string{"SUM", "AVG", "COUNT", "COUNT_BIG"}, e.Call.BuiltIn) {
			continue
		}
		if column := findValueColumn(e.Operands[0]); column != nil {
			block := c.stmt.Columns[column.Index].Block
			calls[block] = append(calls[block], e)
		}
	}
	return calls
}

// findValueColumn returns a column that gives e its value. It returns nil if e only tests
// columns, as CASE WHEN x THEN 1 END does, since that counts joined rows like COUNT(*).
func findValueColumn(e *ast.Expr) *ast.Expr {
	switch e.Kind {
	case ast.ColumnRef:
		return e
	case ast.Case, ast.Cast, ast.Operation, ast.FunctionCall:
	default:
		return nil
	}
	if e.Call != nil && e.Call.IsAggregate {
		return nil
	}
	for i, operand := range e.Operands {
		isLast := i == len(e.Operands)-1
		isCondition := e.Kind == ast.Case && i%2 == 0 && !isLast ||
			i == 0 && (e.Operator == "CASE" || e.Call != nil && slices.Contains([]string{"IF", "IIF", "DECODE"}, e.Call.BuiltIn))
		if isCondition {
			continue
		}
		if column := findValueColumn(operand); column != nil {
			return column
		}
	}
	return nil
}

// checkAggregate returns a warning if a join repeats the rows that call reads, within one group.
func (g *graph) checkAggregate(s *scope, call *ast.Expr) string {
	var groupKeys []*ast.Expr
	switch window := call.Call.Window; {
	case window == nil:
		groupKeys = g.listGroupKeys(s.block)
	case s.block.Grouped:
		return ""
	default:
		groupKeys = window.PartitionBy
	}
	argument, filter := g.evaluate(s, call.Operands[0]), g.evaluate(s, call.Call.Filter)
	if argument.isUnresolved || len(argument.columns) == 0 {
		return ""
	}
	known := g.newClosure()
	for _, key := range groupKeys {
		known.addGroupKey(g.evaluate(s, key))
	}
	counted := argument.columns[0].node
	known.propagate()
	// Within the group of one row, its average is still right, and its count is meant to count the joined rows.
	if call.Call.BuiltIn != "SUM" && known.nodes[counted] {
		return ""
	}
	for _, column := range slices.Concat(argument.columns, filter.columns) {
		known.nodes[column.node] = true
	}
	repeating := known.findToManyNode()
	if repeating == nil {
		return ""
	}
	fix := fmt.Sprintf("Aggregate %[1]s in a subquery before the join, or test it with EXISTS.", repeating.label)
	if strings.HasPrefix(call.Call.BuiltIn, "COUNT") {
		if counted.isOptional && repeating.index < counted.index { // it counts the rows that have a match
			return ""
		}
		fix = "Use COUNT(DISTINCT key), or COUNT(*) for the joined rows."
	}
	return fmt.Sprintf("%.80s may be wrong: the join repeats each row of %s once per matching row of %s. %s",
		strings.Join(strings.Fields(g.stmt.Text(call.Span)), " "), counted.label, repeating.label, fix)
}

// listGroupKeys returns the expressions of GROUP BY, with positions and output aliases replaced.
func (g *graph) listGroupKeys(block *ast.Block) (keys []*ast.Expr) {
	if !g.addSteps(len(block.GroupBy) * len(block.Select)) {
		return nil
	}
	for _, key := range block.GroupBy {
		expr := key.Expr
		position, _ := g.stmt.IntegerValue(expr)
		for i, item := range block.Select {
			if position == uint64(i)+1 || key.Expr.Kind == ast.ColumnRef && strings.EqualFold(g.stmt.Columns[key.Expr.Index].Name.String(), item.Alias.Text) {
				expr = item.Expr
			}
		}
		keys = append(keys, expr)
	}
	if block.Grouped && len(keys) == 0 { // GROUP BY ALL
		for _, item := range block.Select {
			if !containsCall(item.Expr, isGroupAggregate) {
				keys = append(keys, item.Expr)
			}
		}
	}
	return keys
}

func isGroupAggregate(call *ast.Call) bool { return call.IsAggregate && call.Window == nil }

func containsCall(e *ast.Expr, matches func(*ast.Call) bool) (found bool) {
	e.Walk(func(child *ast.Expr) bool {
		found = found || child.Call != nil && matches(child.Call)
		return !found
	})
	return found
}
