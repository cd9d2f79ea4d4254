package cli

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"time"
)

const (
	// LocalPortPlaceholder stands, in a tunnel's arguments, for the port that it must listen on.
	LocalPortPlaceholder = "{localPort}"
	// TunnelHost is the address that a tunnel must listen on.
	TunnelHost = "127.0.0.1"
)

// A Tunnel is a running program that forwards a loopback port. It is safe for concurrent use.
type Tunnel struct {
	Port int

	messages tailBuffer
	stop     func()
	exited   chan struct{}
	status   int // valid once exited is closed
}

// StartTunnel starts program on a free port, and waits until that accepts
// connections. If the program exits first, the error is an [*ExitError].
func StartTunnel(ctx context.Context, program UserProgram) (*Tunnel, error) {
	port, err := findFreePort(ctx)
	if err != nil {
		return nil, err
	}
	t := &Tunnel{Port: port, messages: tailBuffer{maxBytes: maxMessageBytes}, exited: make(chan struct{})}
	cmd := program.newCommand()
	for i, arg := range program.Args {
		cmd.Args[1+i] = strings.ReplaceAll(arg, LocalPortPlaceholder, strconv.Itoa(port))
	}
	cmd.Stdout, cmd.Stderr = &t.messages, &t.messages
	// The pipe stays open until Wait returns, since some programs exit at the end of their input.
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if t.stop, err = startSupervised(cmd); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		t.status = cmd.ProcessState.ExitCode()
		t.stop()
		close(t.exited)
	}()
	if err := t.waitUntilListening(ctx); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func findFreePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", TunnelHost+":0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// A TunnelTimeoutError reports a program that still runs, but does not listen.
type TunnelTimeoutError struct{ Messages string }

func (e *TunnelTimeoutError) Error() string { return "it did not open its local port in time" }

func (t *Tunnel) waitUntilListening(ctx context.Context) error {
	const pollInterval = 10 * time.Millisecond
	for {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(TunnelHost, strconv.Itoa(t.Port)))
		if err == nil {
			return conn.Close()
		}
		select {
		case <-t.exited:
			return &ExitError{t.status, t.GetMessages()}
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return &TunnelTimeoutError{t.GetMessages()}
			}
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// IsRunning reports whether the program has not exited.
func (t *Tunnel) IsRunning() bool {
	select {
	case <-t.exited:
		return false
	default:
		return true
	}
}

// GetMessages returns the end of what the program printed since [Tunnel.ClearMessages].
func (t *Tunnel) GetMessages() string { return t.messages.getText() }

// ClearMessages discards what the program has printed.
func (t *Tunnel) ClearMessages() { t.messages.reset() }

// Close kills the program and its children, and waits for its end.
func (t *Tunnel) Close() {
	t.stop()
	<-t.exited
}
