package profiles

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/jsonc"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

const (
	configVersion = 1
	// maxBrackets is far above real use, and keeps a recursive parser within its stack.
	maxBrackets = 10_000
)

// Config is the content of dbcli.config.json.
type Config struct {
	ActiveProfile string
	Profiles      map[string]Profile
}

// A Profile is a saved connection as it is written, with its variables unexpanded.
type Profile struct {
	DBType     string
	CLI        string
	Connection Connection
	Limits     Limits
	// Err says what is wrong with the profile. Other profiles still work.
	Err error
}

// A Connection is a URL, fields, or a URL with fields that override its parts.
type Connection struct {
	URL      string
	Host     string
	Port     string
	Database string
	Username string
	Password string
	// IsPasswordEmpty is set if the file says "password": "", which keeps the user's own stored passwords unread.
	IsPasswordEmpty bool
	Options         engine.Options
	Programs        Programs
}

// FindName returns the name of a profile as the file spells it, or name itself if there is none.
func (c *Config) FindName(name string) (spelling string, ok bool) {
	if _, ok := c.Profiles[name]; ok {
		return name, name != ""
	}
	for spelling := range c.Profiles {
		if strings.EqualFold(spelling, name) {
			return spelling, true
		}
	}
	return name, false
}

// ListNames returns the names of the profiles in sorted order.
func (c *Config) ListNames() []string { return slices.Sorted(maps.Keys(c.Profiles)) }

func (s *Store) readConfig() (*jsonc.Document, *Config, error) {
	data, err := s.readFile(s.getConfigPath())
	if err != nil {
		return nil, nil, toReadError(err)
	}
	return parseConfig(s.FormatConfigPath(), data)
}

func parseConfig(fileName string, data []byte) (*jsonc.Document, *Config, error) {
	const hint = "Correct the file; dbcli-mcp will not overwrite it."
	if !utf8.Valid(data) {
		return nil, nil, fault.New(fault.BadArgument, "%s is not UTF-8 text", fileName).WithHint(hint)
	}
	doc, err := jsonc.Parse(data, maxBrackets)
	if err == nil {
		err = doc.CheckDuplicateKeys() // we might read one and edit the other
	}
	if err != nil {
		return nil, nil, fault.New(fault.BadArgument, "%s %w", fileName, err).WithHint(hint)
	}
	doc.IgnoreCase = true
	config := &Config{Profiles: map[string]Profile{}}
	var version int
	var members map[string]jsontext.Value
	_, err = decodeObject(doc.ToStandardJSON(), "", field{"version", &version}, field{"activeProfile", &config.ActiveProfile}, field{"profiles", &members})
	// A later format may not fit our types, but its version still does.
	if err := statefile.CheckVersion(fileName, version, configVersion); err != nil {
		return nil, nil, err
	}
	if err != nil {
		return nil, nil, fault.New(fault.BadArgument, "%s: %w", fileName, err).WithHint(hint)
	}
	for name, member := range members {
		profile, err := parseProfile(member)
		if err != nil {
			err = fault.New(fault.BadArgument, "%w", err).WithHint("Correct the profile. A connection has url, host, port, " +
				"database, username, password, options (such as sslmode), ssh, tunnelCommand, container, passwordCommand and passwordTtlSeconds; " +
				"limits are timeoutSeconds, maxRows, maxBytes and maxConcurrent.")
		}
		profile.Err = cmp.Or(err, profile.Limits.Check())
		config.Profiles[name] = profile
	}
	return doc, config, nil
}

// parseProfile ignores unknown keys, except in the connection and the limits:
// to skip a misspelt sslmode would be to connect without TLS.
func parseProfile(data []byte) (p Profile, err error) {
	var connection, limits, misplaced jsontext.Value
	_, err = decodeObject(data, "", field{"dbType", &p.DBType}, field{"cli", &p.CLI},
		field{"connection", &connection}, field{"limits", &limits}, field{"options", &misplaced}, field{"sslmode", &misplaced})
	switch {
	case err != nil:
		return p, err
	case connection == nil:
		return p, errors.New(`there is no "connection"`)
	case misplaced != nil:
		return p, errors.New(`"options" and "sslmode" belong inside "connection"`)
	}
	c, l := &p.Connection, &p.Limits
	var password *scalar
	unknownKeys, err := decodeObject(connection, "connection.", append(c.Programs.listFields(), field{"url", &c.URL}, field{"host", &c.Host},
		field{"port", (*scalar)(&c.Port)}, field{"database", (*scalar)(&c.Database)}, field{"username", (*scalar)(&c.Username)},
		field{"password", &password}, field{"options", &c.Options})...)
	if password != nil {
		c.Password, c.IsPasswordEmpty = string(*password), *password == ""
	}
	err = cmp.Or(err, c.Programs.check())
	if err == nil && len(unknownKeys) == 0 && limits != nil {
		unknownKeys, err = decodeObject(limits, "limits.", field{"timeoutSeconds", &l.TimeoutSeconds}, field{"maxRows", &l.MaxRows},
			field{"maxBytes", &l.MaxBytes}, field{"maxConcurrent", &l.MaxConcurrent})
	}
	if err == nil && len(unknownKeys) > 0 {
		err = fmt.Errorf("unknown field %.60q", unknownKeys[0])
	}
	return p, err
}

// A scalar is text that may be written as a JSON number.
type scalar string

// UnmarshalJSON implements [json.Unmarshaler].
func (s *scalar) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '0' {
		*s = scalar(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(s))
}

type field struct {
	name   string
	target any
}

// decodeObject decodes every member that it can, and returns the first error,
// which quotes no value. Keys match exactly as in [jsonc.Document.IgnoreCase];
// the json package's own folding would also drop dashes and underscores.
func decodeObject(data []byte, pathPrefix string, fields ...field) (unknownKeys []string, err error) {
	var members map[string]jsontext.Value
	if json.Unmarshal(data, &members, jsontext.AllowInvalidUTF8(true)) != nil {
		return nil, fmt.Errorf("%s must be an object", cmp.Or(strings.TrimSuffix(pathPrefix, "."), "it"))
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		index := slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, key) })
		if index < 0 {
			unknownKeys = append(unknownKeys, key)
			continue
		}
		if json.Unmarshal(members[key], fields[index].target, jsontext.AllowInvalidUTF8(true)) != nil && err == nil {
			err = fmt.Errorf("%s%s must be %s", pathPrefix, fields[index].name, describeType(fields[index].target))
		}
	}
	return unknownKeys, err
}

func describeType(target any) string {
	switch target.(type) {
	case *int:
		return "a whole number"
	case *string, *scalar, **scalar:
		return "text"
	case *Argv:
		return `an array of a program and its arguments, such as ["op", "read", "NAME"], of at most 8 KB`
	case *engine.Options:
		return "an object whose values are text"
	}
	return "an object"
}
