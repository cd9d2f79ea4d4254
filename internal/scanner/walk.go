package scanner

import (
	"context"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxEntries = 1_000_000 // files and directories seen
	maxFiles   = 5000      // files of a known format
	maxWatched = 24        // directories that Stale looks at, the shallowest first
	// Each file that was read costs a stat at every query, so the general readers take few.
	maxGeneralFiles = 200
	maxGeneralDepth = 5
	// The limits of a quick scan, which takes about a millisecond.
	maxQuickEntries = 200
	maxQuickFiles   = 10
)

// isSkipped reports whether a directory holds dependencies, build output or a tool's state.
func isSkipped(name string) bool {
	switch name {
	case "node_modules", "bower_components", "vendor", "site-packages", "venv", "__pycache__", "pods", "deps",
		"bin", "obj", "build", "_build", "dist", "out", "target", "coverage":
		return true
	case ".devcontainer", ".docker":
		return false
	}
	return strings.HasPrefix(name, ".")
}

// isHomeOrAbove reports whether root is the home directory, lies above it, or is a file system's root.
func isHomeOrAbove(root string) bool {
	root, _ = filepath.Abs(root) // on failure, opening it fails too
	info, err := os.Stat(root)
	if err != nil {
		return false
	}
	same := func(dir string) bool {
		other, err := os.Stat(dir)
		return err == nil && os.SameFile(info, other)
	}
	home, _ := os.UserHomeDir() // without one, only the file system's root is refused
	for ; home != filepath.Dir(home); home = filepath.Dir(home) {
		if same(home) {
			return true
		}
	}
	return same(root + string(filepath.Separator) + "..")
}

// A listing is what matters in a directory, as sorted paths from the root.
type listing struct {
	files, dirs []string
	entries     int
}

// list follows no symbolic link to a directory, so the walk cannot leave the root.
// It avoids os.Root, which would stat every entry.
func list(root, dir string) (listing, error) {
	entries, err := os.ReadDir(filepath.Join(root, dir))
	l := listing{entries: len(entries)}
	parent := strings.ToLower(path.Base(dir))
	for _, entry := range entries {
		switch name := strings.ToLower(entry.Name()); {
		case entry.IsDir() && name == ".ddev":
			l.files = append(l.files, path.Join(dir, entry.Name(), "config.yaml"))
		case entry.IsDir():
			if !isSkipped(name) {
				l.dirs = append(l.dirs, path.Join(dir, entry.Name()))
			}
		case name == "pyvenv.cfg" && dir != ".": // a Python environment, under any name
			return listing{}, nil
		case detectFormat(parent, name) != formatNone:
			l.files = append(l.files, path.Join(dir, entry.Name()))
		}
	}
	return l, err
}

func (l listing) bytes() []byte {
	return []byte(strings.Join(slices.Concat(l.files, l.dirs), "\x00"))
}

// walk returns the files of each format, the shallowest first.
func (s *scan) walk(ctx context.Context) (files [formatNone][]string) {
	var entries, known, generalCount int
	for queue := []string{"."}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		dir := queue[0]
		if entries > maxEntries || known > maxFiles {
			s.addNotice(dir, "the scan stopped here: the project has over %d files or %d settings files", maxEntries, maxFiles)
			break
		}
		var info fs.FileInfo
		if len(s.report.watches) < maxWatched {
			info, _ = os.Stat(filepath.Join(s.Root, dir)) // list reports the error
		}
		l, err := list(s.Root, dir)
		if err != nil {
			s.addNotice(dir, "%s", describePathError(err)) // often a container's data directory
		}
		if info != nil && (len(l.files) > 0 || !strings.Contains(dir, "/")) {
			s.report.watches = append(s.report.watches, newWatch(dir, info, l.bytes()))
		}
		for _, file := range l.files {
			f := detectFileFormat(file)
			if f != formatCode && f != formatDocument {
				files[f] = append(files[f], file)
				known++
			}
			// A module named settings may belong to another framework than Django.
			if f == formatDjango {
				f = formatCode
			}
			if (f == formatCode || f == formatDocument) && generalCount < maxGeneralFiles && isApplicationDir(dir) {
				files[f] = append(files[f], file)
				generalCount++
			}
		}
		entries, queue = entries+l.entries, append(queue, l.dirs...)
		if s.IsQuick && (entries > maxQuickEntries || known+generalCount > maxQuickFiles) {
			s.report.IsIncomplete = true
			break
		}
	}
	return files
}

// isApplicationDir reports whether the general readers look at the files in dir.
func isApplicationDir(dir string) bool {
	return strings.Count(dir, "/") < maxGeneralDepth && detectStage(dir) == development && !isAuxiliaryDir(dir)
}

func getBaseName(file string) string { return strings.ToLower(path.Base(file)) }

// groupByDir yields each run of files that share a directory.
func groupByDir(files []string) iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		for rest := files; len(rest) > 0; {
			dir, n := path.Dir(rest[0]), 1
			for n < len(rest) && path.Dir(rest[n]) == dir {
				n++
			}
			if !yield(dir, rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// listAncestors yields a directory and each one above it, up to the root.
func listAncestors(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for f := dir; yield(f) && f != path.Dir(f); {
			f = path.Dir(f)
		}
	}
}
