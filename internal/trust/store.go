package trust

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

// ErrNotApproved is matched by the error for something that awaits approval.
var ErrNotApproved = errors.New("not approved")

const (
	formatVersion   = 1
	permissionsHint = "Check the permissions, or set DBCLI_STATE_DIR to a directory that you can write to."
)

// approvalsFile is the content of trust.json.
type approvalsFile struct {
	Version  int                   `json:"version"`
	Projects map[string][]Approval `json:"projects"`
}

// A Store holds one user's approvals. A project is named by its directory, with
// symbolic links resolved. It is safe for concurrent use.
type Store struct {
	getenv func(string) string
	cache  statefile.Cache[approvalsFile]
}

// Open returns the store in the user's state directory. It reads nothing yet.
func Open(getenv func(string) string) *Store { return &Store{getenv: getenv} }

// Path returns the file that holds the approvals.
func (s *Store) Path() (string, error) {
	dir, err := statefile.Dir(s.getenv)
	return filepath.Join(dir, "trust.json"), err
}

// All returns the approvals of every project. The caller must not change them.
func (s *Store) All() (map[string][]Approval, error) {
	path, err := s.Path()
	if err != nil {
		return nil, nil //nolint:nilerr // with nowhere to keep approvals, there are none
	}
	r, err := s.cache.Get(path, func() (approvalsFile, error) {
		data, err := textfile.Read(path)
		if err != nil {
			return approvalsFile{}, err
		}
		return parse(path, data)
	})
	return r.Projects, statefile.ToUserError(err, permissionsHint)
}

// Pending returns those of required that a project has not been granted.
func (s *Store) Pending(project string, required ...Approval) ([]Approval, error) {
	if len(required) == 0 {
		return nil, nil
	}
	all, err := s.All()
	var pending []Approval
	for _, a := range required {
		if !slices.Contains(all[project], a) && !slices.Contains(pending, a) {
			pending = append(pending, a)
		}
	}
	return pending, err
}

// Refusal is the error for pending approvals. subject names what requires them, such as
// "profile dev".
func Refusal(project, subject string, pending []Approval) *fault.Error {
	actions := make([]string, len(pending))
	for i, a := range pending {
		actions[i] = a.String()
	}
	alternative := "CI and servers start with --trust-project."
	if slices.ContainsFunc(pending, Approval.NeedsPerson) {
		alternative = "--trust-project does not cover this; CI and servers use a --config file outside the project."
	}
	return fault.New(fault.Policy, "%s needs a person's approval to %s", subject, strings.Join(actions, ", and to ")).
		WithCause(ErrNotApproved).
		WithHint("A person must run `dbcli-mcp trust` once, in a terminal in %s; no tool can. %s", project, alternative)
}

// Grant adds approvals to a project's.
func (s *Store) Grant(ctx context.Context, project string, approvals ...Approval) error {
	return s.update(ctx, func(r approvalsFile) {
		for _, a := range approvals {
			if !slices.Contains(r.Projects[project], a) {
				r.Projects[project] = append(r.Projects[project], a)
			}
		}
	})
}

// Revoke withdraws all of a project's approvals, and returns them.
func (s *Store) Revoke(ctx context.Context, project string) (revoked []Approval, err error) {
	err = s.update(ctx, func(r approvalsFile) {
		revoked = r.Projects[project]
		delete(r.Projects, project)
	})
	return revoked, err
}

func (s *Store) update(ctx context.Context, change func(approvalsFile)) error {
	path, err := s.Path()
	if err != nil {
		return err
	}
	err = statefile.Update(ctx, path, 0o600, func(old []byte) ([]byte, error) {
		old, err := textfile.Decode(old)
		if err != nil {
			return nil, err
		}
		r, err := parse(path, old)
		if err != nil {
			return nil, err
		}
		change(r)
		data, err := json.Marshal(r, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
		return append(data, '\n'), err
	})
	return statefile.ToUserError(err, permissionsHint)
}

func parse(path string, data []byte) (approvalsFile, error) {
	r := approvalsFile{Version: formatVersion}
	err := json.Unmarshal(data, &r, json.MatchCaseInsensitiveNames(true))
	// A later format may not fit our types, but its version still does.
	if err := statefile.CheckVersion(path, r.Version, formatVersion); err != nil {
		return approvalsFile{}, err
	}
	if err != nil && len(data) > 0 {
		return approvalsFile{}, fault.New(fault.BadArgument, "%s is damaged: %w", path, err).
			WithHint("Correct it, or delete it and run `dbcli-mcp trust` again.")
	}
	if r.Projects == nil {
		r.Projects = map[string][]Approval{}
	}
	return r, nil
}
