package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

const (
	defaultProbeTimeBudget = 250 * time.Millisecond // for all the probes of one statement
	minProbeTimeout        = 10 * time.Millisecond
	maxProbedFilters       = 5
	maxProbedRows          = 10_000
	maxProbedValues        = 2000
	maxListedValues        = 8
	maxOfferedBytes        = 100
	maxQuotedLiterals      = 200 // bytes
)

// A prober runs the queries that explain an empty result, as ordinary masked statements.
type prober struct {
	db       *Database
	deadline time.Time
}

// explainEmptyResult returns a warning for each literal filter of stmt that no row of its table
// satisfies. A probe that fails or times out yields no warning. The audit record stays that of stmt.
func (db *Database) explainEmptyResult(ctx context.Context, stmt *ast.Statement) (warnings []string) {
	if stmt.Kind != ast.QueryStatement || redact.NewSource(stmt).FiltersByCredentialName {
		return nil
	}
	defer func(audit auditFields) { db.audit = audit }(db.audit)
	p := prober{db, time.Now().Add(cmp.Or(db.probeTimeBudget, defaultProbeTimeBudget))}
	filters := db.listLiteralFilters(ctx, stmt)
	for _, filter := range filters[:min(len(filters), maxProbedFilters)] {
		matches, ok := p.selectValues(ctx, db.Engine.SQLBuilder().BuildLimitedSelect(1, filter.column+" FROM "+filter.table+" WHERE "+filter.condition))
		if ok && len(matches) == 0 {
			warnings = append(warnings, formatUnmatchedFilter(filter)+p.suggestValues(ctx, filter))
		}
	}
	return warnings
}

func formatUnmatchedFilter(filter literalFilter) string {
	literals := strings.Join(filter.literals, " or ")
	if len(literals) > maxQuotedLiterals {
		literals = result.TrimPartialRune(literals[:maxQuotedLiterals]) + "…"
	}
	if filter.isPattern {
		literals = "value like " + literals
	}
	return filter.table + "." + filter.column + " has no " + literals
}

// selectValues returns the first column of sql's rows. ok is false if it fails, or reads anything masked.
func (p prober) selectValues(ctx context.Context, sql string) (values []string, ok bool) {
	timeout := time.Until(p.deadline)
	if timeout < minProbeTimeout {
		return nil, false
	}
	limits := result.Limits{Rows: maxProbedValues, Bytes: 1 << 20, Cell: 4096}
	rows, err := p.db.Collect(ctx, Statement{SQL: sql, Limits: limits, Timeout: timeout})
	if err != nil || len(rows.Masked) > 0 {
		return nil, false
	}
	for _, row := range rows.Table.Rows {
		values = append(values, row[0].Text)
	}
	return values, true
}

// suggestValues returns a clause with the values nearest to filter's, or with all of a few.
func (p prober) suggestValues(ctx context.Context, filter literalFilter) string {
	if len(filter.texts) == 0 {
		return ""
	}
	builder := p.db.Engine.SQLBuilder()
	selectDistinct := func(condition string, rowLimit int) (values []string, ok bool) {
		sample := builder.BuildLimitedSelect(rowLimit, filter.column+" FROM "+filter.table+" WHERE "+condition)
		return p.selectValues(ctx, "SELECT "+filter.column+" FROM ("+sample+") dbcli_sample GROUP BY "+filter.column)
	}
	values, ok := selectDistinct(filter.column+" IS NOT NULL", maxProbedRows)
	if !ok {
		return ""
	}
	if len(values) == 0 {
		return ", and no other value"
	}
	near := findNearValues(filter.texts, values)
	// The value may be beyond the sample, where only a scan finds it.
	text := strings.Trim(filter.texts[0], " %")
	if text != "" && !slices.ContainsFunc(near, func(value string) bool { return strings.EqualFold(value, text) }) {
		const maxMatchingRows = 200
		matches, _ := selectDistinct(buildContainsCondition(builder, filter.column, text), maxMatchingRows)
		near = findNearValues(filter.texts, slices.Concat(values, matches))
	}
	switch {
	case len(near) > maxListedValues:
		return fmt.Sprintf("; it has %s and at least %d more", formatValues(near[:maxListedValues]), len(near)-maxListedValues)
	case len(near) > 0:
		return "; it has " + formatValues(near)
	case len(values) <= maxListedValues:
		slices.Sort(values)
		return "; its values include " + formatValues(values)
	}
	return ""
}

func findNearValues(texts, values []string) (near []string) {
	const maxTextCount = 3
	for _, text := range texts[:min(len(texts), maxTextCount)] {
		for _, value := range catalog.FindNearValues(text, values) {
			if !slices.Contains(near, value) {
				near = append(near, value)
			}
		}
	}
	return near
}

func formatValues(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = engine.Enclose("'", truncateValue(result.Cell{Text: value}, maxOfferedBytes), "'")
	}
	return strings.Join(quoted, ", ")
}

// buildContainsCondition matches the values of column that contain text, in any letter case.
func buildContainsCondition(builder engine.SQLBuilder, column, text string) string {
	// Only SQL Server gives [ a meaning, and Oracle rejects an escape before it. _ matches it everywhere.
	pattern := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_", "[", "_").Replace(text)
	return fmt.Sprintf("LOWER(%s) LIKE LOWER(%s) ESCAPE '!'", builder.BuildTextCast(column), builder.BuildTextCast(builder.QuoteText("%"+pattern+"%")))
}
