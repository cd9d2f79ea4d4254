package access

import (
	"cmp"
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/trust"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// GetProjectDir returns the directory whose policy applies before a connection is chosen.
func (s *Scope) GetProjectDir() string {
	project, _ := s.Connections.GetProject() // with no project there are no connections either
	return project.Dir
}

func (s *Scope) loadPolicy(dir string) (*policy.Policy, error) {
	p, err := s.Queries.Policies().Load(dir)
	return p, fault.MarkPrivate(err)
}

// ListPolicyApprovals returns the approvals that the project's policy still needs.
func (s *Scope) ListPolicyApprovals() ([]trust.Approval, error) {
	return s.Queries.Policies().Awaited(s.GetProjectDir())
}

func (s *Scope) checkCreationAllowed() error {
	p, err := s.loadPolicy(s.GetProjectDir())
	if err != nil {
		return err
	}
	return p.CheckCreating()
}

func (s *Scope) checkConnection(entry connection.Entry) (denial, loadErr error) {
	p, loadErr := s.loadPolicy(cmp.Or(entry.Root, s.GetProjectDir()))
	if loadErr != nil {
		return nil, loadErr
	}
	return p.CheckConnection(entry.ID, entry.Origin), nil
}

// filterListing removes the connections that the policy forbids, and redacts the
// errors of the others. If the policy cannot be loaded, that is each one's error.
func (s *Scope) filterListing(ctx context.Context, listing connection.Listing) connection.Listing {
	entries := listing.Entries
	listing.Entries = nil
	for _, entry := range entries {
		denial, loadErr := s.checkConnection(entry)
		if denial != nil {
			continue
		}
		if err := cmp.Or(entry.Err, loadErr); err != nil {
			entry.Err = s.RedactError(ctx, err)
		}
		listing.Entries = append(listing.Entries, entry)
	}
	if listing.DefaultErr != nil {
		listing.DefaultErr = s.RedactError(ctx, s.hideChoices(listing.DefaultErr))
	}
	return listing
}

// hideChoices replaces a hint that lists connections, if the policy may forbid some of them.
func (s *Scope) hideChoices(err error) error {
	if !fault.Is(err, fault.NoConnection) {
		return err
	}
	if p, loadErr := s.loadPolicy(s.GetProjectDir()); loadErr == nil && !p.LimitsConnections() {
		return err
	}
	return fault.From(err).WithHint("Pass connectionId (--connection in a terminal). listConnections shows those that the policy allows.")
}

// ValidateOffline applies the validator, and the part of the policy that needs no database.
func (s *Scope) ValidateOffline(e engine.Engine, sql string) (*ast.Statement, error) {
	p, err := s.loadPolicy(s.GetProjectDir())
	if err != nil {
		return nil, err
	}
	stmt, err := validator.Parse(e.Describe().Dialect(), sql, p.AllowFunctions())
	if err != nil {
		return nil, p.Explain(err)
	}
	return stmt, masking.CheckNames(p, e, stmt)
}
