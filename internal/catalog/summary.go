package catalog

import (
	"cmp"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	maxSearchBytes = 16 << 10
	// MaxSearchResultBytes bounds the reply to a search, whatever the connection allows.
	MaxSearchResultBytes = 8000
)

// A SummaryRequest selects the tables of a summary.
type SummaryRequest struct {
	Search   string // words or a whole question; empty for an overview
	Schema   string // empty for all schemas
	Notes    Notes
	MaxBytes int
}

// IsSearch is false if text requests all tables, for which callers also write * or %.
func IsSearch(text string) bool { return strings.Trim(text, " *%") != "" }

// Summary describes tables, a line each, with as much detail as fits, and then the notes.
func (c *Catalog) Summary(request SummaryRequest) (_ string, err error) {
	if len(request.Search) > maxSearchBytes {
		return "", fault.New(fault.TooLarge, "search is longer than %d bytes", maxSearchBytes).WithHint("Give a question or a few words.")
	}
	tables := c.tables
	if request.Schema != "" {
		if tables, err = c.listTablesInSchema(request.Schema); err != nil {
			return "", err
		}
	}
	heading := c.formatHeading(tables)
	if len(tables) == 0 {
		return truncate(heading+" This login sees none in this database.", request.MaxBytes), nil
	}
	const notesDivisor = 4 // notes get at most this fraction of a reply
	if !IsSearch(request.Search) {
		notes := request.Notes.Format("", request.MaxBytes/notesDivisor)
		return c.getOverview(heading, request.Schema, tables, request.MaxBytes-len(notes)) + notes, nil
	}

	maxBytes, terms := min(request.MaxBytes, MaxSearchResultBytes), parseSearch(request.Search)
	ranked := c.rankTables(tables, request.Search, terms)
	const topicTableCount = 3
	topic := request.Search + " " + joinLabels(ranked.hits[:min(len(ranked.hits), topicTableCount)])
	notes := request.Notes.Format(topic, maxBytes/notesDivisor)
	routines := c.searchRoutines(terms, request.Schema, maxBytes/8)
	if len(ranked.hits) == 0 && routines != "" {
		return truncate(heading+" Only routines match."+routines, maxBytes-len(notes)) + notes, nil
	}
	return c.formatSearchResult(heading, ranked, terms, maxBytes-len(notes)-len(routines)) + routines + notes, nil
}

func (c *Catalog) getProduct() string {
	return escapeLine(truncate(cmp.Or(c.schema.Product, c.engine.Describe().Title), maxNameBytes))
}

// formatHeading starts the first line of a summary.
func (c *Catalog) formatHeading(tables []*table) string {
	return c.getProduct() + ", " + formatCount(len(tables), "table") + "."
}
