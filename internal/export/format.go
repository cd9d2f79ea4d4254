package export

import (
	"path/filepath"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A Format is a file format, named by its extension.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
	XLSX      Format = "xlsx"
	HTML      Format = "html"
)

// ParseFormat reads a format's name in any letter case.
func ParseFormat(name string) (Format, error) {
	switch format := Format(strings.ToLower(name)); format {
	case CSV, JSONLines, XLSX, HTML:
		return format, nil
	}
	return "", fault.New(fault.BadArgument, "unknown export format %.40q", name).WithHint("Use csv, jsonl, xlsx or html.")
}

// DetectFormat returns the format that the extension of path names.
func DetectFormat(path string) (Format, error) {
	format, err := ParseFormat(strings.TrimPrefix(filepath.Ext(path), "."))
	if err != nil {
		return "", fault.New(fault.BadArgument, "the extension of %.200q names no export format", path).
			WithHint("End the name in .csv, .jsonl, .xlsx or .html.")
	}
	return format, nil
}
