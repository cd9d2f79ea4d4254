package postgres

import "github.com/dbcli-mcp/dbcli-mcp/internal/engine"

// UsesCursor reports whether a session has fallen back to the script without COPY.
func UsesCursor(s engine.Session) bool { return !s.(*session).features.hasCopy }
