package testdb

import (
	"fmt"
	"testing"
)

// The login that [Server.AsSelectOnly] creates.
const (
	SelectOnlyUser     = "select_only"
	SelectOnlyPassword = "s3lect-0nly"
)

// AsSelectOnly returns the same server with a Connection and URL whose login has
// only SELECT, on the tables and views that the superuser has created or will
// create. Exec still runs as the superuser. SQLite has no logins, so its
// Connection is unchanged, and PgBouncer does not accept this login.
func (s *Server) AsSelectOnly(t testing.TB) *Server {
	t.Helper()
	switch s.Connection.Type {
	case "sqlite":
		return s
	case "postgres":
		s.Exec(t, fmt.Sprintf(`SELECT $$CREATE ROLE %[1]s LOGIN PASSWORD '%[2]s'$$ WHERE to_regrole('%[1]s') IS NULL \gexec
SELECT format('GRANT USAGE ON SCHEMA %%1$I TO %[1]s; GRANT SELECT ON ALL TABLES IN SCHEMA %%1$I TO %[1]s', nspname)
FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)' \gexec
ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO %[1]s;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO %[1]s;`, SelectOnlyUser, SelectOnlyPassword))
	default:
		s.Exec(t, fmt.Sprintf("CREATE USER IF NOT EXISTS %[1]s IDENTIFIED BY '%[2]s'; GRANT SELECT ON %[3]s.* TO %[1]s",
			SelectOnlyUser, SelectOnlyPassword, Database))
	}
	restricted := *s
	restricted.Connection.Username = SelectOnlyUser
	restricted.Connection.Password = SelectOnlyPassword
	return &restricted
}
