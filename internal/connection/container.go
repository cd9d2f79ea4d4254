package connection

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/scanner"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

// The labels that Docker Compose and podman-compose put on a container.
const (
	serviceLabel     = "com.docker.compose.service"
	projectLabel     = "com.docker.compose.project"
	workingDirLabel  = "com.docker.compose.project.working_dir"
	configFilesLabel = "com.docker.compose.project.config_files"
	oneOffLabel      = "com.docker.compose.oneoff"
)

// SkipStoppedServices turns into a problem each entry that can be reached only
// inside a compose service which is not running.
func (l *Listing) SkipStoppedServices(ctx context.Context, host cli.Launcher) {
	l.Entries = slices.DeleteFunc(l.Entries, func(e Entry) bool {
		if !e.service.IsUnpublished() {
			return false
		}
		_, err := route{service: e.service}.findContainer(ctx, host)
		if err == nil {
			return false
		}
		failure := fault.From(err)
		cause := fmt.Sprintf("%s publishes no port, and %s. %s", e.ID, failure.Message, failure.Hint)
		l.Problems = append(l.Problems, scanner.Problem{File: e.Source, Cause: cause})
		return true
	})
}

// findContainer returns the running container in which r's client runs.
func (r route) findContainer(ctx context.Context, host cli.Launcher) (cli.Container, error) {
	runtimes := cli.ListContainerRuntimes(host)
	if len(runtimes) == 0 {
		return cli.Container{}, fault.New(fault.ClientMissing, "the client runs in a container, and docker or podman is %w", cli.ErrNotInstalled).
			WithHint("Install one of them, or add its directory to PATH.")
	}
	var candidates []cli.Container
	var failures []string
	for _, runtime := range runtimes {
		found, err := r.listContainers(ctx, runtime)
		if errors.Is(err, context.Canceled) {
			return cli.Container{}, err
		}
		if err != nil {
			failures = append(failures, err.Error())
		}
		candidates = append(candidates, found...)
		if running := slices.DeleteFunc(found, func(c cli.Container) bool { return !c.State.Running || c.State.Paused }); len(running) > 0 {
			return chooseContainer(running)
		}
	}
	if len(candidates) > 0 {
		stopped, verb := candidates[0], "start"
		if stopped.State.Paused {
			verb = "unpause"
		}
		return cli.Container{}, fault.New(fault.ConnectFailed, "the container %s is not running", stopped.Name).
			WithHint("Start it: `%s %s %s`.", stopped.Runtime.Name, verb, stopped.Name)
	}
	runtimeName, detail := runtimes[0].Name, strings.Join(failures, "; ")
	if r.Container != "" {
		return cli.Container{}, fault.New(fault.ConnectFailed, "the container %s was not found", r.Container).WithDetail("%s", detail).
			WithHint("`%s ps --all` lists the containers.", runtimeName)
	}
	argv := []string{runtimeName, "compose", "up", "-d", r.service.Name}
	file := "" // Compose finds the main file by itself
	if r.service.File != "" {
		file = ", with -f for " + filepath.Base(r.service.File) + " and for any file that it extends"
	}
	return cli.Container{}, fault.New(fault.ConnectFailed, "the compose service %s is not running", r.service.Name).WithDetail("%s", detail).
		WithHint("Start it: `%s` in %s%s.", formatArgv(argv), r.service.Dir, file)
}

func (r route) listContainers(ctx context.Context, runtime cli.ContainerRuntime) ([]cli.Container, error) {
	if r.Container != "" {
		return runtime.Inspect(ctx, r.Container)
	}
	containers, err := runtime.ListByLabel(ctx, serviceLabel, r.service.Name)
	return slices.DeleteFunc(containers, func(c cli.Container) bool { return !isServiceContainer(c.Config.Labels, r.service) }), err
}

// isServiceContainer reports whether Compose started a container from service's own
// directory. The project's name is not used: any clone can claim another's.
func isServiceContainer(labels map[string]string, service scanner.ComposeService) bool {
	if labels[serviceLabel] != service.Name || strings.EqualFold(labels[oneOffLabel], "true") {
		return false
	}
	isServiceDir := func(dir string) bool {
		relative, err := filepath.Rel(service.Dir, statefile.ResolveSymlinks(dir)) // ignores case on Windows
		return filepath.IsAbs(dir) && err == nil && relative == "."
	}
	files := strings.Split(labels[configFilesLabel], ",")
	if service.File != "" && !slices.ContainsFunc(files, func(file string) bool { return filepath.Base(file) == filepath.Base(service.File) }) {
		return false
	}
	// With --project-directory, the working directory is not that of the first file.
	return isServiceDir(labels[workingDirLabel]) || isServiceDir(filepath.Dir(files[0]))
}

// chooseContainer takes the first replica, and refuses to choose among compose projects.
func chooseContainer(running []cli.Container) (cli.Container, error) {
	first := running[0]
	for _, other := range running {
		if other.Config.Labels[projectLabel] != first.Config.Labels[projectLabel] {
			return cli.Container{}, fault.New(fault.ConnectFailed, "the compose service runs twice, as %s and as %s", first.Name, other.Name).
				WithHint("Stop one, or write a profile whose connection.container names the one to use.")
		}
	}
	return first, nil
}
