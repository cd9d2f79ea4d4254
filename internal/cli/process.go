package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// stopGrace is how long a client gets to stop its query or to exit, before it is killed.
	stopGrace = time.Second
	// minCancelDelay lets a query reach the server, which ignores a cancel that overtakes it.
	minCancelDelay = 25 * time.Millisecond
)

// A Command says how to start a client.
type Command struct {
	Path string
	Args []string
	Env  []string // the whole environment; see [Launcher.Environment]
	Dir  string   // empty for the client's own folder, which is never the project
	// File3, if set, is what the client reads from /dev/fd/3. It must fit in a
	// pipe (4 KB), and is not available on Windows.
	File3 []byte
	// MergeStderr sends standard error to Out too.
	MergeStderr bool
}

// A Process is a running client. One goroutine at a time may use it, but
// Interrupt, Kill and Usable are safe from any.
type Process struct {
	Out    *Reader
	Errors *ErrorLog

	group   processGroup
	stdin   *os.File
	pipes   []*os.File
	exited  chan struct{}
	broken  atomic.Bool
	killing sync.Once
	closing sync.Once
}

func startProcess(c Command) (_ *Process, err error) {
	cmd := exec.Command(c.Path, c.Args...) //nolint:noctx // a warm client outlives the call that starts it
	cmd.Env, cmd.Dir = append([]string{}, c.Env...), c.Dir
	if cmd.Dir == "" {
		cmd.Dir = filepath.Dir(c.Path)
	}
	p := &Process{exited: make(chan struct{})}

	var theirs []*os.File
	pipe := func(weWrite bool) (ours, its *os.File) {
		ours, its, pipeErr := os.Pipe()
		err = errors.Join(err, pipeErr)
		if weWrite {
			ours, its = its, ours
		}
		p.pipes, theirs = append(p.pipes, ours), append(theirs, its)
		return ours, its
	}
	defer func() {
		closeAll(theirs)
		if err != nil {
			closeAll(p.pipes)
			err = fmt.Errorf("starting %s: %w", c.Path, err)
		}
	}()
	var stdout, stderr *os.File
	p.stdin, cmd.Stdin = pipe(true)
	stdout, cmd.Stdout = pipe(false)
	stderr, cmd.Stderr = pipe(false)
	if c.MergeStderr {
		cmd.Stderr = cmd.Stdout
	}
	if c.File3 != nil {
		ours, its := pipe(true)
		cmd.ExtraFiles = []*os.File{its}
		_, writeErr := ours.Write(c.File3)
		err = errors.Join(err, writeErr, ours.Close())
	}
	if err != nil {
		return nil, err
	}
	if p.group, err = startProcessGroup(cmd); err != nil {
		return nil, err
	}
	p.Out, p.Errors = NewReader(stdout), newErrorLog(stderr)
	go func() {
		_ = cmd.Wait() // the client's own words say more than its exit status
		close(p.exited)
	}()
	return p, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // a pipe has nothing to flush
	}
}

// Exchange writes script, then calls read, which must consume the client's
// whole answer. If read fails, the process is out of step and no longer usable;
// so read reports an error of the database's some other way.
//
// If ctx ends first, Exchange calls stop to end the query on the server, kills
// a client that does not react, and returns ctx's error. The process is then
// unusable too, so that a late answer can never reach another call.
func (p *Process) Exchange(ctx context.Context, script []byte, read func() error, stop func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	began, stopped := time.Now(), make(chan struct{})
	var killer *time.Timer
	keep := context.AfterFunc(ctx, func() {
		defer close(stopped)
		time.Sleep(minCancelDelay - time.Since(began))
		killer = time.AfterFunc(stopGrace, p.Kill)
		stop()
	})
	// A failed write means that the client has gone, and read finds out why.
	_, _ = p.stdin.Write(script)
	err := read()
	if !keep() {
		<-stopped
		killer.Stop()
		err = ctx.Err()
	}
	if err != nil {
		p.MarkBroken()
	}
	return err
}

// Write sends more input from within an [Process.Exchange].
func (p *Process) Write(script []byte) (int, error) { return p.stdin.Write(script) }

// Interrupt does what Ctrl-C does. On Windows it returns
// [errors.ErrUnsupported], and a query must be stopped some other way.
func (p *Process) Interrupt() error { return p.group.interrupt() }

// Kill ends the client and its children at once, and fails any read or write
// under way. The server may go on with the query.
func (p *Process) Kill() {
	p.Terminate()
	p.closing.Do(func() { closeAll(p.pipes) })
}

// Terminate is [Process.Kill], except that the output so far can still be read.
func (p *Process) Terminate() {
	p.MarkBroken()
	p.killing.Do(p.group.kill)
}

// KillAfterStderrMatch waits for words on standard error, but not for long, and then kills the client.
func (p *Process) KillAfterStderrMatch(words string) {
	defer time.AfterFunc(stopGrace, p.Kill).Stop()
	_, _, _ = p.Errors.Until(words) // the client may end without them
	p.Kill()
}

// MarkBroken marks the process as not to be used again.
func (p *Process) MarkBroken() { p.broken.Store(true) }

// Usable reports whether the process can take another query.
func (p *Process) Usable() bool {
	select {
	case <-p.exited:
		return false
	default:
		return !p.broken.Load()
	}
}

// Close lets the client log out, kills it if it will not, and waits for its end.
func (p *Process) Close() {
	_ = p.stdin.Close() // end of input is every client's cue to exit
	if p.Usable() {
		select {
		case <-p.exited:
		case <-time.After(stopGrace):
		}
	}
	p.Kill()
	<-p.exited
}

// IsClientExit reports whether err, from reading Out or Errors, means that the client has gone.
func IsClientExit(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, os.ErrClosed)
}
