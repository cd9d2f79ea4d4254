package scanner

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

const unfilledTemplateCause = "it is a template whose placeholders are not filled in"

var (
	placeholderPattern = lazyPattern(`(?i)<[a-z][\w .-]*>|\[[a-z][\w .-]*\]|\{[a-z][\w .-]*\}|%[a-z_][\w.]{3,}%|` +
		`(?:^|[\W_])your(?:[-_ ]|server|host|user|db|database|project|pass)`)
	placeholderHostPattern = lazyPattern(`(?i)^(?:host|hostname|x{3,}|change_?me)(?:$|\.x)`)
)

// isUnfilledTemplate reports whether c holds a placeholder such as <host> or YOUR_USER.
// A local database is still usable with the password that its container gives it.
func isUnfilledTemplate(c engine.Config, descriptor *engine.Descriptor) bool {
	if descriptor.IsEmbedded() {
		return false
	}
	if slices.Contains([]string{"dbname", "databasename", "database"}, foldKey(c.Database)) && slices.Contains([]string{"user", "username"}, foldKey(c.Username)) {
		return true
	}
	fields := []string{c.Host, c.Database, c.Username}
	// A generated password may hold brackets, but is not enclosed in them.
	if match := placeholderPattern().FindString(string(c.Password)); !descriptor.IsLocal(c) && match == string(c.Password) {
		fields = append(fields, match)
	}
	return placeholderPattern().MatchString(strings.Join(fields, "\n")) || placeholderHostPattern().MatchString(c.Host)
}

// isContainerHost reports whether host is a usual name of a compose service, which resolves only inside its network.
func isContainerHost(host string) bool {
	return !strings.ContainsAny(host, ".:"+digits) &&
		hasWord(host, "db", "database", "postgres", "postgresql", "pgsql", "pg", "postgis", "mysql", "mariadb", "mssql", "sqlserver", "oracle")
}
