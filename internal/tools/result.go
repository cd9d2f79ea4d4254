package tools

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

// A rowsResult is a query's rows. Its encoding shortens long values, then drops rows, to fit maxBytes.
type rowsResult struct {
	query.Result
	style          format.Style
	maxBytes       int
	suggestsExport bool
	includesTypes  bool
	maxCellBytes   int // zero for no limit but maxBytes
}

func newRowsResult(db *query.Database, rows query.Result, style format.Style) rowsResult {
	return rowsResult{Result: rows, style: style, maxBytes: db.Limits.MaxBytes, suggestsExport: db.CheckExport() == nil}
}

// A textResult is plain text, of at most [getContentBudget] bytes.
type textResult string

// newTextResult masks the credentials that a default, a comment or a definition may hold.
func newTextResult(db *query.Database, text string) textResult { return textResult(db.MaskText(text)) }

// getContentBudget returns maxBytes, less the room that the connection's name takes.
func getContentBudget(db *query.Database) int {
	if !db.HasAlternatives {
		return db.Limits.MaxBytes
	}
	return db.Limits.MaxBytes - max(format.CountNoteBytes(format.BuildConnectionNotes(db.ID)), len(addConnectionKey("", db.ID)))
}

// encodeResult returns the text of a tool's reply. connection may be empty.
func encodeResult(result any, connection string) (string, error) {
	switch r := result.(type) {
	case rowsResult:
		rendered, err := format.Render(r.Table, format.Options{
			Style: r.style, MaxBytes: r.maxBytes, Masked: r.Masked, Warnings: r.Warnings, Connection: connection,
			SuggestExport: r.suggestsExport, IncludeTypes: r.includesTypes, MaxCellBytes: r.maxCellBytes, PrefersRows: true,
		})
		return rendered.Text(), err
	case textResult:
		return format.AppendNotes(string(r), format.BuildConnectionNotes(connection)), nil
	default:
		text, err := format.JSON(result)
		return addConnectionKey(text, connection), err
	}
}

// addConnectionKey appends a member to a non-empty JSON object, unless id is empty.
func addConnectionKey(object, id string) string {
	if id == "" {
		return object
	}
	quoted, _ := format.JSON(id) // a string always encodes
	return strings.TrimSuffix(object, "}") + `,"connection":` + quoted + "}"
}

type failureResult struct {
	Success bool       `json:"success"`
	Code    fault.Code `json:"code"`
	Error   string     `json:"error"`
	Hint    string     `json:"hint,omitempty"`
}

func encodeFailure(failure *fault.Error, connection string) string {
	text, _ := encodeResult(failureResult{false, failure.Code, failure.Error(), failure.Hint}, connection) // strings always encode
	return text
}

// EncodeRejection returns the JSON for a remote call that failed before its tool
// ran. It holds only the public part of err.
func EncodeRejection(err error) string { return encodeFailure(fault.From(err).Redact(), "") }
