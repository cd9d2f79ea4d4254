package engine

import (
	"context"
	"errors"
	"runtime"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A ConnectEnv is what stands between a [Config] and a running client.
type ConnectEnv struct {
	Launcher cli.Launcher
	// Endpoint is the address to dial. Config.Host stays the identity that TLS verifies.
	Endpoint Endpoint
	// GetPassword is called at each login, since a token can expire.
	GetPassword func(context.Context) (Secret, error)
}

// An Endpoint overrides the address in a [Config], as a tunnel's local end does.
// The zero value means that the Config's own address is dialled.
type Endpoint struct {
	Host string // an IP address
	Port int
}

// IsZero reports whether the Config's own address is dialled.
func (e Endpoint) IsZero() bool { return e == Endpoint{} }

// NewDirectEnv returns the environment that dials a Config's own address with a fixed password.
func NewDirectEnv(launcher cli.Launcher, password Secret) ConnectEnv {
	return ConnectEnv{Launcher: launcher, GetPassword: func(context.Context) (Secret, error) { return password, nil }}
}

// FindClient locates the client for c, or says how to install it.
func FindClient(d *Descriptor, c Config, launcher cli.Launcher) (cli.Client, error) {
	client, err := launcher.Find(d.Client, c.CLI)
	if errors.Is(err, cli.ErrNotInstalled) {
		return client, fault.New(fault.ClientMissing, "%s needs its client: %w", d.Title, err).
			WithHint("Install it: %s", d.Install.For(runtime.GOOS))
	}
	return client, err
}

// StartClient starts a client and calls handshake, which waits for the login. If
// handshake fails, the client is closed.
func StartClient(launcher cli.Launcher, command cli.Command, handshake func(*cli.Process) error) (*cli.Process, error) {
	process, err := launcher.Start(command)
	if err != nil {
		return nil, NewLoginError(err.Error(), LoginUnreachable)
	}
	if err := handshake(process); err != nil {
		process.Close()
		return nil, err
	}
	return process, nil
}
