package mysql

import (
	"errors"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

const (
	// maxLineBytes bounds a line that is not a result row: a header, or a fingerprint.
	maxLineBytes = 16 << 20
	// maxSectionLines bounds the lines that are kept of one section.
	maxSectionLines = 10_000
	nullText        = "NULL"
)

// errScriptFailed is how a reader reports the failure marker.
var errScriptFailed = errors.New("the script failed")

func newOutputError(expected string) error {
	return engine.NewProtocolError("the client", "expected "+expected)
}

// An outputReader reads what the clients print under --batch for one [script]:
// for each result a line of names, then a line per row, with tabs between cells.
// Names are not escaped. Cells are, so a line feed always ends a row.
type outputReader struct {
	*cli.Reader
	marker string
	// failureRow is the row of the failure marker, once that was read.
	failureRow []string
}

// A section is the output up to a marker.
type section struct {
	lines     []string // still escaped
	markerRow []string
}

// readMarker consumes a marker if one is next, and returns its row. At the
// failure marker it returns [errScriptFailed].
func (r *outputReader) readMarker() (row []string, found bool, err error) {
	if found, err = r.Skip(r.marker); !found || err != nil {
		return nil, false, err
	}
	header, err := r.readLine()
	if err != nil {
		return nil, false, err
	}
	line, err := r.readLine()
	if err != nil {
		return nil, false, err
	}
	if strings.HasPrefix(header, failureSuffix) {
		r.failureRow = splitRow(line)
		return nil, false, errScriptFailed
	}
	return splitRow(line), true, nil
}

// readSection consumes the output through the next marker.
func (r *outputReader) readSection() (section, error) {
	var lines []string
	for {
		row, found, err := r.readMarker()
		if found || err != nil {
			return section{lines, row}, err
		}
		line, err := r.readLine()
		if err != nil {
			return section{}, err
		}
		if len(lines) < maxSectionLines {
			lines = append(lines, line)
		}
	}
}

// skipSection is [outputReader.readSection] for rows that are discarded.
func (r *outputReader) skipSection() (markerRow []string, err error) {
	for {
		row, found, err := r.readMarker()
		if found || err != nil {
			return row, err
		}
		if _, _, err := r.Until('\n', 0); err != nil {
			return nil, err
		}
	}
}

// readLine keeps a final CR, which can be part of a name or a value.
func (r *outputReader) readLine() (string, error) {
	line, size, err := r.Until('\n', maxLineBytes)
	if err == nil && size > len(line) {
		err = newOutputError("a shorter line")
	}
	return string(line), err
}

// listRows returns the rows of a section that holds one result with a one-line header.
func (s section) listRows() [][]string {
	var rows [][]string
	for _, line := range s.lines[min(1, len(s.lines)):] {
		rows = append(rows, splitRow(line))
	}
	return rows
}

// splitRow decodes a row that is in UTF-8.
func splitRow(line string) []string {
	cells := strings.Split(line, "\t")
	for i, cell := range cells {
		if !strings.Contains(cell, `\`) {
			continue
		}
		text := make([]byte, 0, len(cell))
		for j := 0; j < len(cell); j++ {
			b := cell[j]
			if b == '\\' && j+1 < len(cell) {
				j++
				b = unescapeByte(cell[j])
			}
			text = append(text, b)
		}
		cells[i] = string(text)
	}
	return cells
}

// unescapeByte returns the byte that a backslash and b stand for.
func unescapeByte(b byte) byte {
	switch b {
	case '0':
		return 0
	case 't':
		return '\t'
	case 'n':
		return '\n'
	}
	return b
}
