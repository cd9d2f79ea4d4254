package install

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/dbcli-mcp/dbcli-mcp/internal/jsonc"
)

// tomlSyntax edits whole statements, which the library locates: its encoder would
// drop the file's comments.
type tomlSyntax struct{}

func (tomlSyntax) decode(text []byte) (table, error) {
	settings := table{}
	err := toml.Unmarshal(text, &settings)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := located.Position()
		return nil, fmt.Errorf("it is not valid TOML at line %d, column %d", line, column)
	}
	if err != nil {
		return nil, errors.New("it is not valid TOML")
	}
	return settings, nil
}

// A statement is a [header] or a key = value.
type statement struct {
	header     bool
	section    keyPath // the header in force
	path       keyPath // from the top of the file
	start, end int     // its whole lines

	valueStart, valueEnd int
}

func parseStatements(text []byte) ([]statement, error) {
	var (
		all     []statement
		section keyPath
		parser  unstable.Parser
	)
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		var key keyPath
		var first, last unstable.Range
		for parts := node.Key(); parts.Next(); {
			if last = parts.Node().Raw; key == nil {
				first = last
			}
			key = append(key, string(parts.Node().Data))
		}
		s := statement{header: node.Kind != unstable.KeyValue}
		s.start = bytes.LastIndexByte(text[:first.Offset], '\n') + 1
		s.end = int(last.Offset + last.Length)
		if s.header {
			section, s.path = key, key
		} else {
			s.path = slices.Concat(section, key)
			s.valueStart = len(text) - len(bytes.TrimLeft(text[s.end:], " \t="))
			s.valueEnd = int(node.Raw.Offset + node.Raw.Length)
			s.end = s.valueEnd
		}
		_, rest, _ := bytes.Cut(text[s.end:], []byte("\n"))
		s.section, s.end = section, len(text)-len(rest)
		all = append(all, s)
	}
	return all, parser.Error()
}

func (tomlSyntax) update(text []byte, path keyPath, expected table) ([]byte, error) {
	all, err := parseStatements(text)
	if err != nil {
		return nil, err
	}
	// The statement that holds path is its own, or an inline table around it.
	for _, s := range all {
		if value := s.path.in(expected); !s.header && path.startsWith(s.path) && value != nil {
			encoded, err := encodeTOML(value)
			return slices.Concat(text[:s.valueStart], []byte(encoded), text[s.valueEnd:]), err
		}
	}
	if path.in(expected) == nil {
		return removeStatements(text, all, path), nil
	}
	encoded, err := encodeTOML(path.in(expected))
	return insertStatement(text, all, path, encoded), err
}

func encodeTOML(value any) (string, error) {
	var out strings.Builder
	err := toml.NewEncoder(&out).SetTablesInline(true).Encode(table{"v": value})
	return strings.TrimSpace(strings.TrimPrefix(out.String(), "v =")), err
}

// insertStatement adds a key after its siblings, or else in a new table at the
// end. Our keys need no quotes.
func insertStatement(text []byte, all []statement, path keyPath, value string) []byte {
	eol := jsonc.DetectNewline(text)
	parent, key := path.split()
	at, lines := len(text), fmt.Sprintf("[%s]%s%s = %s%s", parent, eol, key, value, eol)
	if len(text) > 0 {
		lines = eol + lines
	}
	for _, s := range all {
		if s.path.startsWith(parent) && parent.startsWith(s.section) {
			line := text[s.start:s.end]
			indent := line[:len(line)-len(bytes.TrimLeft(line, " \t"))]
			at, lines = s.end, fmt.Sprintf("%s%s = %s%s", indent, path[len(s.section):], value, eol)
		}
	}
	if at > 0 && text[at-1] != '\n' {
		lines = eol + lines
	}
	return slices.Concat(text[:at], []byte(lines), text[at:])
}

// removeStatements drops everything at or under path, and the blank line that set
// a header apart. Comments on lines of their own stay.
func removeStatements(text []byte, all []statement, path keyPath) []byte {
	var kept []byte
	from := 0
	for _, s := range all {
		if !s.path.startsWith(path) {
			continue
		}
		kept, from = append(kept, text[from:s.start]...), s.end
		if eol := jsonc.DetectNewline(text); s.header && bytes.HasSuffix(kept, []byte("\n"+eol)) {
			kept = kept[:len(kept)-len(eol)]
		}
	}
	return append(kept, text[from:]...)
}
