// Package cli finds, starts, pools and stops vendors' command-line clients, and
// runs the user's tunnels and other programs. It is the only package that
// starts processes, and it never uses a shell.
package cli

import (
	"context"
	"errors"
)

// ErrNotInstalled is matched by the error for a client that cannot be found.
var ErrNotInstalled = errors.New("not installed")

// A Launcher runs clients in one location, such as this host. It is safe for
// concurrent use.
type Launcher interface {
	// Find locates program. If name is not empty, only that one of program.Names is accepted.
	Find(program Program, name string) (Client, error)
	// GetVersion returns the text that client prints for program.VersionFlag.
	GetVersion(ctx context.Context, program Program, client Client) (string, error)
	// Output runs a short command that needs no input, and returns all that it printed.
	Output(ctx context.Context, client Client, args ...string) (string, error)
	// Environment returns the variables that any program needs to start, and those
	// named in inherit. Nothing else is passed on, since clients read logins and
	// scripts from their environment.
	Environment(inherit ...string) []string
	// Start starts a client. It and its children end when this program does.
	Start(command Command) (*Process, error)
	// Capabilities reports what clients started by this Launcher can rely on.
	Capabilities() Capabilities
}

// Capabilities describe the clients that a [Launcher] starts.
type Capabilities struct {
	// Signals is set if [Process.Interrupt] reaches the client.
	Signals bool
	// HostFiles is set if the client can open this host's files and loopback ports.
	HostFiles bool
	// File3 is set if [Command.File3] is supported.
	File3 bool
}

// A Program describes a vendor's client.
type Program struct {
	Names       []string // acceptable commands, in order of preference
	VersionFlag string   // makes it print its version and exit
	// Directories are glob patterns of installation directories. They may start with
	// an environment variable, or with $BREW for each Homebrew prefix.
	Directories []string
	// ContainerDirectories are where the vendor's image has the client, if off PATH.
	// They may hold the container's environment variables.
	ContainerDirectories []string
	// ExcludedPaths are copies to skip, so that a caller can look for another one.
	ExcludedPaths []string
	// WrapperScript names a script that a command on PATH may link to, and that only
	// runs a copy in Directories. That copy is then started directly.
	WrapperScript string
	// Environment, if set, replaces [Launcher.Environment] for a client that needs
	// more variables even to print its version.
	Environment func(Launcher, Client) []string
}

// A Client is an installed [Program].
type Client struct {
	Name string
	Path string
}
