package postgres

import (
	"context"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

func TestSecretsInSettings(t *testing.T) {
	const (
		unasked = `SHOW work_mem
			SHOW TIME ZONE
			SELECT current_setting('work_mem'), current_setting('port', true)
			SELECT name, unit FROM pg_settings`
		narrow = `SHOW archive_command
			SELECT current_setting('app.tenant', true)
			SELECT * FROM pg_settings WHERE name LIKE '%mem%' OR name = ANY (ARRAY['port']) ORDER BY setting LIMIT 5
			SELECT s.setting FROM pg_catalog.pg_settings AS s /* a */ WHERE s.name IN ('port') -- b`
		// The last pass over replies masks the password in these.
		masked = `SHOW ALL
			SHOW Primary_Conninfo
			SHOW "primary_conninfo"
			SELECT current_setting('PRIMARY_CONNINFO')
			SELECT current_setting('primary_' || 'conninfo')
			SELECT current_setting(E'primary_conninf\157')
			TABLE pg_settings
			SELECT reset_val FROM pg_settings WHERE name = 'port' OR name ~ 'conn'
			SELECT setting FROM pg_settings WHERE name = 'port' OR random() < 0.001
			SELECT * FROM pg_settings`
		revealing = `SELECT upper(current_setting('primary_conninfo'))
			SELECT current_setting(E'primary_conninf\157')::int
			SELECT reverse(c) FROM (SELECT current_setting('primary_' || 'conninfo') c) q
			SELECT ('primary_conninfo'::text).current_setting
			SELECT f.current_setting FROM lower('primary_conninfo') f
			SELECT * FROM pg_show_all_settings()
			SELECT s FROM pg_settings s
			SELECT s.to_json FROM pg_settings s
			SELECT unit FROM pg_settings s (name, unit)
			SELECT name FROM pg_settings WHERE name = 'port' AND setting::int = 1
			SELECT 1 FROM (SELECT * FROM pg_settings WHERE name = 'port') s WHERE setting::int = 1
			SELECT 1 FROM pg_settings WHERE name = 'port' GROUP BY setting HAVING setting::int = 1
			SELECT 1 FROM pg_settings NATURAL JOIN (SELECT 'a' AS setting) guess`
	)
	for _, start := range []testdb.Starter{testdb.OldPostgres, testdb.NewPostgres} {
		server := start(t)
		check := func(queries string, looksUp, passes bool) {
			t.Helper()
			session := enginetest.Open(t, Engine{}, server.Connection, server.Clients())
			for sql := range strings.Lines(queries) {
				stmt, err := validator.Parse(descriptor().Dialect(), sql, nil)
				if err != nil {
					t.Fatal(err)
				}
				lookedUp := false
				err = Engine{}.CheckStatement(t.Context(), func(ctx context.Context, sql string) (*result.Table, error) {
					lookedUp = true
					return enginetest.Querier(session)(ctx, sql)
				}, stmt)
				if lookedUp != looksUp || passes && err != nil || !passes && !fault.Is(err, fault.NotReadOnly) {
					t.Errorf("%s: looked up: %v, error: %v", stmt.SQL, lookedUp, err)
				}
			}
		}
		check(revealing, true, true) // there is nothing to reveal yet

		server.Exec(t, `ALTER SYSTEM SET primary_conninfo = 'user=copier password=secret'; CHECKPOINT`)
		server.Stop()
		server.Start(t)
		check(unasked, false, true)
		check(narrow, true, true)
		check(masked, true, true)
		check(revealing, true, false)
	}
}
