package postgres

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

// findUserPassword returns the password that the user's own psql would use for c.
// psql is not left to look it up: it may run in a container or dial a tunnel, and
// replies must be masked for the password.
func findUserPassword(c engine.Config, getenv func(string) string) (password engine.Secret, source string) {
	if password := getenv("PGPASSWORD"); password != "" {
		return engine.Secret(password), "PGPASSWORD"
	}
	path := filepath.Join(getenv("HOME"), ".pgpass")
	if runtime.GOOS == "windows" {
		path = filepath.Join(getenv("APPDATA"), "postgresql", "pgpass.conf")
	}
	path = cmp.Or(getenv("PGPASSFILE"), path)
	// Like libpq, ignore a file that other users can access. A relative path could be the project's.
	if info, err := os.Stat(path); err != nil || !filepath.IsAbs(path) || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return "", ""
	}
	data, err := textfile.Read(path)
	if err != nil {
		return "", ""
	}
	if c.Username == "" {
		if current, err := user.Current(); err == nil {
			c.Username = current.Username
		}
	}
	for i, host := range c.ListHosts() {
		key := [4]string{cmp.Or(host.Host, "localhost"), strconv.Itoa(cmp.Or(host.Port, defaultPort)), cmp.Or(c.Database, c.Username), c.Username}
		found := matchPasswordFile(string(data), key)
		if i > 0 && found != password { // psql sends the one password to every host
			return "", ""
		}
		password = found
	}
	return password, filepath.Base(path)
}

// matchPasswordFile returns the password of the first line that matches key: the
// host, port, database and user.
func matchPasswordFile(text string, key [4]string) engine.Secret {
lines:
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		rest := strings.TrimRight(line, "\r\n")
		for _, expected := range key {
			isWildcard := strings.HasPrefix(rest, "*:")
			var field string
			var hasSeparator bool
			field, rest, hasSeparator = cutPasswordField(rest)
			if !hasSeparator || !isWildcard && field != expected {
				continue lines
			}
		}
		password, _, _ := cutPasswordField(rest)
		return engine.Secret(password)
	}
	return ""
}

// cutPasswordField cuts text at the first colon that no backslash escapes.
func cutPasswordField(text string) (field, rest string, hasSeparator bool) {
	var unescaped strings.Builder
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == ':':
			return unescaped.String(), text[i+1:], true
		case text[i] == '\\' && i+1 < len(text):
			i++
		}
		unescaped.WriteByte(text[i])
	}
	return unescaped.String(), "", false
}
