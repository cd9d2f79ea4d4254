package policy

import (
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
	"github.com/dbcli-mcp/dbcli-mcp/internal/trust"
)

// A Store reads the projects' policies, and sees every edit. It is safe for
// concurrent use. The zero Store has no approvals, and nowhere to keep a key.
type Store struct {
	Getenv func(string) string
	// Pending returns those of requested that the project in dir may not do yet.
	Pending func(dir string, requested ...trust.Approval) ([]trust.Approval, error)

	builtIn Policy
	files   sync.Map // of *policyFile, by project directory
	secret  statefile.Cache[string]
}

// Load returns the policy of the project in dir, which may be empty. It waits for
// a file that is being written. A policy stays in force while its file is missing.
func (s *Store) Load(dir string) (*Policy, error) {
	if dir == "" {
		return &s.builtIn, nil
	}
	file, isKnown := s.files.Load(dir)
	if !isKnown {
		file, _ = s.files.LoadOrStore(dir, &policyFile{dir: dir})
	}
	v, err := file.(*policyFile).read()
	switch {
	case err != nil:
		return nil, err
	case v == nil:
		return &s.builtIn, nil
	case v.unapproved == nil:
		return v.approved, nil
	case s.Pending == nil:
		return v.unapproved, nil
	}
	pending, err := s.Pending(dir, trust.Functions(v.approved.functions))
	if len(pending) > 0 {
		return v.unapproved, err
	}
	return v.approved, err
}

// Awaited returns what the policy in dir needs a person to approve.
func (s *Store) Awaited(dir string) ([]trust.Approval, error) {
	p, err := s.Load(dir)
	if err != nil || p.unapproved == nil {
		return nil, err
	}
	return []trust.Approval{trust.Functions(p.awaited)}, nil
}

// A version is a policy as written, and as it applies until its functions are approved.
type version struct{ approved, unapproved *Policy }

func newVersion(dir string, p *Policy) *version {
	if len(p.functions) == 0 {
		return &version{approved: p}
	}
	waiting := *p
	waiting.functions, waiting.awaited = nil, p.functions
	waiting.unapproved = fault.MarkPrivate(trust.Refusal(dir, "the policy", []trust.Approval{trust.Functions(p.functions)}))
	return &version{p, &waiting}
}
