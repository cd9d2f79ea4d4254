// Package redact recognises credentials by name and by syntax, and masks them in
// text that source masking cannot see into: JSON, settings, connection strings
// and SQL. It stops accidents, not a query that encodes a value on purpose.
package redact

import (
	"strings"
	"unicode"
)

// Mask replaces a credential.
const Mask = "***"

// A Redactor masks the credentials in text. It is not safe for concurrent use.
type Redactor struct {
	password    string
	secrets     *SecretSet           // may be nil
	nameClasses map[string]nameClass // JSON repeats its keys in every row
}

// NewRedactor returns a Redactor that also masks password wherever it occurs,
// unless it could be ordinary text: a development password such as "postgres"
// would mask every mention of that word.
func NewRedactor(password string) *Redactor {
	if !isDistinctive(password) {
		password = ""
	}
	return &Redactor{password: password}
}

func isDistinctive(password string) bool {
	const minMixedLength, minLength = 8, 16
	isMixed := strings.ContainsFunc(password, unicode.IsLetter) &&
		strings.ContainsFunc(password, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' && r != '-' && r != ' ' })
	return len(password) >= minLength || len(password) >= minMixedLength && isMixed
}

// FollowSecrets makes r also mask what secrets holds, now or later.
func (r *Redactor) FollowSecrets(secrets *SecretSet) { r.secrets = secrets }

// MaskPassword returns text with only the connection's own password masked.
func (r *Redactor) MaskPassword(text string) string {
	text = r.secrets.mask(text)
	if r.password == "" || len(text) < len(r.password) {
		return text
	}
	return strings.ReplaceAll(text, r.password, Mask)
}

// MaskText returns text with each credential replaced by [Mask], and all else unchanged.
func (r *Redactor) MaskText(text string) string {
	text = r.MaskPassword(text)
	var masked strings.Builder
	copied := 0
	for index := 1; index < len(text); index++ {
		if !isPunctuation[text[index]] || isTimeSeparator(text, index) {
			continue
		}
		secret := r.findSecret(text, index)
		if secret.start >= secret.end {
			continue
		}
		if secret.isSecret {
			masked.WriteString(text[copied:secret.start])
			masked.WriteString(secret.replacement())
			copied = secret.end
		}
		// Skipping what was scanned keeps the time linear.
		index = secret.end - 1
	}
	if copied == 0 {
		return text
	}
	masked.WriteString(text[copied:])
	return masked.String()
}

// isPunctuation marks the bytes that findSecret examines.
var isPunctuation = [256]bool{'=': true, ':': true, '\'': true, '"': true, '>': true, ';': true, '-': true}

// isTimeSeparator reports whether text[index] is a colon or a hyphen between two digits.
func isTimeSeparator(text string, index int) bool {
	return (text[index] == ':' || text[index] == '-') && index+1 < len(text) && isDigit(text[index-1]) && isDigit(text[index+1])
}

// A match is the span of a value that follows a credential's name.
type match struct {
	start, end  int
	isSecret    bool
	needsQuotes bool // a JSON value that is not a string
}

func (m match) replacement() string {
	if m.needsQuotes {
		return `"` + Mask + `"`
	}
	return Mask
}

// findSecret examines the syntax around the punctuation at text[index].
func (r *Redactor) findSecret(text string, index int) match {
	switch text[index] {
	case '=':
		return r.matchAssignment(text, index)
	case ':':
		if strings.HasPrefix(text[index:], "://") {
			return matchURLPassword(text, index+len("://"))
		}
		return r.matchMember(text, index)
	case '\'', '"':
		return r.matchSQLClause(text, index)
	case '>':
		return r.matchXMLElement(text, index)
	case ';':
		return r.matchPHPMember(text, index)
	}
	return matchPrivateKey(text, index)
}

func (r *Redactor) classifyName(name string) nameClass {
	const maxCachedNames = 4096
	if len(name) < len("pw") || !isLetter(name[0]) && name[0] != '_' {
		return ordinaryName
	}
	class, isCached := r.nameClasses[name]
	if !isCached {
		if r.nameClasses == nil || len(r.nameClasses) >= maxCachedNames {
			r.nameClasses = map[string]nameClass{}
		}
		class = classifyName(name)
		r.nameClasses[strings.Clone(name)] = class
	}
	return class
}
