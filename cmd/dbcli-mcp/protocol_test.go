package main

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
)

var update = flag.Bool("update", false, "rewrite the tool list's snapshot and docs/tools.md")

func assertSnapshot(t *testing.T, path, expected string) {
	t.Helper()
	if *update {
		assert.NoError(t, os.WriteFile(path, []byte(expected), 0o644))
	}
	actual, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(actual), expected); diff != "" {
		t.Errorf("%s is stale; run `make docs`:\n%s", path, diff)
	}
}

// A listedTool has only the schema keywords that every AI client accepts.
type listedTool struct {
	Name, Description string
	Meta              jsontext.Value `json:"_meta"`
	Annotations       struct{ ReadOnlyHint, DestructiveHint, IdempotentHint, OpenWorldHint bool }
	InputSchema       struct {
		Type       string
		Required   []string
		Properties map[string]struct {
			Type, Description string
			Enum              []string
			Items             struct{ Type string }
		}
	}
}

func listTools(t *testing.T, maxBytes int, flags ...string) (jsontext.Value, []listedTool) {
	t.Helper()
	// With a saved query and a client that renders MCP Apps, every tool is listed.
	client := startServer(t, nil, flags...)
	writeProjectFile(t, client.Cmd.Dir, ".mcp/queries/one.sql", "SELECT 1")
	result := client.Request("tools/list", jsontext.Value(`{"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28",
		"io.modelcontextprotocol/clientCapabilities": {"extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}}}}`)).Wait().Result
	if len(result) > maxBytes {
		t.Errorf("tools/list has %d bytes, expected at most %d", len(result), maxBytes)
	}
	var list struct {
		Tools jsontext.Value `json:"tools"`
	}
	assert.NoError(t, json.Unmarshal(result, &list))
	var tools []listedTool
	assert.NoError(t, json.Unmarshal(list.Tools, &tools, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true)))
	return list.Tools, tools
}

func TestToolList(t *testing.T) {
	raw, tools := listTools(t, 8000)
	assert.NoError(t, raw.Indent(jsontext.WithIndent("  ")))
	assertSnapshot(t, "testdata/tools.json", string(raw)+"\n")
	assertSnapshot(t, "../../docs/tools.md", buildToolReference(tools))
	for _, tool := range tools {
		if tool.InputSchema.Properties == nil {
			t.Errorf("%s has no properties, which some clients reject", tool.Name)
		}
	}
	if _, minimal := listTools(t, 1500, "--tools=minimal", "--demo"); len(minimal) != 2 {
		t.Errorf("the minimal set has %d tools", len(minimal))
	}
}

func buildToolReference(tools []listedTool) string {
	var page strings.Builder
	page.WriteString(`# Tools

<!-- Generated from tools/list by ` + "`make docs`" + `. -->

Each tool returns one text block. [Results and errors](results.md) gives their forms, and [the schema page](schema.md) those
of the schema tools. ` + "`connectionId`" + ` is a profile's name, a scan id or a temporary id; without it the
[default connection](connections.md) is used. An unknown argument is an error.

[exportQuery](exports.md), [runSavedQuery](saved-queries.md) and [showResult](charts.md) are listed only where they can be used.
`)
	for _, tool := range tools {
		fmt.Fprintf(&page, "\n## %s\n\n%s", tool.Name, tool.Description)
		if !tool.Annotations.ReadOnlyHint {
			page.WriteString(" It changes dbcli-mcp's own state, never a database.")
		}
		page.WriteString("\n")
		properties := tool.InputSchema.Properties
		if len(properties) > 0 {
			page.WriteString("\n| argument | type | notes |\n|---|---|---|\n")
		}
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			property := properties[name]
			notes := []string{strings.Join(property.Enum, ", "), property.Description}
			if slices.Contains(tool.InputSchema.Required, name) {
				notes = slices.Insert(notes, 0, "Required")
			}
			notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", name, property.Type, strings.Join(notes, ". "))
		}
	}
	return page.String()
}

// connectSDKClient starts the program for client. An empty version means the latest.
func connectSDKClient(t *testing.T, client *mcp.Client, version string, flags ...string) *mcp.ClientSession {
	t.Helper()
	transport := &mcp.CommandTransport{Command: newCommand(t, nil, append(flags, "--stdio")...)}
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	assert.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func TestSessionlessProtocol(t *testing.T) {
	session := connectSDKClient(t, mcp.NewClient(&mcp.Implementation{Name: "test"}, nil), "", "--demo")
	if version := session.InitializeResult().ProtocolVersion; version < "2026-07-28" {
		t.Errorf("the client settled for %s", version)
	}
	for sql, expected := range map[string]string{"SELECT count(*) AS n FROM users": `[{"n":"20"}]`, "DROP TABLE users": "NOT_READ_ONLY"} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "runSelectQuery", Arguments: mcptest.SQL(sql)})
		if err != nil || len(result.Content) != 1 || result.IsError != (expected == "NOT_READ_ONLY") {
			t.Fatalf("%s: got %+v and %v", sql, result, err)
		}
		if text := result.Content[0].(*mcp.TextContent).Text; !strings.Contains(text, expected) {
			t.Errorf("%s: got %s, expected %s", sql, text, expected)
		}
	}
}

func TestProgressIsReportedOnRequest(t *testing.T) {
	notifications := make(chan *mcp.ProgressNotificationParams, 1)
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { notifications <- req.Params },
	})
	params := &mcp.CallToolParams{Name: "listConnections", Arguments: arguments{"check": true}}
	params.SetProgressToken("token")
	_, err := connectSDKClient(t, client, "", "--demo").CallTool(t.Context(), params)
	assert.NoError(t, err)
	assert.WaitUntil(t, "a progress notification arrives", func() bool { return len(notifications) > 0 })
	notification := <-notifications
	assert.Equal(t, []any{notification.ProgressToken, notification.Progress, notification.Total}, []any{"token", 1.0, 1.0})
}

//nolint:staticcheck // roots are deprecated, but several IDEs name their project in no other way
func TestProjectFollowsClientRoot(t *testing.T) {
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		client := mcp.NewClient(&mcp.Implementation{Name: "ide"}, nil)
		session := connectSDKClient(t, client, version)
		for _, database := range []string{"first.db", "second.db"} {
			directory := t.TempDir()
			assert.NoError(t, os.WriteFile(filepath.Join(directory, ".env"), []byte("DATABASE_URL=sqlite:///"+database), 0o600))
			root := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(directory), "/")}
			client.AddRoots(&mcp.Root{URI: root.String()})
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "listConnections"})
			assert.NoError(t, err)
			assert.Contains(t, result.Content[0].(*mcp.TextContent).Text, database)
			client.RemoveRoots(root.String())
		}
	}
}

func TestMissingResourceIsInvalidParams(t *testing.T) {
	c := startServer(t, nil, "--demo")
	for _, uri := range []string{"schema://table/absent", "schema://table/%zz", "schema://absent"} {
		assert.Contains(t, c.Request("resources/read", arguments{"uri": uri}).Wait().Text, `"code":-32602`, `"uri":"`+uri+`"`)
	}
	assert.Contains(t, startServer(t, nil).Request("resources/read", arguments{"uri": "schema://overview"}).Wait().Text, `"code":-32603`, "NO_CONNECTION")
}

func TestResourcesAreNotForSharedCaches(t *testing.T) {
	reply := startServer(t, nil, "--demo").Request("resources/read", map[string]string{"uri": "schema://overview"}).Wait()
	if !bytes.Contains(reply.Result, []byte(`"cacheScope":"private"`)) {
		t.Errorf("got %.200s", reply.Result)
	}
}
