package connection

import (
	"cmp"
	"fmt"

	"github.com/dbcli-mcp/dbcli-mcp/internal/trust"
)

// applyUserPassword gives a connection that has no password the one that the user
// keeps for the engine's own client, as in .pgpass. Unless isTrusted is true that
// needs approval. Until then the connection is used with no password, which its
// server may not require.
func (r *LocalRegistry) applyUserPassword(rec *record, isTrusted bool) {
	if rec.Engine == nil || rec.config.Password != "" || rec.route.PasswordCommand != "" || rec.Err != nil && len(rec.Pending) == 0 {
		return
	}
	find := rec.Engine.Describe().FindUserPassword
	if find == nil {
		return
	}
	password, source := find(rec.config, r.settings.Getenv)
	if password == "" {
		return
	}
	if !isTrusted {
		server := fmt.Sprintf("%s as %s", rec.formatApprovedServer(rec.config), cmp.Or(rec.config.Username, "your own user"))
		pending, err := r.approvals.Pending(rec.workspace.Dir, trust.Approval{Kind: trust.Password, What: source, Server: server})
		if err != nil || len(pending) > 0 {
			rec.Pending, rec.pendingPasswordSource = append(rec.Pending, pending...), source
			rec.Warning = cmp.Or[error](err, trust.Refusal(rec.workspace.Dir, rec.formatName(), pending))
			return
		}
	}
	rec.config.Password = password
}
