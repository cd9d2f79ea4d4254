package connection

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/scanner"
)

// A route holds the programs through which a connection reaches its server and
// gets its password. It can be compared with ==.
type route struct {
	profiles.Programs
	// workDir is where tunnelCommand and passwordCommand run.
	workDir string
	// service is the project's compose service that runs the server, if one does.
	service scanner.ComposeService
}

func (r route) hasTunnel() bool { return r.SSH != "" || r.TunnelCommand != "" }

// requiresContainer reports whether the client cannot run on this host.
func (r route) requiresContainer() bool { return r.Container != "" || r.service.IsUnpublished() }

// isLocal reports whether c's server is on this machine. Behind a tunnel or in a
// named container, a loopback host is another machine's.
func (r route) isLocal(d *engine.Descriptor, c engine.Config) bool {
	return r.service.IsUnpublished() || !r.hasTunnel() && r.Container == "" && d.IsLocal(c)
}

// describe names the way to the server, or returns "" for a direct connection. It
// omits a program's arguments, which may hold a secret.
func (r route) describe() string {
	switch {
	case r.SSH != "":
		return "ssh " + r.SSH
	case r.TunnelCommand != "":
		return "tunnel " + r.TunnelCommand.List()[0]
	case r.Container != "":
		return "container " + r.Container
	case r.service.IsUnpublished():
		return "compose service " + r.service.Name
	}
	return ""
}

var (
	// Neither the user nor the host can start with a dash, so neither can be read as a flag.
	sshDestinationPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:ssh://)?(\w[\w.+@-]*@)?(?:(\w[\w.-]*)|\[([\da-fA-F:.]+)\])(?::(\d{1,5}))?$`)
	})
	containerNamePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z\d][\w.-]*$`) })
)

// setRoute validates programs against r's normalized config, and stores them in r.
func (r *record) setRoute(programs profiles.Programs, workDir string) error {
	if programs == (profiles.Programs{}) {
		return nil
	}
	c, d := r.config, r.Engine.Describe()
	given := route{Programs: programs, workDir: workDir}
	hasPlaceholder := slices.ContainsFunc(given.TunnelCommand.List(), func(arg string) bool { return strings.Contains(arg, cli.LocalPortPlaceholder) })
	newError := func(message, hint string) error {
		return fault.New(fault.BadArgument, "%s", message).WithHint("%s", hint)
	}
	switch {
	case d.IsEmbedded():
		return newError("ssh, tunnelCommand, passwordCommand and container do not apply to a database file", "Remove them.")
	case given.SSH != "" && given.TunnelCommand != "", given.hasTunnel() && given.Container != "":
		return newError("only one of ssh, tunnelCommand and container can be set", "Remove the others.")
	case given.SSH != "" && !sshDestinationPattern().MatchString(given.SSH):
		return newError("ssh is not a destination", "Write host, user@host or user@host:port, with no variable. Other settings belong in ~/.ssh/config.")
	case given.Container != "" && !containerNamePattern().MatchString(given.Container):
		return newError("container is not a container's name or id", "Give a name that `docker ps` shows, with no variable.")
	case given.TunnelCommand != "" && !hasPlaceholder:
		return newError("tunnelCommand has no "+cli.LocalPortPlaceholder, "Write "+cli.LocalPortPlaceholder+" where the program takes the local port to listen on.")
	case given.hasTunnel() && (c.HasHostList() || c.Options.Socket != "" || d.IsAlias(c) || d.GetInstance(c) != "" && c.Port == 0):
		return newError("a tunnel leads to one host and port, not to a list of hosts, a socket, an alias or an instance name", "Give host and port.")
	case given.PasswordCommand != "" && c.Password != "":
		return newError("both a password and passwordCommand are set", "Remove one of them.")
	}
	r.route = given
	return nil
}

// buildTunnelArgv returns the command of r's tunnel, with [cli.LocalPortPlaceholder]
// in it, or nil if r has none.
func (r route) buildTunnelArgv(d *engine.Descriptor, c engine.Config) []string {
	if r.SSH == "" {
		return r.TunnelCommand.List()
	}
	server := engine.HostPort{Host: c.Host, Port: cmp.Or(c.Port, d.DefaultPort)}
	return slices.Concat([]string{
		"ssh", "-N",
		"-o", "BatchMode=yes", // never prompt, so an unknown host key fails
		"-o", "ControlPath=none", // a shared master would keep the forwarding after we end
		"-o", "ExitOnForwardFailure=no", // a LocalForward in the user's config may be in use already
		"-o", "ServerAliveInterval=15", // exit when the network is gone
		"-L", fmt.Sprintf("%s:%s:%s", cli.TunnelHost, cli.LocalPortPlaceholder, server),
	}, r.buildSSHDestination())
}

// buildSSHDestination returns the last arguments of ssh.
func (r route) buildSSHDestination() (args []string) {
	match := sshDestinationPattern().FindStringSubmatch(r.SSH)
	if port := match[4]; port != "" {
		args = []string{"-p", port}
	}
	return append(args, "--", match[1]+match[2]+match[3])
}

// formatArgv returns argv on one line, from which each argument can be read back exactly.
func formatArgv(argv []string) string {
	quoted := slices.Clone(argv)
	for i, arg := range argv {
		if arg == "" || strings.ContainsAny(arg, ` '`) || strconv.Quote(arg) != `"`+arg+`"` {
			quoted[i] = strconv.Quote(arg)
		}
	}
	return strings.Join(quoted, " ")
}
