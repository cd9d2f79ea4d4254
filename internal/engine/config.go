package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A Config says where a database is and how to log in, with every variable
// expanded. It can be compared with ==.
type Config struct {
	Type     string // the canonical dbType
	CLI      string // which of the engine's clients to use; empty for any
	Host     string // one host, or a list such as "a:5432,b"; see [Config.ListHosts]
	Port     int    // zero for the engine's default, or for a named instance's own
	Database string // for SQLite the file; for Oracle the service, SID or alias
	Username string
	Password Secret
	Options  Options
}

// An SSLMode means what it means in psql, on every engine. Empty is SSLPrefer.
type SSLMode string

// The TLS modes, weakest first.
const (
	SSLDisable    SSLMode = "disable"
	SSLAllow      SSLMode = "allow"
	SSLPrefer     SSLMode = "prefer"
	SSLRequire    SSLMode = "require"
	SSLVerifyCA   SSLMode = "verify-ca"
	SSLVerifyFull SSLMode = "verify-full"
)

// Required reports whether the mode forbids plaintext.
func (m SSLMode) Required() bool {
	return m == SSLRequire || m == SSLVerifyCA || m == SSLVerifyFull
}

// A Secret is a password. It prints and marshals as ***; only a conversion to
// string reveals it.
type Secret string

// Hidden stands for a secret wherever one would be shown.
const Hidden = "***"

// Format implements [fmt.Formatter].
func (Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(Hidden)) }

// MarshalText implements [encoding.TextMarshaler].
func (Secret) MarshalText() ([]byte, error) { return []byte(Hidden), nil }

// ValidateCommon holds the checks that every engine's ValidateConfig starts with.
func (c Config) ValidateCommon(d *Descriptor) error {
	err := cmp.Or(
		validateField("cli", c.CLI, d.Client.Names),
		validateField("host", c.Host, nil),
		validateField("database", c.Database, nil),
		validateField("username", c.Username, nil),
		d.validateOptions(c.Options),
		d.CheckHostList(c),
	)
	switch {
	case err != nil:
		return err
	case c.Port < 0 || c.Port > 65535:
		return fault.New(fault.BadArgument, "port %d is out of range", c.Port).WithHint("Use 1 to 65535.")
	case strings.ContainsRune(string(c.Password), 0):
		return fault.New(fault.BadArgument, "the password holds a NUL byte").WithHint("Remove it.")
	}
	return nil
}

func validateField(name, value string, choices []string) error {
	switch {
	case strings.ContainsFunc(value, unicode.IsControl):
		return fault.New(fault.BadArgument, "%s holds a control character", name).WithHint("Remove it.")
	case value != "" && choices != nil && !slices.Contains(choices, value):
		return fault.New(fault.BadArgument, "%s cannot be %.40q", name, value).WithHint("Use one of: %s.", strings.Join(choices, ", "))
	}
	return nil
}
