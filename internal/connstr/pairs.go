package connstr

import (
	"regexp"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

var odbcKeyPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(?:^|;)\s*(?:driver|dsn|filedsn)\s*=`) })

// setPairs reads key=value;key=value, as ADO.NET, ODBC, PDO and SQL Server's
// JDBC driver write it. After an error, a holds the pairs before the bad one.
// hasBraceQuoting is false for ADO.NET, in which a brace is an ordinary character.
func setPairs(a *engine.ConnString, text string, hasBraceQuoting bool) error {
	for {
		if text = strings.TrimLeft(text, "; \t\r\n"); text == "" {
			return nil
		}
		key, rest, ok := strings.Cut(text, "=")
		if !ok || strings.ContainsAny(key, ";:/?@") {
			return fault.New(fault.BadArgument, "a part of the connection string is not key=value").
				WithHint("Put a value that holds a semicolon in quotes.")
		}
		rest = strings.TrimSpace(rest)
		value, remainder, ok := cutValue(rest)
		// Braces around a semicolon can only be quotes.
		if !hasBraceQuoting && strings.HasPrefix(rest, "{") && (!ok || !strings.Contains(value, ";")) {
			value, remainder, _ = strings.Cut(rest, ";")
			value, ok = strings.TrimSpace(value), true
		}
		if !ok {
			return fault.New(fault.BadArgument, "a quoted value in the connection string does not end at a semicolon").
				WithHint("Close the quote, and double any that is inside the value.")
		}
		a.Set(key, value)
		text = remainder
	}
}

// cutValue reads a plain value, or one in quotes or braces, inside which the
// closing character is doubled.
func cutValue(text string) (value, rest string, ok bool) {
	if text == "" || !strings.ContainsAny(text[:1], `"'{`) {
		value, rest, _ = strings.Cut(text, ";")
		return strings.TrimSpace(value), rest, true
	}
	closing := strings.Replace(text[:1], "{", "}", 1)
	var quoted strings.Builder
	for rest = text[1:]; ; rest = rest[1:] {
		if value, rest, ok = strings.Cut(rest, closing); !ok {
			return "", "", false
		}
		quoted.WriteString(value)
		if !strings.HasPrefix(rest, closing) {
			rest = strings.TrimSpace(rest)
			return quoted.String(), rest, rest == "" || rest[0] == ';'
		}
		quoted.WriteString(closing)
	}
}
