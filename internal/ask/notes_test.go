package ask

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query/querytest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestPromptHoldsRelevantNotes(t *testing.T) {
	server := testdb.SQLite(t)
	server.Exec(t, "CREATE TABLE invoice (total int)")
	project := querytest.NewProject(t, server)
	path := filepath.Join(project.Dir, catalog.NotesFileName)
	assert.NoError(t, os.Mkdir(filepath.Dir(path), 0o700))
	notes := "# Shipping\n" + strings.Repeat("Parcels leave daily.\n", 2000) + "# Revenue\nTotals are in cents. See postgres://app:hunter2@db/shop\n"
	assert.NoError(t, os.WriteFile(path, []byte(notes), 0o600))

	question := Question{Text: "What is our revenue?", UseDatabase: func(use func(*query.Database) error) error { return project.UseDatabase(t.Context(), use) }}
	text, err := question.describeSchema(t.Context())
	assert.NoError(t, err)
	assert.Contains(t, text, "invoice(total", "> Totals are in cents.")
	assert.NotContains(t, text, "hunter2")
	assert.Equal(t, len(text) < notesBudget+200, true)
}
