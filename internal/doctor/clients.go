package doctor

import (
	"context"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A ClientStatus says whether an engine's client is installed.
type ClientStatus struct {
	DBType    string `json:"dbType"`
	CLI       string `json:"cli"`
	Installed bool   `json:"installed"`
	Version   string `json:"version"`
	Path      string `json:"path"`
	// Install is the command for this system, if the client is missing.
	Install string `json:"install,omitempty"`

	runErr error // why an installed client did not run
}

// Locate finds an engine's client without running it. If clientName is not empty, only
// that client is accepted.
func Locate(descriptor *engine.Descriptor, clientName string, clients cli.Launcher) ClientStatus {
	if descriptor.IsEmbedded() {
		return ClientStatus{DBType: descriptor.Type, CLI: "embedded", Installed: true}
	}
	client, err := clients.Find(descriptor.Client, clientName)
	if err == nil {
		return ClientStatus{DBType: descriptor.Type, CLI: client.Name, Installed: true, Path: client.Path}
	}
	if clientName == "" {
		clientName = descriptor.Client.Names[0]
	}
	return ClientStatus{DBType: descriptor.Type, CLI: clientName, Install: descriptor.Install.For(runtime.GOOS)}
}

// probeClients asks all clients for their versions at once, since one may take seconds.
func probeClients(ctx context.Context, engines engine.Set, clients cli.Launcher) []ClientStatus {
	statuses := make([]ClientStatus, len(engines))
	var probes sync.WaitGroup
	for i, e := range engines {
		probes.Go(func() { statuses[i] = probeClient(ctx, e.Describe(), "", clients) })
	}
	probes.Wait()
	return statuses
}

func probeClient(ctx context.Context, descriptor *engine.Descriptor, clientName string, clients cli.Launcher) ClientStatus {
	status := Locate(descriptor, clientName, clients)
	if status.Path == "" {
		return status
	}
	banner, err := clients.GetVersion(ctx, descriptor.Client, cli.Client{Name: status.CLI, Path: status.Path})
	if err == nil {
		status.Version = extractVersion(banner, status.Path)
	} else {
		status.runErr = fault.New(fault.ClientMissing, "%w", err).WithHint("Install it again: %s", descriptor.Install.For(runtime.GOOS))
	}
	return status
}

// extractVersion picks the product's version from a banner, which may also hold the
// program's path, and the version of its protocol before a better-labelled one.
func extractVersion(banner, path string) string {
	const number = `(\d+(?:\.\d+)+(?:-MariaDB)?)`
	banner = strings.ReplaceAll(banner, path, "")
	for _, label := range []string{`Distrib `, `Version:? v?`, ``} {
		if match := regexp.MustCompile(label + number).FindStringSubmatch(banner); match != nil {
			return match[1]
		}
	}
	return ""
}
