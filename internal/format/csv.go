package format

import (
	"regexp"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// csvEncoder writes RFC 4180 fields. It cannot use encoding/csv, which has no
// way to quote the text NULL and leave a real NULL unquoted.
type csvEncoder struct {
	escapeFormulas    bool
	hasEscapedFormula bool
}

func (e *csvEncoder) appendHeader(out []byte, columns []string) []byte {
	return e.appendRow(out, 0, newTextCells(columns))
}

func (e *csvEncoder) appendRow(out []byte, _ int, cells []result.Cell) []byte {
	for i, cell := range cells {
		if i > 0 {
			out = append(out, ',')
		}
		text := cell.Text
		if e.escapeFormulas && isFormula(text) {
			text = "'" + text
			e.hasEscapedFormula = true
		}
		switch {
		case cell.Null:
			out = append(out, "NULL"...)
		// A leading # would look like a note; some spreadsheets also split at ; and tab.
		case text == "" || text == "NULL" || text[0] == '#' || hasSpecialByte(text):
			out = append(out, '"')
			out = append(out, strings.ReplaceAll(text, `"`, `""`)...)
			out = append(out, '"')
		default:
			out = append(out, text...)
		}
	}
	return append(out, '\n')
}

var isSpecialByte = [256]bool{',': true, '"': true, '\r': true, '\n': true, ';': true, '\t': true}

// hasSpecialByte is several times faster than strings.ContainsAny on short values.
func hasSpecialByte(text string) bool {
	for i := range len(text) {
		if isSpecialByte[text[i]] {
			return true
		}
	}
	return false
}

func (e *csvEncoder) buildTrailer(s summary) (trailer string, notes []string) {
	if e.hasEscapedFormula {
		notes = []string{"A ' was put before text that a spreadsheet would run as a formula; format arrays is exact."}
	}
	return "", append(notes, s.buildNotes()...)
}

// signedValuePattern matches numbers, money, phone numbers and intervals, none of
// which can call a function or reference a cell. PostgreSQL's verbose intervals start with "@ ".
var signedValuePattern = regexp.MustCompile(
	`^(?:[-+]|@ )(?:[0-9 .,:()+\-\p{Sc}\x{a0}\x{202f}]|[0-9][eE][-+]?[0-9]|[0-9] (?:year|mon|day|hour|min|sec)s?\b| ago$)*$|^[-+](?i:inf|infinity)$`)

// isFormula reports whether a spreadsheet would evaluate text.
func isFormula(text string) bool {
	if text != "" && text[0] <= ' ' {
		text = strings.TrimLeft(text, " \t\r\n")
	}
	if text == "" || text[0] != '=' && text[0] != '@' && text[0] != '+' && text[0] != '-' {
		return false
	}
	if text[0] == '-' && isDecimal(text[1:]) { // the pattern is too slow for a column of negative numbers
		return false
	}
	// No formula can start with the arrow of a query plan.
	return !strings.HasPrefix(text, "-> ") && !signedValuePattern.MatchString(text)
}

func isDecimal(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return (r < '0' || r > '9') && r != '.' })
}
