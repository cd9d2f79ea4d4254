package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A summary is the metadata that follows a result's rows.
type summary struct {
	options           Options
	types             []string
	warnings          []string
	rowCount          int
	truncation        result.Truncation
	hasTruncatedCells bool
}

func newSummary(o Options, types []string) summary {
	s := summary{options: o, warnings: LimitWarnings(o.Warnings, o.MaxBytes/4)}
	if o.IncludeTypes {
		s.types = types
	}
	return s
}

// LimitWarnings removes duplicates, and returns warnings that take at most
// maxBytes in any style. The last one counts those that were omitted.
func LimitWarnings(warnings []string, maxBytes int) []string {
	const omissionBytes = 48
	var kept []string
	remainingBytes := maxBytes - omissionBytes
	for i, warning := range warnings {
		if len(kept) == 0 { // a server's warning may quote a value of any length
			for countWarningBytes(warning) > remainingBytes && len(warning) > 16 {
				warning = result.TrimPartialRune(warning[:min(len(warning)*3/4, maxBytes)]) + "…"
			}
		}
		if slices.Contains(kept, warning) {
			continue
		}
		remainingBytes -= countWarningBytes(warning)
		if remainingBytes < 0 {
			return append(kept, fmt.Sprintf("%d more warnings omitted", len(warnings)-i))
		}
		kept = append(kept, warning)
	}
	return kept
}

const warningLabel = "warning: "

func countWarningBytes(warning string) int {
	return max(len(appendQuoted(nil, warning)), len(EscapeLine(warning))) + len(notePrefix+warningLabel+"\n")
}

// describeTruncation explains why the result is incomplete. It is empty for a complete one.
func (s summary) describeTruncation() string {
	var sentences []string
	switch s.truncation {
	case result.TruncatedByRows:
		sentences = append(sentences, fmt.Sprintf("More rows exist than the maxRows cap of %d. Filter, aggregate or page the query.", s.rowCount))
	case result.TruncatedByBytes:
		advice := "Select fewer columns, or page the query."
		if s.options.Style == Objects {
			advice = "Use format csv, select fewer columns, or page the query."
		}
		sentences = append(sentences, fmt.Sprintf("More rows exist than fit the maxBytes cap of %d. %s", s.options.MaxBytes, advice))
	}
	if s.hasTruncatedCells {
		sentences = append(sentences, "Values marked [cut] passed the cell cap; select a substring for the rest.")
	}
	if len(sentences) > 0 && s.options.SuggestExport {
		sentences = append(sentences, "exportQuery writes the whole result to a file.")
	}
	return strings.Join(sentences, " ")
}

// buildNotes returns the summary as lines, for the styles that have no fields
// for it. Truncation and masks share the last line.
func (s summary) buildNotes() []string {
	notes := BuildConnectionNotes(s.options.Connection)
	if len(s.types) > 0 {
		notes = append(notes, "types: "+EscapeLine(strings.Join(s.types, ", ")))
	}
	for _, warning := range s.warnings {
		notes = append(notes, warningLabel+EscapeLine(warning))
	}
	var parts []string
	if description := s.describeTruncation(); description != "" {
		parts = append(parts, "truncated: "+description)
	}
	if len(s.options.Masked) > 0 {
		parts = append(parts, "masked: "+EscapeLine(strings.Join(s.options.Masked, ", "))+".")
	}
	if len(parts) > 0 {
		notes = append(notes, strings.Join(parts, " "))
	}
	return notes
}

// BuildConnectionNotes returns the note that names a connection, or none if id is empty.
func BuildConnectionNotes(id string) []string {
	if id == "" {
		return nil
	}
	return []string{"connection: " + EscapeLine(id)}
}
