package oracle

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// buildEnvironment has no ORACLE_PATH or SQLPATH, which name scripts, and no
// TWO_TASK or LOCAL, which name a database. TZ and ORA_SDTZ decide the session's
// time zone, as they do for the application.
func buildEnvironment(launcher cli.Launcher, client cli.Client) []string {
	env := append(launcher.Environment("ORACLE_HOME", "TNS_ADMIN", "TZ", "ORA_SDTZ"), "NLS_LANG=AMERICAN_AMERICA.AL32UTF8")
	if !launcher.Capabilities().HostFiles {
		return env
	}
	// Unpacked from a zip, it does not find the libraries in its own directory.
	directory := getClientDirectory(client)
	if _, err := os.Stat(filepath.Join(directory, "libsqlplus.so")); err == nil {
		env = append(env, strings.TrimSuffix("LD_LIBRARY_PATH="+directory+":"+getVariable(env, "LD_LIBRARY_PATH"), ":"))
	}
	return env
}

func getClientDirectory(client cli.Client) string {
	path, _ := filepath.EvalSymlinks(client.Path) // if that fails, so will starting it
	return filepath.Dir(cmp.Or(path, client.Path))
}

func getVariable(env []string, name string) string {
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// buildCommand returns how to start sqlplus for c.
func buildCommand(c engine.Config, client cli.Client, launcher cli.Launcher) cli.Command {
	env := buildEnvironment(launcher, client)
	if edition := c.Options.Get(optionEdition); edition != "" {
		env = append(env, "ORA_EDITION="+edition)
	}
	return cli.Command{
		Path: client.Path,
		Args: []string{
			"-S",      // no banner, prompt or echo
			"-L",      // never ask for a login again
			"-R", "3", // no host commands, files or login.sql
			"/nolog", // the login comes on standard input, which other processes cannot read
		},
		Env:         env,
		MergeStderr: true,
	}
}

// buildConnectCommand returns the line that logs in. It holds the password.
func buildConnectCommand(c engine.Config, endpoint engine.Endpoint, useTLS bool) string {
	user, target, isProxy := splitProxy(c.Username)
	user = formatName(user)
	if isProxy {
		user += "[" + formatName(target) + "]"
	}
	address := c.Database
	if !isAlias(c) {
		address = `"` + buildConnectDescriptor(c, endpoint, useTLS) + `"`
	}
	return "CONNECT " + user + `/"` + string(c.Password) + `"@` + address
}

func buildConnectDescriptor(c engine.Config, endpoint engine.Endpoint, useTLS bool) string {
	protocol, security := "tcp", ""
	if useTLS {
		protocol, security = "tcps", "(SSL_SERVER_DN_MATCH=no)"
		if c.Options.SSLMode == engine.SSLVerifyFull {
			security = "(SSL_SERVER_DN_MATCH=yes)"
		}
		if directory := getWalletDirectory(c.Options); directory != "" {
			security += "(MY_WALLET_DIRECTORY=" + directory + ")"
		}
		security = "(SECURITY=" + security + ")"
	}
	connectData := "(SERVICE_NAME=" + c.Database + ")"
	if c.Options.Get(optionLocator) == locatorSID {
		connectData = "(SID=" + c.Database + ")"
	}
	if instance := c.Options.Get(optionInstanceName); instance != "" {
		connectData += "(INSTANCE_NAME=" + instance + ")"
	}
	return fmt.Sprintf("(DESCRIPTION=(ADDRESS=(PROTOCOL=%s)(HOST=%s)(PORT=%d))(CONNECT_DATA=%s)%s)",
		protocol, cmp.Or(endpoint.Host, c.Host), cmp.Or(endpoint.Port, c.Port, descriptor().DefaultPort), connectData, security)
}
