package tools

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A Schema is the JSON Schema of a tool's arguments, in the few forms that every
// AI client accepts. The SDK's inferred schemas use type arrays, which some reject.
//
// It is derived from a struct whose fields are string, bool, Int, []string or a map,
// with the tags json (the name), doc, enum (values with commas) and required.
type Schema struct {
	Type       string              `json:"type"`
	Properties map[string]Property `json:"properties"`
	Required   []string            `json:"required,omitempty"`

	requiredFields [][]int // the field index of each name in Required
}

// A Property is one argument.
type Property struct {
	Type        string    `json:"type"`
	Description string    `json:"description,omitempty"`
	Enum        []string  `json:"enum,omitempty"`
	Items       *Property `json:"items,omitempty"`
}

// An Int is a whole-number argument. Models often send one in quotes, or as 5.0.
type Int int

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Int) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	value, err := strconv.Atoi(strings.TrimSuffix(strings.Trim(string(data), `"`), ".0"))
	if err != nil {
		return err
	}
	*n = Int(value)
	return nil
}

func buildSchema(arguments reflect.Type) Schema {
	schema := Schema{Type: "object", Properties: map[string]Property{}}
	for _, field := range reflect.VisibleFields(arguments) {
		if field.Anonymous {
			continue
		}
		name, property := field.Tag.Get("json"), Property{Type: "string", Description: field.Tag.Get("doc")}
		switch field.Type.Kind() {
		case reflect.Bool:
			property.Type = "boolean"
		case reflect.Int:
			property.Type = "integer"
		case reflect.Map:
			property.Type = "object"
		case reflect.Slice:
			property.Type, property.Items = "array", &Property{Type: "string"}
		}
		if values, ok := field.Tag.Lookup("enum"); ok {
			property.Enum = strings.Split(values, ",")
		}
		if _, ok := field.Tag.Lookup("required"); ok {
			schema.Required = append(schema.Required, name)
			schema.requiredFields = append(schema.requiredFields, field.Index)
		}
		schema.Properties[name] = property
	}
	return schema
}

// decode fills the struct that target points to. An unknown argument is an error:
// a misspelt connectionId must not mean the default database.
func (s Schema) decode(arguments []byte, target any) error {
	if len(bytes.TrimSpace(arguments)) > 0 {
		err := json.Unmarshal(arguments, target, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true))
		if err != nil {
			return s.newArgumentError(err)
		}
	}
	for i, index := range s.requiredFields {
		if reflect.ValueOf(target).Elem().FieldByIndex(index).IsZero() {
			return fault.New(fault.BadArgument, "%s is missing or empty", s.Required[i]).WithHint("%s", s.formatUsage())
		}
	}
	return nil
}

func (s Schema) newArgumentError(err error) error {
	return fault.New(fault.BadArgument, "%.200s", s.describeDecodeError(err)).WithHint("%s", s.formatUsage())
}

func (s Schema) describeDecodeError(err error) string {
	const notAnObject = "the arguments are not one JSON object"
	if syntaxError, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return strconv.Quote(syntaxError.JSONPointer.LastToken()) + " is given twice"
		}
		return notAnObject + ": " + syntaxError.Err.Error()
	}
	semanticError, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return notAnObject
	}
	if errors.Is(err, json.ErrUnknownName) {
		return "there is no argument " + strconv.Quote(semanticError.JSONPointer.LastToken())
	}
	// The library matches names without regard to case, _ and -.
	folded := strings.NewReplacer("_", "", "-", "").Replace(string(semanticError.JSONPointer))
	written, _, _ := strings.Cut(strings.TrimPrefix(folded, "/"), "/") // without an item's index
	for name, property := range s.Properties {
		if strings.EqualFold(name, written) {
			return name + " must be of type " + property.Type
		}
	}
	return notAnObject
}

func (s Schema) formatUsage() string {
	if len(s.Properties) == 0 {
		return "This tool takes no arguments."
	}
	return "The arguments are: " + strings.Join(slices.Sorted(maps.Keys(s.Properties)), ", ") + "."
}
