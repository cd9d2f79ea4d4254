package explain

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

const (
	sampleRowCount   = 10_000
	sampleRangeCount = 20
	// assumedRangeSelectivity applies to a range whose bounds are placeholders.
	assumedRangeSelectivity = 0.05
)

func (e *explanation) getSampleTimeout() time.Duration {
	const maxSeconds = 2
	return time.Duration(min(maxSeconds, e.db.Limits.TimeoutSeconds)) * time.Second
}

// sampleScans fills in the row count and the selectivities of each scan that can be sampled.
func (e *explanation) sampleScans(ctx context.Context, scans []*scan) error {
	for _, s := range scans {
		err := e.sampleScan(ctx, s)
		if err != nil && !isStatementError(ctx, err) {
			return err
		}
		if err != nil {
			e.addWarning("no estimate for %.100s, because its sample failed: %.200v", s.table.Name, err)
		}
	}
	return nil
}

func (e *explanation) sampleScan(ctx context.Context, s *scan) error {
	predicates := slices.Concat(s.predicates, slices.Concat(s.disjunctions...), s.joins)
	quote := e.builder.QuoteName
	aggregates, columns := []string{"COUNT(*)"}, []string{"1 AS dbcli_row"}
	for _, p := range predicates {
		value := quote(p.column.Name)
		if !slices.Contains(columns, value) {
			columns = append(columns, value)
		}
		if p.function != "" {
			value = p.function + "(" + value + ")"
		}
		if p.condition == nil {
			aggregates = append(aggregates, "COUNT(DISTINCT "+value+")")
			continue
		}
		condition := applyEdits(e.stmt.SQL, p.condition.Span, []edit{{p.operand.Span, value}}) // the key may name an alias
		aggregates = append(aggregates, "COUNT(CASE WHEN "+condition+" THEN 1 END)")
	}
	source, keySpan, err := e.buildSample(ctx, s.table, strings.Join(columns, ", "))
	if err != nil {
		return err
	}
	counts, err := e.selectRow(ctx, "SELECT "+strings.Join(aggregates, ", ")+" FROM ("+source+") dbcli_sample")
	if err != nil || len(counts) != len(aggregates) {
		return err
	}

	s.sampleSize = engine.ParsePlanNumber(counts[0].Text)
	s.rowCount = s.sampleSize
	if keySpan > 0 || s.sampleSize == sampleRowCount {
		s.rowCount = max(s.sampleSize, float64(s.table.Rows))
		if s.table.Rows <= 0 {
			s.rowCount = max(s.sampleSize, keySpan)
		}
	}
	for i, p := range predicates {
		p.selectivity = estimateSelectivity(p, s, engine.ParsePlanNumber(counts[i+1].Text))
	}
	return nil
}

// estimateSelectivity converts the number of sampled rows that match, or of distinct values.
func estimateSelectivity(p *predicate, s *scan, count float64) float64 {
	sampleSize := max(1, s.sampleSize)
	switch {
	case p.condition != nil:
		return max(count, 0.5) / sampleSize
	case p.isRange:
		return assumedRangeSelectivity
	case count == sampleSize: // the column is likely unique
		count = s.rowCount
	}
	return min(1, float64(max(1, p.valueCount))/max(1, count))
}

// buildSample returns a query for at most sampleRowCount rows of table. They come from
// evenly spaced ranges of an integer primary key, whose span is returned, or else are the first rows.
func (e *explanation) buildSample(ctx context.Context, table *engine.Table, columns string) (sql string, keySpan float64, err error) {
	builder := e.builder
	from := " FROM " + e.catalog.Quoted(table)
	firstRows := builder.BuildLimitedSelect(sampleRowCount, columns+from)
	if len(table.PrimaryKey) == 0 {
		return firstRows, 0, nil
	}
	keyColumn := findColumn(table, table.PrimaryKey[0])
	if keyColumn == nil || keyColumn.Mask != "" || !numericTypePattern().MatchString(keyColumn.Type) {
		return firstRows, 0, nil
	}
	name := builder.QuoteName(keyColumn.Name)
	aggregate := func(function string) string { return "(SELECT " + function + "(" + name + ")" + from + ")" }
	// Two subqueries, since SQLite reads the whole table for MIN and MAX in one.
	bounds, err := e.selectRow(ctx, builder.BuildLimitedSelect(1, aggregate("MIN")+" AS dbcli_min, "+aggregate("MAX")+" AS dbcli_max"+from))
	if err != nil || len(bounds) != 2 {
		return firstRows, 0, err
	}
	low, lowErr := strconv.ParseInt(bounds[0].Text, 10, 64)
	high, highErr := strconv.ParseInt(bounds[1].Text, 10, 64)
	if lowErr != nil || highErr != nil || high-low < sampleRowCount {
		return firstRows, 0, nil //nolint:nilerr // the key is not an integer, or the table is small
	}
	step := (high-low)/sampleRangeCount + 1
	ranges := make([]string, sampleRangeCount)
	for i := range ranges {
		start := low + int64(i)*step
		// ORDER BY makes the planner use the key, not a scan that stops at the limit.
		rows := fmt.Sprintf("%s%s WHERE %s BETWEEN %d AND %d ORDER BY %[3]s", columns, from, name, start, start+min(step-1, high-start))
		ranges[i] = "SELECT * FROM (" + builder.BuildLimitedSelect(sampleRowCount/sampleRangeCount, rows) + ") dbcli_range"
	}
	return strings.Join(ranges, " UNION ALL "), float64(high-low) + 1, nil
}

// selectRow returns the first row of a query, or nil if it has none.
func (e *explanation) selectRow(ctx context.Context, sql string) ([]result.Cell, error) {
	limits := result.Limits{Rows: 1, Bytes: 64 << 10, Cell: 100}
	rows, err := e.db.CollectAuxiliary(ctx, query.Statement{SQL: sql, Timeout: e.getSampleTimeout(), Limits: limits})
	if err != nil || len(rows.Table.Rows) == 0 {
		return nil, err
	}
	return rows.Table.Rows[0], nil
}
