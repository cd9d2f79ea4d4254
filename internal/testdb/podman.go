package testdb

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

// A Podman is a podman with private storage, and one root file system that holds
// psql and mariadb. Its containers use this host's network, so that their clients
// reach a [Server] on their own loopback address.
type Podman struct {
	path, rootDir string
}

// NewPodman writes into binDir a podman that sees only this test's containers.
func NewPodman(t testing.TB, binDir string) *Podman {
	t.Helper()
	podman, runc := systemTool(t, "podman"), systemTool(t, "runc", "/usr/sbin")
	dir, err := os.MkdirTemp("", "dbcli-pod-") //nolint:usetesting // podman limits the length of its paths
	must(t, err)
	p := &Podman{path: filepath.Join(binDir, "podman"), rootDir: filepath.Join(dir, "rootfs")}
	WriteScript(t, p.path, fmt.Sprintf(`PATH=/usr/sbin:/usr/bin:/sbin:/bin exec '%s' --runtime '%s' --storage-driver vfs --cgroup-manager cgroupfs `+
		`--events-backend none --root '%[3]s/root' --runroot '%[3]s/run' --tmpdir '%[3]s/tmp' "$@"`, podman, runc, dir))
	t.Cleanup(func() {
		p.Run(t, "rm", "--all", "--force", "--time", "0")
		// conmon runs podman once more after a container has ended, which writes to dir.
		assert.WaitUntil(t, "podman's directory is removed", func() bool { return os.RemoveAll(dir) == nil })
	})
	for _, program := range []string{systemTool(t, "psql", "/usr/lib/postgresql/*/bin"), systemTool(t, "mariadb"), systemTool(t, "sleep")} {
		p.Install(t, program, "/usr/bin/"+filepath.Base(program))
	}
	return p
}

// Install copies a program to the path target in every container, with the libraries that those lack.
func (p *Podman) Install(t testing.TB, program, target string) {
	t.Helper()
	p.copyFile(t, program, target)
	libraries, _ := output(exec.CommandContext(t.Context(), "ldd", program), "") // fails for a static program
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(libraries, -1) {
		if _, err := os.Stat(filepath.Join(p.rootDir, library)); err != nil {
			p.copyFile(t, library, library)
		}
	}
}

func (p *Podman) copyFile(t testing.TB, source, target string) {
	t.Helper()
	data, err := os.ReadFile(source)
	must(t, err)
	target = filepath.Join(p.rootDir, target)
	must(t, os.MkdirAll(filepath.Dir(target), 0o755))
	must(t, os.WriteFile(target, data, 0o755))
}

// Run runs podman, and returns its output.
func (p *Podman) Run(t testing.TB, args ...string) string {
	t.Helper()
	printed, err := output(exec.CommandContext(context.WithoutCancel(t.Context()), p.path, args...), "")
	must(t, err)
	return strings.TrimSpace(printed)
}

// StartContainer starts a container with further flags of `podman run`.
func (p *Podman) StartContainer(t testing.TB, name string, flags ...string) {
	t.Helper()
	args := []string{"run", "--detach", "--name", name, "--network", "host", "--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024"}
	p.Run(t, slices.Concat(args, flags, []string{"--rootfs", p.rootDir, "/usr/bin/sleep", "600"})...)
}
