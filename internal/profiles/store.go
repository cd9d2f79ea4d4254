// Package profiles reads and edits the config file, the secrets file beside it,
// and the variables in a profile. It decides nothing about trust or defaults:
// package connection does.
package profiles

import (
	"os"
	"path/filepath"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/scanner"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

// The paths of our files, relative to the project directory.
const (
	SettingsDir = ".mcp"
	ConfigFile  = SettingsDir + "/dbcli.config.json"
)

// A Location says where a [Store] finds its files. Its paths have their symbolic links resolved.
type Location struct {
	ProjectDir string
	// IsProjectKnown is false if ProjectDir is a home or system directory. Then
	// nothing is saved in it, and its .env is not read.
	IsProjectKnown bool
	// ExplicitPath is the value of --config, which may lie anywhere, or empty.
	ExplicitPath string
}

// A Store gives access to one config file. It sees every edit of the files, and
// is safe for concurrent use.
type Store struct {
	location Location
	getenv   func(string) string

	config  statefile.Cache[*Config]
	secrets statefile.Cache[secretsFile]
	dotenv  statefile.Cache[map[string]string]
}

// NewStore returns a Store that has read nothing yet.
func NewStore(location Location, getenv func(string) string) *Store {
	return &Store{location: location, getenv: getenv}
}

func (s *Store) getConfigPath() string {
	if s.location.ExplicitPath != "" {
		return s.location.ExplicitPath
	}
	return filepath.Join(s.location.ProjectDir, ConfigFile)
}

func (s *Store) getSiblingPath(name string) string {
	return filepath.Join(filepath.Dir(s.getConfigPath()), name)
}

// FormatConfigPath returns the config file's path for messages.
func (s *Store) FormatConfigPath() string { return s.FormatPath(s.getConfigPath()) }

// FormatPath makes a path inside the project relative.
func (s *Store) FormatPath(path string) string {
	relative, err := filepath.Rel(s.location.ProjectDir, path)
	if err != nil || !s.location.IsProjectKnown || !statefile.IsWithin(s.location.ProjectDir, path) {
		return path
	}
	return filepath.ToSlash(relative)
}

// Load returns the config, which is empty if there is no file. The caller must not modify it.
func (s *Store) Load() (*Config, error) {
	config, err := s.config.Get(s.getConfigPath(), func() (*Config, error) {
		_, config, err := s.readConfig()
		return config, err
	})
	switch {
	case err != nil:
		return nil, toReadError(err)
	case config != nil:
		return config, nil
	case s.location.ExplicitPath != "":
		return nil, fault.New(fault.BadArgument, "--config %s does not exist", s.location.ExplicitPath).
			WithHint("Check the path, or call initConfig to create the file.")
	}
	// A dangling link is a config that cannot be read, not an absent one.
	if _, err := os.Lstat(s.getConfigPath()); err == nil {
		return nil, fault.New(fault.BadArgument, "%s is a symbolic link to a missing file", s.FormatConfigPath()).WithHint("Restore the file, or delete the link.")
	}
	return &Config{}, nil
}

// readFile reads the config file or a sibling, which a symbolic link must not
// take out of the project.
func (s *Store) readFile(path string) ([]byte, error) {
	if s.location.ExplicitPath != "" {
		return textfile.Read(path)
	}
	root, err := os.OpenRoot(s.location.ProjectDir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return textfile.ReadIn(root, filepath.Join(SettingsDir, filepath.Base(path)))
}

// loadDotenv returns the variables of the project's .env. They serve ${VAR}
// alone, and never configure dbcli-mcp itself.
func (s *Store) loadDotenv() (map[string]string, error) {
	if !s.location.IsProjectKnown {
		return nil, nil
	}
	return s.dotenv.Get(filepath.Join(s.location.ProjectDir, ".env"), func() (map[string]string, error) {
		return scanner.ReadProjectEnv(s.location.ProjectDir)
	})
}

func toReadError(err error) error {
	return statefile.ToUserError(err, "Make it a readable file inside the project, with no link that leads out.")
}
