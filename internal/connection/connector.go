package connection

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
)

// connectTimeout leaves time for a login that a person confirms in a browser.
const connectTimeout = 30 * time.Second

// A Connector opens the sessions of one pool, and owns the tunnel, the container
// launcher and the cached password that they share. It starts nothing until the
// first Connect. One goroutine at a time may call Connect.
type Connector struct {
	// Secrets holds the latest outputs of passwordCommand, for masking them.
	Secrets redact.SecretSet

	login     Login
	tunnel    *sharedTunnel          // nil without a tunnel
	command   *passwordCommand       // nil without passwordCommand
	container *cli.ContainerLauncher // nil until it is needed
}

// NewConnector returns a Connector for l. hasClients reports whether any of its sessions is open.
func (l Login) NewConnector(hasClients func() bool) *Connector {
	c := &Connector{login: l}
	if l.route.hasTunnel() {
		c.tunnel = &sharedTunnel{route: l.route, argv: l.route.buildTunnelArgv(l.engine.Describe(), l.Config), host: l.Env.Launcher, hasClients: hasClients}
	}
	if l.route.PasswordCommand != "" {
		c.command = &passwordCommand{route: l.route, host: l.Env.Launcher, secrets: &c.Secrets, lock: make(chan struct{}, 1)}
	}
	return c
}

// Connect opens a session. See [FindFailedHop] for its errors.
func (c *Connector) Connect(ctx context.Context) (engine.Session, error) {
	session, mayBeStale, err := c.connectOnce(ctx)
	if mayBeStale && ctx.Err() == nil {
		c.Close()
		session, _, err = c.connectOnce(ctx)
	}
	return session, err
}

// Close stops the tunnel, and forgets the container. A later Connect starts anew.
func (c *Connector) Close() {
	c.container = nil
	if c.tunnel != nil {
		c.tunnel.close()
	}
}

// connectOnce sets mayBeStale if the failure may lie with a tunnel or container from an earlier login.
func (c *Connector) connectOnce(ctx context.Context) (session engine.Session, mayBeStale bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	config, env := c.login.Config, c.login.Env
	isReused := c.container != nil
	if err := c.useContainer(ctx, &config, &env); err != nil {
		return nil, false, err
	}
	var tunnel *cli.Tunnel
	if c.tunnel != nil {
		var isNew bool
		if tunnel, isNew, err = c.tunnel.open(ctx); err != nil {
			return nil, false, err
		}
		tunnel.ClearMessages()
		isReused, env.Endpoint = !isNew, engine.Endpoint{Host: cli.TunnelHost, Port: tunnel.Port}
	}
	session, err = c.logIn(ctx, config, env)
	if _, isMarked := FindFailedHop(err); err == nil || isMarked || errors.Is(err, context.Canceled) {
		return session, false, err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = engine.NewLoginError(fmt.Sprintf("the server did not answer within %v", connectTimeout), engine.LoginUnreachable)
	}
	failure, hop := fault.From(err), classifyEngineError(err)
	if hop == HopLogin {
		return nil, false, markHop(c.addLoginHint(failure), hop)
	}
	if tunnel != nil {
		if hop != HopProgram && failure.Code == fault.ConnectFailed {
			failure = c.tunnel.explainFailure(tunnel, failure)
		}
		// Restarting a tunnel that still runs would end the queries of its other clients.
		isReused = isReused && (!tunnel.IsRunning() || !c.tunnel.hasClients())
	}
	return nil, isReused, markHop(failure, hop)
}

// useContainer makes config and env those of a client in the route's container, if
// the route requires that or this host has no client.
func (c *Connector) useContainer(ctx context.Context, config *engine.Config, env *engine.ConnectEnv) error {
	r, d := c.login.route, c.login.engine.Describe()
	var missingClient error
	if !r.requiresContainer() {
		if r.service.Name == "" {
			return nil
		}
		if _, missingClient = engine.FindClient(d, *config, env.Launcher); missingClient == nil {
			return nil
		}
	}
	if c.container == nil {
		container, err := r.findContainer(ctx, env.Launcher)
		switch {
		case errors.Is(err, context.Canceled):
			return err
		case missingClient != nil && errors.Is(err, cli.ErrNotInstalled):
			return markHop(missingClient, HopProgram)
		case missingClient != nil && err != nil:
			failure := fault.From(err)
			return markHop(failure.WithHint("%s Or install the client on this host: %s", failure.Hint, d.Install.For(runtime.GOOS)), HopProgram)
		case err != nil:
			return markHop(err, HopProgram)
		}
		c.container = cli.NewContainerLauncher(container)
	}
	if _, err := c.container.Find(d.Client, config.CLI); errors.Is(err, cli.ErrNotInstalled) {
		c.container = nil
		return markHop(fault.New(fault.ClientMissing, "%s needs its client: %w", d.Title, err).
			WithHint("Use an image that has the client, or publish the port and install the client on this host."), HopProgram)
	} else if err != nil {
		c.container = nil
		return markHop(fault.New(fault.ConnectFailed, "the client cannot run in its container: %w", err).WithHint("Check that the container is running."), HopProgram)
	}
	env.Launcher = c.container
	if r.service.Name != "" {
		config.Host, config.Port = "localhost", r.service.Port
	}
	return nil
}

// logIn runs passwordCommand again after a refusal, so that an expired token never
// starts the pool's back-off.
func (c *Connector) logIn(ctx context.Context, config engine.Config, env engine.ConnectEnv) (engine.Session, error) {
	if c.command == nil {
		return c.login.engine.Connect(ctx, config, env)
	}
	// A token can also be replaced between the command and the login, so one new token may be refused.
	const maxRefusedNewPasswords = 2
	env.GetPassword = func(ctx context.Context) (engine.Secret, error) {
		password, _, err := c.command.get(ctx, "")
		return password, err
	}
	var refused engine.Secret
	var refusal error
	for refusedCount := 0; refusedCount < maxRefusedNewPasswords; {
		password, isCached, err := c.command.get(ctx, refused)
		if err != nil {
			return nil, err
		}
		if password == refused {
			break
		}
		session, err := c.login.engine.Connect(ctx, config, env)
		if !errors.Is(err, cli.ErrLoginRefused) {
			return session, err
		}
		refused, refusal = password, err
		if !isCached {
			refusedCount++
		}
	}
	return nil, refusal
}

func (c *Connector) addLoginHint(failure *fault.Error) *fault.Error {
	switch {
	case !errors.Is(failure, cli.ErrLoginRefused):
		return failure
	case c.command != nil:
		return failure.WithHint("passwordCommand was run again, and its output was refused too. Check the user name and the command.")
	case c.login.pendingPasswordSource != "":
		return failure.WithHint("%s To use the one in %s, a person must run `dbcli-mcp trust`.", failure.Hint, c.login.pendingPasswordSource)
	}
	return failure
}
