package validator

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A deniedName is one entry of a [Denial], in upper case.
type deniedName struct {
	schema    string
	pieces    []string // the text between asterisks
	reason    string
	qualified bool
}

func compileDenials(denials []Denial) (list []deniedName) {
	for _, denial := range denials {
		for entry := range strings.FieldsSeq(lexer.Upper(denial.Names)) {
			schema, name, found := strings.Cut(entry, ".")
			if !found {
				schema, name = "", entry
			}
			list = append(list, deniedName{schema, strings.Split(name, "*"), denial.Reason, denial.Qualified})
		}
	}
	return list
}

func findDenied(list []deniedName, schema, name string) *deniedName {
	for i := range list {
		d := &list[i]
		if d.matches(name) && (d.schema == "" || d.schema == schema || schema == "" && !d.qualified) {
			return d
		}
	}
	return nil
}

func (d *deniedName) matches(name string) bool {
	last := len(d.pieces) - 1
	if last == 0 {
		return name == d.pieces[0]
	}
	name, found := strings.CutPrefix(name, d.pieces[0])
	for i := 1; found && i < last; i++ {
		_, name, found = strings.Cut(name, d.pieces[i])
	}
	return found && strings.HasSuffix(name, d.pieces[last])
}

// Skeleton reduces a name to upper-case ASCII. Servers look names up under
// collations that may ignore case, accents, width and unknown characters, so
// every spelling that might reach a denied name must match it.
func Skeleton(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return lexer.Upper(name)
	}
	return strings.Map(func(r rune) rune {
		if r == 'ß' {
			return 'S'
		}
		if r = unicode.ToUpper(r); r < utf8.RuneSelf {
			return r
		}
		return -1
	}, norm.NFKD.String(name))
}
