package install

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	// Clients put this before tool names, and Gemini CLI allows no underscore in it.
	serverName  = "dbcli"
	urlVariable = "DBCLI_URL"
)

// A server is how a client starts dbcli-mcp.
type server struct {
	command string
	args    []string
	url     string
}

// findEntryPath follows the shape that the file already has.
func (c Client) findEntryPath(doc *document) keyPath {
	servers := keyPath{c.servers}
	if c.nestedServers != "" && doc.get(servers.to(serverName)) == nil {
		nested := servers.to(c.nestedServers)
		_, isServer := doc.get(nested.to("type")).(string)
		if doc.get(nested) != nil && !isServer {
			servers = nested
		}
	}
	return servers.to(serverName)
}

// add sets the keys that start the server and leaves the entry's others alone.
func (c Client) add(doc *document, s server) error {
	entry := c.findEntryPath(doc)
	old, ok := c.readEntry(doc, entry)
	if !ok || old.command != "" && old.command != s.command && !old.isThisProgram() {
		return fault.New(fault.BadArgument, "its %q entry starts something other than this program", serverName).
			WithHint("Rename that entry, or delete it with --remove.")
	}

	// A database chosen now must not lose to one chosen by an earlier install.
	url := entry.to(cmp.Or(c.environment, "env")).to(urlVariable)
	if s.url != "" || slices.ContainsFunc(splitFlags(s.args), choosesDatabase) {
		old.args = slices.Concat(slices.DeleteFunc(splitFlags(old.args), func(old flag) bool {
			return choosesDatabase(old) && !slices.ContainsFunc(splitFlags(s.args), old.sameName)
		})...)
		if s.url == "" {
			if err := doc.remove(url); err != nil {
				return err
			}
		}
	}
	args := mergeFlags(old.args, s.args)

	var errs []error
	if c.transport != "" && doc.get(entry.to("type")) == nil {
		errs = append(errs, doc.set(entry.to("type"), c.transport))
	}
	if c.argv {
		errs = append(errs, doc.set(entry.to("command"), toDecodedList(slices.Insert(args, 0, s.command)...)))
	} else {
		errs = append(errs, doc.set(entry.to("command"), s.command), doc.set(entry.to("args"), toDecodedList(args...)))
	}
	if c.listsTools && doc.get(entry.to("tools")) == nil {
		errs = append(errs, doc.set(entry.to("tools"), toDecodedList("*")))
	}
	if s.url != "" {
		errs = append(errs, doc.set(url, s.url))
	}
	return cmp.Or(errs...)
}

// readEntry reads the entry's command line. ok is false if the entry is for a
// remote server, or if its command line is not made of strings.
func (c Client) readEntry(doc *document, entry keyPath) (_ server, ok bool) {
	for _, remote := range []string{"url", "httpUrl", "serverUrl"} {
		if doc.get(entry.to(remote)) != nil {
			return server{}, false
		}
	}
	command, commandOK := toStrings(doc.get(entry.to("command")))
	args, argsOK := toStrings(doc.get(entry.to("args")))
	if len(command) == 0 {
		command = []string{""}
	}
	return server{command: command[0], args: append(command[1:], args...)}, commandOK && argsOK
}

// isThisProgram tells a copy of dbcli-mcp from a wrapper such as docker, whose arguments
// would mean nothing to it.
func (s server) isThisProgram() bool {
	program := s.command[strings.LastIndexAny(s.command, `/\`)+1:]
	return strings.Contains(strings.ToLower(program), serverName)
}

func toStrings(value any) ([]string, bool) {
	if value == nil {
		return nil, true
	}
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	all := make([]string, len(items))
	for i, item := range items {
		if all[i], ok = item.(string); !ok {
			return nil, false
		}
	}
	return all, true
}

// toDecodedList returns the strings as a decoder would.
func toDecodedList(items ...string) []any {
	all := make([]any, len(items))
	for i, item := range items {
		all[i] = item
	}
	return all
}

// A flag is one argument that starts with "--", and the values after it.
type flag []string

func (f flag) name() string {
	name, _, _ := strings.Cut(f[0], "=")
	return name
}

func (f flag) sameName(other flag) bool { return f.name() == other.name() }

func choosesDatabase(f flag) bool {
	return slices.Contains([]string{"--url", "--connection", "--demo"}, f.name())
}

func splitFlags(args []string) []flag {
	var flags []flag
	for _, arg := range args {
		if len(flags) == 0 || strings.HasPrefix(arg, "--") {
			flags = append(flags, nil)
		}
		flags[len(flags)-1] = append(flags[len(flags)-1], arg)
	}
	return flags
}

// mergeFlags keeps the old flags that are not given again. One of them may be all
// that holds the server to a database or to a few tools.
func mergeFlags(old, given []string) []string {
	flags := splitFlags(old)
	for _, f := range splitFlags(given) {
		i := slices.IndexFunc(flags, f.sameName)
		if i < 0 {
			i = len(flags)
		}
		flags = slices.Insert(slices.DeleteFunc(flags, f.sameName), i, f)
	}
	return slices.Concat(flags...)
}
