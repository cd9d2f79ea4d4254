package connection

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

const (
	defaultPasswordTTLSeconds = 300
	maxPasswordBytes          = 16 << 10
)

// A passwordCommand runs the program that prints a password, and caches its output.
// It is safe for concurrent use.
type passwordCommand struct {
	route   route
	host    cli.Launcher
	secrets *redact.SecretSet

	lock     chan struct{} // a mutex that honours a context; guards the fields below
	password engine.Secret
	expiry   time.Time
}

// get returns the cached password. It runs the command if that has expired or equals refused.
func (p *passwordCommand) get(ctx context.Context, refused engine.Secret) (password engine.Secret, isCached bool, err error) {
	select {
	case p.lock <- struct{}{}:
		defer func() { <-p.lock }()
	case <-ctx.Done():
		return "", false, ctx.Err()
	}
	now := time.Now().Round(0) // the wall clock, since the monotonic one stops while a laptop sleeps
	if p.password != refused && now.Before(p.expiry) {
		return p.password, true, nil
	}
	p.expiry = time.Time{}
	if p.password, err = p.run(ctx); err != nil {
		return "", false, err
	}
	p.expiry = now.Add(time.Duration(cmp.Or(p.route.PasswordTTLSeconds, defaultPasswordTTLSeconds)) * time.Second)
	p.secrets.Add(string(p.password))
	return p.password, false, nil
}

// run quotes neither of the program's output streams in an error, since both may hold the secret.
func (p *passwordCommand) run(ctx context.Context) (engine.Secret, error) {
	argv := p.route.PasswordCommand.List()
	program, err := cli.FindUserProgram(p.host, argv, p.route.workDir)
	if err != nil {
		return "", markHop(fault.New(fault.ClientMissing, "passwordCommand needs its program: %w", err).WithHint("Install it, or add its directory to PATH."), HopProgram)
	}
	output, err := program.Run(ctx, maxPasswordBytes)
	if err == nil {
		output, err = textfile.Decode(output)
	}
	password := strings.TrimRight(string(output), "\r\n")
	switch {
	case errors.Is(err, context.Canceled):
		return "", err
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("it did not finish in time")
	case err != nil:
	case password == "":
		err = errors.New("it printed nothing")
	case strings.ContainsAny(password, "\r\n\x00"):
		err = errors.New("it printed more than one line of text")
	default:
		return engine.Secret(password), nil
	}
	return "", markHop(fault.New(fault.ConnectFailed, "passwordCommand %s failed: %w", argv[0], err).
		WithHint("A person can run it in a terminal to see its messages, and sign in if it asks. It must print only the password, with no prompt."), HopProgram)
}
