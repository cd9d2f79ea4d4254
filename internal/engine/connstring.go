package engine

import (
	"cmp"
	"errors"
	"iter"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A ConnStringParser knows the forms in which projects write an engine's connections.
type ConnStringParser interface {
	// SplitConnString takes apart a string in a syntax that only this engine has.
	// URLs and ADO.NET strings are taken apart by package connstr.
	SplitConnString(text string) (ConnString, bool)
	// MatchConnString rates how well a string that names no engine fits this one.
	MatchConnString(s ConnString) MatchConfidence
	// ParseConnString interprets a string. It leaves Type, and the default host and
	// port, to its caller. Its errors quote no value from the string.
	ParseConnString(s ConnString) (Config, error)
	// DescribeContainer describes the server that an image starts. image is in lower
	// case and has no tag; getenv reads the container's variables.
	DescribeContainer(image string, getenv func(string) string) (Container, bool)
}

// DetectionHints are the words, in lower case, by which a project refers to an engine.
type DetectionHints struct {
	Schemes  []string // URL schemes, other than the dbType and its aliases
	Drivers  []string // parts of the names of drivers, adapters and settings
	Packages []string // text in a package manifest that depends on a driver
}

// A MatchConfidence is the strength of the evidence that a string is for an engine.
type MatchConfidence int

// The confidence levels, weakest first.
const (
	MatchNone       MatchConfidence = iota // the engine's drivers would reject it
	MatchPossible                          // they would accept it
	MatchDefault                           // it is what such a string means when nothing says otherwise
	MatchKeyStyle                          // its keys are spelled as the engine's users spell them
	MatchAdminLogin                        // it names the engine's built-in administrator
	MatchCertain                           // no other engine's driver would accept it
)

// A Container is a database server in a container.
type Container struct {
	Database, Username string
	Password           Secret
	Port               string // inside the container; empty for the engine's default
	// Implicit is set when no variable named the database, so that the
	// application probably uses another.
	Implicit bool
}

// ErrInMemory is the cause when a string names a database that has no file or server.
var ErrInMemory = errors.New("in-memory database")

// A ConnString is a connection string or a group of settings, taken apart but not
// yet interpreted. Keys are compared by their letters and digits alone, and are
// asked for in lower case: "User ID" and user_id are both "userid".
type ConnString struct {
	Scheme string // in lower case, wrappers such as jdbc: included
	Path   string // of a URL, without the leading slash
	// Grouped is set when a project named the keys, as in DB_HOST, so that their
	// style says nothing of the driver.
	Grouped bool

	settings []setting
	usage    *keyUsage // set during [ReadConnString]
}

type setting struct {
	key     string // folded
	name    string // as written
	value   string
	isField bool // see [ConnString.SetField]
}

// Set adds a setting from a connection string. It overrides earlier ones.
func (s *ConnString) Set(key, value string) {
	s.add(setting{key: fold(key), name: strings.TrimSpace(key), value: value})
}

// SetField is [ConnString.Set] for a key of a settings file, which cannot be part
// of a password. A nested key is written with dots: variables.time_zone.
func (s *ConnString) SetField(key, value string) {
	s.add(setting{key: fold(key), name: key, value: value, isField: true})
}

func (s *ConnString) add(item setting) {
	s.settings = append(s.settings, item)
	if s.usage != nil {
		s.usage.settings = append(s.usage.settings, item)
	}
}

// Get returns the last non-empty value of any of the keys, and marks them all as
// read: the caller honours them.
func (s ConnString) Get(keys ...string) string {
	for _, key := range keys {
		s.markRead(key)
	}
	return s.Peek(keys...)
}

// GetAll returns every value of a key that may repeat, in order, and marks it as read.
func (s ConnString) GetAll(key string) (values []string) {
	s.markRead(key)
	for _, item := range s.settings {
		if item.key == key {
			values = append(values, item.value)
		}
	}
	return values
}

// Peek is [ConnString.Get], but does not mark the keys as read.
func (s ConnString) Peek(keys ...string) string {
	for _, item := range slices.Backward(s.settings) {
		if item.value != "" && slices.Contains(keys, item.key) {
			return item.value
		}
	}
	return ""
}

// GetNested yields, in order, the settings named parent.NAME, with NAME as it is
// written, and marks them as read.
func (s ConnString) GetNested(parent string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, item := range s.settings {
			prefix, name, ok := strings.Cut(item.name, ".")
			if !ok || item.value == "" || fold(prefix) != parent {
				continue
			}
			s.markRead(item.key)
			if !yield(name, item.value) {
				return
			}
		}
	}
}

// ListKeyNames returns each distinct key as it is written. It marks none as read.
func (s ConnString) ListKeyNames() []string {
	names := make([]string, len(s.settings))
	for i, item := range s.settings {
		names[i] = item.name
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s ConnString) markRead(key string) {
	if s.usage != nil {
		s.usage.isRead[key] = true
	}
}

// Has reports whether any of the keys has a value. It does not mark them as read.
func (s ConnString) Has(keys ...string) bool { return s.Peek(keys...) != "" }

// Word is [ConnString.Get] for a keyword, which it folds like a key.
func (s ConnString) Word(keys ...string) string { return fold(s.Get(keys...)) }

// On reports whether the last of the keys says yes.
func (s ConnString) On(keys ...string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, s.Word(keys...))
}

// Server returns the host as written, perhaps with a port or an instance.
func (s ConnString) Server() string {
	return s.Get("host", "hostname", "server", "servername", "datasource", "address", "addr", "networkaddress")
}

// Database returns the name of the database.
func (s ConnString) Database() string {
	return cmp.Or(s.Get("database", "databasename", "dbname", "db", "initialcatalog"), s.Path)
}

// User returns the name of the login.
func (s ConnString) User() string { return s.Get("user", "username", "userid", "uid") }

// Password returns the password.
func (s ConnString) Password() Secret { return Secret(s.Get(listPasswordKeys()...)) }

func listPasswordKeys() []string { return []string{"password", "pwd", "passwd", "pass", "pw"} }

func isPasswordKey(key string) bool { return slices.Contains(listPasswordKeys(), key) }

// ParseCommon reads the settings that all drivers spell much alike. server is
// host, host:port or a comma-separated list of those. The port key overrides
// them: it holds one port for all hosts, or one for each.
func (s ConnString) ParseCommon(server string) (Config, error) {
	c := Config{Database: s.Database(), Username: s.User(), Password: s.Password()}
	entries := strings.Split(server, ",")
	ports := strings.Split(s.Get("port", "portnumber"), ",")
	if len(ports) > 1 && len(ports) != len(entries) {
		return Config{}, fault.New(fault.BadArgument, "port lists %d numbers for %d hosts", len(ports), len(entries)).
			WithHint("Give one port, or one for each host.")
	}
	hosts := make([]HostPort, len(entries))
	for i, entry := range entries {
		host, portText := SplitHostPort(strings.TrimSpace(entry))
		port, err := parsePort(cmp.Or(ports[min(i, len(ports)-1)], portText))
		if err != nil {
			return Config{}, err
		}
		hosts[i] = HostPort{host, port}
	}
	if len(hosts) == 1 {
		c.Host, c.Port = hosts[0].Host, hosts[0].Port
	} else {
		c.Host = JoinHosts(hosts)
	}
	err := s.readTLS(&c.Options)
	return c, err
}

// SetQuery adds the settings of a URL's query. A plus sign stays one, as in libpq.
func (s *ConnString) SetQuery(query string) {
	for pair := range strings.SplitSeq(query, "&") {
		key, value, _ := strings.Cut(pair, "=")
		s.Set(Unescape(key), Unescape(value))
	}
}

// Unescape decodes percent escapes. Text that is not validly escaped was typed
// as it is meant, and is returned unchanged.
func Unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, word)
}
