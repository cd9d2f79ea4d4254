package install

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// A table is decoded settings. They are another program's, so they have no type here.
type table = map[string]any

// A keyPath leads from the top of a file to a value.
type keyPath []string

func (p keyPath) to(key string) keyPath { return append(slices.Clip(p), key) }

func (p keyPath) split() (parent keyPath, key string) { return p[:len(p)-1], p[len(p)-1] }

func (p keyPath) startsWith(prefix keyPath) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

func (p keyPath) String() string { return strings.Join(p, ".") }

// in returns the value at p, or nil.
func (p keyPath) in(settings table) any {
	var value any = settings
	for _, key := range p {
		parent, _ := value.(table)
		value = parent[key]
	}
	return value
}

// A syntax reads and edits one file format. Its errors quote nothing from the
// file, which may hold secrets.
type syntax interface {
	decode(text []byte) (table, error)
	// update makes text agree with expected at path, where the two differ. If expected has
	// nothing there, the key is removed.
	update(text []byte, path keyPath, expected table) ([]byte, error)
}

func detectSyntax(path string) syntax {
	if filepath.Ext(path) == ".toml" {
		return tomlSyntax{}
	}
	return jsonSyntax{}
}

// A document is a file's text, kept in step with what it means.
type document struct {
	syntax   syntax
	text     []byte
	settings table
}

// rewrite applies a change to a file's content.
func rewrite(s syntax, content []byte, change func(*document) error) ([]byte, error) {
	if !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
		return nil, errors.New("it is not saved as UTF-8")
	}
	text := bytes.TrimPrefix(content, []byte("\ufeff"))
	bom := content[:len(content)-len(text)]
	settings, err := s.decode(text)
	if err != nil {
		return nil, err
	}
	doc := &document{syntax: s, text: text, settings: settings}
	if err := change(doc); err != nil {
		return nil, err
	}
	return slices.Concat(bom, doc.text), nil
}

func (d *document) get(path keyPath) any { return path.in(d.settings) }

func (d *document) set(path keyPath, value any) error {
	if reflect.DeepEqual(d.get(path), value) {
		return nil
	}
	parents, key := path.split()
	parent := d.settings
	for i, name := range parents {
		if _, ok := parent[name]; !ok {
			parent[name] = table{}
		}
		child, ok := parent[name].(table)
		if !ok {
			return fmt.Errorf("%s is not a set of keys and values", path[:i+1])
		}
		parent = child
	}
	parent[key] = value
	return d.update(path)
}

func (d *document) remove(path keyPath) error {
	if d.get(path) == nil {
		return nil
	}
	parent, key := path.split()
	delete(d.get(parent).(table), key)
	return d.update(path)
}

// update edits the text, and keeps the edit only if it means what was intended.
func (d *document) update(path keyPath) error {
	text, err := d.syntax.update(d.text, path, d.settings)
	if err != nil {
		return err
	}
	actual, err := d.syntax.decode(text)
	if err == nil {
		// A TOML table may have no line of its own, and then goes with its last key.
		for parent, _ := path.split(); len(parent) > 0; parent, _ = parent.split() {
			if emptied, ok := d.get(parent).(table); ok && len(emptied) == 0 && parent.in(actual) == nil {
				above, key := parent.split()
				delete(d.get(above).(table), key)
			}
		}
	}
	if err != nil || !reflect.DeepEqual(actual, d.settings) {
		return fmt.Errorf("%s cannot be edited without changing other settings", path)
	}
	d.text = text
	return nil
}
