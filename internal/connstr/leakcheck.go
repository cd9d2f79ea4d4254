package connstr

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// Listings and a server's errors repeat every field but the password. This file
// keeps secrets out of those fields.

// ListNonSecretFields returns the values of c that listings show.
func ListNonSecretFields(c engine.Config) []string {
	fields := []string{c.Host, c.Database, c.Username}
	for _, value := range c.Options.All() {
		fields = append(fields, value)
	}
	return fields
}

// loginPattern matches password=, user:password@ and a URL. A drive is no user.
var loginPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:password|passwd|pwd)\s*=|(?s:..:.*@|^.:[^/\\].*@)|\w\w:/`)
})

// CheckFields refuses a connection whose password seems to have landed in another
// field, as it does after a mistyped separator. It also bounds each field.
func CheckFields(c engine.Config) error {
	const maxFieldBytes = 4096 // as for a path on Linux
	for _, field := range ListNonSecretFields(c) {
		if len(field) > maxFieldBytes {
			return fault.New(fault.TooLarge, "the host, database, user or an option is longer than %d bytes", maxFieldBytes).WithHint("Check the connection's settings.")
		}
		if strings.ContainsAny(field, "=:") && loginPattern().MatchString(field) {
			return fault.New(fault.BadArgument, "the host, database, user or an option holds a login or a URL").
				WithHint("Check the separators: & between a URL's settings, ; in an ADO.NET string. A whole connection string goes in url.")
		}
	}
	return nil
}

// CheckVariables refuses a connection that would show one of the variables of our
// environment that went into it, unless it passes [IsNonSecretVariable]. A variable that was
// used more than once must be in names more than once.
func (r *Parser) CheckVariables(c engine.Config, names []string, getenv func(string) string) error {
	// Text this long is in a field by no coincidence.
	const minSecretLength = 12
	for i, name := range names {
		secret := getenv(name)
		if IsNonSecretVariable(name, secret) {
			continue
		}
		if whole, err := r.ParseAs(secret, ""); err == nil {
			secret = string(whole.Password)
		}
		// In development a password such as "postgres" is often the user's name too.
		usedOnce := !slices.Contains(names[i+1:], name)
		if secret == "" || usedOnce && strings.Contains(string(c.Password), secret) {
			continue
		}
		visibleText := strings.Join(ListNonSecretFields(c), "\n")
		// Reading a string may have cut the value apart.
		pieces := strings.FieldsFunc(engine.Unescape(secret), func(r rune) bool { return strings.ContainsRune(`/\:@?&;,=% `, r) })
		if strings.Contains(visibleText, secret) || slices.ContainsFunc(pieces, func(p string) bool { return len(p) >= minSecretLength && strings.Contains(visibleText, p) }) {
			return fault.New(fault.BadArgument, "the variable %s may hold a secret, but is not used as the password", name).
				WithHint("Listings show the other fields, so those take only variables named like DB_HOST, DB_NAME, DB_USER or DB_PATH.")
		}
	}
	return nil
}

// IsNonSecretVariable reports whether a variable may be shown: it is named like a part of an
// address, and holds no connection string.
func IsNonSecretVariable(name, value string) bool {
	name = strings.ToUpper(name)
	endings := []string{
		"HOST", "SERVER", "ADDR", "ADDRESS", "ENDPOINT", "PORT", "INSTANCE", "SOCKET", "USER", "LOGIN",
		"NAME", "DB", "DATABASE", "SCHEMA", "SERVICE", "ORACLE_SID", "ENV", "ENVIRONMENT", "STAGE", "PROFILE", "MODE",
		"HOME", "DIR", "PATH", "FILE", "CERT", "SSLKEY", "_CA",
	}
	named := name == "PWD" || slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
	isString := strings.Contains(value, "://") || strings.Contains(value, "=") || strings.Contains(value, "@") && strings.ContainsAny(value, ":/")
	return named && !isString
}
