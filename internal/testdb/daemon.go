package testdb

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// A daemon is a server's process and its directory.
type daemon struct {
	dir       string
	port      int
	command   []string
	quit      os.Signal // ends it at once, children included
	keepsUser bool      // it runs as the test's user, even if that is root

	process *os.Process
	exited  chan struct{}
}

func newDaemon(t testing.TB) *daemon {
	t.Helper()
	dir, err := os.MkdirTemp("", "dbcli-db-") //nolint:usetesting // a socket's path must be short, and open to the server's user
	must(t, err)
	d := &daemon{dir: dir, port: FreePort(t), quit: os.Kill}
	t.Cleanup(func() {
		d.stop()
		must(t, os.RemoveAll(dir))
	})
	return d
}

// FreePort returns a loopback port on which nothing listens.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func (d *daemon) path(name string) string { return filepath.Join(d.dir, name) }

func (d *daemon) write(t testing.TB, name, content string) string {
	t.Helper()
	must(t, os.WriteFile(d.path(name), []byte(content), 0o600))
	return d.path(name)
}

// initialize fills the directory named data. Making a data directory takes seconds,
// so setUp runs only once for each server program, and its work is then copied.
func (d *daemon) initialize(t testing.TB, server string, setUp func()) {
	t.Helper()
	info, err := os.Stat(server)
	must(t, err)
	key := sha256.Sum256(fmt.Append(nil, server, info.ModTime(), Password))
	template := filepath.Join(getToolsDirectory(), fmt.Sprintf("template-%s-%x", filepath.Base(server), key[:6]))
	must(t, os.MkdirAll(getToolsDirectory(), 0o755))
	lock := flock.New(template + ".lock")
	must(t, lock.Lock())
	defer lock.Close()

	if _, err := os.Stat(template); err == nil {
		must(t, os.CopyFS(d.path("data"), os.DirFS(template)))
		must(t, os.Chmod(d.path("data"), 0o700))
		return
	}
	setUp()
	must(t, os.RemoveAll(template+".part"))
	must(t, os.CopyFS(template+".part", os.DirFS(d.path("data"))))
	must(t, os.Rename(template+".part", template))
}

// asServer returns a command that runs as the server's user, who gets the directory.
func (d *daemon) asServer(t testing.TB, command ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...) //nolint:noctx // a server outlives the test's context, until its cleanup
	cmd.Dir, cmd.Env = d.dir, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TMPDIR=" + d.dir}
	if uid := dropRoot(cmd, d.keepsUser); uid != 0 {
		must(t, filepath.WalkDir(d.dir, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, uid, uid) }))
	}
	return cmd
}

func (d *daemon) run(t testing.TB, input string, command ...string) {
	t.Helper()
	_, err := output(d.asServer(t, command...), input)
	must(t, err)
}

func (d *daemon) start(t testing.TB, ready func(context.Context) error) {
	t.Helper()
	log, err := os.Create(d.path("log"))
	must(t, err)
	defer log.Close()
	cmd := d.asServer(t, d.command...)
	cmd.Stdout, cmd.Stderr = log, log
	must(t, cmd.Start())
	exited := make(chan struct{})
	d.process, d.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // it ends by our signal, or start reports its log
		close(exited)
	}()

	for deadline := time.After(3 * time.Minute); ; {
		if err = d.checkReady(t.Context(), ready); err == nil {
			return
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		printed, _ := os.ReadFile(d.path("log"))
		t.Fatalf("%s did not start: %v\n%s", d.command[0], err, printed)
	}
}

// checkReady dials first, which costs far less than starting a client.
func (d *daemon) checkReady(ctx context.Context, ready func(context.Context) error) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", d.port))
	if err != nil {
		return err
	}
	conn.Close()
	return ready(ctx)
}

func (d *daemon) stop() {
	if d.process != nil {
		_ = d.process.Signal(d.quit) // fails only if it has ended
		<-d.exited
		d.process = nil
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
