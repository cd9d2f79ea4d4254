package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A MissingGrant is a statement for a DBA, and the features that need it. doctor never runs it.
type MissingGrant struct {
	Statement string `json:"statement"`
	Purpose   string `json:"purpose"`
}

func (s *suite) checkGrants(ctx context.Context) (string, error) {
	if len(s.rules.Grants) == 0 {
		return "", skipError("this database has no logins")
	}
	grantee, err := s.db.RunSelfCheckSQL(ctx, s.rules.GranteeQuery)
	if err != nil {
		return "", err
	}
	if len(grantee.Rows) != 1 {
		return "", newMismatchError("the query for the login's name returned %d rows, expected 1", len(grantee.Rows))
	}
	var replacements []string
	for i, column := range grantee.Columns {
		replacements = append(replacements, "{"+strings.ToLower(column)+"}", grantee.Rows[0][i].Text)
	}
	replacer := strings.NewReplacer(replacements...)
	for _, grant := range s.rules.Grants {
		table, err := s.db.RunSelfCheckSQL(ctx, grant.TestQuery)
		if err != nil && !engine.IsServerError(err) {
			return "", err
		}
		if err != nil || len(table.Rows) == 0 {
			grant.Statement = replacer.Replace(grant.Statement)
			s.missingGrants = append(s.missingGrants, grant)
			s.report.MissingGrants = append(s.report.MissingGrants, MissingGrant{grant.Statement, grant.Purpose})
		}
	}
	return fmt.Sprintf("%d missing", len(s.missingGrants)), nil
}
