package format

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

type markdownEncoder struct{}

func (e markdownEncoder) appendHeader(out []byte, columns []string) []byte {
	out = e.appendRow(out, 0, newTextCells(columns))
	return append(out, strings.Repeat("|---", len(columns))+"|\n"...)
}

func (markdownEncoder) appendRow(out []byte, _ int, cells []result.Cell) []byte {
	for _, cell := range cells {
		out = append(out, "| "...)
		if cell.Null {
			out = append(out, "*NULL*"...) // text cannot look like this, since its stars are escaped
		} else {
			out = appendMarkdown(out, cell.Text)
		}
		out = append(out, ' ')
	}
	return append(out, "|\n"...)
}

func (markdownEncoder) buildTrailer(s summary) (trailer string, notes []string) {
	return "", s.buildNotes()
}

// appendMarkdown writes text so that it renders as itself: no link, image, HTML or new cell.
func appendMarkdown(out []byte, text string) []byte {
	for i, r := range text {
		atEdge := i == 0 || i == len(text)-1
		switch {
		case r == '\n':
			out = append(out, "<br>"...)
		case unicode.IsControl(r) || r == ' ' && atEdge:
			out = append(strconv.AppendInt(append(out, "&#"...), int64(r), 10), ';')
		// Inside a word, as in snake_case, an underscore means nothing.
		case strings.ContainsRune("\\|*`[<&~", r) || r == '_' && (atEdge || !isAlphanumeric(text[i-1]) || !isAlphanumeric(text[i+1])):
			out = append(out, '\\', byte(r))
		default:
			out = append(out, string(r)...)
		}
	}
	return out
}

func isAlphanumeric(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
