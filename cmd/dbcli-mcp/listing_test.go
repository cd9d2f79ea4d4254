//nolint:staticcheck // roots are deprecated, but several IDEs name their project in no other way
package main

import (
	"context"
	"encoding/json/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/viewer"
)

func forEachProtocolVersion(t *testing.T, test func(t *testing.T, version string)) {
	t.Helper()
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

// listConditionalTools returns those of the listed tools that depend on the project or the client.
func listConditionalTools(t *testing.T, session *mcp.ClientSession) string {
	t.Helper()
	list, err := session.ListTools(t.Context(), nil)
	assert.NoError(t, err)
	var names []string
	for _, tool := range list.Tools {
		if slices.Contains([]string{"exportQuery", "runSavedQuery", "showResult"}, tool.Name) {
			names = append(names, tool.Name)
		}
	}
	return strings.Join(names, " ")
}

func writeProjectFile(t *testing.T, dir, fileName, content string) {
	t.Helper()
	path := filepath.Join(dir, fileName)
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func newProjectRoot(t *testing.T, fileName, content string) *mcp.Root {
	t.Helper()
	dir := t.TempDir()
	writeProjectFile(t, dir, fileName, content)
	return &mcp.Root{URI: (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}).String()}
}

func TestListedToolsFollowRoots(t *testing.T) {
	forEachProtocolVersion(t, func(t *testing.T, version string) {
		var isStale atomic.Bool
		client := mcp.NewClient(&mcp.Implementation{Name: "ide"}, &mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { isStale.Store(true) },
		})
		withQueries := newProjectRoot(t, ".mcp/queries/one.sql", "SELECT 1")
		client.AddRoots(withQueries)
		session := connectSDKClient(t, client, version, "--demo")
		waitForNotification := func() {
			_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "listConnections"})
			assert.NoError(t, err)
			assert.WaitUntil(t, "the list changes", func() bool { return isStale.Swap(false) })
		}
		if version >= "2026-07-28" { // this version sends its roots only with a call
			assert.Equal(t, listConditionalTools(t, session), "exportQuery")
			waitForNotification()
		}
		assert.Equal(t, listConditionalTools(t, session), "exportQuery runSavedQuery")

		client.AddRoots(newProjectRoot(t, ".mcp/dbcli.policy.yaml", "exports: false"))
		client.RemoveRoots(withQueries.URI)
		waitForNotification()
		assert.Equal(t, listConditionalTools(t, session), "")
	})
}

func TestShowResult(t *testing.T) {
	forEachProtocolVersion(t, func(t *testing.T, version string) {
		capabilities := &mcp.ClientCapabilities{}
		capabilities.AddExtension("io.modelcontextprotocol/ui", map[string]any{"mimeTypes": []string{viewer.MIMEType}})
		session := connectSDKClient(t, mcp.NewClient(&mcp.Implementation{Name: "ide"}, &mcp.ClientOptions{Capabilities: capabilities}), version, "--demo")
		assert.Equal(t, listConditionalTools(t, session), "exportQuery showResult")

		page, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: viewer.GetAppURI()})
		assert.NoError(t, err)
		assert.Equal(t, page.Contents[0].Text, viewer.GetApp())

		reply, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "showResult", Arguments: map[string]string{
			"sql": "SELECT a.id, a.password_hash FROM users a, users b LIMIT 20000", "chart": "bar", "title": "Users",
		}})
		assert.NoError(t, err)
		text := reply.Content[0].(*mcp.TextContent).Text
		assert.Contains(t, text, `"columns":["id","password_hash"]`, `"masked":`)
		encoded, err := json.Marshal(reply.Meta[viewer.MetaKey])
		assert.NoError(t, err)
		var data viewer.Data
		assert.NoError(t, json.Unmarshal(encoded, &data))
		assert.NotContains(t, string(encoded), "$2b$")
		if len(data.Rows) < 400 || len(text) > 600 || reply.StructuredContent != nil || data.Chart != "bar" || data.Title != "Users" {
			t.Fatalf("the view %q has %d rows, and the text is %s", data.Title, len(data.Rows), text)
		}
	})
}

func TestExportProgress(t *testing.T) {
	var message atomic.Value
	client := mcp.NewClient(&mcp.Implementation{Name: "ide"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { message.Store(req.Params.Message) },
	})
	session := connectSDKClient(t, client, "2025-11-25", "--demo")
	params := &mcp.CallToolParams{Name: "exportQuery", Arguments: map[string]string{
		"sql": "WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s) SELECT n FROM s WHERE n <= 10",
	}}
	params.SetProgressToken("export")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = session.CallTool(ctx, params) }() // it runs until it is cancelled
	assert.WaitUntil(t, "a notification counts rows", func() bool {
		text, _ := message.Load().(string)
		return strings.Contains(text, " rows, 0.0 MB, ") && !strings.HasPrefix(text, "0 ")
	})
}
