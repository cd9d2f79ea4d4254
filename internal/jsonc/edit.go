package jsonc

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// SetString puts a string at a path of keys, and creates the objects on the way.
func (d *Document) SetString(value string, path ...string) error {
	return d.set(path, func(hujson.ValueTrimmed) hujson.ValueTrimmed { return hujson.String(value) })
}

// SetInt is [Document.SetString] for a number.
func (d *Document) SetInt(value int, path ...string) error {
	return d.set(path, func(hujson.ValueTrimmed) hujson.ValueTrimmed { return hujson.Int(int64(value)) })
}

// SetStrings is [Document.SetString] for a list that is not empty.
func (d *Document) SetStrings(values []string, path ...string) error {
	return d.set(path, func(old hujson.ValueTrimmed) hujson.ValueTrimmed { return buildArray(old, values) })
}

func (d *Document) set(path []string, build func(old hujson.ValueTrimmed) hujson.ValueTrimmed) error {
	outer := layout{newline: d.newline, step: "  "}
	if top := d.root.Value.(*hujson.Object); len(top.Members) > 0 {
		outer.step = cmp.Or(outer.getNested(top).indent, outer.step)
	}
	current := &d.root
	for depth, key := range path {
		object, ok := current.Value.(*hujson.Object)
		if !ok {
			object = &hujson.Object{}
			current.Value = object
		}
		inner := outer.getNested(object)
		index, err := d.findMember(object, path[:depth+1])
		if err != nil {
			return err
		}
		if index < 0 {
			index = len(object.Members)
			appendMember(object, key, outer, inner)
		}
		current, outer = &object.Members[index].Value, inner
	}
	current.Value = build(current.Value)
	return nil
}

// Remove deletes the last key of a path, if it exists.
func (d *Document) Remove(path ...string) error {
	current := &d.root
	for depth := range path {
		object, ok := current.Value.(*hujson.Object)
		if !ok {
			return nil
		}
		index, err := d.findMember(object, path[:depth+1])
		if err != nil || index < 0 {
			return err
		}
		if depth == len(path)-1 {
			removeMember(object, index, d.newline)
			break
		}
		current = &object.Members[index].Value
	}
	return nil
}

// findMember returns the index in object of the last key of path, or -1.
func (d *Document) findMember(object *hujson.Object, path []string) (int, error) {
	key := path[len(path)-1]
	matches := func(m hujson.ObjectMember) bool {
		return getKey(m) == key || d.IgnoreCase && strings.EqualFold(getKey(m), key)
	}
	index := slices.IndexFunc(object.Members, matches)
	if index >= 0 && slices.ContainsFunc(object.Members[index+1:], matches) {
		return 0, fmt.Errorf("has %s twice", strings.Join(path, "."))
	}
	return index, nil
}

// A layout is how the members of one object are spaced.
type layout struct {
	newline   string
	step      string // one level of indentation
	indent    string
	isOneLine bool
}

// getNested returns the layout inside an object that is a member under l.
func (l layout) getNested(object *hujson.Object) layout {
	l.indent += l.step
	if len(object.Members) > 0 {
		l.isOneLine = true
	}
	for _, member := range object.Members {
		if _, line, ok := strings.CutLast(string(member.Name.BeforeExtra), "\n"); ok {
			l.indent, l.isOneLine = line[:len(line)-len(strings.TrimLeft(line, " \t"))], false
			break
		}
	}
	return l
}

// splitComments splits the text between two tokens at the end of the line of its
// last comment.
func splitComments(extra hujson.Extra) (comments, space string) {
	end := len(bytes.TrimRight(extra, whitespace))
	if end > 0 {
		end += max(0, bytes.IndexAny(extra[end:], "\r\n"))
	}
	return string(extra[:end]), string(extra[end:])
}

// appendMember adds an empty object after the comments that end an object, so
// that they stay beside what they describe.
func appendMember(object *hujson.Object, key string, outer, inner layout) {
	comments, closing := splitComments(object.AfterExtra)
	space := inner.newline + inner.indent
	switch {
	case strings.Contains(closing, "\n"):
	case !inner.isOneLine:
		closing = outer.newline + outer.indent
	case len(object.Members) > 0:
		space = " "
	default:
		space = ""
	}
	member := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(comments + space), Value: hujson.String(key)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: &hujson.Object{}},
	}
	if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra != nil {
		member.Value.AfterExtra = hujson.Extra{} // a trailing comma, as before
	}
	object.Members = append(object.Members, member)
	object.AfterExtra = hujson.Extra(closing)
}

// removeMember keeps the comments around the member, which may be about another.
func removeMember(object *hujson.Object, i int, newline string) {
	removed := object.Members[i]
	object.Members = slices.Delete(object.Members, i, i+1)
	next := &object.AfterExtra
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	}
	for _, extra := range []hujson.Extra{removed.Value.AfterExtra, removed.Name.BeforeExtra} {
		comments, _ := splitComments(extra)
		if comments != "" && !bytes.HasPrefix(bytes.TrimPrefix(*next, []byte("\r")), []byte("\n")) {
			comments += newline
		}
		*next = append(hujson.Extra(comments), *next...)
	}
	switch {
	case len(object.Members) == 0 && len(bytes.Trim(*next, whitespace)) == 0:
		*next = nil
	case i > 0 && i == len(object.Members):
		// hujson writes a trailing comma after a last value whose extra is not nil.
		last := &object.Members[i-1].Value
		if removed.Value.AfterExtra == nil {
			*next, last.AfterExtra = slices.Concat(last.AfterExtra, *next), nil
		} else if last.AfterExtra == nil {
			last.AfterExtra = hujson.Extra{}
		}
	}
}

// buildArray renders items, which must not be empty, with the spacing and
// comments of the old array, item by item.
func buildArray(old hujson.ValueTrimmed, items []string) *hujson.Array {
	array, ok := old.(*hujson.Array)
	if !ok {
		array = &hujson.Array{}
	}
	for i, item := range items {
		if i == len(array.Elements) {
			array.Elements = append(array.Elements, hujson.Value{})
			if i > 0 {
				_, space := splitComments(array.Elements[i-1].BeforeExtra)
				array.Elements[i].BeforeExtra = hujson.Extra(cmp.Or(space, " "))
			}
		}
		array.Elements[i].Value = hujson.String(item)
	}
	array.Elements = array.Elements[:len(items)]
	if last := &array.Elements[len(items)-1]; len(last.AfterExtra) > 0 {
		array.AfterExtra, last.AfterExtra = slices.Concat(last.AfterExtra, array.AfterExtra), nil
	}
	return array
}
