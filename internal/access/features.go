package access

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/savedquery"
)

// CheckExport refuses if the caller may not write exports in the current project.
func (s *Scope) CheckExport() error {
	p, err := s.loadPolicy(s.GetProjectDir())
	if err != nil {
		return err
	}
	return p.CheckExport()
}

// HasSavedQueries reports whether the current project has any saved query.
func (s *Scope) HasSavedQueries() bool { return savedquery.Exist(s.GetProjectDir()) }
