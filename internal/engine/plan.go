package engine

import (
	"math"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// PlanOptions modify a [Request] whose Plan is set.
type PlanOptions struct {
	// Analyze runs the query and adds measurements. An engine that cannot measure ignores it.
	Analyze bool
	// HypotheticalIndexes are CREATE INDEX statements, built from catalog names, that
	// the planner assumes. Nothing is created, and they end with the request.
	HypotheticalIndexes []string
	// ExtensionSchema is the result of [PlanRules.ExtensionQuery].
	ExtensionSchema string
}

// PlanRules describe an engine's plans and indexes.
type PlanRules struct {
	// Parse converts the rows of a plan request. It accepts any table.
	Parse func(*result.Table) Plan
	// PlaceholderPrefix, followed by a number, is a placeholder. "?" takes no number.
	PlaceholderPrefix string
	// NeedsValues is set if the planner accepts no placeholders.
	NeedsValues bool
	// HasDigests is set if the server's statement statistics put a space after a function's name.
	HasDigests bool

	// Simulator names what implements [PlanOptions.HypotheticalIndexes], if anything does.
	Simulator string
	// ExtensionQuery, if set, selects the schema of Simulator, or no row if it cannot be used.
	ExtensionQuery string

	// OnlineKeyword follows CREATE INDEX, to keep a table that has no partitions writable.
	OnlineKeyword string
	// FunctionKeyFormat makes an index key of a call. It is empty if there are no such keys.
	FunctionKeyFormat string
	// PatternKeySuffix follows a key that serves LIKE 'prefix%'.
	PatternKeySuffix string
	// LongKeySuffix follows a key of a TEXT or BLOB type.
	LongKeySuffix string
	// HasIncludeClause is set if an index can store columns that are not keys.
	HasIncludeClause bool
}

// A Plan is a query plan as text, and the facts that were read from it.
type Plan struct {
	Lines []string
	Nodes []PlanNode // in preorder
	// Cost is the planner's estimate for the whole query, or zero if it has none.
	Cost           float64
	IsMeasured     bool
	MissingIndexes []MissingIndex
}

// FindParents returns the index of each node's parent, or -1.
func (p Plan) FindParents() []int {
	parents := make([]int, len(p.Nodes))
	for i, node := range p.Nodes {
		parent := i - 1
		for parent >= 0 && p.Nodes[parent].Depth >= node.Depth {
			parent = parents[parent]
		}
		parents[i] = parent
	}
	return parents
}

// A PlanNode is one operation of a [Plan]. Row counts are per loop, and a number is zero if it is unknown.
type PlanNode struct {
	Label string
	Depth int // greater than that of its parent
	// Cost and Milliseconds include the node's children. Milliseconds covers all loops.
	Cost, Milliseconds float64
	EstimatedRows      float64
	IsMeasured         bool
	ActualRows, Loops  float64
	// ReadRows and KeptRows are the input and output of the node's filter.
	ReadRows, KeptRows float64
	// IsFilteredScan marks a scan of a whole table for which those two are unknown.
	IsFilteredScan bool
	IsLimit        bool   // it may stop its children early
	Spill          string // the evidence that it wrote to disk
	Remark         string // any other problem, as a predicate of which Label is the subject
}

// A MissingIndex is an index that the server's planner asks for.
type MissingIndex struct {
	Definition    string // as in table(a, b) INCLUDE (c)
	SavingPercent float64
}

// ListPlanLines returns the lines of a plan whose text is in its first column.
func ListPlanLines(table *result.Table) (lines []string) {
	for _, row := range table.Rows {
		if len(row) > 0 {
			lines = append(lines, strings.Split(strings.TrimRight(row[0].Text, "\n"), "\n")...)
		}
	}
	return lines
}

// ParsePlanNumber returns zero for text that is not a finite number of at least zero.
func ParsePlanNumber(text string) float64 {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(number) || number < 0 {
		return 0
	}
	const maxNumber = 1e30 // products of these stay finite
	return min(number, maxNumber)
}

// CountIndent returns the number of spaces at the start of line.
func CountIndent(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
