package statefile

import (
	"os"
	"path/filepath"
	"sort"
)

// ResolveSymlinks follows the symbolic links in an absolute path, as far as it exists.
func ResolveSymlinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	var dirEnds []int // where each ends
	for i := len(filepath.VolumeName(path)); i < len(path); i++ {
		if os.IsPathSeparator(path[i]) {
			dirEnds = append(dirEnds, i+1)
		}
	}
	// An untrusted path may have thousands of parts, so not every one is tried.
	found := path
	sort.Search(len(dirEnds), func(i int) bool {
		resolved, err := filepath.EvalSymlinks(path[:dirEnds[i]])
		if err == nil { // each success is deeper than the last
			found = filepath.Join(resolved, path[dirEnds[i]:])
		}
		return err != nil
	})
	return found
}

// IsWithin reports whether path is directory or lies below it. Both must be free of symbolic links.
// Nothing lies within an empty directory name.
func IsWithin(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return dir != "" && err == nil && filepath.IsLocal(rel)
}
