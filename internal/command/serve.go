package command

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbcli-mcp/dbcli-mcp/internal/auth"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/httpserver"
)

type serveFlags struct {
	endpoint                     httpserver.Endpoint
	auth                         auth.Settings
	limits                       httpserver.Limits
	keysFile                     string
	allowedHosts, temporaryHosts []string
	grace                        time.Duration
}

func (f *serveFlags) declare(set *pflag.FlagSet) {
	set.StringVar(&f.endpoint.Address, "listen", "127.0.0.1:8080", "the `address` to listen on; off loopback it needs TLS")
	set.StringVar(&f.endpoint.CertFile, "tls-cert", "", "the server's certificate chain, a PEM `file`")
	set.StringVar(&f.endpoint.KeyFile, "tls-key", "", "the certificate's private key, a PEM `file`")
	set.BoolVar(&f.endpoint.BehindProxy, "behind-tls-proxy", false, "state that a proxy in front provides TLS")
	set.StringSliceVar(&f.allowedHosts, "allowed-host", nil, "other `names` by which clients reach this server")
	set.StringSliceVar(&f.auth.Modes, "auth", []string{string(auth.ByKey)}, "the `modes` of proving an identity: key, oidc, proxy")
	declareKeysFile(set, &f.keysFile)
	set.StringVar(&f.auth.UsersFile, "users", "", "the `file` that grants profiles to users (default: every caller gets the default connection)")
	set.StringVar(&f.auth.OIDC.Issuer, "oidc-issuer", "", "the `URL` of the issuer whose tokens are trusted")
	set.StringVar(&f.auth.OIDC.Audience, "oidc-audience", "", "the `audience` that a token must name")
	set.StringVar(&f.auth.OIDC.Claim, "oidc-claim", "sub", "the `claim` that holds the user's name")
	set.StringSliceVar(&f.auth.OIDC.Scopes, "oidc-scope", nil, "the `scopes` that a client should request when it logs in")
	set.StringSliceVar(&f.auth.Proxies, "trusted-proxy", nil, "the `addresses` or ranges whose X-Client-Username is trusted")
	set.StringSliceVar(&f.temporaryHosts, "temporary-host", nil, "each `host:port` to which callers may connect with a login of their own")
	set.IntVar(&f.limits.BodyBytes, "max-body", 2<<20, "the longest request, in `bytes`")
	set.IntVar(&f.limits.PerSecond, "rate", 5000, "the `requests` that one caller may send in a second")
	set.IntVar(&f.limits.Concurrent, "max-concurrent", 4, "the `calls` that one caller may run at once; others wait")
	set.DurationVar(&f.grace, "shutdown-grace", 8*time.Second, "the `time` that running calls get to finish after a signal")
}

func newServeCommand(a *app) *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a team over HTTP: MCP at /mcp, and REST at /v1/tools/NAME",
		Example: `  dbcli-mcp keys create alice
  dbcli-mcp serve --demo
  dbcli-mcp serve --listen :8443 --tls-cert cert.pem --tls-key key.pem --users users.yaml`,
		Args: cobra.NoArgs,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			a.flags.auditLog = cmp.Or(a.flags.auditLog, "stderr") // its variable still overrides this
			if err := readEnvironment(cmd.LocalFlags(), a.getenv); err != nil {
				return err
			}
			return a.open(cmd)
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runServe(cmd, &f) },
	}
	f.declare(cmd.Flags())
	return cmd
}

func (a *app) runServe(cmd *cobra.Command, f *serveFlags) (err error) {
	settings := httpserver.Settings{
		Scope: a.scope, Tools: a.tools, Connections: a.connections, Limits: f.limits, IsBehindTLSProxy: f.endpoint.BehindProxy,
		Log: a.log, Audit: slog.New(a.audit), ProtocolLog: a.getProtocolLog(),
	}
	if settings.AllowedHosts, settings.TemporaryHosts, err = f.parseHosts(); err != nil {
		return err
	}
	var note string
	if settings.Authenticator, note, err = a.openAuthenticator(cmd.Context(), f); err != nil {
		return err
	}
	listener, err := f.endpoint.Listen(cmd.Context())
	if err != nil {
		return err
	}
	defer listener.Close()
	settings.AllowedHosts = append(settings.AllowedHosts, listener.Names...)
	server, err := httpserver.New(settings)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Listening on %s, with MCP at /mcp. %s\n", listener.URL, format.EscapeControlChars(note))
	return server.Serve(cmd.Context(), listener, f.grace)
}

func (f *serveFlags) parseHosts() (allowed []string, temporary []engine.HostPort, err error) {
	for _, text := range f.allowedHosts {
		name := (&url.URL{Host: strings.TrimSpace(text)}).Hostname()
		if engine.ValidateHost(name) != nil {
			return nil, nil, fault.New(fault.BadArgument, "--allowed-host cannot be %.60q", text).WithHint("Give one name, such as db.example.com.")
		}
		allowed = append(allowed, name)
	}
	for _, text := range f.temporaryHosts {
		host, err := connection.ParseAllowedHost(text)
		if err != nil {
			return nil, nil, err
		}
		temporary = append(temporary, host)
	}
	return allowed, temporary, nil
}

// openAuthenticator also returns a sentence that tells the operator what callers get.
func (a *app) openAuthenticator(ctx context.Context, f *serveFlags) (authenticator *auth.Authenticator, note string, err error) {
	settings := f.auth
	settings.Keys = func() (*auth.Keys, error) { return a.openKeys(f.keysFile) }
	note = "Callers get what " + settings.UsersFile + " grants."
	if settings.UsersFile == "" {
		// The id is fixed now, so that a later change of the active profile shares nothing new.
		switch target, err := a.scope.Connections.Resolve(ctx, ""); {
		case err == nil:
			settings.Default, note = []string{target.ID}, "Every caller gets the connection "+target.ID+"."
		case fault.Is(err, fault.NoConnection) && a.flags.connection == "":
			note = "Callers get no connection, since " + err.Error() + ": give --url, --connection or --users."
		default:
			return nil, "", err
		}
	}
	authenticator, err = auth.NewAuthenticator(ctx, settings)
	return authenticator, note, err
}
