package testdb

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"testing"
)

// The destinations that the ssh of [SSH] knows. All lead to its one server.
const (
	SSHDirect     = "bastion"
	SSHJump       = "behind-jump" // through SSHDirect, with ProxyJump
	SSHUnknownKey = "unknown-key"
)

// SSH starts an sshd that runs no command, and forwards to loopback ports only. It writes into binDir an
// ssh that reads a private configuration in place of the user's.
func SSH(t testing.TB, binDir string) {
	t.Helper()
	sshd, ssh, d := systemTool(t, "sshd", "/usr/sbin"), systemTool(t, "ssh"), newDaemon(t)
	d.keepsUser = true // sshd refuses a locked account, which nobody usually is
	if os.Getuid() == 0 {
		must(t, os.MkdirAll("/run/sshd", 0o755)) // as root it needs this empty directory, which its service would create
	}
	for _, key := range []string{"host", "client"} {
		d.run(t, "", systemTool(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", d.path(key))
	}
	hostKey, err := os.ReadFile(d.path("host.pub"))
	must(t, err)
	account, err := user.Current()
	must(t, err)
	d.command = []string{sshd, "-D", "-e", "-f", d.write(t, "sshd_config", fmt.Sprintf(`ListenAddress 127.0.0.1:%d
HostKey %s
AuthorizedKeysFile %s
PidFile none
StrictModes no
AuthenticationMethods publickey
MaxSessions 0
AllowTcpForwarding local
AllowStreamLocalForwarding no
PermitOpen 127.0.0.1:* localhost:*
KexAlgorithms curve25519-sha256
`, d.port, d.path("host"), d.path("client.pub")))}
	config := d.write(t, "ssh_config", fmt.Sprintf(`Host %s
  ProxyJump %s
Host %s
  HostKeyAlias other
Host *
  HostName 127.0.0.1
  Port %d
  User %s
  HostKeyAlias test
  IdentityFile %s
  IdentityAgent none
  UserKnownHostsFile %s
  GlobalKnownHostsFile /dev/null
`, SSHJump, SSHDirect, SSHUnknownKey, d.port, account.Username, d.path("client"), d.write(t, "known_hosts", "test "+string(hostKey))))
	d.start(t, func(context.Context) error { return nil })
	t.Cleanup(func() {
		if log, _ := os.ReadFile(d.path("log")); t.Failed() {
			t.Logf("sshd: %.2000s", log)
		}
	})
	// ssh runs a ProxyJump through SHELL.
	WriteScript(t, filepath.Join(binDir, "ssh"), fmt.Sprintf(`SHELL=/bin/sh exec '%s' -F '%s' "$@"`, ssh, config))
}

// WriteScript writes an executable shell script.
func WriteScript(t testing.TB, path, body string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
}
