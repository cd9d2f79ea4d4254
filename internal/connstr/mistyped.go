package connstr

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A mistyped login can still parse, with the password in a field that listings
// show. The checks in this file refuse the forms in which that is likely.

// checkLoginSeparator refuses user@PASSWORD@host, where another character stands
// in place of the colon.
func checkLoginSeparator(text string, s engine.ConnString) error {
	user := s.User()
	if s.Password() != "" || !strings.ContainsAny(user, "@/ ,|&#>\"'") || !strings.Contains(text, user+"@") {
		return nil
	}
	return fault.New(fault.BadArgument, "the user name seems to include the password").
		WithHint("Put a colon between them: user:password@host. If the user name really has an @ or a space, write %%40 or %%20.")
}

var plainDatabasePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z][a-z0-9_-]*$`) })

// checkMissingHost refuses //user:123/REST, a login whose @host is missing and
// whose password starts with digits and a slash. It reads as a URL with no login,
// an unqualified host and an unusual port.
func checkMissingHost(d *engine.Descriptor, s engine.ConnString, c engine.Config) error {
	// A JDBC URL has no login before its host.
	if s.Scheme == "" || strings.HasPrefix(s.Scheme, "jdbc:") || c.Username != "" || c.Password != "" {
		return nil
	}
	for _, host := range c.ListHosts() {
		isQualified := engine.IsLocalHost(host.Host) || strings.ContainsAny(host.Host, ".:")
		if isQualified || isUsualPort(host.Port, d.DefaultPort) || !strings.Contains(s.Server(), ":"+strconv.Itoa(host.Port)) {
			continue
		}
		if host.Port >= 1000 || c.Database != "" && !plainDatabasePattern().MatchString(c.Database) {
			return fault.New(fault.BadArgument, "the URL has no @, so its host and port may be a user name and the start of a password").
				WithHint("Write scheme://user:password@host:port/database, or scheme://user@host:port/database.")
		}
	}
	return nil
}

// isUsualPort accepts, for the default 5432, ports such as 5433, 6432, 15432 and 54321.
func isUsualPort(port, defaultPort int) bool {
	return port >= defaultPort-100 && port <= defaultPort+1200 || port%10_000 == defaultPort || port/10 == defaultPort
}
