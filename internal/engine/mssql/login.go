package mssql

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

var (
	// errTLSFailed is the cause of an error in a TLS handshake, which precedes the login.
	errTLSFailed = errors.New("TLS handshake failed")
	// errDatabaseUnavailable is the cause of error 40613, with which a paused serverless database starts to resume.
	errDatabaseUnavailable = errors.New("database unavailable")
)

// A connector holds what every login of one connection needs.
type connector struct {
	config engine.Config
	env    engine.ConnectEnv
	client sqlcmd
	server string // the value of -S
}

// Connect implements [engine.Engine].
func (Engine) Connect(ctx context.Context, c engine.Config, env engine.ConnectEnv) (engine.Session, error) {
	if c.Options.Get(optionAttachDBFilename) != "" && c.Database == "" {
		return nil, fault.New(fault.BadArgument, "the connection setting AttachDbFilename is not supported: attaching a file changes the server").
			WithHint("Attach the file under a name, and give that name as Database.")
	}
	client, err := findSqlcmd(ctx, c, env.Launcher)
	if err != nil {
		return nil, err
	}
	connector := &connector{config: c, env: env, client: client, server: client.formatServer(c, env.Endpoint)}
	if isLocalDB(c) {
		if !client.isOnHost || !env.Endpoint.IsZero() {
			return nil, fault.New(fault.BadArgument, "LocalDB cannot be reached through a tunnel or from a container").WithHint("Remove that setting.")
		}
		connector.server, err = startLocalDB(ctx, c.Options.Get(optionInstance), env.Launcher)
		if err != nil {
			return nil, err
		}
	}
	const retryDelay, maxResumeTime = 2 * time.Second, time.Minute
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().Add(maxResumeTime)
	}
	for {
		s, err := connector.connect(ctx)
		if err == nil {
			return s, nil
		}
		// The last attempt needs time too, so that its error is reported and not the deadline.
		if !errors.Is(err, errDatabaseUnavailable) || time.Until(deadline) < 3*retryDelay {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(retryDelay):
		}
	}
}

func (c *connector) connect(ctx context.Context) (s *session, err error) {
	config := c.config
	config.Password, err = c.env.GetPassword(ctx)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(validateLogin(config), checkPasswordSupplied(config)); err != nil {
		return nil, err
	}
	for _, mode := range c.client.listTLSModes(config, c.env.Endpoint) {
		var command cli.Command
		command, err = c.client.buildCommand(config, c.server, mode, c.env)
		if err != nil {
			return nil, err
		}
		s = &session{script: script{marker: "#" + rand.Text()[:16], isODBC: c.client.isODBC}, connector: c}
		s.isInteractive = c.client.getEntraMethod(config) == entraInteractive
		_, err = engine.StartClient(c.env.Launcher, command, func(process *cli.Process) error {
			s.Process = process
			return s.handshake(ctx, config.Options)
		})
		if !errors.Is(err, errTLSFailed) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// handshake waits for the login, sets the session up, and reads the server's capabilities.
func (s *session) handshake(ctx context.Context, options engine.Options) error {
	s.deadline = time.Now().Add(time.Minute)
	var texts []string
	r, err := s.exchange(ctx, s.script.buildHandshake(options.Get(optionLanguage)), func(r record) (err error) {
		texts, err = r.decodeTexts(serverRecord, 6)
		return err
	})
	if err != nil {
		return err
	}
	if printedErr, _ := findPrintedError(r.messages); !r.isDone || texts == nil || printedErr != nil {
		return newLoginError(r.messages)
	}
	float, utf8CodePage, defaultSchema := texts[0], texts[1], texts[2]
	if float != testFloat {
		// Microsoft does not promise that a float's bytes stay the same in later versions.
		return fault.New(fault.ConnectFailed, "this server does not return a float exactly").WithHint("Use SQL Server or Azure SQL.")
	}
	if options.Schema != "" && !strings.EqualFold(options.Schema, defaultSchema) {
		return fault.New(fault.BadArgument, "SQL Server cannot change a session's schema, and this login's is %q", defaultSchema).
			WithHint("Remove options.schema, and write table names with their schema.")
	}
	s.script.supportsUTF8 = utf8CodePage != ""
	// Both values become part of a script.
	if id, err := strconv.Atoi(texts[3]); err == nil && strings.Trim(texts[4], "0123456789-T:.") == "" {
		s.identity = sessionIdentity{id: id, loginTime: texts[4], canSeeRequests: texts[5] == "1"}
	}
	return nil
}

func newLoginError(messages []string) error {
	words := strings.Fields(strings.Join(messages, " "))
	// Some versions of go-sqlcmd quote a URL that they cannot parse, password included.
	text := strings.Join(slices.DeleteFunc(words, func(w string) bool { return strings.Contains(w, "sqlserver://") }), " ")
	containsAny := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
	}
	switch {
	case text == "":
		return engine.NewLoginError("sqlcmd ended without a message", engine.LoginUnreachable)
	case containsAny("is not currently available", "(40613)"):
		return fault.New(fault.ConnectFailed, "%s", text).WithCause(errDatabaseUnavailable).
			WithHint("A paused serverless database takes about a minute to resume. Try again.")
	case containsAny("user connections has already been reached", "session limit for the", "Only one administrator can connect"):
		return engine.NewLoginError(text, engine.LoginConnectionLimit)
	case containsAny("Cannot open database", "Cannot open server"):
		return engine.NewLoginError(text, engine.LoginUnreachable) // the password was not at fault
	case containsAny("Login failed", "login error", "AADSTS"):
		return engine.NewLoginError(text, engine.LoginRefused)
	case containsAny("does not support encryption", "TLS Handshake failed", "Encryption not supported", "SSL Provider"):
		return fault.New(fault.ConnectFailed, "%s", text).WithCause(errTLSFailed).
			WithHint("To accept any certificate, use TrustServerCertificate=True or sslmode require. For a server without TLS, use Encrypt=False or sslmode disable.")
	}
	return engine.NewLoginError(text, engine.LoginUnreachable)
}
