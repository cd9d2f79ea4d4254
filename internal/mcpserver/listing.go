package mcpserver

import (
	"context"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/tools"
	"github.com/dbcli-mcp/dbcli-mcp/internal/viewer"
)

// A listFilter omits from the lists what this project or this client cannot use.
// An omitted tool can still be called, and then gives its own error.
type listFilter struct {
	scope *access.Scope
	set   tools.Set
	// notifyChange sends notifications/tools/list_changed.
	notifyChange func()

	mu sync.Mutex
	// omitted holds the tools that the project lacked at the last tools/list. It is
	// valid if isListed, which is false once the client has been notified.
	omitted  []string
	isListed bool
}

func (f *listFilter) wrapHandler(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if err != nil {
			return result, err
		}
		switch request := req.(type) {
		case *mcp.ListToolsRequest:
			f.filterTools(result.(*mcp.ListToolsResult), isAppClient(ctx, request))
		case *mcp.ListResourcesRequest:
			if list := result.(*mcp.ListResourcesResult); !isAppClient(ctx, request) {
				list.Resources = slices.DeleteFunc(list.Resources, func(r *mcp.Resource) bool { return r.MIMEType == viewer.MIMEType })
			}
		case *mcp.CallToolRequest: // a call is where a new root or a new file is first seen
			f.notifyIf(func() bool { return !slices.Equal(f.omitted, f.listUnavailable()) })
		case *mcp.RootsListChangedRequest:
			f.notifyIf(func() bool { return true })
		}
		return result, nil
	}
}

func (f *listFilter) listUnavailable() (names []string) {
	for _, tool := range f.set {
		if !tool.IsAvailable(f.scope) {
			names = append(names, tool.Name)
		}
	}
	return names
}

func (f *listFilter) filterTools(list *mcp.ListToolsResult, rendersApps bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.omitted = f.listUnavailable()
	f.isListed = f.scope.Remote == nil // a stateless server has no stream for a notification
	list.CacheScope = privateCacheScope
	list.Tools = slices.DeleteFunc(list.Tools, func(tool *mcp.Tool) bool {
		hasView := tool.Meta["ui"] != nil
		return slices.Contains(f.omitted, tool.Name) || hasView && !rendersApps
	})
}

func (f *listFilter) notifyIf(isStale func() bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isListed && isStale() {
		f.isListed = false
		f.notifyChange()
	}
}
