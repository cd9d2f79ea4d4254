package connection

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/scanner"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

// Scan implements [Registry]. path may lie outside the project only while no
// project is known; its connections then replace those scanned before.
func (r *LocalRegistry) Scan(ctx context.Context, path string) (Listing, error) {
	w, err := r.getWorkspace()
	if err != nil {
		return Listing{}, err
	}
	discovery, dir := r.getDiscoveryWorkspace(w), ""
	if path = strings.TrimSpace(path); path != "" && !strings.HasPrefix(path, "${") {
		if dir, err = r.settings.resolveScanDir(w, path); err != nil {
			return Listing{}, err
		}
		if !w.IsKnown {
			discovery = r.setScannedWorkspace(dir)
		}
	}
	report, _, err := discovery.scan(ctx, &r.settings, true)
	if err != nil {
		return Listing{}, err
	}
	if !discovery.IsKnown && len(report.Connections) == 0 {
		return Listing{}, fault.New(fault.BadArgument, "no project is known: dbcli-mcp was started in %s, which it does not scan", w.Dir).
			WithHint("Give the absolute path of the project directory.")
	}
	isIncluded := func(file string) bool {
		return dir == "" || statefile.IsWithin(dir, filepath.Join(discovery.Dir, file))
	}
	var listing Listing
	for _, found := range report.Connections {
		if isIncluded(found.Source) {
			listing.Entries = append(listing.Entries, r.buildDiscoveredRecord(discovery, found).toEntry(r.keyer))
		}
	}
	for _, problem := range report.Problems {
		if isIncluded(problem.File) {
			listing.Problems = append(listing.Problems, problem)
		}
	}
	return listing, nil
}

func (s *Settings) resolveScanDir(w *workspace, path string) (string, error) {
	const maxPathBytes = 4096
	if len(path) > maxPathBytes {
		return "", fault.New(fault.TooLarge, "path is longer than %d bytes", maxPathBytes).WithHint("Give a directory of the project.")
	}
	dir := s.resolvePath(w.Dir, path)
	switch {
	case w.IsKnown && !w.contains(dir):
		return "", fault.New(fault.BadArgument, "path is outside the project, %s", w.Dir).
			WithHint("Leave path out, or start dbcli-mcp with --project for another project.")
	case !w.IsKnown && isNetworkPath(dir):
		return "", fault.New(fault.BadArgument, "path is on another machine").WithHint("Start dbcli-mcp with --project.")
	case !isDir(dir):
		return "", fault.New(fault.BadArgument, "%s is not a directory", dir).WithHint("Give a directory of the project.")
	case !w.IsKnown && s.isHomeOrSystemDir(dir):
		return "", fault.New(fault.BadArgument, "%s is a home or system directory, which is never scanned", dir).
			WithHint("Give the project's own directory.")
	}
	return dir, nil
}

func (r *LocalRegistry) setScannedWorkspace(dir string) *workspace {
	w := r.settings.newWorkspace(Project{Dir: dir, IsKnown: true})
	w.isChosenByTool = true
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scanned = w
	return w
}

// getDiscoveryWorkspace returns the workspace in which connections are discovered.
func (r *LocalRegistry) getDiscoveryWorkspace(w *workspace) *workspace {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.scanned, w)
}

// findInScan returns the record that choose picks. If choose gives a reason
// instead, a cached report is refreshed once, since a file may be new.
func (r *LocalRegistry) findInScan(ctx context.Context, w *workspace, choose func(*workspace, *scanner.Report) (chosen record, reason string)) (record, error) {
	discovery := r.getDiscoveryWorkspace(w)
	for force := false; ; force = true {
		report, isFresh, err := discovery.scan(ctx, &r.settings, force)
		if err != nil {
			return record{}, err
		}
		chosen, reason := choose(discovery, report)
		if reason == "" {
			return chosen, nil
		}
		if isFresh {
			return record{}, r.newNoConnectionError(ctx, w, reason)
		}
	}
}

func (r *LocalRegistry) buildDiscoveredRecord(w *workspace, found scanner.Found) record {
	rec := w.newRecord(found.ID, OriginDiscovered, found.Source)
	rec.config, rec.Stage, rec.IgnoredKeys = found.Connection, found.Stage, found.IgnoredKeys
	if w.isChosenByTool {
		// The model must not escape a policy by its choice of directory.
		rec.Root = cmp.Or(findPolicyDir(filepath.Dir(filepath.Join(w.Dir, found.Source))), w.Dir)
	}
	if service := found.Service; service.Name != "" {
		service.Dir = statefile.ResolveSymlinks(filepath.Join(w.Dir, service.Dir))
		rec.route.service = service
	}
	r.authorize(&rec, profiles.Programs{}, w.Dir, found.EnvVars, false)
	r.applyUserPassword(&rec, found.Source == "$DATABASE_URL")
	return rec
}

// listDiscoveredAt returns the discovered connections to one server. It omits those
// reached only through a container, whose host name means another machine here.
func (r *LocalRegistry) listDiscoveredAt(ctx context.Context, w *workspace, server string) (records []record, err error) {
	report, _, err := w.scan(ctx, &r.settings, true)
	if err != nil {
		return nil, err
	}
	for _, found := range report.Connections {
		if rec := r.buildDiscoveredRecord(w, found); rec.Engine != nil && !found.Service.IsUnpublished() && rec.formatServer() == server {
			records = append(records, rec)
		}
	}
	return records, nil
}
