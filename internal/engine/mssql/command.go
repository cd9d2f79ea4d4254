package mssql

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

func (s sqlcmd) formatHost(host string) string {
	switch {
	case isLocalAlias(host), strings.EqualFold(host, "localhost"):
		return "localhost"
	case strings.Contains(host, ":") && !s.isODBC:
		return "[" + host + "]" // go-sqlcmd puts it in a URL
	}
	return host
}

// formatServer returns the value of -S for anything but LocalDB.
func (s sqlcmd) formatServer(c engine.Config, endpoint engine.Endpoint) string {
	if !endpoint.IsZero() {
		return "tcp:" + s.formatHost(endpoint.Host) + "," + strconv.Itoa(endpoint.Port)
	}
	host, instance := s.formatHost(c.Host), c.Options.Get(optionInstance)
	// SQL Server Express installs with TCP off, so on this machine any protocol will do.
	// Elsewhere, trying a named pipe would offer the Windows identity to the host.
	protocol := "tcp:"
	isDefaultInstance := c.Port == descriptor().DefaultPort && (c.Options.Get(optionSharedMemory) == "true" || s.isOwnHostName(host))
	if s.goos == "windows" && (host == "localhost" || s.isOwnHostName(host)) && (c.Port == 0 || isDefaultInstance) {
		protocol = ""
	}
	switch {
	case c.Port == 0 && instance != "":
		return protocol + host + `\` + instance
	case protocol == "":
		return host
	}
	return protocol + host + "," + strconv.Itoa(cmp.Or(c.Port, descriptor().DefaultPort))
}

// buildCommand returns how to start the client.
func (s sqlcmd) buildCommand(c engine.Config, server string, mode engine.SSLMode, env engine.ConnectEnv) (cli.Command, error) {
	tlsArgs, err := s.buildTLSArgs(c, mode, env.Endpoint)
	if err != nil {
		return cli.Command{}, err
	}
	command := cli.Command{
		Path: s.path,
		Args: append([]string{
			"-S", server,
			"-x",      // $(NAME) stays text; it could name the password
			"-y", "0", // no header, no padding, and no truncation at 256 characters
			"-I",       // "name" is a name, as it is for the validator
			"-l", "30", // seconds to connect; ODBC's 8 are too few for a paused Azure database
		}, tlsArgs...),
		Env:         env.Launcher.Environment("SSL_CERT_FILE", "SSL_CERT_DIR", "OPENSSL_CONF", "ODBCSYSINI", "ODBCINSTINI"),
		MergeStderr: true,
	}
	s.addClientSettings(&command)
	if c.Database != "" { // go-sqlcmd panics on an empty argument
		command.Args = append(command.Args, "-d", c.Database)
	}
	if c.Options.Get(optionApplicationIntent) == intentReadOnly {
		command.Args = append(command.Args, "-K", "ReadOnly")
	}
	if c.Options.Get(optionMultiSubnetFailover) == "true" && s.isODBC { // go-sqlcmd always does this
		command.Args = append(command.Args, "-M")
	}
	err = s.addLogin(&command, c, env.Launcher)
	return command, err
}

func (s sqlcmd) addClientSettings(command *cli.Command) {
	switch {
	case !s.isODBC:
		// When its connection breaks during a batch, only its driver's log says so.
		command.Args = append(command.Args, "--driver-logging-level", "1")
		// It fails without a home directory, and would read the sqlconfig file in the real one.
		command.Env = append(command.Env, "HOME="+filepath.Dir(s.path), "USERPROFILE="+filepath.Dir(s.path),
			// The certificate that SQL Server generates for itself can have a negative serial number.
			"GODEBUG=x509negativeserial=1")
	// ODBC reads names, passwords and an explained query in the local encoding.
	case s.goos == "windows":
		command.Args = append(command.Args, "-f", "65001")
	case s.goos == "darwin":
		command.Env = append(command.Env, "LC_ALL=en_US.UTF-8")
	default:
		command.Env = append(command.Env, "LC_ALL=C.UTF-8")
	}
}

func (s sqlcmd) addLogin(command *cli.Command, c engine.Config, launcher cli.Launcher) (err error) {
	username := c.Username
	switch login := c.Options.Get(optionLogin); {
	case login == loginIntegrated && !s.isODBC && s.goos != "windows":
		return fault.New(fault.ClientMissing, "go-sqlcmd has an integrated login only on Windows").
			WithHint("For Kerberos, install Microsoft's mssql-tools18.")
	case login == loginIntegrated:
		command.Args = append(command.Args, "-E")
		command.Env = appendMissing(command.Env, launcher.Environment("KRB5CCNAME", "KRB5_CONFIG"))
	case login == loginEntra:
		username, err = s.addEntraLogin(command, c, launcher)
	}
	if username != "" {
		command.Args = append(command.Args, "-U", username)
		// Without SQLCMDUSER, go-sqlcmd replaces the password with the one in sqlconfig.
		command.Env = append(command.Env, "SQLCMDUSER="+username, "SQLCMDPASSWORD="+string(c.Password))
	}
	return err
}

// appendMissing appends the entries that env lacks. Repeating one would undo a later override of it.
func appendMissing(env, entries []string) []string {
	for _, entry := range entries {
		if !slices.Contains(env, entry) {
			env = append(env, entry)
		}
	}
	return env
}
