package diagnostics

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// The lengths, in characters, of a statement in a finding.
const (
	maxSummaryStatementLength  = 160
	maxDetailedStatementLength = 2000
)

var getPlaceholderPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[a-z_]+(:[a-z]+)?\}`) })

// expand fills a template; see [engine.DiagnosticRules]. Values are not expanded again.
func (d *diagnosis) expand(template string, r row) string {
	return getPlaceholderPattern().ReplaceAllStringFunc(template, func(placeholder string) string {
		column, format, _ := strings.Cut(strings.Trim(placeholder, "{}"), ":")
		switch column {
		case "table":
			column, format = "table_name", "qualified"
		case "sql_text":
			return d.formatStatement(r[column])
		}
		if !r.has(column) {
			return "(unknown)"
		}
		return d.formatValue(r, column, format)
	})
}

func (d *diagnosis) formatValue(r row, column, format string) string {
	builder := d.db.Engine.SQLBuilder()
	switch format {
	case "name":
		return quoteName(builder, r[column])
	case "qualified":
		if r["schema_name"] == "" {
			return quoteName(builder, r[column])
		}
		return quoteName(builder, r["schema_name"]) + "." + quoteName(builder, r[column])
	case "literal":
		return builder.QuoteText(r[column])
	case "bytes":
		return formatBytes(r.getNumber(column))
	case "duration":
		return formatDuration(r.getNumber(column))
	case "number":
		return formatNumber(r.getNumber(column))
	}
	return r[column]
}

func (d *diagnosis) formatStatement(sql string) string {
	maxLength := maxSummaryStatementLength
	if d.isDetailed {
		maxLength = maxDetailedStatementLength
	}
	text := d.redactStatement(sql)
	if characters := []rune(text); len(characters) > maxLength {
		return string(characters[:maxLength]) + ellipsis
	}
	return text
}

func quoteName(builder engine.SQLBuilder, name string) string {
	if builder.IsPlainName(name) {
		return name
	}
	return builder.QuoteName(name)
}

func formatNumber(number float64) string {
	return strconv.FormatFloat(math.Round(number*10)/10, 'f', -1, 64)
}

func formatBytes(count float64) string {
	units := []string{"bytes", "kB", "MB", "GB", "TB"}
	for count >= 1024 && len(units) > 1 {
		count, units = count/1024, units[1:]
	}
	return formatNumber(count) + " " + units[0]
}

func formatDuration(seconds float64) string {
	const minute, hour, day = 60, 3600, 86400
	switch {
	case seconds >= 2*day:
		return fmt.Sprintf("%.0f days", seconds/day)
	case seconds >= 2*hour:
		return fmt.Sprintf("%.0f h", seconds/hour)
	case seconds >= 2*minute:
		return fmt.Sprintf("%.0f min", seconds/minute)
	}
	return fmt.Sprintf("%.0f s", max(seconds, 0))
}
