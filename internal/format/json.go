package format

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// jsonEncoder appends to a buffer instead of using a [jsontext.Encoder], because
// rows are removed from the end until the result fits its budget.
type jsonEncoder struct {
	useObjects bool
	// prefixes holds what precedes each column's value, such as `,"name":`.
	prefixes [][]byte
}

func (e *jsonEncoder) appendHeader(out []byte, columns []string) []byte {
	e.prefixes = make([][]byte, len(columns))
	for i, name := range columns {
		if i > 0 {
			e.prefixes[i] = []byte{','}
		}
		if e.useObjects {
			e.prefixes[i] = append(appendQuoted(e.prefixes[i], name), ':')
		}
	}
	out = appendStrings(append(out, `{"success":true,"columns":`...), columns)
	return append(out, `,"rows":[`...)
}

func (e *jsonEncoder) appendRow(out []byte, index int, cells []result.Cell) []byte {
	brackets := "[]"
	if e.useObjects {
		brackets = "{}"
	}
	if index > 0 {
		out = append(out, ',')
	}
	out = append(out, brackets[0])
	for i, cell := range cells {
		out = append(out, e.prefixes[i]...)
		if cell.Null {
			out = append(out, "null"...)
		} else {
			out = appendQuoted(out, cell.Text)
		}
	}
	return append(out, brackets[1])
}

func (*jsonEncoder) buildTrailer(s summary) (trailer string, notes []string) {
	note := s.describeTruncation()
	out := []byte(`],"rowCount":` + strconv.Itoa(s.rowCount) + `,"truncated":` + strconv.FormatBool(note != ""))
	if note != "" {
		out = appendQuoted(append(out, `,"note":`...), note)
	}
	if len(s.options.Masked) > 0 {
		out = appendStrings(append(out, `,"masked":`...), s.options.Masked)
	}
	if len(s.types) > 0 {
		out = appendStrings(append(out, `,"types":`...), s.types)
	}
	if len(s.warnings) > 0 {
		out = appendStrings(append(out, `,"warnings":`...), s.warnings)
	}
	if s.options.Connection != "" {
		out = appendQuoted(append(out, `,"connection":`...), s.options.Connection)
	}
	return string(out) + "}", nil
}

// appendQuoted replaces invalid UTF-8 with U+FFFD. Only names and messages can
// hold any: a cell with invalid UTF-8 is already hex.
func appendQuoted(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // the only error reports that replacement
	return out
}

func appendStrings(out []byte, texts []string) []byte {
	out = append(out, '[')
	for i, text := range texts {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendQuoted(out, text)
	}
	return append(out, ']')
}

// JSON returns value as compact JSON with sorted map keys. Invalid UTF-8 becomes U+FFFD.
func JSON(value any) (string, error) {
	out, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(out), err
}
