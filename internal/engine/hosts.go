package engine

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const maxHosts = 32

// A HostPort is one server of a [Config].
type HostPort struct {
	Host string
	Port int // zero for the engine's default
}

// String returns host, or host:port if there is a port.
func (h HostPort) String() string {
	if h.Port == 0 {
		return h.Host
	}
	return net.JoinHostPort(h.Host, strconv.Itoa(h.Port))
}

// HasHostList reports whether Host lists several servers.
func (c Config) HasHostList() bool { return strings.Contains(c.Host, ",") }

// ListHosts returns the servers in the order in which they are tried; there is
// at least one. An entry without a port gets c.Port. An entry whose port is
// invalid gets -1, which [Config.ValidateHosts] refuses.
func (c Config) ListHosts() []HostPort {
	if !c.HasHostList() {
		return []HostPort{{c.Host, c.Port}}
	}
	var hosts []HostPort
	for entry := range strings.SplitSeq(c.Host, ",") {
		host, portText := SplitHostPort(strings.TrimSpace(entry))
		port, err := parsePort(portText)
		if err != nil {
			port = -1
		}
		hosts = append(hosts, HostPort{host, cmp.Or(port, c.Port)})
	}
	return hosts
}

// JoinHosts returns the value of Config.Host that lists several servers.
func JoinHosts(hosts []HostPort) string {
	entries := make([]string, len(hosts))
	for i, host := range hosts {
		entries[i] = host.String()
	}
	return strings.Join(entries, ",")
}

// ValidateHosts is [ValidateHost] for an engine that accepts a host list.
func (c Config) ValidateHosts() error {
	if strings.Count(c.Host, ",") >= maxHosts {
		return fault.New(fault.TooLarge, "host lists more than %d servers", maxHosts).WithHint("List fewer.")
	}
	for _, host := range c.ListHosts() {
		if host.Port < 0 {
			return newPortError()
		}
		if err := ValidateHost(host.Host); err != nil {
			return err
		}
	}
	return nil
}

// ValidateHost refuses a host that a client could read as more than one name or
// address: a list, a socket, a flag or a login.
func ValidateHost(host string) error {
	isInvalid := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-:%", r)
	}
	if host == "" || host[0] == '-' || strings.ContainsFunc(host, isInvalid) {
		// The value is not shown: it may be a whole URL, password included.
		return fault.New(fault.BadArgument, "host is not one host name or IP address").
			WithHint("Give the host alone, such as localhost, and the port apart from it.")
	}
	return nil
}

// CheckHostList refuses a host list unless the engine accepts one.
func (d *Descriptor) CheckHostList(c Config) error {
	if !c.HasHostList() || d.AcceptsHostList {
		return nil
	}
	return fault.New(fault.BadArgument, "host is not one host name or IP address: the %s client cannot choose among several", d.Title).
		WithHint("Give the one host to read from, and the port apart from it.")
}

// SplitHostPort splits host, host:port, [IPv6]:port or a bare IPv6 address.
func SplitHostPort(server string) (host, port string) {
	if _, err := netip.ParseAddr(server); err == nil {
		return server, ""
	}
	if inside, ok := strings.CutPrefix(server, "["); ok {
		if host, rest, ok := strings.Cut(inside, "]"); ok {
			return host, strings.TrimPrefix(rest, ":")
		}
	}
	host, port, _ = strings.Cut(server, ":")
	return host, port
}

// parsePort returns zero for empty text.
func parsePort(text string) (int, error) {
	if text = strings.TrimSpace(text); text == "" {
		return 0, nil
	}
	number, err := strconv.ParseUint(text, 10, 16)
	if err != nil || number == 0 {
		return 0, newPortError()
	}
	return int(number), nil
}

func newPortError() error {
	return fault.New(fault.BadArgument, "the port is not a number from 1 to 65535").
		WithHint("Correct the port. A URL reads scheme://user:password@host:port/database.")
}

// IsLocalHost reports whether host names this machine. No name is looked up: an
// untrusted name can resolve to a loopback address now and elsewhere next time.
func IsLocalHost(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsUnspecified()
	}
	return slices.Contains([]string{"", "localhost", ".", "(local)", "(localdb)"}, strings.ToLower(host))
}

// IsLocal reports whether every host of c is this machine.
func (d *Descriptor) IsLocal(c Config) bool {
	return !d.IsAlias(c) && !slices.ContainsFunc(c.ListHosts(), func(h HostPort) bool { return !IsLocalHost(h.Host) })
}

// IsAlias reports whether c.Database is an entry in the client's own address book.
func (d *Descriptor) IsAlias(c Config) bool {
	_, ok := d.FindOption(c.Options, Option.IsAlias)
	return ok
}

// GetInstance returns the named instance that c connects to, or "".
func (d *Descriptor) GetInstance(c Config) string {
	option, _ := d.FindOption(c.Options, func(o Option) bool { return o.IsInstance })
	return option.Value
}

// FormatServer names the server that c logs in to. The text is stored with
// passwords and approvals, so its form must not change.
func (d *Descriptor) FormatServer(c Config) string {
	hosts := c.ListHosts()
	for i, host := range hosts {
		hosts[i] = HostPort{strings.ToLower(host.Host), cmp.Or(host.Port, d.DefaultPort)}
	}
	parts := []string{d.Type, "at", JoinHosts(hosts)}
	if d.IsAlias(c) {
		parts = []string{d.Type, "at alias", c.Database}
	}
	for option := range d.ListOptions(c.Options) {
		if option.IdentifiesServer {
			parts = append(parts, option.Name, option.Value)
		}
	}
	return strings.Join(parts, " ")
}
