// Package connstr reads connection strings: URLs, JDBC, ADO.NET, ODBC and PDO,
// and through [engine.ConnStringParser] the forms that belong to one engine.
//
// It expands no variables, and its errors never quote the string.
package connstr

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// MaxLength is the longest string that is read, in bytes.
const MaxLength = 16 << 10

// ErrUnknown is the cause when text is no connection string of a supported engine.
var ErrUnknown = errors.New("unknown kind of connection string")

// Parse reads a connection string that a user gave. Port is the engine's default
// unless the string names another, or an instance. Relative paths stay relative.
func Parse(engines engine.Set, text string) (engine.Config, error) {
	parsed, err := ParseAs(engines, text, "")
	return parsed.Config, err
}

// Parsed is an interpreted connection string.
type Parsed struct {
	engine.Config
	// IgnoredKeys are the keys that the engine neither read nor declared harmless.
	IgnoredKeys []string
}

// ParseAs is [Parse] for a string that is for dbType unless it names another
// engine itself. dbType may be empty.
func ParseAs(engines engine.Set, text, dbType string) (Parsed, error) {
	var given engine.Engine
	if dbType != "" {
		var err error
		if given, err = engines.Lookup(dbType); err != nil {
			return Parsed{}, err
		}
	}
	e, a, err := Split(engines, text)
	if errors.Is(err, ErrUnknown) && given != nil && isBareName(text) {
		a, err = engine.ConnString{}, nil
		a.Set("datasource", strings.TrimSpace(text))
	}
	if err != nil {
		return Parsed{}, err
	}
	if given != nil && (e == nil || IsSameProtocol(e, given)) {
		e = given
	}
	if e == nil {
		if e, err = ChooseEngine(engines, a); err != nil {
			return Parsed{}, err
		}
	}
	c, err := Read(e, a)
	// Tools disagree on whether scheme:///a/b is absolute. It is if that file exists.
	if err == nil && e.Describe().IsEmbedded() && strings.Contains(text, ":///") && strings.Contains(c.Database, "/") && !strings.ContainsAny(c.Database[:1], "./") {
		if info, statErr := os.Stat("/" + c.Database); statErr == nil && info.Mode().IsRegular() {
			c.Database = "/" + c.Database
		}
	}
	return c, err
}

// isBareName reports whether text could be a lone host, alias or file, with no login in it.
func isBareName(text string) bool {
	return strings.TrimSpace(text) != "" && !strings.ContainsAny(text, "=@;")
}

// IsSameProtocol reports whether two engines speak one protocol, so that a setting for one
// may well point at the other.
func IsSameProtocol(a, b engine.Engine) bool {
	return a.Describe().DefaultPort == b.Describe().DefaultPort
}

// Split takes a string apart. The engine is nil if the string does not name one;
// [ChooseEngine] then decides.
func Split(engines engine.Set, text string) (engine.Engine, engine.ConnString, error) {
	if len(text) > MaxLength {
		return nil, engine.ConnString{}, fault.New(fault.TooLarge, "the connection string is longer than %d bytes", MaxLength).
			WithHint("Give the connection string alone.").WithCause(ErrUnknown)
	}
	text = unwrapPrismaURL(unquote(strings.TrimSpace(text)))
	for _, e := range engines {
		if a, ok := e.SplitConnString(text); ok {
			return e, a, checkLoginSeparator(text, a)
		}
	}
	if e, scheme, rest := cutScheme(engines, text); e != nil {
		a, err := splitURL(rest)
		a.Scheme = scheme
		return e, a, cmp.Or(err, checkLoginSeparator(text, a))
	}
	var a engine.ConnString
	err := setPairs(&a, text, odbcKeyPattern().MatchString(text))
	// Entity Framework wraps the provider's string in its own.
	if inner := a.Get("providerconnectionstring"); inner != "" && err == nil {
		err = setPairs(&a, inner, false)
	}
	if a.Server() == "" && !a.Has("filename") {
		return nil, a, newUnknownFormatError(engines)
	}
	driver := a.Get("driver", "provider")
	e := FindEngineByDriver(engines, driver)
	if e == nil && driver != "" {
		return nil, a, newUnknownFormatError(engines)
	}
	return e, a, err
}

// unquote drops the quotes that come along when a value is copied from a file.
func unquote(text string) string {
	if n := len(text); n > 1 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : n-1]
	}
	return text
}

func newUnknownFormatError(engines engine.Set) error {
	return fault.New(fault.BadArgument, "this is not a connection string for %s", strings.Join(engines.Types(), ", ")).
		WithHint("Give a URL (scheme://user:password@host:port/database), or a JDBC, ADO.NET, libpq or EZConnect string.").
		WithCause(ErrUnknown)
}

// FindEngineByDriver returns the engine that the name of a driver, adapter or setting
// refers to, or nil.
func FindEngineByDriver(engines engine.Set, name string) engine.Engine {
	if e, err := engines.Lookup(name); err == nil {
		return e
	}
	name = strings.ToLower(name)
	var found engine.Engine
	first := len(name)
	for _, e := range engines {
		for _, word := range e.Describe().Detection.Drivers {
			// The earliest word wins: MySqlClient is no SqlClient.
			if i := strings.Index(name, word); i >= 0 && i < first {
				found, first = e, i
			}
		}
	}
	return found
}

// A Hint reports whether something near an address, such as its name or the
// project's packages, points to an engine.
type Hint func(engine.Engine) bool

// ChooseEngine decides which engine an address is for: by keys that only one accepts,
// then by its port, then by each hint, and last by its style.
func ChooseEngine(engines engine.Set, a engine.ConnString, hints ...Hint) (engine.Engine, error) {
	candidates := slices.DeleteFunc(slices.Clone(engines), func(e engine.Engine) bool { return e.MatchConnString(a) == engine.MatchNone })
	if len(candidates) == 0 {
		return nil, newUnknownFormatError(engines)
	}
	hasConfidence := func(confidence engine.MatchConfidence) Hint {
		return func(e engine.Engine) bool { return e.MatchConnString(a) == confidence }
	}
	common, _ := a.ParseCommon(a.Server()) // only the port matters, and Read reports a bad one
	written := common.ListHosts()[0]
	usualPort := func(e engine.Engine) bool { return written.Port != 0 && e.Describe().DefaultPort == written.Port }
	tests := slices.Concat([]Hint{hasConfidence(engine.MatchCertain), usualPort}, hints, []Hint{hasConfidence(engine.MatchAdminLogin)})
	if !a.Grouped {
		tests = append(tests, hasConfidence(engine.MatchKeyStyle), hasConfidence(engine.MatchDefault))
	}
	for _, test := range tests {
		passed := slices.DeleteFunc(slices.Clone(candidates), func(e engine.Engine) bool { return !test(e) })
		if len(passed) == 0 {
			continue
		}
		if candidates = passed; !slices.ContainsFunc(candidates, func(e engine.Engine) bool { return !IsSameProtocol(e, candidates[0]) }) {
			return candidates[0], nil
		}
	}
	return nil, fault.New(fault.BadArgument, "the connection could be for any of %s", strings.Join(candidates.Types(), ", ")).
		WithHint("Give its dbType, or write it as a URL.")
}

// Read interprets an address for an engine and fills in the default host and port.
func Read(e engine.Engine, a engine.ConnString) (Parsed, error) {
	c, ignoredKeys, err := engine.ReadConnString(e, a)
	if err != nil {
		return Parsed{}, err
	}
	if err := CheckFields(c); err != nil {
		return Parsed{}, err
	}
	d := e.Describe()
	c.Type = d.Type
	if d.IsEmbedded() || d.IsAlias(c) {
		return Parsed{c, ignoredKeys}, nil
	}
	if c.Host == "" {
		c.Host = "localhost"
	}
	if c.Port == 0 && d.GetInstance(c) == "" {
		c.Port = d.DefaultPort
	}
	// An invalid host may be part of a password, and must not be shown as a host.
	// Parentheses mark a name that the engine resolves itself.
	if err := cmp.Or(checkMissingHost(d, a, c), d.CheckHostList(c), engine.Config{Host: strings.Trim(c.Host, "()")}.ValidateHosts()); err != nil {
		return Parsed{}, err
	}
	return Parsed{c, ignoredKeys}, nil
}
