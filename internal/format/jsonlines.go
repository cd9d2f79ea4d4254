package format

import "github.com/dbcli-mcp/dbcli-mcp/internal/result"

// jsonLinesEncoder writes each row as a JSON object on its own line.
type jsonLinesEncoder struct{ objects jsonEncoder }

func (e *jsonLinesEncoder) appendHeader(out []byte, columns []string) []byte {
	e.objects.useObjects = true
	e.objects.appendHeader(nil, columns) // for the keys
	return out
}

func (e *jsonLinesEncoder) appendRow(out []byte, _ int, cells []result.Cell) []byte {
	return append(e.objects.appendRow(out, 0, cells), '\n')
}

func (*jsonLinesEncoder) buildTrailer(s summary) (trailer string, notes []string) {
	return "", s.buildNotes()
}
