package query

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"
	"uuid"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// auditFields describe the last statement of a call.
type auditFields struct {
	sql      string
	rowCount int
}

// writeAuditRecord records a call. The record holds no error message, since that
// may quote a value. A call that cannot be recorded fails.
func (s *Service) writeAuditRecord(ctx context.Context, call Call, db *Database, start time.Time, callError error) error {
	if !s.settings.Audit.Enabled(ctx, slog.LevelInfo) {
		return nil
	}
	verdict := "OK"
	if callError != nil {
		verdict = string(fault.From(callError).Code)
	}
	record := slog.NewRecord(start, slog.LevelInfo, "audit", 0)
	record.AddAttrs(
		slog.String("requestId", uuid.NewV4().String()),
		slog.String("caller", cmp.Or(call.Caller, "local")),
		slog.String("tool", call.Tool),
		slog.String("connection", db.ID), // as resolved: a mistyped id may be a URL with a password
		slog.String("sql", db.redactor.MaskText(db.audit.sql)),
		slog.String("verdict", verdict),
		slog.Int("rows", db.audit.rowCount),
		slog.Float64("ms", float64(time.Since(start).Microseconds())/1000),
	)
	if err := s.settings.Audit.Handle(ctx, record); err != nil {
		return fault.New(fault.Internal, "the audit log cannot be written").WithDetail("%v", err).
			WithHint("Free some disk space, or change --audit-log.")
	}
	return nil
}

// truncateAtSecret returns the start of a refused statement, up to the first
// position at which ALTER USER or a call of dblink could hold a password.
func truncateAtSecret(sql string) string {
	const maxBytes, oracleClause = 4096, "identified"
	for i := range sql {
		if i >= maxBytes || strings.ContainsRune(`'"$`, rune(sql[i])) || strings.EqualFold(sql[i:min(i+len(oracleClause), len(sql))], oracleClause) {
			return sql[:i] + "…"
		}
	}
	return sql
}
