package viewer

import (
	"fmt"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// BuildNotes returns the [Data.Notes] of a result that has rowCount rows.
func BuildNotes(outcome query.Outcome, rowCount int) (notes []string) {
	if outcome.Truncation != result.NotTruncated {
		notes = append(notes, fmt.Sprintf("Truncated: only the first %d rows are included.", rowCount))
	}
	if len(outcome.Masked) > 0 {
		notes = append(notes, "Masked: "+strings.Join(outcome.Masked, ", ")+".")
	}
	for _, warning := range outcome.Warnings {
		notes = append(notes, fmt.Sprintf("Warning: %.500s", warning))
	}
	return notes
}
