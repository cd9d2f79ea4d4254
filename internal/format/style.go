package format

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A Style is an output format.
type Style string

// The styles. Aligned is for people at a terminal.
const (
	Objects  Style = "objects"
	Arrays   Style = "arrays"
	CSV      Style = "csv"
	Markdown Style = "markdown"
	Aligned  Style = "table"
	// JSONLines is for exports, and [ParseStyle] does not return it.
	JSONLines Style = "jsonl"
)

// ParseStyle reads a style's name in any letter case. An empty name means Objects.
func ParseStyle(name string) (Style, error) {
	switch style := Style(strings.ToLower(name)); style {
	case "", "json":
		return Objects, nil
	case Objects, Arrays, CSV, Markdown, Aligned:
		return style, nil
	}
	return "", fault.New(fault.BadArgument, "unknown format %.40q", name).WithHint("Use objects, arrays, csv or markdown.")
}

// An encoder writes one result in one style.
type encoder interface {
	appendHeader(out []byte, columns []string) []byte
	appendRow(out []byte, index int, cells []result.Cell) []byte
	// buildTrailer returns the text that ends the data, and the notes that follow it.
	buildTrailer(s summary) (trailer string, notes []string)
}

func newEncoder(o Options) encoder {
	switch o.Style {
	case CSV:
		return &csvEncoder{escapeFormulas: o.EscapeFormulas}
	case JSONLines:
		return &jsonLinesEncoder{}
	case Markdown:
		return markdownEncoder{}
	case Aligned:
		return alignedEncoder{}
	default:
		return &jsonEncoder{useObjects: o.Style != Arrays}
	}
}

func newTextCells(texts []string) []result.Cell {
	cells := make([]result.Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}
