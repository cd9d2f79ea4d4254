package policy

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

// A different key would change every hash that users have noted.
func TestKeyDependsOnStoredSecretAndProject(t *testing.T) {
	stateDir := t.TempDir()
	writeSettled(t, stateDir, "hash-key.json", `{"version":1,"secret":"STORED"}`)
	store := &Store{Getenv: func(name string) string { return map[string]string{"DBCLI_STATE_DIR": stateDir}[name] }}
	key, err := store.Key(t.Context(), "/project")
	assert.NoError(t, err)
	assert.Equal(t, key, "dbclikeyc1f39f2952fb331ee223c885708c1755")
	otherKey, err := store.Key(t.Context(), "/other")
	assert.NoError(t, err)
	assert.Equal(t, otherKey == key, false)
}
