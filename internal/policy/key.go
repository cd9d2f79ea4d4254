package policy

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"path/filepath"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

// KeyPrefix starts every key, so that even the start of one can be found in a message.
const KeyPrefix = "dbclikey"

// Key returns the key for a project's hashes. Each project has its own, made
// from one secret in the user's state directory.
func (s *Store) Key(ctx context.Context, projectDir string) (string, error) {
	getenv := s.Getenv
	if getenv == nil {
		getenv = func(string) string { return "" }
	}
	stateDir, err := statefile.Dir(getenv)
	if err != nil {
		return "", err
	}
	path := filepath.Join(stateDir, "hash-key.json")
	load := func() (secret string, err error) {
		err = statefile.Update(ctx, path, 0o600, func(old []byte) (data []byte, err error) {
			secret, data, err = readSecret(path, old)
			return data, err
		})
		return secret, err
	}
	secret, err := s.secret.Get(path, load)
	if err == nil && secret == "" {
		secret, err = load()
	}
	if err != nil {
		return "", fault.New(fault.Policy, "the key for hashed columns cannot be read: %w", err).
			WithHint("Fix that, or set DBCLI_STATE_DIR to a directory outside the project.")
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(projectDir))
	return KeyPrefix + hex.EncodeToString(mac.Sum(nil)[:16]), nil
}

// readSecret returns the secret in a key file, and the file, which is generated if data is nil.
func readSecret(path string, data []byte) (string, []byte, error) {
	stored := struct {
		Version int    `json:"version"`
		Secret  string `json:"secret"`
	}{Version: formatVersion}
	if data == nil {
		stored.Secret = rand.Text()
		data, err := json.Marshal(stored)
		return stored.Secret, data, err
	}
	text, err := textfile.Decode(data)
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err := statefile.CheckVersion(path, stored.Version, formatVersion); err != nil {
		return "", nil, err
	}
	if err != nil || stored.Secret == "" {
		return "", nil, errors.New(path + " is damaged; deleting it changes every hash")
	}
	return stored.Secret, data, nil
}
