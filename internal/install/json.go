package install

import (
	"fmt"

	"github.com/dbcli-mcp/dbcli-mcp/internal/jsonc"
)

// maxBrackets bounds the objects and arrays in a settings file.
const maxBrackets = 250_000

// jsonSyntax is JSON with comments and trailing commas.
type jsonSyntax struct{}

func (jsonSyntax) decode(text []byte) (table, error) {
	doc, err := jsonc.Parse(text, maxBrackets)
	if err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	settings, err := doc.Decode()
	if err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	return settings, nil
}

func (jsonSyntax) update(text []byte, path keyPath, expected table) ([]byte, error) {
	doc, err := jsonc.Parse(text, maxBrackets)
	if err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	switch value := path.in(expected).(type) {
	case string:
		err = doc.SetString(value, path...)
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = item.(string)
		}
		err = doc.SetStrings(items, path...)
	default:
		err = doc.Remove(path...)
	}
	if err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	return doc.Bytes(), nil
}
