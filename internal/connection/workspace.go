package connection

import (
	"context"
	"path/filepath"
	"sync/atomic"

	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/scanner"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

// A workspace is a project with the cached content of its files.
type workspace struct {
	Project
	profiles *profiles.Store
	// flagBaseDir is where a relative path in --url starts: the working directory,
	// unless that lies outside the project.
	flagBaseDir    string
	profileBaseDir string // where a profile's relative paths start
	// programDir is where a profile's programs run: never the project, if the user wrote the config.
	programDir string
	// isConfigTrusted is set if --config lies outside the project, so the user wrote it.
	isConfigTrusted bool
	// isChosenByTool is set if a tool argument chose the directory, and not the user.
	isChosenByTool bool

	scanLock chan struct{} // a mutex that honours a context; guards report
	report   *scanner.Report
	// latestReport is report, or that of a later quick scan.
	latestReport atomic.Pointer[scanner.Report]
	choice       defaultChoice
}

func (s *Settings) newWorkspace(p Project) *workspace {
	w := &workspace{Project: p, flagBaseDir: statefile.ResolveSymlinks(s.WorkDir), profileBaseDir: p.Dir, programDir: p.Dir, scanLock: make(chan struct{}, 1)}
	if p.IsKnown && !statefile.IsWithin(p.Dir, w.flagBaseDir) {
		w.flagBaseDir = p.Dir
	}
	location := profiles.Location{ProjectDir: p.Dir, IsProjectKnown: p.IsKnown}
	if s.Config != "" {
		path := s.makeAbsolute(s.WorkDir, s.Config)
		location.ExplicitPath = statefile.ResolveSymlinks(path)
		// The file itself may be a symbolic link that came with the project.
		w.isConfigTrusted = !p.contains(path) && !p.contains(statefile.ResolveSymlinks(filepath.Dir(path))) && !p.contains(location.ExplicitPath)
		if w.isConfigTrusted {
			w.programDir = filepath.Dir(location.ExplicitPath)
		}
		if !p.IsKnown {
			w.profileBaseDir = filepath.Dir(location.ExplicitPath)
		}
	}
	w.profiles = profiles.NewStore(location, s.Getenv)
	return w
}

// scan returns the last report, unless that is stale or force is set.
func (w *workspace) scan(ctx context.Context, s *Settings, force bool) (report *scanner.Report, isFresh bool, err error) {
	select {
	case w.scanLock <- struct{}{}:
		defer func() { <-w.scanLock }()
	case <-ctx.Done():
		return nil, false, ctx.Err()
	}
	if !force && w.report != nil && !w.report.IsStale() {
		return w.report, false, nil
	}
	report = scanner.Scan(ctx, scanner.Options{Root: w.getRoot(), Engines: s.Engines, Getenv: s.Getenv})
	// A partial scan could make one of several connections look like the only one.
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	w.report = report
	w.latestReport.Store(report)
	return report, true, nil
}

// countDiscovered serves a query that needs no scan otherwise, so it neither waits for
// a full scan nor starts one. Without an earlier one, it knows only a tiny project's count.
func (w *workspace) countDiscovered(ctx context.Context, s *Settings) (count int, isKnown bool) {
	report := w.latestReport.Load()
	if report == nil || !report.IsIncomplete && report.IsStale() {
		report = scanner.Scan(ctx, scanner.Options{Root: w.getRoot(), Engines: s.Engines, Getenv: s.Getenv, IsQuick: true})
		w.latestReport.Store(report)
	}
	return len(report.Connections), !report.IsIncomplete
}
