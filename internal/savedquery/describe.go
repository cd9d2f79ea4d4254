package savedquery

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// FormatList returns a line for each query, within maxBytes.
func FormatList(queries []Query, maxBytes int) string {
	if len(queries) == 0 {
		return "This project has no file " + Dir + "/NAME.sql."
	}
	const omissionBytes = 64
	var text strings.Builder
	for i, q := range queries {
		line := q.formatSummary() + "\n"
		if text.Len()+len(line)+omissionBytes > maxBytes {
			fmt.Fprintf(&text, "%d more queries are not listed.\n", len(queries)-i)
			break
		}
		text.WriteString(line)
	}
	return text.String()
}

func (q *Query) formatSummary() string {
	if q.Err != nil {
		return fmt.Sprintf("%s: cannot be used: %.300s", q.Name, q.Err)
	}
	summary := fmt.Sprintf("%.1000s", q.FormatSignature())
	if q.Connection != "" {
		summary += fmt.Sprintf(" on %.60s", q.Connection)
	}
	if q.Description != "" {
		summary += fmt.Sprintf(": %.300s", q.Description)
	}
	return summary
}

// FormatMatches returns, within maxBytes, the saved queries that best match search.
// It omits any that cannot run on db, so none names a table that the policy hides.
// The text is empty, or starts with a line feed.
func FormatMatches(ctx context.Context, db *query.Database, search string, maxBytes int) string {
	const maxShown, maxChecked, maxSQLBytes = 3, 6, 1000
	const heading = "\nSaved queries (runSavedQuery runs one by name):\n"
	if search == "" {
		return ""
	}
	queries, _ := List(db.Root) // doctor reports the error
	matches := rankQueries(slices.DeleteFunc(queries, func(q Query) bool { return q.Err != nil || !q.isForConnection(db.ID) }), search)
	text, shownCount := heading, 0
	for _, q := range matches[:min(len(matches), maxChecked)] {
		entry := q.formatSummary() + "\n"
		if sql := strings.TrimSpace(q.SQL); len(sql) <= maxSQLBytes {
			entry += "  " + strings.ReplaceAll(sql, "\n", "\n  ") + "\n"
		}
		if shownCount < maxShown && len(text)+len(entry) <= maxBytes && q.check(ctx, db) == nil {
			text += entry
			shownCount++
		}
	}
	if shownCount == 0 {
		return ""
	}
	return text
}

// rankQueries returns the queries that hold a word of search, best first. A word
// in the name or the description counts more than one in the SQL.
func rankQueries(queries []Query, search string) []Query {
	const titleWeight = 3
	// These would match nearly every query.
	stopWords := strings.Fields("a an and as by for from id in is of on or per select the to where with")
	stems := catalog.SplitStems(strings.Join(slices.DeleteFunc(words.Split(search), func(word string) bool { return slices.Contains(stopWords, word) }), " "))
	scores := map[string]int{}
	for _, q := range queries {
		titleStems, sqlStems := catalog.SplitStems(q.Name+" "+q.Description), catalog.SplitStems(q.SQL)
		for _, stem := range stems {
			if slices.Contains(titleStems, stem) {
				scores[q.Name] += titleWeight
			} else if slices.Contains(sqlStems, stem) {
				scores[q.Name]++
			}
		}
	}
	queries = slices.DeleteFunc(queries, func(q Query) bool { return scores[q.Name] == 0 })
	slices.SortStableFunc(queries, func(a, b Query) int { return scores[b.Name] - scores[a.Name] })
	return queries
}
