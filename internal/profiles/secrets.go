package profiles

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

const (
	secretsName    = "dbcli.secrets.json"
	secretsVersion = 1
	secretPrefix   = "${secret:"
)

// secretsFile is the content of the git-ignored file beside the config.
type secretsFile struct {
	Version   int                       `json:"version"`
	Passwords map[string]storedPassword `json:"passwords"`
}

// A storedPassword is valid for one server only, so that no edit of the config,
// by a tool or by a pulled commit, can send it to another.
type storedPassword struct {
	Server   string `json:"server"`
	Password string `json:"password"`
}

// FormatSecretReference returns the password field that refers to a stored password.
func FormatSecretReference(key string) string { return secretPrefix + key + "}" }

// ParseSecretReference returns the key that a password field refers to, if it does.
func ParseSecretReference(password string) (key string, ok bool) {
	key, hasPrefix := strings.CutPrefix(password, secretPrefix)
	key, hasSuffix := strings.CutSuffix(key, "}")
	return key, hasPrefix && hasSuffix
}

// GetPassword returns a stored password, if it was stored for server.
func (s *Store) GetPassword(key, server string) (engine.Secret, error) {
	path := s.getSiblingPath(secretsName)
	secrets, err := s.secrets.Get(path, s.readSecrets)
	switch stored, ok := secrets.Passwords[key]; {
	case err != nil:
		return "", toReadError(err)
	case !ok:
		return "", fault.New(fault.BadArgument, "its password is not in %s, which is never committed", s.FormatPath(path)).
			WithHint("Call initConfig with the profile's name and its password.")
	case stored.Server != server:
		return "", fault.New(fault.BadArgument, "its password was saved for %s, and is not sent to %s", stored.Server, server).
			WithHint("If the new server is right, call initConfig with the profile's name and its password.")
	default:
		return engine.Secret(stored.Password), nil
	}
}

// SetPassword stores a password for one server.
func (e *Editor) SetPassword(key, server string, password engine.Secret) {
	e.passwords[key] = storedPassword{server, string(password)}
}

// RemovePassword deletes a stored password.
func (e *Editor) RemovePassword(key string) { e.passwords[key] = storedPassword{} }

func (s *Store) readSecrets() (secretsFile, error) {
	path := s.getSiblingPath(secretsName)
	secrets := secretsFile{Version: secretsVersion}
	data, err := s.readFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return secrets, toReadError(err)
	}
	err = json.Unmarshal(data, &secrets, json.MatchCaseInsensitiveNames(true))
	if err := statefile.CheckVersion(s.FormatPath(path), secrets.Version, secretsVersion); err != nil {
		return secrets, err
	}
	if err != nil && len(data) > 0 { // err may quote a password
		return secrets, fault.New(fault.BadArgument, "%s is damaged", s.FormatPath(path)).
			WithHint("Correct it, or delete it and give the passwords to initConfig again.")
	}
	if secrets.Passwords == nil {
		secrets.Passwords = map[string]storedPassword{}
	}
	return secrets, nil
}

// prepareSecrets returns the secrets file with changes applied, or nothing if it stays as it is.
func (s *Store) prepareSecrets(changes map[string]storedPassword) ([]statefile.File, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	secrets, err := s.readSecrets()
	if err != nil {
		return nil, err
	}
	before := maps.Clone(secrets.Passwords)
	maps.Copy(secrets.Passwords, changes)
	maps.DeleteFunc(secrets.Passwords, func(_ string, stored storedPassword) bool { return stored == storedPassword{} })
	if maps.Equal(before, secrets.Passwords) {
		return nil, nil
	}
	data, err := json.Marshal(secrets, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return nil, fault.New(fault.BadArgument, "the password is not UTF-8 text").WithHint("Put it in a variable, and give ${VAR} as the password.")
	}
	return []statefile.File{{Path: s.getSiblingPath(secretsName), Data: append(data, '\n'), Perm: 0o600}}, nil
}

// updateGitignore keeps the secrets file, its temporary copies and the lock file out
// of commits. The nearest .gitignore takes precedence, and within it the last matching line.
func (s *Store) updateGitignore() error {
	path := s.getSiblingPath(".gitignore")
	data, err := s.readFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return toReadError(err)
	}
	text := string(data)
	afterExceptions := text[max(0, strings.LastIndex(text, "\n!")):]
	lines := strings.Split(strings.ReplaceAll(afterExceptions, "\r", ""), "\n")
	for _, pattern := range []string{"/" + secretsName + "*", "/" + filepath.Base(s.getConfigPath()) + ".lock"} {
		if slices.Contains(lines, pattern) {
			continue
		}
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		text += pattern + "\n"
	}
	if text == string(data) {
		return nil
	}
	return statefile.Write(path, []byte(text), 0o644)
}
