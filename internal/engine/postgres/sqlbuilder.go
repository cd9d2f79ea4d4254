package postgres

import (
	"fmt"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

const wordsToQuote = " all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate collation" +
	" column concurrently constraint create cross current_catalog current_date current_role current_schema current_time" +
	" current_timestamp current_user default deferrable desc distinct do else end except false fetch for foreign freeze from full" +
	" grant group having ilike in initially inner intersect into is isnull join lateral leading left like limit localtime" +
	" localtimestamp natural not notnull null offset on only or order outer overlaps placing primary references returning right" +
	" select session_user similar some symmetric system_user table tablesample then to trailing true union unique user using" +
	" variadic verbose when where window with "

// IsPlainName implements [engine.SQLBuilder].
func (Engine) IsPlainName(name string) bool {
	return name == strings.ToLower(name) && engine.IsWord(name, wordsToQuote)
}

// BuildLimitedSelect implements [engine.SQLBuilder].
func (Engine) BuildLimitedSelect(rowCount int, rest string) string {
	return fmt.Sprintf("SELECT %s LIMIT %d", rest, rowCount)
}

// BuildSampleClause implements [engine.SQLBuilder].
func (Engine) BuildSampleClause(percent float64) string {
	return fmt.Sprintf(" TABLESAMPLE SYSTEM (%.6f) REPEATABLE (1)", percent)
}

// BuildTextCast implements [engine.SQLBuilder].
func (Engine) BuildTextCast(value string) string { return "CAST(" + value + " AS text)" }

// QuoteName implements [engine.SQLBuilder].
func (Engine) QuoteName(name string) string { return engine.Enclose(`"`, name, `"`) }

// QuoteText implements [engine.SQLBuilder].
func (Engine) QuoteText(text string) string {
	// An E string reads the same whatever standard_conforming_strings is.
	return engine.Enclose("E'", strings.ReplaceAll(text, `\`, `\\`), "'")
}
