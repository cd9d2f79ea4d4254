package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

const (
	keysVersion = 1
	keyFileHint = "Check --keys-file, and the file's permissions."
	keyPrefix   = "dbcli_" // lets a secret scanner find a leaked key
)

// A Key is a bearer key's metadata.
type Key struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
}

// Expired reports whether the key has expired.
func (k Key) Expired() bool { return !k.Expires.IsZero() && !time.Now().Before(k.Expires) }

type storedKey struct {
	Key
	// A key is at least 128 random bits, so a slow or salted hash would add nothing.
	SHA256 string `json:"sha256"`
}

type keyFile struct {
	Version int         `json:"version"`
	Keys    []storedKey `json:"keys"`
}

// Keys is a file of hashed bearer keys, which need not exist. It is safe for
// concurrent use, also by several processes.
type Keys struct {
	path  string
	cache statefile.Cache[map[string]Key] // by hash
}

// OpenKeys does not read the file yet.
func OpenKeys(path string) *Keys { return &Keys{path: path} }

// Create returns a new key, which cannot be retrieved later. A zero expires means never.
func (k *Keys) Create(ctx context.Context, name string, expires time.Time) (string, error) {
	if !isValidName(name) {
		return "", fault.New(fault.BadArgument, "%w", errBadName).WithHint("Use the person's or the program's name, such as alice.")
	}
	secret := keyPrefix + rand.Text()
	err := k.update(ctx, func(keys []storedKey) ([]storedKey, error) {
		keys = slices.DeleteFunc(keys, func(old storedKey) bool { return old.Name == name && old.Expired() })
		if slices.ContainsFunc(keys, func(old storedKey) bool { return old.Name == name }) {
			return nil, fault.New(fault.BadArgument, "%q already has a key", name).WithHint("Revoke it first, or use another name.")
		}
		return append(keys, storedKey{Key{name, time.Now().UTC().Truncate(time.Second), expires.UTC()}, hashKey(secret)}), nil
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// Revoke removes the key with a name.
func (k *Keys) Revoke(ctx context.Context, name string) error {
	return k.update(ctx, func(keys []storedKey) ([]storedKey, error) {
		kept := slices.DeleteFunc(keys, func(key storedKey) bool { return key.Name == name })
		if len(kept) == len(keys) {
			return nil, fault.New(fault.BadArgument, "%s has no key named %.60q", k.path, name).WithHint("See `dbcli-mcp keys list`.")
		}
		return kept, nil
	})
}

// List returns the keys by name, expired ones too. It is never nil.
func (k *Keys) List() ([]Key, error) {
	byHash, err := k.load()
	keys := make([]Key, 0, len(byHash))
	for _, key := range byHash {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b Key) int { return strings.Compare(a.Name, b.Name) })
	return keys, err
}

// identify looks a key up by its hash, so the time taken says nothing of a stored key.
func (k *Keys) identify(secret string) (Identity, error) {
	byHash, err := k.load()
	if err != nil {
		return Identity{}, newUnavailableError("key file", err)
	}
	sum := hashKey(secret)
	switch key, ok := byHash[sum]; {
	case !ok:
		return Identity{}, newUnauthorizedError("the key is unknown, or was revoked")
	case key.Expired():
		return Identity{}, newUnauthorizedError("the key has expired")
	default:
		return Identity{key.Name, ByKey, sum}, nil
	}
}

func hashKey(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func (k *Keys) load() (map[string]Key, error) {
	return k.cache.Get(k.path, func() (map[string]Key, error) {
		data, err := textfile.Read(k.path)
		if err != nil {
			return nil, statefile.ToUserError(err, keyFileHint)
		}
		keys, err := parseKeys(k.path, data)
		byHash := make(map[string]Key, len(keys))
		for _, key := range keys {
			byHash[key.SHA256] = key.Key
		}
		return byHash, err
	})
}

func (k *Keys) update(ctx context.Context, change func([]storedKey) ([]storedKey, error)) error {
	// A write replaces a link, and a server that reads its target would not see it.
	err := statefile.Update(ctx, statefile.ResolveSymlinks(k.path), 0o600, func(old []byte) ([]byte, error) {
		text, err := textfile.Decode(old)
		if err != nil {
			return nil, err
		}
		keys, err := parseKeys(k.path, text)
		if err != nil {
			return nil, err
		}
		if keys, err = change(keys); err != nil {
			return nil, err
		}
		data, err := json.Marshal(keyFile{keysVersion, keys}, jsontext.WithIndent("  "))
		if len(data) >= textfile.MaxSize {
			return nil, fault.New(fault.TooLarge, "%s is full", k.path).WithHint("Revoke some keys.")
		}
		return append(data, '\n'), err
	})
	return statefile.ToUserError(err, keyFileHint)
}

// parseKeys is strict: ignoring a misspelt "expires" would keep a key valid.
func parseKeys(path string, data []byte) ([]storedKey, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var file keyFile
	err := json.Unmarshal(data, &file, json.MatchCaseInsensitiveNames(true))
	if err := statefile.CheckVersion(path, file.Version, keysVersion); err != nil {
		return nil, err
	}
	strictErr := json.Unmarshal(data, new(keyFile), json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true))
	if err = cmp.Or(err, strictErr, file.validate()); err != nil {
		return nil, fault.New(fault.BadArgument, "%s is not a key file: %.200s", path, err).WithHint("Repair or restore it, or delete it and create the keys again.")
	}
	return file.Keys, nil
}

func (f keyFile) validate() error {
	if f.Version < 1 {
		return errors.New("it has no version")
	}
	for i, key := range f.Keys {
		if !isValidName(key.Name) || len(key.SHA256) != hex.EncodedLen(sha256.Size) {
			return fmt.Errorf("key %d lacks a name or a hash", i+1)
		}
	}
	return nil
}
