package mysql

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// maxPacketMB bounds a client's memory, since it holds one row at a time.
const maxPacketMB = 128

// A launcher starts the clients of one session. Its fields change only during the first login.
type launcher struct {
	config       engine.Config
	env          engine.ConnectEnv
	capabilities cli.Capabilities
	program      cli.Program
	client       cli.Client

	isMariaDBClient bool // whatever its file is called
	hasTextMode     bool // it writes each LF as CRLF, as on Windows
	printsNullAsHex bool // it prints a binary NULL as 0x, as MariaDB's and MySQL 5.7's do
}

func newLauncher(descriptor *engine.Descriptor, c engine.Config, env engine.ConnectEnv) (*launcher, error) {
	client, err := engine.FindClient(descriptor, c, env.Launcher)
	if err != nil {
		return nil, err
	}
	c.Port = cmp.Or(c.Port, descriptor.DefaultPort)
	c.Database = cmp.Or(c.Database, c.Options.Schema)
	if !env.Endpoint.IsZero() {
		c.Options.Socket = ""
	}
	c.Options.SSLMode = getEffectiveSSLMode(c.Options)
	l := &launcher{config: c, env: env, capabilities: env.Launcher.Capabilities(), program: descriptor.Client, client: client}
	l.isMariaDBClient = client.Name == "mariadb"
	if l.capabilities.HostFiles {
		target, _ := os.Readlink(client.Path) // empty unless it is a link, as Debian's mysql is
		l.isMariaDBClient = l.isMariaDBClient || filepath.Base(target) == "mariadb"
	}
	return l, nil
}

// start starts a client with extra outputFlags, and calls handshake. The client
// logs in while its first script waits in the pipe.
func (l *launcher) start(ctx context.Context, outputFlags []string, handshake func(*client) error) (*client, error) {
	tls, err := l.getTLSSetup(ctx)
	if err != nil {
		return nil, err
	}
	password, err := l.env.GetPassword(ctx)
	if err != nil {
		return nil, err
	}
	host, port := l.getAddress()
	c := &client{failures: make(chan *clientError, 1)}
	if tls.needsProxy {
		if c.proxy, err = startTLSProxy(ctx, host, port); err != nil {
			return nil, err
		}
		host, port = c.proxy.getAddress()
	}
	command := l.newCommand(password)
	command.Env = append(command.Env, tls.env...)
	command.Args = slices.Concat(command.Args, l.listDestinationFlags(host, port), tls.flags, l.listBatchFlags(), outputFlags)
	_, err = engine.StartClient(l.env.Launcher, command, func(process *cli.Process) error {
		c.Process = process
		if l.hasTextMode {
			process.Out.UndoTextMode()
		}
		go c.watchErrors()
		return handshake(c)
	})
	if err == nil {
		return c, nil
	}
	c.proxy.close()
	if proxyErr := c.proxy.getError(); proxyErr != nil && isFatal(err) {
		return nil, engine.NewLoginError(proxyErr.Error(), engine.LoginUnreachable)
	}
	return nil, err
}

// getAddress returns the address to dial.
func (l *launcher) getAddress() (host string, port int) {
	if endpoint := l.env.Endpoint; !endpoint.IsZero() {
		return endpoint.Host, endpoint.Port
	}
	return l.config.Host, l.config.Port
}

// isWindows reports whether the client runs on Windows. A container is assumed to run Linux.
func (l *launcher) isWindows() bool { return runtime.GOOS == "windows" && l.capabilities.HostFiles }

func (l *launcher) getNullDevice() string {
	if l.isWindows() {
		return "NUL"
	}
	return "/dev/null"
}

// newCommand returns a command that has password outside its arguments, and reads
// none of the user's option files.
func (l *launcher) newCommand(password engine.Secret) cli.Command {
	// MySQL's client reads .mylogin.cnf even under --no-defaults, unless this names another file.
	command := cli.Command{Path: l.client.Path, Env: append(l.env.Launcher.Environment(), "MYSQL_TEST_LOGIN_FILE="+l.getNullDevice())}
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(string(password))
	const maxOptionBytes = 4000 // the clients truncate a longer line, and a pipe may hold no more
	if l.capabilities.File3 && len(escaped) <= maxOptionBytes {
		command.Args = []string{"--defaults-file=/dev/fd/3"}
		command.File3 = []byte("[client]\npassword=\"" + escaped + "\"\n")
	} else {
		command.Args = []string{"--no-defaults"}
		command.Env = append(command.Env, "MYSQL_PWD="+string(password))
	}
	return command
}

func (l *launcher) listDestinationFlags(host string, port int) []string {
	// Without --protocol, localhost would mean the default socket, whatever the port.
	flags := []string{"--protocol=tcp", "--host=" + host, "--port=" + strconv.Itoa(port)}
	if socket := l.config.Options.Socket; socket != "" {
		flags = []string{"--protocol=socket", "--socket=" + socket}
		if l.isWindows() {
			flags[0] = "--protocol=pipe"
		}
	}
	if l.config.Username != "" {
		flags = append(flags, "--user="+l.config.Username)
	}
	if l.config.Database != "" {
		flags = append(flags, "--database="+l.config.Database)
	}
	return flags
}

func (l *launcher) listBatchFlags() []string {
	flags := []string{
		"--batch",                         // tab-separated output, no prompt and no history file
		"--quick",                         // print each row as it arrives
		"--unbuffered",                    // flush after each result
		"--force",                         // continue after an error
		"--binary-mode",                   // no client commands
		"--binary-as-hex",                 // print binary values as 0x and hex digits
		"--skip-reconnect",                // a new connection would have another id
		"--local-infile=0",                // the server cannot request our files
		"--default-character-set=utf8mb4", // not the locale's
		"--connect-timeout=10",            // the default is no timeout
		"--delimiter=" + delimiter,        // a line of statements is one message
		"--max-allowed-packet=" + strconv.Itoa(maxPacketMB) + "M",
	}
	if l.isMariaDBClient {
		return append(flags, "--loose-skip-print-query-on-error") // newer versions echo a failed script
	}
	return append(flags, "--loose-get-server-public-key") // caching_sha2_password needs it without TLS
}
