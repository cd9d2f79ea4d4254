package query

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

const (
	minSampleRows  = 10_000
	maxSampleRows  = 1_000_000
	sampleGrowth   = 10
	maxTopValues   = 10
	maxSearchBytes = 1000
	maxValueBytes  = 200
)

// ColumnStats is the answer of [Database.ColumnStats].
type ColumnStats struct {
	Success  bool           `json:"success"`
	Table    string         `json:"table"`
	Column   string         `json:"column"`
	Type     string         `json:"type"`
	Rows     jsontext.Value `json:"rows"`
	Nulls    jsontext.Value `json:"nulls"`
	Distinct jsontext.Value `json:"distinct"` // null if the values cannot be compared
	Min      *string        `json:"min"`
	Max      *string        `json:"max"`
	Top      []valueCount   `json:"top"`
	// Paths counts the keys in a number of JSON Documents.
	Paths     []*jsonPath `json:"paths,omitempty"`
	Documents int         `json:"documents,omitzero"`
	Sampled   bool        `json:"sampled"`
	Note      string      `json:"note,omitempty"`
	Masked    []string    `json:"masked,omitempty"`
	Warnings  []string    `json:"warnings,omitempty"`

	isRandomSample bool
}

type valueCount struct {
	Value *string        `json:"value"`
	Count jsontext.Value `json:"count"`
}

// A statsMethod is the expression that is measured, and the comparisons that its values allow.
type statsMethod struct {
	value             string
	canSort, canGroup bool
	note              string
}

// A StatsRequest selects the values that [Database.ColumnStats] measures.
type StatsRequest struct {
	Table, Column string
	Search        string // a substring of the values, in any letter case; empty for all
	MaxBytes      int    // of the result's JSON
}

// ColumnStats measures a column. It reads the table like any query, never the
// server's statistics, which no mask would cover.
func (db *Database) ColumnStats(ctx context.Context, request StatsRequest) (ColumnStats, error) {
	if len(request.Search) > maxSearchBytes {
		return ColumnStats{}, fault.New(fault.TooLarge, "search is longer than %d bytes", maxSearchBytes).WithHint("Give a part of a value.")
	}
	tables, table, err := db.findTable(ctx, request.Table)
	if err != nil {
		return ColumnStats{}, err
	}
	column, err := tables.Column(table, request.Column)
	if err != nil {
		return ColumnStats{}, err
	}
	builder := db.Engine.SQLBuilder()
	source := statsSource{builder: builder, table: tables.Quoted(table), column: builder.QuoteName(column.Name)}
	switch {
	case request.Search != "" && column.Mask != "":
		return ColumnStats{}, fault.New(fault.Policy, "%.130q is masked, so its values cannot be searched", column.Name).WithHint("Leave search out.")
	case request.Search != "": // a sample would miss a rare value
		source.condition = buildContainsCondition(builder, source.column, request.Search)
	case !table.View && table.Kind == "":
		source.estimatedRows = table.Rows
	}
	stats, err := db.measureWithinTimeout(ctx, source)
	if err != nil {
		return ColumnStats{}, err
	}
	stats.Table, stats.Column, stats.Type = table.Name, column.Name, column.Type
	if column.Mask == "" && stats.mayBeJSON() {
		if err := db.addJSONPaths(ctx, &stats, source); err != nil {
			return ColumnStats{}, err
		}
	}
	stats.Note += describeSample(stats, table.Rows, request.Search != "")
	return stats.truncate(request.MaxBytes)
}

// describeSample says which rows the figures cover, unless that is all of them.
func describeSample(stats ColumnStats, estimatedRows int64, isSearch bool) string {
	const advice = "; use runSelectQuery for exact ones."
	switch {
	case isSearch && stats.Sampled:
		return fmt.Sprintf("Every figure is of the first %s rows that match search", stats.Rows) + advice
	case isSearch:
		return "Every figure is of the rows that match search."
	case stats.isRandomSample:
		return fmt.Sprintf("Every figure is of a sample, %s rows from random pages of about %d rows", stats.Rows, estimatedRows) + advice
	case stats.Sampled && estimatedRows > 0:
		return fmt.Sprintf("Every figure is of a sample, the first %s rows of about %d", stats.Rows, estimatedRows) + advice
	case stats.Sampled:
		return fmt.Sprintf("Every figure is of a sample, the first %s rows", stats.Rows) + advice
	}
	return ""
}

// measureWithinTimeout measures a small sample, and then ever larger ones while the
// table has more rows and the next is likely to be quick.
func (db *Database) measureWithinTimeout(ctx context.Context, source statsSource) (ColumnStats, error) {
	limitedCtx, cancel := context.WithTimeout(ctx, db.getTimeout())
	defer cancel()
	start := time.Now()
	stats, method, err := db.findStatsMethod(limitedCtx, source)
	if err != nil && limitedCtx.Err() != nil && ctx.Err() == nil {
		err = engine.NewTimeoutError(db.getTimeout())
	}
	if err != nil {
		return stats, err
	}
	timeBudget := min(db.getTimeout()/2, 10*time.Second)
	limitedCtx, cancel = context.WithDeadline(limitedCtx, start.Add(timeBudget))
	defer cancel()
	// A small sample's time is mostly that of its round trips, so half of the growth is a fair guess.
	for rows := minSampleRows * sampleGrowth; stats.Sampled && rows <= maxSampleRows && time.Since(start)*sampleGrowth/2 < timeBudget; rows *= sampleGrowth {
		larger, err := db.measureSample(limitedCtx, source, method, rows)
		if err != nil {
			break // keep the smaller sample
		}
		stats = larger
	}
	return stats, ctx.Err()
}

// findStatsMethod measures the smallest sample with the best method that works. Only the server
// knows which types can be compared, and only the policy which masks can, so both are tried.
func (db *Database) findStatsMethod(ctx context.Context, source statsSource) (ColumnStats, statsMethod, error) {
	column := source.column
	nullFlag := "CASE WHEN " + column + " IS NOT NULL THEN 1 END"
	method := statsMethod{value: column, canSort: true, canGroup: true}
	stats, err := db.measureSample(ctx, source, method, minSampleRows)
	if err == nil {
		return stats, method, nil
	}
	fallbacks := map[fault.Code][]statsMethod{
		fault.SQLError: {
			{value: db.Engine.SQLBuilder().BuildTextCast(column), canSort: true, canGroup: true, note: "Values are compared as text. "},
			{value: nullFlag, note: "Values of this type cannot be compared. "},
		},
		fault.Policy: {
			{value: column, canGroup: true, note: "The column is masked, so it has no min or max. "},
			{value: nullFlag, note: "The column is masked, so only its NULLs are counted. "},
		},
	}
	for _, method = range fallbacks[toFault(err).Code] {
		stats, err = db.measureSample(ctx, source, method, minSampleRows)
		if err == nil || fallbacks[toFault(err).Code] == nil {
			break
		}
	}
	return stats, method, err
}

// measureSample measures about rowCount rows from across the table, or else its first rowCount.
func (db *Database) measureSample(ctx context.Context, source statsSource, method statsMethod, rowCount int) (ColumnStats, error) {
	if clause := source.buildSampleClause(rowCount); clause != "" {
		const tolerance = 4 // a stale row estimate gives a sample of another size
		stats, err := db.measureRows(ctx, source, method, clause, rowCount*tolerance)
		sampledCount, _ := strconv.Atoi(string(stats.Rows)) // it is zero after an error
		if !stats.Sampled && sampledCount >= rowCount/tolerance {
			stats.Sampled, stats.isRandomSample = true, true
			return stats, nil
		}
		if err != nil && !engine.IsServerError(err) && !fault.Is(err, fault.Policy) {
			return stats, err
		}
	}
	return db.measureRows(ctx, source, method, "", rowCount)
}

// measureRows measures up to rowLimit rows, and sets Sampled if it reaches that limit.
func (db *Database) measureRows(ctx context.Context, source statsSource, method statsMethod, sampleClause string, rowLimit int) (ColumnStats, error) {
	builder := source.builder
	from := " FROM (" + source.buildSelect(method.value, sampleClause, rowLimit) + ") dbcli_sample"
	figures := []string{"COUNT(*) AS dbcli_count", "COUNT(*) - COUNT(dbcli_value) AS dbcli_nulls"}
	if method.canGroup {
		figures = append(figures, "COUNT(DISTINCT dbcli_value) AS dbcli_distinct")
	}
	if method.canSort {
		figures = append(figures, "MIN(dbcli_value) AS dbcli_min", "MAX(dbcli_value) AS dbcli_max")
	}
	totals, err := db.Collect(ctx, Statement{SQL: "SELECT " + strings.Join(figures, ", ") + from})
	if err != nil {
		return ColumnStats{}, err
	}
	if len(totals.Table.Rows) != 1 {
		return ColumnStats{}, engine.NewProtocolError("the client", fmt.Sprintf("%d rows of totals, expected 1", len(totals.Table.Rows)))
	}
	row := totals.Table.Rows[0]
	stats := ColumnStats{
		Success: true, Rows: jsontext.Value(row[0].Text), Nulls: jsontext.Value(row[1].Text), Top: []valueCount{},
		Sampled: row[0].Text == fmt.Sprint(rowLimit), Note: method.note, Masked: totals.Masked, Warnings: totals.Warnings,
	}
	if !method.canGroup {
		return stats, nil
	}
	stats.Distinct = jsontext.Value(row[2].Text)
	order := " ORDER BY dbcli_count DESC"
	if method.canSort {
		stats.Min, stats.Max = shortenValue(row[3]), shortenValue(row[4])
		order += ", dbcli_value"
	}
	top, err := db.Collect(ctx, Statement{SQL: builder.BuildLimitedSelect(maxTopValues,
		"dbcli_value, COUNT(*) AS dbcli_count"+from+" WHERE dbcli_value IS NOT NULL GROUP BY dbcli_value"+order)})
	if err != nil {
		return ColumnStats{}, err
	}
	for _, row := range top.Table.Rows {
		stats.Top = append(stats.Top, valueCount{shortenValue(row[0]), jsontext.Value(row[1].Text)})
	}
	for _, warning := range top.Warnings {
		if !slices.Contains(stats.Warnings, warning) {
			stats.Warnings = append(stats.Warnings, warning)
		}
	}
	if top.Table.IsTruncated() {
		stats.Note += truncatedTopNote
	}
	return stats, nil
}

const truncatedTopNote = "top is cut to fit the limits. "

func shortenValue(cell result.Cell) *string {
	if cell.Null {
		return nil
	}
	return new(truncateValue(cell, maxValueBytes))
}

func truncateValue(cell result.Cell, maxBytes int) string {
	row, _ := format.TruncateCells([]result.Cell{cell}, maxBytes)
	return row[0].Text
}

func (s ColumnStats) truncate(maxBytes int) (ColumnStats, error) {
	for {
		s.Note = strings.TrimSpace(s.Note)
		if text, err := format.JSON(s); err != nil || len(text) <= maxBytes {
			return s, err
		}
		var note string
		switch {
		case len(s.Warnings) > 1:
			s.Warnings, note = s.Warnings[:1], "warnings is cut to fit the limits. "
		case len(s.Top) > 0:
			s.Top, note = s.Top[:len(s.Top)-1], truncatedTopNote
		case len(s.Paths) > 0:
			s.Paths, note = s.Paths[:len(s.Paths)-1], "paths is cut to fit the limits. "
		default:
			return s, fault.New(fault.TooLarge, "the figures do not fit in %d bytes", maxBytes).WithHint("Raise limits.maxBytes.")
		}
		if !strings.Contains(s.Note+" ", note) {
			s.Note = note + s.Note
		}
	}
}
