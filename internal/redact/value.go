package redact

import (
	"strings"
	"time"
)

// isSecretValue reports whether a value under a name of the given class is
// masked. Flags, counts, times and placeholders describe a credential without
// being one.
func isSecretValue(class nameClass, value string) bool {
	const minNumericSecretLength = 4
	switch {
	case class == ordinaryName, value == "", isFlag(value), isTime(value), isPlaceholder(value):
		return false
	case strings.Trim(value, "0123456789.-") == "":
		const maxCountLength = 12
		return class == secretName && len(value) >= minNumericSecretLength || len(value) > maxCountLength
	}
	return true
}

func isFlag(value string) bool {
	const maxFlagLength = 9
	return len(value) <= maxFlagLength &&
		containsField("t f y n true false yes no on off null nil none enabled disabled required optional {} []", strings.ToLower(value))
}

// isTime matches a date, a time of day, or both. A password may start with a date.
func isTime(value string) bool {
	for _, layout := range []string{time.DateOnly, time.TimeOnly} {
		if len(value) < len(layout) || strings.Trim(strings.TrimSuffix(value, " UTC"), "0123456789 :.+-TZ") != "" {
			continue
		}
		if _, err := time.Parse(layout, value[:len(layout)]); err == nil {
			return true
		}
	}
	return false
}

// isHash matches what the policy's hash mask shows.
func isHash(value string) bool {
	const hashDigits = 16
	return len(value) == hashDigits && strings.Trim(value, "0123456789abcdef") == ""
}

// isPlaceholder matches a parameter marker, a template variable, or a value that is already masked.
func isPlaceholder(value string) bool {
	for _, pair := range [][2]string{{"${", "}"}, {"{{", "}}"}, {"<", ">"}, {"[FILTERED", "]"}, {"[REDACTED", "]"}} {
		if strings.HasPrefix(value, pair[0]) && strings.HasSuffix(value, pair[1]) && !strings.Contains(value, "</") {
			return true
		}
	}
	isPositional := value[0] == '$' && strings.Trim(value[1:], "0123456789") == ""
	return isPositional || value == "?" || value == "%s" || strings.Trim(value, "*") == ""
}

// isLabel reports whether the value in a name/value pair is text for a user
// interface, as in the translation "reset_password": "Reset your password".
func isLabel(value string) bool {
	const maxLabelLength = 300
	if len(value) > maxLabelLength || strings.ContainsAny(value, "=@{") {
		return false
	}
	lower := strings.ToLower(value)
	isCapitalizedTerm := value != lower && containsField("password token secret", lower)
	mentionsTerm := strings.Contains(lower, "password") || strings.Contains(lower, "token") || strings.Contains(lower, " key")
	return isCapitalizedTerm || mentionsTerm && strings.Contains(value, " ")
}
