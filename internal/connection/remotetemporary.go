package connection

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// These bound the processes that one remote caller can make the server start.
const (
	maxRemoteTemporaries    = 5
	remoteTemporaryPoolSize = 2
)

// ParseAllowedHost reads the host:port of --temporary-host.
func ParseAllowedHost(text string) (engine.HostPort, error) {
	host, portText, _ := net.SplitHostPort(strings.TrimSpace(text)) // a failure leaves no port
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 || engine.ValidateHost(host) != nil {
		return engine.HostPort{}, fault.New(fault.BadArgument, "a temporary host is not one host and port").WithHint("Write it as db.example.com:5432.")
	}
	return engine.HostPort{Host: strings.ToLower(host), Port: int(port)}, nil
}

// CreateTemporary implements [Registry]. Only this caller can use the connection.
func (r *RemoteRegistry) CreateTemporary(_ context.Context, request Request) (Entry, error) {
	if len(r.allowedHosts) == 0 {
		return Entry{}, fault.New(fault.Policy, "this server allows no temporary connections").
			WithHint("Use one from listConnections, or ask the operator for --temporary-host.")
	}
	if strings.TrimSpace(request.From) != "" {
		return r.createDerived(request)
	}
	parsed, err := request.parse(r.local.settings.Engines)
	if err != nil {
		return Entry{}, err
	}
	if err := r.checkRequest(parsed.Config); err != nil {
		return Entry{}, err
	}
	w, err := r.local.getWorkspace()
	if err != nil {
		return Entry{}, fault.MarkPrivate(err)
	}
	rec := w.newRecord(newTemporaryID(), OriginTemporary, "")
	rec.config, rec.IgnoredKeys, rec.Limits.MaxConcurrent = parsed.Config, parsed.IgnoredKeys, remoteTemporaryPoolSize
	if err := r.local.settings.normalize(&rec, w.Dir); err != nil {
		return Entry{}, err
	}
	if rec, err = r.temporaries.add(rec, maxRemoteTemporaries); err != nil {
		return Entry{}, err
	}
	return rec.toEntry(r.keyer), nil
}

// checkRequest accepts only a password login to allowed hosts, with options that
// are declared safe for remote callers. It accesses no file.
func (r *RemoteRegistry) checkRequest(c engine.Config) error {
	if c.Type == "" {
		return newMissingTypeError(r.local.settings.Engines)
	}
	e, err := r.local.settings.Engines.Lookup(c.Type)
	if err != nil {
		return err
	}
	d := e.Describe()
	option, hasForbiddenOption := d.FindOption(c.Options, func(o engine.Option) bool { return !o.IsAllowedRemotely() })
	isForbiddenHost := func(h engine.HostPort) bool {
		return !slices.Contains(r.allowedHosts, engine.HostPort{Host: strings.ToLower(h.Host), Port: cmp.Or(h.Port, d.DefaultPort)})
	}
	switch {
	case d.IsEmbedded():
		return fault.New(fault.Policy, "a remote caller cannot open a file").WithHint("Give a host, port, username and password.")
	case hasForbiddenOption:
		return fault.New(fault.Policy, "a remote caller cannot set the option %s", option.Name).WithHint("Give a host, port, username and password.")
	case slices.ContainsFunc(c.ListHosts(), isForbiddenHost):
		return fault.New(fault.Policy, "this server allows no temporary connection to that host and port").
			WithHint("whoami lists those that it allows.")
	case c.Username == "" || c.Password == "":
		// A client would fall back on the identity of whoever runs it.
		return fault.New(fault.Policy, "a remote caller's connection needs a username and a password").WithHint("Give both.")
	}
	return nil
}

// RemoveTemporary implements [Registry].
func (r *RemoteRegistry) RemoveTemporary(id string) bool {
	if !r.temporaries.remove(id) {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.active == id {
		r.active = ""
	}
	return true
}
