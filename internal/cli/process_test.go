package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// TestMain lets the test binary act as a stand-in client, or as that client's child.
func TestMain(m *testing.M) {
	switch os.Getenv("STAND_IN") {
	case "client":
		actAsClient()
	case "child": // holds a connection, whose end shows that the child has gone
		if conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", os.Getenv("ADDRESS")); err == nil {
			_, _ = io.Copy(io.Discard, conn)
		}
	default:
		m.Run()
	}
}

// actAsClient echoes lines with CRLF, as a Windows program does.
func actAsClient() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if lines.Text() == "spawn and hang" {
			child := exec.CommandContext(context.Background(), os.Args[0])
			child.Env = append(os.Environ(), "STAND_IN=child")
			_ = child.Run()
		}
		fmt.Print(lines.Text(), os.Getenv("HOME"), "\r\n")
	}
}

func startStandIn(t *testing.T, env ...string) *Process {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p, err := startProcess(Command{Path: self, Env: append(append(NewHostLauncher(os.Getenv).Environment(), env...), "STAND_IN=client")})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func TestExchange(t *testing.T) {
	p := startStandIn(t)
	for _, want := range []string{"one", "two"} {
		var got string
		err := p.Exchange(t.Context(), []byte(want+"\n"), func() (err error) {
			got, err = p.Out.Line(100)
			return err
		}, p.Kill)
		if err != nil || got != want || !p.Usable() {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestACancelDoesNotOvertakeItsQuery(t *testing.T) {
	p := startStandIn(t)
	ctx, cancel := context.WithCancel(t.Context())
	began, waited := time.Now(), time.Duration(0)
	err := p.Exchange(ctx, []byte("query\n"), func() error { cancel(); return nil }, func() { waited = time.Since(began) })
	if !errors.Is(err, context.Canceled) || waited < minCancelDelay {
		t.Errorf("got %v, and a stop after %v", err, waited)
	}
}

func TestAClientThatHangsIsKilledWithItsChildren(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	p := startStandIn(t, "ADDRESS="+listener.Addr().String())
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- p.Exchange(ctx, []byte("spawn and hang\n"), func() error {
			_, err := p.Out.Line(100)
			return err
		}, func() {})
	}()
	child, err := listener.Accept()
	if cancel(); err != nil {
		t.Fatal(err)
	}
	defer child.Close()
	if err := <-ended; !errors.Is(err, context.Canceled) || p.Usable() {
		t.Errorf("got %v, want the context's error and an unusable client", err)
	}
	_ = child.SetDeadline(time.Now().Add(30 * time.Second))
	if _, err := child.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the client's child is still running")
	}
}

func TestFind(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	program := Program{Names: []string{"client.exe"}, Directories: []string{"$ROOT/versions/*/bin"}}
	for _, folder := range []string{"project", "path", "versions/9.6/bin", "versions/15/bin", "versions/18/bin"} {
		if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "client.exe"), nil, 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{filepath.Join(root, "path"): "path", "project": "versions/18/bin"} {
		finder := NewHostLauncher(func(name string) string { return map[string]string{"PATH": path, "ROOT": root}[name] })
		if got, err := finder.Find(program, ""); err != nil || got.Path != filepath.Join(root, want, "client.exe") {
			t.Errorf("with PATH=%s found %q and %v, want %s", path, got.Path, err, want)
		}
	}
	if _, err := NewHostLauncher(func(string) string { return "" }).Find(program, ""); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("got %v, want ErrNotInstalled", err)
	}
}
