package oracle

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// Releases, as sqlplus numbers them in _SQLPLUS_RELEASE.
const (
	release12r2 = 1202000000
	release19   = 1900000000
)

var errListenerClosed = errors.New("the listener closed the connection")

// A connector holds what every login of one connection needs.
type connector struct {
	config  engine.Config
	env     engine.ConnectEnv
	command cli.Command
	useTLS  bool
}

// Connect implements [engine.Engine].
func (Engine) Connect(ctx context.Context, c engine.Config, env engine.ConnectEnv) (engine.Session, error) {
	connector, err := newConnector(c, env)
	if err != nil {
		return nil, err
	}
	// A listener's port speaks TLS or plaintext, never both. So prefer and allow
	// have the same result, and the common case is tried first.
	s, err := connector.connect(ctx)
	if errors.Is(err, errListenerClosed) && !connector.useTLS && c.Options.SSLMode != engine.SSLDisable && !isAlias(c) {
		plaintextErr := err
		connector.useTLS = true
		s, err = connector.connect(ctx)
		if fault.Is(err, fault.ConnectFailed) && !errors.Is(err, cli.ErrLoginRefused) && !errors.Is(err, cli.ErrConnectionLimit) {
			err = engine.NewLoginError(plaintextErr.Error()+"; with TLS: "+err.Error(), engine.LoginUnreachable)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := s.setUp(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func newConnector(c engine.Config, env engine.ConnectEnv) (*connector, error) {
	isTunnel := !env.Endpoint.IsZero()
	switch {
	case !env.Launcher.Capabilities().HostFiles && (isAlias(c) || getWalletDirectory(c.Options) != ""):
		return nil, fault.New(fault.BadArgument, "sqlplus in a container cannot read this machine's tnsnames.ora or wallet").
			WithHint("Give the host, port and service name, with no wallet; or install sqlplus here.")
	case isTunnel && isAlias(c):
		return nil, fault.New(fault.BadArgument, "a TNS alias cannot be reached through a tunnel").WithHint("Give the host, port and service name.")
	case isTunnel && c.Options.SSLMode == engine.SSLVerifyFull:
		return nil, fault.New(fault.BadArgument, "through a tunnel, sqlplus cannot verify that the certificate names the host").
			WithHint("Use sslmode verify-ca.")
	}
	client, err := engine.FindClient(descriptor(), c, env.Launcher)
	if err != nil {
		return nil, err
	}
	command := buildCommand(c, client, env.Launcher)
	// Only an alias, which always needs approval, makes sqlplus read the sqlnet.ora in tnsadmin.
	if isAlias(c) {
		entry, err := findAlias(c, command.Env, client)
		if err != nil {
			return nil, err
		}
		command.Env = append(command.Env, "TNS_ADMIN="+entry.directory)
		c, err = entry.applyWallet(c)
		if err != nil {
			return nil, err
		}
	}
	return &connector{config: c, env: env, command: command, useTLS: c.Options.SSLMode.Required()}, nil
}

func (c *connector) connect(ctx context.Context) (s *session, err error) {
	config := c.config
	config.Password, err = c.env.GetPassword(ctx)
	if err != nil {
		return nil, err
	}
	if config.Password == "" { // sqlplus would take the next line of its input for one
		return nil, engine.NewLoginError("Oracle needs a password", engine.LoginPasswordMissing)
	}
	if err := (Engine{}).ValidateConfig(config); err != nil {
		return nil, err
	}
	s = &session{connector: c, tag: rand.Text()}
	if config.Options.Schema != "" {
		s.tag += singleSchemaSuffix
	}
	_, err = engine.StartClient(c.env.Launcher, c.command, func(process *cli.Process) error {
		s.Process = process
		if err := s.checkRelease(ctx); err != nil {
			return err
		}
		return s.logIn(ctx, buildConnectCommand(config, c.env.Endpoint, c.useTLS))
	})
	return s, err
}

// checkRelease runs before the password is sent, so it may quote the output.
func (s *session) checkRelease(ctx context.Context) error {
	var release int
	var output string
	err := s.exchange(ctx, promptGuard+clientSettings+"DEFINE _SQLPLUS_RELEASE\n", s.Kill, func(line []byte) error {
		if _, rest, ok := strings.Cut(string(line), "DEFINE _SQLPLUS_RELEASE"); ok { // a prompt ends no line
			release, _ = strconv.Atoi(findQuotedName(rest)) // anything but a number counts as too old
		} else if len(output) < 300 {
			output += " " + string(line)
		}
		return nil
	})
	newClientError := func(format string, args ...any) error {
		return fault.New(fault.ClientMissing, format, args...).WithHint("Call getInstallInstructions for a current one.")
	}
	options := s.connector.config.Options
	switch {
	case cli.IsClientExit(err):
		return newClientError("sqlplus did not start:%.400s", output)
	case err != nil:
		return err
	case release < release12r2:
		return newClientError("sqlplus 12.2 or newer is needed")
	case release < release19 && s.connector.useTLS && (options.SSLMode == engine.SSLVerifyFull || getWalletDirectory(options) != ""):
		return newClientError("sqlplus 19 or newer is needed for verify-full and for a wallet")
	}
	return nil
}

// promptGuard is sent where sqlplus may prompt, and read its input as the reply.
// At the start, glogin.sql may ask for a variable. At CONNECT, a replacement for an
// expired password is asked for twice: these lines differ, and no password may hold
// a double quote, so it is never changed.
const promptGuard = "REMARK \"1\"\nREMARK \"2\"\n"

// logIn asks sqlplus whether it is logged in, since a successful login can print errors
// too: about a password that expires soon, a missing PRODUCT_USER_PROFILE, or glogin.sql.
func (s *session) logIn(ctx context.Context, connectCommand string) error {
	var printed errorLines
	var isLoggedIn bool
	err := s.exchange(ctx, connectCommand+"\n"+promptGuard+clientSettings+"SHOW USER\n", s.Kill, func(line []byte) error {
		if _, user, ok := strings.Cut(string(line), "USER is "); ok {
			isLoggedIn = findQuotedName(user) != ""
		}
		// sqlplus's own errors may quote the command, and so the password.
		if code, _, _ := strings.Cut(string(line), ":"); strings.HasPrefix(code, "SP2-") {
			line = []byte(code)
		}
		printed.add(string(line))
		if printed.hasCode(loginRefusedCodes) {
			return engine.NewLoginError(printed.String(), engine.LoginRefused)
		}
		return nil
	})
	switch {
	case err != nil && !cli.IsClientExit(err), err == nil && isLoggedIn:
		return err
	case printed.hasCode(connectionLimitCodes):
		return engine.NewLoginError(printed.String(), engine.LoginConnectionLimit)
	case printed.hasCode(listenerClosedCodes):
		return fault.From(engine.NewLoginError(printed.String(), engine.LoginUnreachable)).WithCause(errListenerClosed)
	case len(printed) > 0:
		return engine.NewLoginError(printed.String(), engine.LoginUnreachable)
	}
	return engine.NewLoginError("sqlplus did not log in, and gave no reason", engine.LoginUnreachable)
}

const identityQuery = "SELECT SYS_CONTEXT('USERENV', 'SESSION_USER'), SYS_CONTEXT('USERENV', 'ISDBA')," +
	" SYS_CONTEXT('USERENV', 'NETWORK_PROTOCOL') FROM SYS.DUAL"

// setUp prepares the session, and checks its user and protocol on the server.
func (s *session) setUp(ctx context.Context) error {
	options := s.connector.config.Options
	printed, err := s.runSilentScript(ctx, serverOutput+buildSetupBlock(s.tag, options.Schema)+"/\n")
	switch {
	case printed.hasCode("ORA-01435"):
		return fault.New(fault.ConnectFailed, "the schema %s does not exist", options.Schema).WithHint("Correct options.schema.")
	case len(printed) > 0:
		return s.newBlockError(printed)
	case cli.IsClientExit(err):
		return engine.NewLoginError("sqlplus ended during the login", engine.LoginUnreachable)
	case err != nil:
		return err
	}

	response, err := engine.Collect(ctx, s, engine.Request{SQL: identityQuery, Timeout: time.Minute, Limits: result.Limits{Rows: 1, Bytes: 1024, Cell: 256}})
	if engine.IsServerError(err) {
		return engine.NewLoginError(err.Error(), engine.LoginUnreachable)
	} else if err != nil {
		return err
	}
	if len(response.Table.Rows) != 1 || len(response.Table.Columns) != 3 {
		return engine.NewProtocolError("sqlplus", "expected one row with the session's user")
	}
	row := response.Table.Rows[0]
	user, isDBA, protocol := row[0].Text, row[1].Text, row[2].Text
	switch {
	case user == "SYS" || isDBA != "FALSE":
		return newSYSError()
	case options.SSLMode.Required() && !strings.EqualFold(protocol, "tcps"):
		return engine.NewLoginError("TLS is required, but the listener passed the session on without it", engine.LoginUnreachable)
	}
	return nil
}
