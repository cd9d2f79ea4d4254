// Package jsonc reads and edits JSON with comments and trailing commas. An edit
// keeps the other keys, their order, the comments and the layout.
//
// Errors continue a sentence whose subject is the file. They quote no value,
// since a value may be a password.
package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const whitespace = " \t\r\n"

// ErrTooComplex is matched by the error for text that exceeds the limit of [Parse].
var ErrTooComplex = errors.New("has too many objects and arrays")

// A Document is a JSON object.
type Document struct {
	// IgnoreCase makes the keys of a path match in any letter case.
	IgnoreCase bool

	root    hujson.Value
	source  []byte
	newline string
}

// Parse reads a JSON object; blank text is an empty one. maxBrackets bounds the
// nesting, which hujson follows by recursion without a limit.
func Parse(text []byte, maxBrackets int) (*Document, error) {
	d := &Document{newline: DetectNewline(text), source: text}
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) > maxBrackets {
		return nil, fmt.Errorf("%w: the limit is %d", ErrTooComplex, maxBrackets)
	}
	if len(bytes.Trim(text, whitespace)) == 0 {
		text = []byte("{}" + d.newline)
	}
	// hujson requires a line ending after a final comment.
	root, err := hujson.Parse(append(slices.Clip(text), '\n'))
	if err != nil {
		var line, column int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column) // zeros do no harm
		return nil, fmt.Errorf("is not valid JSON at line %d, column %d", line, column)
	}
	if root.Value.Kind() != '{' {
		return nil, errors.New("is not a JSON object")
	}
	root.AfterExtra = root.AfterExtra[:len(root.AfterExtra)-1]
	d.root = root
	return d, nil
}

// DetectNewline returns the line ending that text uses.
func DetectNewline(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// Bytes returns the text of the document.
func (d *Document) Bytes() []byte { return d.root.Pack() }

// ToStandardJSON returns the document without comments and trailing commas.
func (d *Document) ToStandardJSON() []byte {
	standard := d.root.Clone()
	standard.Minimize()
	return standard.Pack()
}

// CheckDuplicateKeys refuses a key that an object has twice, in any letter case.
// Call it before any edit.
func (d *Document) CheckDuplicateKeys() error {
	for value := range d.root.All() {
		object, ok := value.Value.(*hujson.Object)
		if !ok {
			continue
		}
		seen := make(map[string]bool, len(object.Members))
		for _, member := range object.Members {
			key := strings.ToLower(strings.ToUpper(getKey(member)))
			if seen[key] {
				line := 1 + bytes.Count(d.source[:member.Name.StartOffset], []byte("\n"))
				return fmt.Errorf("repeats the key %.60q at line %d", getKey(member), line)
			}
			seen[key] = true
		}
	}
	return nil
}

func getKey(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }
