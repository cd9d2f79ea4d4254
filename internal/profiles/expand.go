package profiles

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// maxExpansionBytes keeps many references to one long value from filling the memory.
const maxExpansionBytes = 64 << 10

// An Expansion is a profile with its variables replaced. A stored password stays a reference.
type Expansion struct {
	connstr.Parsed
	// EnvVars are the variables of our own environment that went into it, once for each use.
	EnvVars []string
	// UsesDotenv is set if the project's .env supplied a variable.
	UsesDotenv bool
}

// Expand replaces the variables in p and parses its URL. After an error, the
// result holds the fields that could be expanded.
func (s *Store) Expand(p Profile, parser *connstr.Parser) (Expansion, error) {
	x := &expander{store: s}
	written, c := p.Connection, &x.result
	var err error
	if url := x.expand(written.URL); x.err == nil && written.URL != "" {
		if c.Parsed, err = parser.ParseAs(url, p.DBType); err != nil {
			return x.result, err
		}
	}
	c.Type, c.CLI = cmp.Or(p.DBType, c.Type), p.CLI
	c.Host = cmp.Or(x.expand(written.Host), c.Host)
	c.Database = cmp.Or(x.expand(written.Database), c.Database)
	c.Username = cmp.Or(x.expand(written.Username), c.Username)
	c.Password = cmp.Or(engine.Secret(x.expand(written.Password)), c.Password)
	for name, value := range written.Options.All() {
		c.Options = c.Options.With(name, cmp.Or(x.expand(value), c.Options.Get(name)))
	}
	if port := strings.TrimSpace(x.expand(written.Port)); port != "" {
		if c.Port, err = strconv.Atoi(port); err != nil {
			err = fault.New(fault.BadArgument, "port is not a number").WithHint("Use 1 to 65535.")
		}
	}
	if c.Type == "" {
		err = fault.New(fault.BadArgument, "there is no dbType").WithHint("Use one of: %s.", strings.Join(parser.Engines.Types(), ", "))
	}
	return x.result, cmp.Or(x.err, err)
}

// LookupVariable returns the value that ${name} has, which is empty if it is not set.
func (s *Store) LookupVariable(name string) (value string, isFromDotenv bool) {
	x := &expander{store: s}
	value = x.lookup(reference{name: name})
	return value, x.result.UsesDotenv
}

// An expander replaces the variables of one profile, and records their sources.
type expander struct {
	store         *Store
	result        Expansion
	expandedBytes int
	err           error // the first
}

func (x *expander) expand(text string) string {
	return substitute(text, func(ref reference) string {
		if x.expandedBytes > maxExpansionBytes {
			return ""
		}
		value := x.lookup(ref)
		x.expandedBytes += len(ref.name) + len(value)
		if x.expandedBytes > maxExpansionBytes {
			x.err = fault.New(fault.TooLarge, "its variables hold over %d KB", maxExpansionBytes>>10).WithHint("Correct the profile.")
			return ""
		}
		return value
	})
}

func (x *expander) lookup(ref reference) string {
	if value := x.store.getenv(ref.name); value != "" {
		x.result.EnvVars = append(x.result.EnvVars, ref.name)
		return value
	}
	dotenv, err := x.store.loadDotenv()
	value, isSet := dotenv[ref.name]
	x.result.UsesDotenv = x.result.UsesDotenv || isSet
	switch {
	case x.err != nil:
	case err != nil:
		x.err = fault.New(fault.BadArgument, "${%s} is not in the environment, and .env cannot be read: %w", ref.name, err).
			WithHint("Correct the project's .env.")
	case value == "" && ref.hasFallback:
		return ref.fallback
	case !isSet:
		x.err = fault.New(fault.BadArgument, "${%s} is not set", ref.name).
			WithHint("Set %s in the project's .env, or in the environment that starts dbcli-mcp.", ref.name)
	}
	return value
}
