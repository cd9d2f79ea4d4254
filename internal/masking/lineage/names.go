package lineage

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxNameLength is the length up to which no server shortens or replaces a name.
const maxNameLength = 63

// mayMatch reports whether some engine takes two names for one.
func (a *analyzer) mayMatch(name, other string) bool {
	a.chargeName(name)
	a.chargeName(other)
	if a.FoldsNames && IsASCII(name) && IsASCII(other) {
		return name == other
	}
	return foldName(name) == foldName(other)
}

// chargeName counts the steps of reading a name that is longer than any server allows.
func (a *analyzer) chargeName(name string) { a.charge(len(name) / maxNameLength) }

// foldName removes letter case, accents, width, control characters and surrounding spaces.
func foldName(name string) string {
	if !IsASCII(name) {
		name = strings.Map(func(r rune) rune {
			switch {
			case unicode.In(r, unicode.Mn, unicode.C):
				return -1
			case r == 'ß':
				return 's'
			}
			return r
		}, norm.NFKD.String(name))
	}
	return strings.ToUpper(strings.TrimSpace(name))
}

// IsASCII reports whether name has only printable ASCII. Some collations ignore control characters.
func IsASCII(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r >= utf8.RuneSelf-1 })
}

// hasUncertainSpelling reports whether the server's collation may match name with one that foldName does not.
func (a *analyzer) hasUncertainSpelling(name string) bool { return !a.FoldsNames && !IsASCII(name) }

var generatedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:true|false|column\d+|name_exp_.*)$`) })

// isUnreliableColumnName reports whether the server may give a subquery's column another
// name than this, or give this name to another column. SQLite and MySQL name an expression
// by its text, and replace a name that is repeated, too long, TRUE or FALSE.
func (a *analyzer) isUnreliableColumnName(name string) bool {
	if a.FoldsNames || name == "" {
		return false
	}
	isIdentifier := name[0] > '9' && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r))
	})
	return !isIdentifier || len(name) > maxNameLength || generatedName().MatchString(name)
}
