package postgres

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A login is all that is needed to start psql. It does not change after the handshake.
type login struct {
	config engine.Config
	env    engine.ConnectEnv
	// applicationName identifies the session to administrators and to its control session.
	applicationName string
}

// buildEnvironment returns psql's variables. Unlike --dbname, a variable is never
// read as a connection string, and unlike argv it is not shown to other users.
func (l login) buildEnvironment(ctx context.Context) ([]string, error) {
	c, options := l.config, l.config.Options
	if err := l.checkReachability(); err != nil {
		return nil, err
	}
	password, err := l.env.GetPassword(ctx)
	if err != nil {
		return nil, err
	}
	missingFile := filepath.Join(os.DevNull, "none")
	host, port, hostAddress := l.formatAddress()
	environment := l.env.Launcher.Environment("HOME", "APPDATA", "SSL_CERT_FILE") // where psql looks for certificate authorities
	variables := [][2]string{
		{"PGHOST", host},
		{"PGHOSTADDR", hostAddress},
		{"PGPORT", port},
		{"PGDATABASE", c.Database},
		{"PGUSER", c.Username},
		{"PGPASSWORD", string(password)},
		{"PGPASSFILE", missingFile}, // the user's stored passwords stay unread
		{"PGOPTIONS", buildRoutingOptions(options)},
		{"PGSSLMODE", string(options.SSLMode)},
		{"PGSSLROOTCERT", l.findRootCertificates(environment)},
		{"PGSSLCERT", cmp.Or(options.SSLCert, missingFile)}, // and so does their client certificate
		{"PGSSLKEY", options.SSLKey},
		{"PGGSSENCMODE", "disable"}, // saves a look-up at login, and leaves sslmode in charge
		{"KRB5CCNAME", "MEMORY:"},   // a server that asks for Kerberos gets no ticket of the user's
		{"PGCLIENTENCODING", "UTF8"},
		{"PGCONNECT_TIMEOUT", "10"},
		{"PGAPPNAME", l.applicationName},
	}
	for _, option := range listLibpqOptions() {
		variables = append(variables, [2]string{option.variable, options.Get(option.Name)})
	}
	for _, variable := range variables {
		if variable[1] != "" {
			environment = append(environment, variable[0]+"="+variable[1])
		}
	}
	return environment, nil
}

// checkReachability refuses options that cannot work where or how the client runs.
func (l login) checkReachability() error {
	if l.config.HasHostList() && !l.env.Endpoint.IsZero() {
		return fault.New(fault.BadArgument, "a list of hosts cannot be reached through one tunnel or container").WithHint("Give one host.")
	}
	if option, found := descriptor().FindOption(l.config.Options, engine.Option.HasPath); found && !l.env.Launcher.Capabilities().HostFiles {
		return fault.New(fault.BadArgument, "%s names a file on this host, which psql cannot read in a container", option.Name).
			WithHint("Install psql on this host, or remove the option.")
	}
	return nil
}

// formatAddress returns libpq's host, port and hostaddr. With hostaddr set, host
// is only the name that TLS verifies.
func (l login) formatAddress() (host, port, hostAddress string) {
	if endpoint := l.env.Endpoint; !endpoint.IsZero() {
		return l.config.Host, strconv.Itoa(endpoint.Port), endpoint.Host
	}
	var hosts, ports []string
	for _, entry := range l.config.ListHosts() {
		hosts = append(hosts, entry.Host)
		ports = append(ports, strconv.Itoa(cmp.Or(entry.Port, descriptor().DefaultPort)))
	}
	if options := l.config.Options; options.Socket != "" || options.Get(defaultSocketOption) != "" {
		return options.Socket, ports[0], ""
	}
	return strings.Join(hosts, ","), strings.Join(ports, ","), ""
}

// findRootCertificates returns the value of sslrootcert. A verifying mode with no
// file uses psql's own root.crt if that exists, and otherwise the system's authorities.
func (l login) findRootCertificates(environment []string) string {
	const systemKeyword = "system" // psql reads it from version 16, and only with verify-full
	configured, mode := l.config.Options.SSLRootCert, l.config.Options.SSLMode
	isVerifying := mode == engine.SSLVerifyCA || mode == engine.SSLVerifyFull
	if !isVerifying || configured != "" && configured != systemKeyword {
		return configured
	}
	if !l.env.Launcher.Capabilities().HostFiles {
		return systemKeyword
	}
	var userFiles, systemFiles []string
	for _, variable := range environment {
		switch name, value, _ := strings.Cut(variable, "="); name {
		case "HOME":
			userFiles = append(userFiles, filepath.Join(value, ".postgresql", "root.crt"))
		case "APPDATA":
			userFiles = append(userFiles, filepath.Join(value, "postgresql", "root.crt"))
		case "SSL_CERT_FILE":
			systemFiles = append(systemFiles, value)
		}
	}
	if configured == systemKeyword {
		userFiles = nil
	}
	// Debian and Alpine; Fedora; openSUSE; macOS and the BSDs.
	bundles := []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
	for _, file := range slices.Concat(userFiles, systemFiles, bundles) {
		if _, err := os.Stat(file); err == nil {
			return file
		}
	}
	return systemKeyword
}
