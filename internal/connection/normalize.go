package connection

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

// normalize sets rec's engine and default host, resolves its paths from baseDir,
// and validates it. The engine gets the very paths that approvals are checked
// against, with no symbolic link left to follow.
func (s *Settings) normalize(rec *record, baseDir string) (err error) {
	c := &rec.config
	if rec.Engine, err = s.Engines.Lookup(c.Type); err != nil {
		return err
	}
	d := rec.Engine.Describe()
	c.Type = d.Type
	if index := slices.IndexFunc(d.Options, func(spec engine.OptionSpec) bool { return spec.IsInstance }); index >= 0 {
		if host, instance, ok := strings.Cut(c.Host, `\`); ok && host != "" && d.GetInstance(*c) == "" {
			c.Host, c.Options = host, c.Options.With(d.Options[index].Name, instance)
		}
	}
	switch {
	case d.IsEmbedded():
		c.Host, c.Port, c.Username, c.Password = "", 0, "", ""
		if c.Database != "" {
			c.Database = s.resolvePath(baseDir, c.Database)
		}
	case c.Options.Socket != "":
		// libpq would read a list of hosts in it, and Windows a pipe on another machine.
		if strings.Contains(c.Options.Socket, ",") || isNetworkPath(c.Options.Socket) {
			return fault.New(fault.BadArgument, "socket is not one path on this machine").WithHint("Use host and port instead.")
		}
		if !strings.HasPrefix(c.Options.Socket, "/") {
			c.Options.Socket = s.makeAbsolute(baseDir, c.Options.Socket)
		}
	case c.Host == "" && !d.IsAlias(*c):
		c.Host = "localhost"
	}
	for option := range d.ListOptions(c.Options) {
		if option.HasPath() {
			c.Options = c.Options.With(option.Name, s.resolvePath(baseDir, option.Value))
		}
	}
	return rec.Engine.ValidateConfig(*c)
}

// makeAbsolute joins path to baseDir, and reads a leading ~ as the home directory.
func (s *Settings) makeAbsolute(baseDir, path string) string {
	home := cmp.Or(s.Getenv("HOME"), s.Getenv("USERPROFILE"))
	switch {
	case home != "" && (path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")):
		return filepath.Join(home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(baseDir, path)
}

// resolvePath is makeAbsolute, and resolves symbolic links without contacting
// another machine. baseDir has none, so usually only the part below it is examined.
func (s *Settings) resolvePath(baseDir, path string) string {
	path = s.makeAbsolute(baseDir, path)
	if isNetworkPath(path) {
		return path
	}
	if !statefile.IsWithin(baseDir, path) {
		return statefile.ResolveSymlinks(path)
	}
	for part := path; len(part) > len(baseDir); part = filepath.Dir(part) {
		if info, err := os.Lstat(part); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			return statefile.ResolveSymlinks(path)
		}
	}
	return path
}

// isNetworkPath reports whether Windows would read path as a share, and so send
// the user's credentials to its host on the first access.
func isNetworkPath(path string) bool {
	path = strings.ReplaceAll(path, `\`, "/")
	return strings.HasPrefix(path, "//") || strings.HasPrefix(path, "/??/")
}
