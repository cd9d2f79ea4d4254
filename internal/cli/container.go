package cli

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// runtimeTimeout bounds one short command of a container runtime.
const runtimeTimeout = 15 * time.Second

// A ContainerRuntime is an installed docker or podman.
type ContainerRuntime struct {
	Name    string
	program UserProgram
}

// ListContainerRuntimes returns the runtimes on PATH, or else one that is installed elsewhere.
func ListContainerRuntimes(host Launcher) []ContainerRuntime {
	program := Program{
		Names:       []string{"docker", "podman"},
		Directories: []string{"$HOME/.docker/bin", "/opt/podman/bin", "$ProgramFiles/Docker/Docker/resources/bin", "$ProgramFiles/RedHat/Podman"},
	}
	var runtimes []ContainerRuntime
	add := func(client Client) {
		runtimes = append(runtimes, ContainerRuntime{client.Name, UserProgram{Path: client.Path, Env: buildUserEnvironment(host), Dir: filepath.Dir(client.Path)}})
	}
	for _, name := range program.Names {
		if client, found := findInDirectories(listPathDirectories(host), []string{name}, nil); found {
			add(client)
		}
	}
	if len(runtimes) == 0 {
		if client, err := host.Find(program, ""); err == nil {
			add(client)
		}
	}
	return runtimes
}

// A Container is what a runtime reports about one container.
type Container struct {
	ID     string `json:"Id"`
	Name   string
	State  struct{ Running, Paused bool }
	Config struct {
		Env    []string
		Labels map[string]string
	}
	Runtime ContainerRuntime `json:"-"`
}

func (r ContainerRuntime) run(ctx context.Context, args ...string) ([]byte, error) {
	const maxOutputBytes = 16 << 20
	bounded, cancel := context.WithTimeout(ctx, runtimeTimeout)
	defer cancel()
	program := r.program
	program.Args = args
	output, err := program.Run(bounded, maxOutputBytes)
	if exit, ok := errors.AsType[*ExitError](err); ok {
		return output, fmt.Errorf("%s %s: %s (%w)", r.Name, args[0], exit.Stderr, err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s %s did not finish in time", r.Name, args[0])
	}
	return output, err
}

// Inspect describes containers by name or id. No name may start with a dash.
func (r ContainerRuntime) Inspect(ctx context.Context, names ...string) (containers []Container, err error) {
	output, err := r.run(ctx, append([]string{"inspect", "--type", "container"}, names...)...)
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(output, &containers) != nil || len(containers) != len(names) {
		return nil, fmt.Errorf("%s inspect did not print a JSON array of %d containers", r.Name, len(names))
	}
	for i := range containers {
		containers[i].Name, containers[i].Runtime = strings.TrimPrefix(containers[i].Name, "/"), r
	}
	return containers, nil
}

// ListByLabel describes the containers, running or not, whose label has value.
func (r ContainerRuntime) ListByLabel(ctx context.Context, label, value string) ([]Container, error) {
	output, err := r.run(ctx, "ps", "--all", "--quiet", "--no-trunc", "--filter", "label="+label+"="+value)
	ids := strings.Fields(string(output))
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	containers, err := r.Inspect(ctx, ids...)
	slices.SortFunc(containers, func(a, b Container) int { return strings.Compare(a.Name, b.Name) })
	return containers, err
}
