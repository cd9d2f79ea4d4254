package scanner_test

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

func TestDevelopmentDatabaseRanking(t *testing.T) {
	const container = "services: {db: {image: postgres, environment: {POSTGRES_DB: container}, ports: ['7:5432']}}"
	const local = "DATABASE_URL=pg://localhost/app"
	for name, test := range map[string]struct {
		files    files
		expected string // the databases that rank highest
	}{
		"development over a custom section": {files{"config/database.yml": "development: {adapter: mysql2, database: app}\nbench: {adapter: mysql2, database: b}"}, "app"},
		"primary over cache":                {files{"config/database.yml": "development: {cache: {adapter: mysql2, database: c}, primary: {adapter: mysql2, database: app}}"}, "app"},
		"DATABASE_URL over database.yml":    {files{".env": local, "config/database.yml": "development: {adapter: mysql2, database: b}"}, "app"},
		"DATABASE_URL over another name":    {files{".env": local + "\nSHOP_DB=pg://localhost/shop"}, "app"},
		".env over a variant":               {files{".env": local, ".env.docker": "DATABASE_URL=pg://localhost/b"}, "app"},
		".envrc over .env":                  {files{".envrc": "export " + local, ".env": "DATABASE_URL=pg://localhost/b"}, "app"},
		"local file over base file":         {files{"config/default.yml": "dsn: pg://localhost/b", "config/local.yml": "dsn: pg://localhost/app"}, "app"},
		"application over container":        {files{".env": local, "compose.yml": container}, "app"},
		"container over deployment":         {files{"deploy/.env": local, "compose.yml": container}, "container"},
		"container over remote variant":     {files{".env.cloud": "DATABASE_URL=pg://far/b", "compose.yml": container}, "container"},
		"container over template":           {files{".env": "DATABASE_URL=pg://<user>@far/b", "compose.yml": container}, "container"},
		"remote never over local":           {files{".env": "DATABASE_URL=pg://far/app", "compose.yml": container}, "app container"},
		"two applications":                  {files{"a/.env": local, "b/config.yml": "dsn: pg://localhost/b"}, "app b"},
		"a subdirectory against the root":   {files{"prisma/.env": local, "config.yml": "dsn: pg://localhost/b"}, "app b"},
		"a file inside over one outside":    {files{".env": "A_DB=/srv/a.db\nB_DB=b.db"}, "b.db"},
		"two variants":                      {files{"application-a.yml": "url: pg://localhost/a", "application-b.yml": "url: pg://localhost/b"}, "a b"},
		"sidecar":                           {files{"compose.yml": strings.Replace(container, "db:", "keycloak-db:", 1)}, ""},
		"container-only host":               {files{".env": "DATABASE_URL=pg://db/app"}, ""},
		"no fallback past a container host": {files{".env": "DATABASE_URL=pg://db/app", "config.yml": "dsn: pg://localhost/b"}, ""},
		"no fallback past a template":       {files{".env": "DATABASE_URL=pg://<user>@far/app", "config.yml": "dsn: pg://localhost/b"}, ""},
		"no fallback past a broken file":    {files{"config/default.yml": "dsn: pg://localhost/b", "config/local.yml": "database: ["}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			best, _ := scan(t, test.files.write(t, t.TempDir()), nil).FindDevelopmentDatabases()
			var databases []string
			for _, found := range best {
				databases = append(databases, found.Connection.Database)
			}
			assert.Equal(t, strings.Join(databases, " "), test.expected)
		})
	}
}
