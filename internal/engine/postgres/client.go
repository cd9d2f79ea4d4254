package postgres

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const minClientVersion = 130000 // the first psql with \warn

// Connect implements [engine.Engine].
func (Engine) Connect(ctx context.Context, c engine.Config, env engine.ConnectEnv) (engine.Session, error) {
	settings, err := parseSessionSettings(c.Options)
	if err != nil {
		return nil, err
	}
	s := &session{config: c, env: env, applicationName: "dbcli_" + strings.ToLower(rand.Text()[:12]), settings: settings}
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// start starts psql and waits for its login.
func (s *session) start(ctx context.Context) error {
	client, err := engine.FindClient(descriptor(), s.config, s.env.Launcher)
	if err != nil {
		return err
	}
	environment, err := s.buildEnvironment(ctx)
	if err != nil {
		return err
	}
	s.features = listFeatureSets()[0]
	s.nullToken, s.marker = rand.Text()[:12], rand.Text()
	command := cli.Command{Path: client.Path, Args: buildArguments(s.nullToken), Env: environment}
	_, err = engine.StartClient(s.env.Launcher, command, func(process *cli.Process) error {
		s.Process, s.out = process, process.Out
		return s.handshake(ctx)
	})
	return err
}

func buildArguments(nullToken string) []string {
	return []string{
		"--no-psqlrc",                   // the user's startup file could change any of this
		"--no-password",                 // fail rather than prompt
		"--quiet",                       // no command tags among the rows
		"--csv",                         // what psql formats itself then looks like what COPY sends
		"--pset=pager=off",              // start no other program
		"--pset=null=" + nullToken,      // tells NULL from every text there
		"--variable=VERBOSITY=verbose",  // gives an error's SQLSTATE
		"--variable=SHOW_CONTEXT=never", // the context would quote our script
	}
}

// handshake waits for the login, after which psql reads its first command. It
// sends nothing to the server.
func (s *session) handshake(ctx context.Context) error {
	variables := []string{"VERSION_NUM", "SERVER_VERSION_NAME", "HOST", "PORT"}
	script := `\echo :` + strings.Join(variables, "\n\\echo :") + "\n\\warn " + s.marker + "\n"
	values := make([]string, len(variables))
	err := s.Exchange(ctx, []byte(script), func() error {
		const maxLineBytes = 4096
		line, _, err := s.Out.Until('\n', maxLineBytes)
		version, isTextMode := strings.CutSuffix(string(line), "\r")
		if isTextMode {
			s.Out.UndoTextMode()
		}
		for i := 1; i < len(values) && err == nil; i++ {
			values[i], err = s.Out.Line(maxLineBytes)
		}
		if err != nil {
			return err
		}
		s.clientVersion, _ = strconv.Atoi(version) // a psql that lacks the variable is too old
		if err := s.checkClientVersion(); err != nil {
			return err
		}
		_, _, err = s.Errors.Until(s.marker) // the login's warnings are about no statement
		return err
	}, s.Kill)
	if cli.IsClientExit(err) {
		stderr, _, _ := s.Errors.Until()
		stderr = strings.TrimPrefix(stderr, "psql: error: ")
		return engine.NewLoginError(stderr, classifyLoginFailure(stderr))
	}
	s.serverVersion = "version " + values[1]
	if err == nil && s.config.HasHostList() { // a control session must reach the same server
		s.config.Host = values[2]
		s.config.Port, _ = strconv.Atoi(values[3]) // psql has connected to it
	}
	return err
}

func (s *session) checkClientVersion() error {
	requiredVersion, reason := minClientVersion, ""
	for _, option := range listLibpqOptions() {
		if option.minClientVersion > requiredVersion && s.config.Options.Get(option.Name) != "" {
			requiredVersion, reason = option.minClientVersion, ", which the option "+option.Name+" needs"
		}
	}
	if s.clientVersion < requiredVersion {
		return fault.New(fault.ClientMissing, "this psql is older than version %d%s", requiredVersion/10000, reason).
			WithHint("Install a newer one; it can still reach an older server. getInstallInstructions says how.")
	}
	return nil
}

func classifyLoginFailure(message string) engine.LoginFailure {
	containsAny := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
	}
	switch {
	case containsAny("no password supplied"):
		return engine.LoginPasswordMissing
	case containsAny("authentication failed"):
		return engine.LoginRefused
	// The last two are PgBouncer's and Supavisor's.
	case containsAny("too many connections", "too many clients", "remaining connection slots", "no more connections allowed", "Max client connections"):
		return engine.LoginConnectionLimit
	}
	return engine.LoginUnreachable
}
