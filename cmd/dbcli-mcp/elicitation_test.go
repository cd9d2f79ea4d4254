//nolint:staticcheck // roots are deprecated, but several IDEs name their project in no other way
package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

// connectToTiedProject returns a function that runs a query without connectionId, in a
// project whose two databases tie. answer is nil for a client without elicitation.
func connectToTiedProject(t *testing.T, version string, answer func(message string) (*mcp.ElicitResult, error)) (runQuery func() string) {
	t.Helper()
	options := &mcp.ClientOptions{}
	if answer != nil {
		options.ElicitationHandler = func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return answer(req.Params.Message)
		}
	}
	dir := t.TempDir()
	writeProjectFile(t, dir, ".env", "SHOP_DB=shop.db\nBLOG_DB=blog.db")
	assert.NoError(t, os.WriteFile(filepath.Join(dir, "blog.db"), nil, 0o600))
	client := mcp.NewClient(&mcp.Implementation{Name: "ide"}, options)
	client.AddRoots(&mcp.Root{URI: "file://" + filepath.ToSlash(dir)})
	session := connectSDKClient(t, client, version)
	return func() string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "runSelectQuery", Arguments: map[string]string{"sql": "SELECT 42 AS n"}})
		assert.NoError(t, err)
		return result.Content[0].(*mcp.TextContent).Text
	}
}

func TestUserIsAskedOnceAboutTie(t *testing.T) {
	for action, expected := range map[string][]string{
		"accept":  {"42", `"connection":"sqlite-blog"`},
		"decline": {"NO_CONNECTION", "sqlite-blog", "sqlite-shop"},
	} {
		t.Run(action, func(t *testing.T) {
			forEachProtocolVersion(t, func(t *testing.T, version string) {
				var promptCount atomic.Int32
				runQuery := connectToTiedProject(t, version, func(message string) (*mcp.ElicitResult, error) {
					promptCount.Add(1)
					assert.Contains(t, message, "sqlite-blog (in .env)", "sqlite-shop (in .env)")
					return &mcp.ElicitResult{Action: action, Content: map[string]any{"connection": "sqlite-blog"}}, nil
				})
				assert.Contains(t, runQuery(), expected...)
				assert.Contains(t, runQuery(), expected...)
				assert.Equal(t, promptCount.Load(), 1)
			})
		})
	}
}

func TestTieIsListedWithoutElicitation(t *testing.T) {
	forEachProtocolVersion(t, func(t *testing.T, version string) {
		assert.Contains(t, connectToTiedProject(t, version, nil)(), "NO_CONNECTION", "sqlite-blog", "sqlite-shop")
	})
	fail := func(string) (*mcp.ElicitResult, error) { return nil, errors.New("no window") }
	assert.Contains(t, connectToTiedProject(t, "2025-11-25", fail)(), "NO_CONNECTION", "sqlite-blog", "sqlite-shop")
}
