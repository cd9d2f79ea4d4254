package profiles

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/jsonc"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

// An Editor collects the changes of one call to [Store.Edit].
type Editor struct {
	// Config is the content before the changes.
	Config *Config

	doc       *jsonc.Document
	passwords map[string]storedPassword // a zero value deletes the key
	err       error                     // the first
}

// Edit applies change under the lock that other processes take too. The config
// file and the secrets file both change, or neither does. change is called
// twice, and must have no other effect.
func (s *Store) Edit(ctx context.Context, change func(*Editor) error) error {
	return statefile.ToUserError(s.edit(ctx, change), "Nothing was changed. Check the directory's permissions and the free disk space.")
}

func (s *Store) edit(ctx context.Context, change func(*Editor) error) error {
	if err := s.checkWritable(); err != nil {
		return err
	}
	// A dry run first, so that a refused edit leaves no directory or lock file behind.
	if _, err := s.prepareFiles(change); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.getConfigPath()), 0o755); err != nil {
		return err
	}
	unlock, err := statefile.Lock(ctx, s.getConfigPath())
	if err != nil {
		return err
	}
	defer unlock()
	files, err := s.prepareFiles(change)
	if err != nil {
		return err
	}
	if err := s.updateGitignore(); err != nil {
		return err
	}
	return statefile.WriteAll(files...)
}

// prepareFiles returns the new content of the secrets file, if it changes, and of the config file.
func (s *Store) prepareFiles(change func(*Editor) error) ([]statefile.File, error) {
	doc, config, err := s.readConfig()
	if errors.Is(err, fs.ErrNotExist) {
		doc, config, err = parseConfig("", nil)
	}
	if err != nil {
		return nil, err
	}
	editor := &Editor{Config: config, doc: doc, passwords: map[string]storedPassword{}}
	editor.setInt(0, configVersion, "version")
	if err := change(editor); err != nil || editor.err != nil {
		return nil, cmp.Or(err, editor.err)
	}
	configFile := statefile.File{Path: s.getConfigPath(), Data: doc.Bytes(), Perm: 0o644}
	if _, _, err := parseConfig(s.FormatConfigPath(), configFile.Data); err != nil {
		return nil, err // never write what we could not read back
	}
	if info, err := os.Stat(configFile.Path); err == nil {
		configFile.Perm = info.Mode().Perm()
	}
	files, err := s.prepareSecrets(editor.passwords)
	return append(files, configFile), err
}

func (s *Store) checkWritable() error {
	if s.location.ExplicitPath != "" {
		return nil
	}
	if !s.location.IsProjectKnown {
		return fault.New(fault.BadArgument, "no project is known, so there is nowhere to save: dbcli-mcp was started in %s", s.location.ProjectDir).
			WithHint("Use createTemporaryConnection, or start dbcli-mcp with --project or --config.")
	}
	for _, path := range []string{filepath.Dir(s.getConfigPath()), s.getConfigPath()} {
		if info, err := os.Lstat(path); err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			return fault.New(fault.BadArgument, "%s is a link, and dbcli-mcp does not write through one", s.FormatPath(path)).
				WithHint("Replace the link by what it points to, or name the file with --config.")
		}
	}
	return nil
}

// SetActiveProfile sets activeProfile.
func (e *Editor) SetActiveProfile(name string) {
	e.setString(e.Config.ActiveProfile, name, "activeProfile")
}

// SetProfile writes the fields in which p differs from the saved profile, and no others.
// It never writes a program: if the programs differ, it removes them all.
func (e *Editor) SetProfile(name string, p Profile) {
	old := e.Config.Profiles[name]
	getPath := func(keys ...string) []string { return append([]string{"profiles", name}, keys...) }
	before, after := old.Connection, p.Connection
	e.setString(old.DBType, p.DBType, getPath("dbType")...)
	e.setString(old.CLI, p.CLI, getPath("cli")...)
	e.setString(before.URL, after.URL, getPath("connection", "url")...)
	e.setString(before.Host, after.Host, getPath("connection", "host")...)
	if port, err := strconv.Atoi(after.Port); err == nil && after.Port != before.Port {
		e.setInt(0, port, getPath("connection", "port")...)
	} else {
		e.setString(before.Port, after.Port, getPath("connection", "port")...)
	}
	e.setString(before.Database, after.Database, getPath("connection", "database")...)
	e.setString(before.Username, after.Username, getPath("connection", "username")...)
	if after.IsPasswordEmpty && after.Password == "" && !before.IsPasswordEmpty {
		e.err = cmp.Or(e.err, e.doc.SetString("", getPath("connection", "password")...))
	} else {
		e.setString(before.Password, after.Password, getPath("connection", "password")...)
	}
	if after.Programs != before.Programs {
		for _, field := range before.Programs.listFields() {
			e.err = cmp.Or(e.err, e.doc.Remove(getPath("connection", field.name)...))
		}
	}
	for option, value := range after.Options.All() {
		e.setString(before.Options.Get(option), value, getPath("connection", "options", option)...)
	}
	for option, value := range before.Options.All() {
		if after.Options.Get(option) == "" {
			e.setString(value, "", getPath("connection", "options", option)...)
		}
	}
	e.setInt(old.Limits.TimeoutSeconds, p.Limits.TimeoutSeconds, getPath("limits", "timeoutSeconds")...)
	e.setInt(old.Limits.MaxRows, p.Limits.MaxRows, getPath("limits", "maxRows")...)
}

// setString removes the key if after is empty.
func (e *Editor) setString(before, after string, path ...string) {
	switch after {
	case before:
	case "":
		e.err = cmp.Or(e.err, e.doc.Remove(path...))
	default:
		e.err = cmp.Or(e.err, e.doc.SetString(after, path...))
	}
}

func (e *Editor) setInt(before, after int, path ...string) {
	if after != before {
		e.err = cmp.Or(e.err, e.doc.SetInt(after, path...))
	}
}
