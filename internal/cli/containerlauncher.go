package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

// A ContainerLauncher is the [Launcher] for the clients inside one running container.
// It needs no shell there.
type ContainerLauncher struct {
	container Container
	probes    sync.Map // from a client's path to its clientProbe
}

// A clientProbe is the outcome of asking a client for its version.
type clientProbe struct {
	output      string
	isInstalled bool
}

// NewContainerLauncher returns the launcher for a running container.
func NewContainerLauncher(container Container) *ContainerLauncher {
	return &ContainerLauncher{container: container}
}

// Find implements [Launcher]. It tries the container's PATH, and then p.ContainerDirectories.
func (l *ContainerLauncher) Find(p Program, only string) (Client, error) {
	names := p.Names
	if only != "" {
		names = []string{only}
	}
	for _, directory := range slices.Concat([]string{""}, p.ContainerDirectories) {
		for _, name := range names {
			client := Client{Name: name, Path: name}
			if directory != "" {
				client.Path = os.Expand(directory, func(variable string) string { return getVariable(l.container.Config.Env, variable) }) + "/" + name
			}
			if slices.Contains(p.ExcludedPaths, client.Path) {
				continue
			}
			probe, err := l.probeClient(context.Background(), p, client)
			if err != nil || probe.isInstalled {
				return client, err
			}
		}
	}
	return Client{}, fmt.Errorf("%s is %w in the container %s", strings.Join(names, " or "), ErrNotInstalled, l.container.Name)
}

func (l *ContainerLauncher) probeClient(ctx context.Context, p Program, c Client) (clientProbe, error) {
	if probe, ok := l.probes.Load(c.Path); ok {
		return probe.(clientProbe), nil
	}
	output, err := l.Output(ctx, c, p.VersionFlag)
	probe := clientProbe{output: output, isInstalled: true}
	exit, hasExited := errors.AsType[*ExitError](err)
	// Both runtimes document 126 and 127 for a command that cannot be run. Podman 4 can give 255.
	switch {
	case hasExited && (exit.Status == 126 || exit.Status == 127 || strings.Contains(exit.Stderr, "executable file not found") ||
		strings.Contains(exit.Stderr, "no such file or directory")):
		probe.isInstalled = false
	case err != nil && output == "": // some clients print their help with a status other than zero
		return clientProbe{}, err
	}
	l.probes.Store(c.Path, probe)
	return probe, nil
}

// GetVersion implements [Launcher].
func (l *ContainerLauncher) GetVersion(ctx context.Context, p Program, c Client) (string, error) {
	probe, err := l.probeClient(ctx, p, c)
	return probe.output, err
}

// Output implements [Launcher]. It returns standard output only.
func (l *ContainerLauncher) Output(ctx context.Context, c Client, args ...string) (string, error) {
	output, err := l.container.Runtime.run(ctx, slices.Concat([]string{"exec", l.container.ID, c.Path}, args)...)
	return strings.TrimSpace(string(output)), err
}

// Environment implements [Launcher]. A client has the container's own variables, and none of this host's.
func (*ContainerLauncher) Environment(...string) []string { return []string{"LC_ALL=C"} }

// Start implements [Launcher]. The process is the runtime's: killing it closes the
// client's input and output, and sends the client no signal.
func (l *ContainerLauncher) Start(command Command) (*Process, error) {
	runtime := l.container.Runtime.program
	args, env := []string{"exec", "--interactive"}, slices.Clone(runtime.Env)
	for _, entry := range command.Env {
		switch name, _, _ := strings.Cut(entry, "="); name {
		case "HOME", "USERPROFILE", "LC_ALL", "GODEBUG", "SSL_CERT_FILE": // no secrets, and the runtime would obey them too
			args = append(args, "--env", entry)
		default: // the runtime copies the value from its environment, so that a password stays out of argv
			args, env = append(args, "--env", name), append(env, entry)
		}
	}
	args = slices.Concat(args, []string{l.container.ID, command.Path}, command.Args)
	return startProcess(Command{Path: runtime.Path, Args: args, Env: env, MergeStderr: command.MergeStderr})
}

// Capabilities implements [Launcher].
func (*ContainerLauncher) Capabilities() Capabilities { return Capabilities{} }
