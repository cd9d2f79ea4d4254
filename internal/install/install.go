// Package install registers dbcli-mcp in the settings of AI IDEs.
//
// The files belong to the user. They are edited in place rather than written
// anew, and an edit is kept only if the result reads back as the old settings
// plus that one change.
package install

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

// A Request names a client's entry for dbcli-mcp and says what it should hold.
type Request struct {
	Machine Machine
	Client  Client

	// Project is the absolute path of the project, or "" outside one.
	Project string
	// User selects the file for all of the user's projects. It is also the one used
	// outside a project, and for a client that has no project file.
	User bool

	// Args are flags for the server, each followed by its value if it takes one.
	// They replace flags of the same name in an existing entry.
	Args []string
	// URL is a connection string. It is passed in the environment, since argv is
	// public, and is never written inside the project.
	URL string

	holdsSecret bool // the file must be readable by its owner alone
}

// A Result is what happened to one file.
type Result struct {
	Path    string
	Changed bool
	// IsDeprecated is set for a file that the entry was moved out of.
	IsDeprecated bool
}

// Add creates the entry or brings it up to date. An entry in a deprecated file is moved.
func (r Request) Add() ([]Result, error) {
	server, err := r.buildServer()
	if err != nil {
		return nil, err
	}
	move := r.planMove()
	if move != nil && !move.isPortable {
		return move.source.Add()
	}
	r.holdsSecret = r.URL != "" || move != nil && move.hasEnvironment
	results, err := r.edit(func(doc *document) error {
		if move != nil {
			if err := move.copyTo(doc, r.Client); err != nil {
				return err
			}
		}
		return r.Client.add(doc, server)
	})
	if err != nil || move == nil {
		return results, err
	}
	removed, err := move.source.Remove()
	for _, result := range removed {
		result.IsDeprecated = true
		results = append(results, result)
	}
	return results, err
}

// Remove deletes the entry. If there is one in a deprecated file, only that is
// deleted, since the current file's may be another client's.
func (r Request) Remove() ([]Result, error) {
	if move := r.planMove(); move != nil {
		return move.source.Remove()
	}
	r.URL = ""
	return r.edit(func(doc *document) error { return doc.remove(r.Client.findEntryPath(doc)) })
}

// ListSharingClients returns the titles of the other clients that use the file at path.
func (r Request) ListSharingClients(path string) (titles []string) {
	own, isForUser := r.Client.Name, r.isForUser()
	for _, r.Client = range Clients() {
		paths, _ := r.listPaths() // a client with no path shares none
		if r.Client.Name != own && r.isForUser() == isForUser && slices.Contains(paths, path) {
			titles = append(titles, r.Client.Title)
		}
	}
	return titles
}

// Preview returns the files that [Request.Add] would edit, and a file that holds
// the entry alone, with a placeholder for the URL.
func (r Request) Preview() (paths []string, text []byte, err error) {
	server, err := r.buildServer()
	if err != nil {
		return nil, nil, err
	}
	if server.url != "" {
		server.url = "***"
	}
	if paths, err = r.listPaths(); err != nil {
		return nil, nil, err
	}
	text, err = rewrite(detectSyntax(paths[0]), nil, func(doc *document) error { return r.Client.add(doc, server) })
	return paths, text, err
}

func (r Request) isForUser() bool {
	return r.User || r.Project == "" || len(r.Client.projectFiles) == 0
}

// GetProjectDir returns the project that the entry is tied to by its path, if any.
func (r Request) GetProjectDir() string {
	if r.getProjectArgument() == r.Project {
		return r.Project
	}
	return ""
}

func (r Request) getProjectArgument() string {
	dir := r.Client.projectArgument
	if r.isForUser() {
		dir = r.Client.userProjectArgument
	}
	switch {
	case dir != thisProject:
		return dir
	case r.User:
		return ""
	}
	return r.Project
}

func (r Request) buildServer() (server, error) {
	if r.URL != "" && !r.isForUser() {
		return server{}, newURLInProjectError()
	}
	command, err := r.Machine.findCommand()
	args := []string{"--stdio"}
	if dir := r.getProjectArgument(); dir != "" {
		args = append(args, "--project", dir)
	}
	return server{command: command, args: mergeFlags(args, r.Args), url: r.URL}, err
}

func newURLInProjectError() error {
	return fault.New(fault.BadArgument, "--url is not written to a file in the project, where a password could be committed").
		WithHint("Put it in the project's .env as DATABASE_URL, where the server finds it, or use --user with a settings file outside the project.")
}

func (r Request) listPaths() ([]string, error) {
	var paths []string
	if r.isForUser() {
		for _, file := range r.Client.userFiles {
			paths = append(paths, r.Machine.expand(file))
		}
	} else {
		for _, file := range r.Client.projectFiles {
			paths = append(paths, filepath.Join(r.Project, file))
		}
	}
	if paths[0] == "" {
		return nil, fault.New(fault.BadArgument, "this user has no home directory").
			WithHint("Set HOME, or USERPROFILE on Windows, to an absolute path.")
	}
	return chooseFiles(slices.DeleteFunc(paths, func(path string) bool { return path == "" })), nil
}

// edit prepares every file before it writes any, so that one bad file leaves the
// client's others as they were.
func (r Request) edit(change func(*document) error) ([]Result, error) {
	paths, err := r.listPaths()
	if err != nil {
		return nil, err
	}
	files := make([]file, len(paths))
	results := make([]Result, len(paths))
	for i, path := range paths {
		results[i].Path = path
		if files[i], results[i].Changed, err = r.prepare(path, change); err != nil {
			return nil, newUnchangedError(path, err)
		}
	}
	for i, result := range results {
		if !result.Changed {
			continue
		}
		if err := files[i].write(); err != nil {
			return results[:i], newUnchangedError(result.Path, err)
		}
	}
	return results, nil
}

func (r Request) prepare(path string, change func(*document) error) (_ file, changed bool, _ error) {
	target := statefile.ResolveSymlinks(path)
	switch inProject := r.Project != "" && statefile.IsWithin(statefile.ResolveSymlinks(r.Project), target); {
	case inProject && r.URL != "":
		return file{}, false, newURLInProjectError()
	case !inProject && !r.isForUser():
		return file{}, false, errors.New("a symbolic link leads it out of the project")
	}
	mode := fs.FileMode(0o644)
	if r.isForUser() {
		mode = 0o600 // clients go on to keep tokens in these
	}
	old, err := readFile(target, mode)
	if err != nil {
		return file{}, false, err
	}
	next := old
	if next.content, err = rewrite(detectSyntax(path), old.content, change); err != nil {
		return file{}, false, err
	}
	if r.holdsSecret && r.Machine.OS != "windows" {
		next.mode &^= 0o077
	}
	changed = next.mode != old.mode || !bytes.Equal(next.content, old.content)
	if changed && old.mode&0o200 == 0 {
		return file{}, false, errors.New("it is read-only")
	}
	return next, changed, nil
}

func newUnchangedError(path string, err error) error {
	hint := "Fix that and try again, or edit the file yourself: --print shows the entry."
	if known, ok := errors.AsType[*fault.Error](err); ok && known.Hint != "" {
		hint = known.Hint
	}
	return fault.New(fault.BadArgument, "%s was left unchanged: %w", path, err).WithHint("%s", hint)
}
