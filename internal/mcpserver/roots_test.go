//nolint:staticcheck // roots are deprecated, but several IDEs name their project in no other way
package mcpserver

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

const lastSessionVersion = "2025-11-25"

type fakeSelector struct{ directories atomic.Value }

func (*fakeSelector) WantsRoots() bool { return true }

func (s *fakeSelector) SetRoots(directories []string) {
	s.directories.Store(filepath.ToSlash(strings.Join(directories, ",")))
}

func connectClient(t *testing.T, server *mcp.Server, client *mcp.Client, version string) *mcp.ClientSession {
	t.Helper()
	serverTransport, clientTransport := mcp.NewInMemoryTransports()
	_, err := server.Connect(t.Context(), serverTransport, nil)
	assert.NoError(t, err)
	session, err := client.Connect(t.Context(), clientTransport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	assert.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// startRootsServer returns a function that calls a tool which takes a second, and
// then returns the selected roots. The function returns the text of any error.
func startRootsServer(t *testing.T, client *mcp.Client, version string) (getProject func() string) {
	t.Helper()
	selector := &fakeSelector{}
	selector.directories.Store("working directory")
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "getProject"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		time.Sleep(time.Second)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: selector.directories.Load().(string)}}}, nil, nil
	})
	FollowRoots(server, selector)
	session := connectClient(t, server, client, version)
	return func() string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "getProject"})
		if err != nil {
			return err.Error()
		}
		return result.Content[0].(*mcp.TextContent).Text
	}
}

// newRootsClient returns a client whose roots/list calls listRoot. It sends no notification.
func newRootsClient(capabilities *mcp.RootCapabilities, listRoot func() (string, error)) *mcp.Client {
	client := mcp.NewClient(&mcp.Implementation{Name: "ide"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{RootsV2: capabilities}})
	client.AddReceivingMiddleware(func(mcp.MethodHandler) mcp.MethodHandler {
		return func(context.Context, string, mcp.Request) (mcp.Result, error) {
			uri, err := listRoot()
			if err != nil {
				return nil, err
			}
			return &mcp.ListRootsResult{Roots: []*mcp.Root{{URI: uri}}}, nil
		}
	})
	return client
}

func forEachVersion(t *testing.T, test func(t *testing.T, version string)) {
	t.Helper()
	for _, version := range []string{lastSessionVersion, firstSessionlessVersion} {
		t.Run(version, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, version) })
		})
	}
}

func TestRootChangeWithoutNotification(t *testing.T) {
	forEachVersion(t, func(t *testing.T, version string) {
		var root atomic.Value
		root.Store("/a")
		getProject := startRootsServer(t, newRootsClient(&mcp.RootCapabilities{}, func() (string, error) { return root.Load().(string), nil }), version)
		projects := make([]string, 4)
		var calls sync.WaitGroup
		for i := range projects {
			calls.Go(func() { projects[i] = getProject() })
		}
		synctest.Wait() // the four calls are now running
		root.Store("/b")
		assert.Equal(t, getProject(), "/b")
		calls.Wait()
		assert.Equal(t, projects, []string{"/a", "/a", "/a", "/a"})
	})
}

func TestRootsAreCachedUntilNotification(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requestCount atomic.Int32
		client := mcp.NewClient(&mcp.Implementation{Name: "ide"}, nil)
		client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				requestCount.Add(1)
				return next(ctx, method, req)
			}
		})
		client.AddRoots(&mcp.Root{URI: "file:///my%20a"})
		getProject := startRootsServer(t, client, lastSessionVersion)
		assert.Equal(t, getProject(), "/my a")
		assert.Equal(t, getProject(), "/my a")
		assert.Equal(t, requestCount.Load(), 1)
		client.RemoveRoots("file:///my%20a")
		client.AddRoots(&mcp.Root{URI: "file:///b"})
		time.Sleep(time.Second) // the SDK may delay the notification
		assert.Equal(t, getProject(), "/b")
	})
}

func TestStaleRootsAreNotUsed(t *testing.T) {
	forEachVersion(t, func(t *testing.T, version string) {
		var requestCount atomic.Int32
		getProject := startRootsServer(t, newRootsClient(&mcp.RootCapabilities{}, func() (string, error) {
			if requestCount.Add(1) == 2 {
				return "", errors.New("cannot list its roots")
			}
			return "/a", nil
		}), version)
		assert.Equal(t, getProject(), "/a")
		assert.Contains(t, getProject(), "list its roots")
		assert.Equal(t, getProject(), "/a")
	})
}

func TestClientWithoutRootsIsNotAsked(t *testing.T) {
	forEachVersion(t, func(t *testing.T, version string) {
		client := newRootsClient(nil, func() (string, error) { return "/a", nil })
		assert.Equal(t, startRootsServer(t, client, version)(), "working directory")
	})
}

func TestClientThatNeverListsRootsIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := newRootsClient(&mcp.RootCapabilities{}, func() (string, error) { return "", errors.New("unsupported") })
		assert.Equal(t, startRootsServer(t, client, lastSessionVersion)(), "working directory")
	})
}

func TestLateRootsServeLaterCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		getProject := startRootsServer(t, newRootsClient(&mcp.RootCapabilities{ListChanged: true}, func() (string, error) {
			time.Sleep(10 * time.Second)
			return "/a", nil
		}), lastSessionVersion)
		assert.Equal(t, getProject(), "working directory")
		time.Sleep(10 * time.Second)
		assert.Equal(t, getProject(), "/a")
	})
}

func TestParseRootURI(t *testing.T) {
	for _, c := range []struct{ goos, uri, expected string }{
		{"linux", "file:///home/me/a%20b", "/home/me/a b"},
		{"linux", "file://localhost/srv/100%/c#", "/srv/100%/c#"},
		{"linux", "/srv/a%20b", "/srv/a%20b"},
		{"linux", "file://elsewhere/srv", "elsewhere/srv"},
		{"windows", "file:///c%3A/Users/me", "c:/Users/me"},
		{"windows", "file://C:/Users/me", "C:/Users/me"},
		{"windows", "file://wsl.localhost/Ubuntu/srv", "//wsl.localhost/Ubuntu/srv"},
	} {
		assert.Equal(t, filepath.ToSlash(parseRootURI(c.uri, c.goos)), c.expected)
	}
}
