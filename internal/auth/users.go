package auth

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

const usersVersion = 1

// A Grant is what a user has: the ids of connections, and memberships.
type Grant struct {
	Profiles      []string `yaml:"profiles"`
	Organisations []string `yaml:"organisations"`
}

type organisation struct {
	Profiles []string `yaml:"profiles"`
}

// users is the content of a users file. Once parsed, each grant has all that
// its user gets.
type users struct {
	Version       int                     `yaml:"version"`
	Everyone      *organisation           `yaml:"everyone"`
	Organisations map[string]organisation `yaml:"organisations"`
	Users         map[string]Grant        `yaml:"users"`
}

func (u *users) grant(name string) (Grant, bool) {
	if grant, ok := u.Users[name]; ok || u.Everyone == nil {
		return grant, ok
	}
	return Grant{Profiles: u.Everyone.Profiles}, true
}

type usersFile struct {
	path  string
	cache statefile.Cache[*users]
}

func (f *usersFile) load() (*users, error) {
	u, err := f.cache.Get(f.path, func() (*users, error) {
		data, err := textfile.Read(f.path)
		if err != nil {
			return nil, err
		}
		return parseUsers(f.path, data)
	})
	if u == nil && err == nil {
		err = fault.New(fault.BadArgument, "the users file %s does not exist", f.path).WithHint("Check --users.")
	}
	return u, statefile.ToUserError(err, "Check --users, and the file's permissions.")
}

func parseUsers(path string, data []byte) (*users, error) {
	u := &users{}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	err := decoder.Decode(u)
	if err := statefile.CheckVersion(path, u.Version, usersVersion); err != nil {
		return nil, err
	}
	switch {
	case errors.Is(err, io.EOF):
		err = errors.New("it is empty")
	case err != nil:
		err = describeYAML(err)
	case hasMore(decoder):
		err = errors.New("it holds more than one YAML document")
	default:
		err = u.resolve()
	}
	if err != nil {
		return nil, fault.New(fault.BadArgument, "%s: %.300s", path, err).
			WithHint("Its keys are version, users, organisations and everyone. Each grant has a list of profiles, and a user's may have a list of organisations.")
	}
	return u, nil
}

// hasMore reports whether anything but empty documents is left.
func hasMore(decoder *yaml.Decoder) bool {
	for {
		var next any
		if err := decoder.Decode(&next); err != nil || next != nil {
			return !errors.Is(err, io.EOF)
		}
	}
}

// describeYAML gives the first fault, without the names of Go's types.
func describeYAML(err error) error {
	text := regexp.MustCompile(`field (.*) not found in type .*`).ReplaceAllString(textfile.YAMLError(err).Error(), "unknown key $1")
	text = regexp.MustCompile(`into (map|auth).*`).ReplaceAllString(text, "where names and values belong")
	return errors.New(strings.NewReplacer("cannot construct !!", "found ", "into []string", "where a [list] belongs", "into int", "where a number without quotes belongs").Replace(text))
}

func (u *users) resolve() (err error) {
	var common []string
	if u.Everyone != nil {
		if u.Everyone.Profiles, err = distinct(u.Everyone.Profiles); err != nil {
			return fmt.Errorf("everyone: %w", err)
		}
		common = u.Everyone.Profiles
	}
	for name, grant := range u.Users {
		if !isValidName(name) {
			return fmt.Errorf("user %.60q: %w", name, errBadName)
		}
		profiles := slices.Concat(grant.Profiles, common)
		for _, member := range grant.Organisations {
			o, ok := u.Organisations[member]
			if !ok {
				return fmt.Errorf("user %q is in the organisation %.60q, which is not declared", name, member)
			}
			profiles = append(profiles, o.Profiles...)
		}
		if grant.Profiles, err = distinct(profiles); err != nil {
			return fmt.Errorf("a profile of user %q: %w", name, err)
		}
		u.Users[name] = grant
	}
	return nil
}

// distinct refuses an empty id, which would stand for the operator's default.
func distinct(ids []string) ([]string, error) {
	if slices.ContainsFunc(ids, func(id string) bool { return !isValidName(id) }) {
		return nil, errBadName
	}
	slices.Sort(ids)
	return slices.Clone(slices.Compact(ids)), nil
}
