// Package format renders results as JSON, CSV, Markdown or a terminal table,
// within a byte budget.
package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// Options say how to render a [result.Table].
type Options struct {
	Style    Style
	MaxBytes int // maximum length of [Rendered.Text]

	Masked     []string // the columns that the policy masked
	Warnings   []string // they take at most a quarter of MaxBytes
	Connection string   // the id of the connection that answered; empty omits it
	// MaxCellBytes, if not zero, truncates every longer value.
	MaxCellBytes int
	// PrefersRows truncates long values, down to [ShortenedCellBytes], before it drops rows.
	PrefersRows bool
	// IncludeTypes reports the table's column types, if it has them.
	IncludeTypes bool
	// EscapeFormulas prefixes ' to CSV text that a spreadsheet would evaluate. Set
	// it for files and pipes, and not for a reply to a model.
	EscapeFormulas bool
	// SuggestExport names the exportQuery tool in the note of a truncated result.
	SuggestExport bool
}

// A Rendered is a result as text.
type Rendered struct {
	// Data is a whole JSON result, or for the other styles the header and rows.
	Data string
	// Notes are the lines of metadata of a style that has no fields for it.
	Notes    []string
	RowCount int
	// Truncation names the limit that dropped rows, if any did.
	Truncation result.Truncation
	// HasTruncatedCells reports whether any value in Data is only a prefix.
	HasTruncatedCells bool
}

// Text returns the data, followed by each note on a line that starts with "# ".
func (r Rendered) Text() string { return AppendNotes(r.Data, r.Notes) }

// ShortenedCellBytes is the length below which no value is truncated to make room for more rows.
const ShortenedCellBytes = 512

// Render writes as many rows of t as fit in o.MaxBytes, and reports every truncation.
func Render(t *result.Table, o Options) (Rendered, error) {
	const minCellBytes = 16
	rendered, fits := renderWithCellLimit(t, o, cmp.Or(o.MaxCellBytes, o.MaxBytes))
	if o.PrefersRows && rendered.RowCount < len(t.Rows) {
		longest := min(findLongestCell(t), cmp.Or(o.MaxCellBytes, o.MaxBytes))
		for maxCellBytes := longest; maxCellBytes > ShortenedCellBytes && rendered.RowCount < len(t.Rows); {
			maxCellBytes = max(maxCellBytes*2/3, ShortenedCellBytes)
			if shortened, _ := renderWithCellLimit(t, o, maxCellBytes); shortened.RowCount > rendered.RowCount {
				rendered, fits = shortened, true
			}
		}
	}
	// A first row with truncated values is more useful than no row.
	for maxCellBytes := o.MaxBytes / 4; !fits && maxCellBytes >= minCellBytes; maxCellBytes /= 2 {
		rendered, fits = renderWithCellLimit(t, o, maxCellBytes)
	}
	if !fits {
		return Rendered{}, fault.New(fault.TooLarge, "not even one row of these %d columns fits in %d bytes", len(t.Columns), o.MaxBytes).
			WithHint("Select fewer columns, or raise limits.maxBytes.")
	}
	return rendered, nil
}

func findLongestCell(t *result.Table) (length int) {
	for _, row := range t.Rows {
		for _, cell := range row {
			length = max(length, len(cell.Text))
		}
	}
	return length
}

func renderWithCellLimit(t *result.Table, o Options, maxCellBytes int) (_ Rendered, fits bool) {
	encoder := newEncoder(o)
	out := encoder.appendHeader(make([]byte, 0, 512), deduplicateNames(t.Columns))
	lengths := append(make([]int, 0, len(t.Rows)+1), len(out)) // lengths[n] is len(out) with n rows
	firstTruncatedRow := len(t.Rows)
	for i, row := range t.Rows {
		if len(out) > o.MaxBytes {
			break
		}
		row, isTruncated := TruncateCells(row, maxCellBytes)
		if isTruncated {
			firstTruncatedRow = min(firstTruncatedRow, i)
		}
		out = encoder.appendRow(out, i, row)
		lengths = append(lengths, len(out))
	}

	s := newSummary(o, t.Types)
	for s.rowCount = len(lengths) - 1; s.rowCount >= min(1, len(t.Rows)); s.rowCount-- {
		s.truncation, s.hasTruncatedCells = t.Truncation, firstTruncatedRow < s.rowCount
		if s.rowCount < len(t.Rows) {
			s.truncation = result.TruncatedByBytes
		}
		trailer, notes := encoder.buildTrailer(s)
		if lengths[s.rowCount]+len(trailer)+CountNoteBytes(notes) > o.MaxBytes {
			continue
		}
		data := string(append(out[:lengths[s.rowCount]], trailer...))
		if o.Style == Aligned {
			data = alignText(data)
		}
		return Rendered{Data: data, Notes: notes, RowCount: s.rowCount, Truncation: s.truncation, HasTruncatedCells: s.hasTruncatedCells}, true
	}
	return Rendered{}, false
}

// TruncateCells returns row with no value longer than maxCellBytes, and with a
// marker after each value that is only a prefix. It does not modify row.
func TruncateCells(row []result.Cell, maxCellBytes int) (_ []result.Cell, isTruncated bool) {
	if !slices.ContainsFunc(row, func(c result.Cell) bool { return c.FullLength > 0 || len(c.Text) > maxCellBytes }) {
		return row, false
	}
	row = slices.Clone(row)
	for i, cell := range row {
		if len(cell.Text) > maxCellBytes {
			cell.FullLength = cmp.Or(cell.FullLength, len(cell.Text))
			cell.Text = result.TrimPartialRune(cell.Text[:maxCellBytes&^1]) // an even length keeps hex digits in pairs
		}
		if cell.FullLength > 0 {
			row[i].Text = cell.Text + "…[cut; full length " + strconv.Itoa(cell.FullLength) + "]"
		}
	}
	return row, true
}

// ListUniqueNames returns the names of columns as every style shows them, with repeats renamed.
func ListUniqueNames(columns []result.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return deduplicateNames(names)
}

// deduplicateNames renames repeats to name_2, name_3, skipping names that are in use.
func deduplicateNames(columns []string) []string {
	nextSuffix := make(map[string]int, len(columns)) // 1 until a name is used
	for _, name := range columns {
		nextSuffix[name] = 1
	}
	names := make([]string, len(columns))
	for i, name := range columns {
		names[i] = name
		if suffix := nextSuffix[name]; suffix > 1 {
			for ; nextSuffix[names[i]] > 0; suffix++ {
				names[i] = name + "_" + strconv.Itoa(suffix)
			}
			nextSuffix[name] = suffix
		}
		nextSuffix[names[i]] = 2
	}
	return names
}

const notePrefix = "# "

// AppendNotes returns text followed by an empty line and a "# " line for each
// note. The result is at most [CountNoteBytes] longer than text.
func AppendNotes(text string, notes []string) string {
	if len(notes) == 0 {
		return text
	}
	return strings.TrimSuffix(text, "\n") + "\n\n" + notePrefix + strings.Join(notes, "\n"+notePrefix) + "\n"
}

// CountNoteBytes returns the most that [AppendNotes] adds to a text.
func CountNoteBytes(notes []string) int { return len(AppendNotes("", notes)) }
