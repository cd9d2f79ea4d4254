// Package savedquery reads a project's saved queries, and runs them with typed
// parameters. A parameter becomes a literal, and the statement then passes the
// validator and the policy like any other.
package savedquery

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// A Query is one file.
type Query struct {
	Name        string
	Description string
	// Connection is a pattern for the ids of the connections that it is written for. Empty means all.
	Connection string
	Parameters []Parameter
	// SQL has empty lines in place of the header, so that a position in an error is one in the file.
	SQL string
	// Err is why the file cannot be used. If it is set, the only other valid field is Name.
	Err error
}

var directivePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^--+\s*(description|param|parameter|connection)\s*:(.*)$`)
})

// parseQuery reads the text of a file. Its header is the comments before the statement.
func parseQuery(name, text string) (Query, error) {
	if len(text) > validator.MaxBytes {
		return Query{}, fmt.Errorf("the file is larger than %d KB", validator.MaxBytes>>10)
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	text = strings.TrimRightFunc(text, unicode.IsSpace) // so that rest is always a suffix
	q := Query{Name: name}
	rest := strings.TrimSpace(text)
	for lineNumber, offset := 1, 0; strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "/*"); rest = strings.TrimSpace(rest) {
		start := len(text) - len(rest)
		lineNumber += strings.Count(text[offset:start], "\n")
		offset = start
		if strings.HasPrefix(rest, "/*") {
			comment, after, isClosed := strings.Cut(rest[len("/*"):], "*/")
			// Where these end, and whether they are comments, depends on the engine.
			if !isClosed || strings.Contains(comment, "/*") || strings.HasPrefix(strings.TrimPrefix(comment, "M"), "!") {
				break
			}
			rest = after
			continue
		}
		line, after, _ := strings.Cut(rest, "\n")
		if err := q.readHeaderLine(line); err != nil {
			return Query{}, fmt.Errorf("line %d: %w", lineNumber, err)
		}
		rest = after
	}
	if rest == "" {
		return Query{}, errors.New("the file holds no statement")
	}
	header := text[:len(text)-len(rest)]
	indentWidth := len([]rune(header[strings.LastIndexByte(header, '\n')+1:]))
	q.SQL = strings.Repeat("\n", strings.Count(header, "\n")) + strings.Repeat(" ", indentWidth) + rest
	return q, nil
}

func (q *Query) readHeaderLine(line string) error {
	match := directivePattern().FindStringSubmatch(line)
	if match == nil {
		return nil
	}
	value := strings.TrimSpace(match[2])
	switch strings.ToLower(match[1]) {
	case "description":
		q.Description = strings.TrimSpace(q.Description + " " + value)
	case "connection":
		q.Connection = value
	default:
		parameter, err := parseParameter(value)
		if err != nil {
			return err
		}
		if q.findParameter(parameter.Name) >= 0 {
			return fmt.Errorf("parameter %s is declared twice", parameter.Name)
		}
		if len(q.Parameters) == maxParameters {
			return fmt.Errorf("there are more than %d parameters", maxParameters)
		}
		q.Parameters = append(q.Parameters, parameter)
	}
	return nil
}

// findParameter returns the index of a name in any letter case, or -1.
func (q *Query) findParameter(name string) int {
	return slices.IndexFunc(q.Parameters, func(p Parameter) bool { return strings.EqualFold(p.Name, name) })
}

// FormatSignature returns the name and the parameters, as in `revenue(since date, countries text[] = ["USA"])`.
func (q *Query) FormatSignature() string {
	declarations := make([]string, len(q.Parameters))
	for i, parameter := range q.Parameters {
		declarations[i] = parameter.String()
	}
	return q.Name + "(" + strings.Join(declarations, ", ") + ")"
}
