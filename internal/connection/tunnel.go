package connection

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// tunnelIdleTimeout is how long a tunnel stays open with no client. It is longer than any login.
const tunnelIdleTimeout = time.Minute

// A sharedTunnel is the one tunnel of a connection's clients. It starts on demand,
// and stops when they have all ended.
type sharedTunnel struct {
	route      route
	argv       []string
	host       cli.Launcher
	hasClients func() bool

	mu        sync.Mutex
	current   *cli.Tunnel
	idleTimer *time.Timer
}

// open returns the running tunnel, and whether this call started it.
func (s *sharedTunnel) open(ctx context.Context) (tunnel *cli.Tunnel, isNew bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil && s.current.IsRunning() {
		s.idleTimer.Reset(tunnelIdleTimeout)
		return s.current, false, nil
	}
	s.closeLocked()
	if s.current, err = s.start(ctx); err != nil {
		return nil, false, err
	}
	s.idleTimer = time.AfterFunc(tunnelIdleTimeout, s.closeIfIdle)
	return s.current, true, nil
}

func (s *sharedTunnel) start(ctx context.Context) (*cli.Tunnel, error) {
	dir := s.route.workDir
	if s.route.SSH != "" {
		dir = ""
	}
	program, err := cli.FindUserProgram(s.host, s.argv, dir)
	if err != nil {
		return nil, markHop(fault.New(fault.ClientMissing, "the tunnel needs its program: %w", err).WithHint("Install it, or add its directory to PATH."), HopProgram)
	}
	if s.route.SSH != "" {
		// BatchMode does not reach the ssh of a ProxyJump, which could open a dialog.
		program.Env = append(program.Env, "SSH_ASKPASS_REQUIRE=never")
	}
	tunnel, err := cli.StartTunnel(ctx, program)
	if err == nil || errors.Is(err, context.Canceled) {
		return tunnel, err
	}
	var messages string
	if exit, ok := errors.AsType[*cli.ExitError](err); ok {
		messages = exit.Stderr
	} else if timeout, ok := errors.AsType[*cli.TunnelTimeoutError](err); ok {
		messages = timeout.Messages
	}
	failure := fault.New(fault.ConnectFailed, "%s failed (%w)", s.route.describe(), err).WithDetail("%s", messages)
	return nil, markHop(failure.WithHint("%s", s.buildStartHint(messages)), HopTunnel)
}

func (s *sharedTunnel) buildStartHint(messages string) string {
	if s.route.SSH == "" {
		return "Run tunnelCommand in a terminal. It must stay in the foreground, ask nothing, and listen on " + cli.TunnelHost + " at " + cli.LocalPortPlaceholder + "."
	}
	destination := slices.DeleteFunc(s.route.buildSSHDestination(), func(arg string) bool { return arg == "--" })
	command := "`ssh " + strings.Join(destination, " ") + "`"
	switch {
	case strings.Contains(messages, "has changed"):
		return "The host key has changed. A person must verify the new one with the host's administrator; " + command + " shows it."
	case strings.Contains(messages, "Host key verification failed"):
		return "The host key is unknown. A person must run " + command + " once in a terminal, and compare the fingerprint before accepting it."
	case strings.Contains(messages, "Permission denied"):
		return "ssh cannot ask for a password or passphrase here. Add the key with `ssh-add`, until " + command + " logs in with no prompt."
	}
	return "Check that " + command + " logs in with no prompt."
}

// explainFailure attributes a client's failure to reach the server to the tunnel, if that reported one too.
func (s *sharedTunnel) explainFailure(tunnel *cli.Tunnel, failure *fault.Error) *fault.Error {
	messages := tunnel.GetMessages()
	if lower := strings.ToLower(messages); tunnel.IsRunning() && !strings.Contains(lower, "fail") && !strings.Contains(lower, "error") {
		return failure
	}
	return markHop(fault.New(fault.ConnectFailed, "%s did not reach the server", s.route.describe()).WithDetail("%s", messages).
		WithHint("Check that the server is running, that the far end of the tunnel may forward to it, and the host and port as seen from there."), HopTunnel)
}

func (s *sharedTunnel) closeIfIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil && s.hasClients() {
		s.idleTimer.Reset(tunnelIdleTimeout)
		return
	}
	s.closeLocked()
}

func (s *sharedTunnel) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeLocked()
}

func (s *sharedTunnel) closeLocked() {
	if s.current != nil {
		s.idleTimer.Stop()
		s.current.Close()
		s.current = nil
	}
}
