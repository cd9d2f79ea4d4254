package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// A UserProgram is a command that the user configured, such as a tunnel. Unlike a
// client it inherits our environment, where it finds its agents and credentials.
type UserProgram struct {
	Path string
	Args []string
	Env  []string
	Dir  string
}

// FindUserProgram locates argv[0]. A name with a separator is a path from dir; any
// other is searched for like a client. If dir is empty, the program runs in its own directory.
func FindUserProgram(host Launcher, argv []string, dir string) (UserProgram, error) {
	name := argv[0]
	var client Client
	var err error
	if filepath.Base(name) == name {
		client, err = host.Find(Program{Names: []string{name}}, "")
	} else {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		if client.Path, err = exec.LookPath(name); err != nil {
			err = fmt.Errorf("%s is %w, or is not executable", name, ErrNotInstalled)
		}
	}
	if dir == "" {
		dir = filepath.Dir(client.Path)
	}
	return UserProgram{Path: client.Path, Args: argv[1:], Env: buildUserEnvironment(host), Dir: dir}, err
}

// buildUserEnvironment returns our environment without our own settings, which may
// hold a password, and without the relative entries of PATH, which lead into the project.
func buildUserEnvironment(host Launcher) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "DBCLI_") })
	directories := slices.DeleteFunc(listPathDirectories(host), func(directory string) bool { return !filepath.IsAbs(directory) })
	return append(env, "PATH="+strings.Join(directories, string(os.PathListSeparator)))
}

func listPathDirectories(host Launcher) []string {
	return filepath.SplitList(getVariable(host.Environment(), "PATH"))
}

// getVariable returns the last value of name in env.
func getVariable(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (p UserProgram) newCommand() *exec.Cmd {
	cmd := exec.Command(p.Path, p.Args...) //nolint:noctx // callers end its whole process group
	cmd.Env, cmd.Dir = p.Env, p.Dir
	cmd.WaitDelay = 200 * time.Millisecond // a child may keep the output pipes open
	return cmd
}

// An ExitError reports a program that ended with a status other than zero.
type ExitError struct {
	Status int
	Stderr string // its end; Error omits it, since it may hold a secret
}

func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d", e.Status) }

// Run runs the program with no input, and returns its standard output, which may
// be at most maxBytes long. The program's children end with it, or with ctx.
func (p UserProgram) Run(ctx context.Context, maxBytes int) ([]byte, error) {
	cmd := p.newCommand()
	stdout, stderr := &tailBuffer{maxBytes: maxBytes}, &tailBuffer{maxBytes: maxMessageBytes}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	stop, err := startSupervised(cmd)
	if err != nil {
		return nil, err
	}
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	err = cmd.Wait()
	exit, hasFailed := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case hasFailed:
		return stdout.data, &ExitError{exit.ExitCode(), stderr.getText()}
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, err
	case stdout.isTruncated:
		return nil, fmt.Errorf("its output is longer than %d bytes", maxBytes)
	}
	return stdout.data, nil
}

// maxMessageBytes bounds the part of a program's messages that an error quotes.
const maxMessageBytes = 600

// A tailBuffer keeps the last maxBytes that were written. It is safe for concurrent use.
type tailBuffer struct {
	maxBytes int

	mu          sync.Mutex
	data        []byte
	isTruncated bool
}

func (b *tailBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, p...)
	if excess := len(b.data) - b.maxBytes; excess > 0 {
		b.data, b.isTruncated = b.data[excess:], true
	}
	return len(p), nil
}

// getText returns the content as one line.
func (b *tailBuffer) getText() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(strings.Fields(strings.ToValidUTF8(string(b.data), "")), " ")
}

func (b *tailBuffer) reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = nil
}
