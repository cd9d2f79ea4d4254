package explain

import (
	"fmt"
	"sort"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
)

// A Report is the reply of explainQuery.
type Report struct {
	Success  bool     `json:"success"` // always true, as in a query's result
	Plan     string   `json:"plan"`
	Findings []string `json:"findings"`
	// Indexes is nil unless advice was requested.
	Indexes     []Advice `json:"indexes,omitzero"`
	Masked      []string `json:"masked,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
	IsTruncated bool     `json:"truncated,omitzero"`
}

// An Advice is an index and the reason to create it, or not to.
type Advice struct {
	SQL      string `json:"sql"`
	Evidence string `json:"evidence"`
}

// setPlan sets Plan to as much of lines as fits in maxBytes. The other fields must be set.
func (r *Report) setPlan(lines []string, maxBytes int) {
	exceedsBudget := func() bool {
		text, err := format.JSON(r)
		return err != nil || len(text) > maxBytes
	}
	r.Plan = joinLines(lines)
	if !exceedsBudget() {
		return
	}

	// One long condition, such as a list of values, should not displace the other nodes.
	const maxLineLength = 300
	r.IsTruncated = true
	shortened := make([]string, len(lines))
	for i, line := range lines {
		shortened[i] = shortenText(line, maxLineLength)
	}
	exceedsWithLines := func(lineCount int) bool {
		kept := shortened[:lineCount:lineCount]
		if lineCount < len(lines) {
			kept = append(kept, fmt.Sprintf("… %d more lines", len(lines)-lineCount))
		}
		r.Plan = joinLines(kept)
		return exceedsBudget()
	}
	for exceedsWithLines(0) && r.dropLastItem() {
		continue
	}
	if exceedsWithLines(len(lines)) {
		exceedsWithLines(max(0, sort.Search(len(lines), exceedsWithLines)-1))
	}
}

// dropLastItem removes the least important item of the report's lists, if there is one.
func (r *Report) dropLastItem() bool {
	return dropLast(&r.Masked) || dropLast(&r.Findings) || dropLast(&r.Indexes) || dropLast(&r.Warnings)
}

func dropLast[T any](items *[]T) bool {
	if len(*items) == 0 {
		return false
	}
	*items = (*items)[:len(*items)-1]
	return true
}

func joinLines(lines []string) string { return strings.ToValidUTF8(strings.Join(lines, "\n"), "�") }

// shortenText keeps at most maxLength characters of text.
func shortenText(text string, maxLength int) string {
	if prefix := fmt.Sprintf("%.*s", maxLength, text); len(prefix) < len(text) {
		return prefix + "…"
	}
	return text
}
