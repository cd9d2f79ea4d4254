package oracle

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// An aliasEntry is a definition in a tnsnames.ora file.
type aliasEntry struct{ directory, descriptor string }

// findAlias returns the definition of c.Database. sqlplus takes an unknown alias
// for a host name, and would log in to a host that nobody approved.
func findAlias(c engine.Config, env []string, client cli.Client) (aliasEntry, error) {
	directories := []string{c.Options.Get(optionTNSAdmin)}
	if directories[0] == "" {
		clientDirectory := getClientDirectory(client)
		directories = []string{
			getVariable(env, "TNS_ADMIN"),
			filepath.Join(getVariable(env, "ORACLE_HOME"), "network", "admin"),
			filepath.Join(clientDirectory, "network", "admin"),
			filepath.Join(clientDirectory, "..", "network", "admin"),
			filepath.Join(clientDirectory, "..", "lib", "network", "admin"),
		}
	}
	namePattern := regexp.MustCompile(`(?im)^\x{FEFF}?[ \t]*(?:[\w$.-]+\s*,\s*)*` + regexp.QuoteMeta(c.Database) + `\s*(?:,[^=(]*)?=`)
	for _, directory := range directories {
		if !filepath.IsAbs(directory) {
			continue
		}
		text, _ := os.ReadFile(filepath.Join(directory, "tnsnames.ora")) // an unreadable file defines nothing
		if match := namePattern.FindIndex(text); match != nil {
			return aliasEntry{directory, cutDescriptor(string(text[match[1]:]))}, nil
		}
	}
	return aliasEntry{}, fault.New(fault.ConnectFailed, "no tnsnames.ora defines the alias %s", c.Database).
		WithHint("Write the alias as that file does, and set options.tnsadmin or TNS_ADMIN to its directory; or give the host, port and service name.")
}

// cutDescriptor returns the lines of text until its parentheses balance, without comments.
func cutDescriptor(text string) string {
	var group strings.Builder
	depth := 0
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		group.WriteString(line)
		depth += strings.Count(line, "(") - strings.Count(line, ")")
		if depth <= 0 && strings.TrimSpace(line) != "" {
			break
		}
	}
	return strings.TrimSpace(group.String())
}

// applyWallet replaces the alias in c with its address, if that has TLS and c names
// a wallet. An alias cannot be given a wallet, and the sqlnet.ora that comes with an
// Autonomous Database's wallet names another directory until it is edited.
func (e aliasEntry) applyWallet(c engine.Config) (engine.Config, error) {
	wallet := getWalletDirectory(c.Options)
	if wallet == "" {
		return c, nil
	}
	var s engine.ConnString
	s.Set("connectstring", e.descriptor)
	resolved, _, err := engine.ReadConnString(Engine{}, s)
	if err != nil || !resolved.Options.SSLMode.Required() {
		return c, nil //nolint:nilerr // sqlplus reads an entry that is not reduced, such as one with a proxy
	}
	c.Host, c.Port, c.Database = resolved.Host, resolved.Port, resolved.Database
	c.Options = c.Options.With(optionWallet, wallet)
	for _, option := range []string{"sslmode", optionLocator, optionInstanceName} {
		c.Options = c.Options.With(option, resolved.Options.Get(option))
	}
	return c, Engine{}.ValidateConfig(c)
}
