//nolint:staticcheck // roots are deprecated, but several IDEs name their project in no other way
package mcpserver

import (
	"net/url"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func listDirectories(roots *mcp.ListRootsResult) []string {
	var directories []string
	for _, root := range roots.Roots {
		if root != nil {
			directories = append(directories, parseRootURI(root.URI, runtime.GOOS))
		}
	}
	return directories
}

// parseRootURI returns the path in a file URI. Clients also send plain paths, and
// URIs with nothing escaped. Any other input gives a path that is not absolute.
func parseRootURI(uri, goos string) string {
	path, isURI := strings.CutPrefix(uri, "file://")
	if !isURI {
		return uri
	}
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	if rest, ok := strings.CutPrefix(path, "localhost/"); ok {
		path = "/" + rest
	}
	if goos == "windows" {
		if drive := strings.TrimPrefix(path, "/"); len(drive) > 1 && drive[1] == ':' {
			path = drive
		} else if path == drive { // a UNC path, as WSL's directories have
			path = "//" + path
		}
	}
	return filepath.FromSlash(path)
}
