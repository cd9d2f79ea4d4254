package jsonc

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"slices"
)

// Decode returns the content of another program's file, for which there is no Go
// type. A value is a map[string]any, a []any, a string, a [Literal] or nil. Of a
// repeated key the last counts, as in those programs.
func (d *Document) Decode() (map[string]any, error) {
	root, err := decodeValue(jsontext.NewDecoder(bytes.NewReader(d.ToStandardJSON()), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)))
	if err != nil {
		return nil, errors.New("is nested too deeply")
	}
	return root.(map[string]any), nil
}

// A Literal is the text of a number or a boolean. A number may not fit a float64.
type Literal string

func decodeValue(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	kind := token.Kind()
	switch kind {
	case 'n':
		return nil, nil
	case '"':
		return token.String(), nil
	case '0', 't', 'f':
		return Literal(token.String()), nil
	}
	items := []any{} // of an object, its keys and values in turn
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		item, err := decodeValue(decoder)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := decoder.ReadToken(); err != nil || kind == '[' {
		return items, err
	}
	object := map[string]any{}
	for member := range slices.Chunk(items, 2) {
		object[member[0].(string)] = member[1]
	}
	return object, nil
}
