package command_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// TestFirstQuery is a new user's first minute: one ordinary file, and no other step.
func TestFirstQuery(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		if server.Connection.Host == "" {
			t.Skip("these files describe servers")
		}
		server.Exec(t, "CREATE TABLE greeting (word varchar(10)); INSERT INTO greeting VALUES ('hello')")
		for name, content := range projectFiles(server) {
			t.Run(name, func(t *testing.T) {
				project := t.TempDir()
				assert.NoError(t, os.WriteFile(filepath.Join(project, name), []byte(content), 0o644))
				for _, step := range [][]string{
					{`"word":"hello"`, "query", "SELECT word FROM greeting"},
					{`"canWrite":true,"exact":true`, "doctor", "--connect", "--json"},
				} {
					cmd := exec.CommandContext(t.Context(), "dbcli-mcp", step[1:]...)
					cmd.Dir, cmd.Env = project, []string{"PATH=" + server.Getenv("PATH"), "HOME=" + t.TempDir()}
					if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), step[0]) || strings.Contains(string(out), "s3cr") {
						t.Errorf("%s: %v: %s", step[1], err, out)
					}
				}
			})
		}
	})
}

func projectFiles(server *testdb.Server) map[string]string {
	c := server.Connection
	password := "'" + strings.ReplaceAll(string(c.Password), "'", "''") + "'"
	driver, inner, variables := c.Type, 3306, "MYSQL_PASSWORD: %s\n      MYSQL_DATABASE: %s\n      MYSQL_USER: "+c.Username
	if c.Type == "postgres" {
		driver, inner, variables = "postgresql", 5432, "POSTGRES_PASSWORD: %s\n      POSTGRES_DB: %s\n      POSTGRES_USER: "+c.Username
	}
	return map[string]string{
		".env": "DATABASE_URL=" + server.URL() + "\n",
		"compose.yaml": fmt.Sprintf("services:\n  db:\n    image: %s\n    ports: ['%d:%d']\n    environment:\n      "+variables+"\n",
			c.Type, c.Port, inner, password, c.Database),
		"application.yml": fmt.Sprintf("spring:\n  datasource:\n    url: jdbc:%s://%s:%d/%s\n    username: %s\n    password: %s\n",
			driver, c.Host, c.Port, c.Database, c.Username, password),
	}
}
