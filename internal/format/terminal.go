package format

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// alignedEncoder writes tab-separated lines for [writeAligned], so that padding does
// not count against the byte budget.
type alignedEncoder struct{}

func (e alignedEncoder) appendHeader(out []byte, columns []string) []byte {
	return e.appendRow(out, 0, newTextCells(columns))
}

func (alignedEncoder) appendRow(out []byte, _ int, cells []result.Cell) []byte {
	for i, cell := range cells {
		if i > 0 {
			out = append(out, '\t')
		}
		switch {
		case cell.Null:
			out = append(out, "NULL"...)
		case cell.Text == "NULL":
			out = append(out, `"NULL"`...)
		default:
			out = append(out, EscapeLine(cell.Text)...)
		}
	}
	return append(out, '\n')
}

func (alignedEncoder) buildTrailer(s summary) (trailer string, notes []string) {
	return "", s.buildNotes()
}

func alignText(lines string) string {
	var out strings.Builder
	_ = writeAligned(&out, func() io.Reader { return strings.NewReader(lines) }) // neither can fail
	return out.String()
}

// writeAligned pads tab-separated lines into columns, and underlines the first line.
// It reads them twice. text/tabwriter would misplace what follows a wide character.
func writeAligned(w io.Writer, newReader func() io.Reader) error {
	const maxColumnWidth = 200 // one long value should not make every row as long
	var widths []int
	err := forEachRow(newReader(), func(_ int, row []string) {
		if widths == nil {
			widths = make([]int, len(row))
		}
		for i, text := range row {
			widths[i] = max(widths[i], min(uniseg.StringWidth(text), maxColumnWidth))
		}
	})
	if err != nil {
		return err
	}
	underlines := make([]string, len(widths))
	for i, width := range widths {
		underlines[i] = strings.Repeat("-", width)
	}
	out := bufio.NewWriter(w) // Flush returns the first write error
	err = forEachRow(newReader(), func(index int, row []string) {
		for i, text := range row[:len(row)-1] {
			row[i] += strings.Repeat(" ", max(0, widths[i]-uniseg.StringWidth(text)))
		}
		fmt.Fprintln(out, strings.Join(row, " | "))
		if index == 0 {
			fmt.Fprintln(out, strings.Join(underlines, "-+-"))
		}
	})
	return cmp.Or(err, out.Flush())
}

func forEachRow(r io.Reader, visit func(index int, row []string)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, math.MaxInt)
	for index := 0; lines.Scan(); index++ {
		visit(index, strings.Split(lines.Text(), "\t"))
	}
	return lines.Err()
}

// EscapeControlChars returns text with the characters that could control a terminal, or
// reorder what it shows, written as escapes. Line feeds and tabs stay.
func EscapeControlChars(text string) string { return escapeControls(text, "\n\t") }

// EscapeLine is [EscapeControlChars] for text that must stay on one line.
func EscapeLine(text string) string { return escapeControls(text, "") }

func escapeControls(text, except string) string {
	var out strings.Builder
	for _, r := range text {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(except, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
