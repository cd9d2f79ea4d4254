package mcpserver

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/viewer"
)

// appsExtension is the id of the MCP Apps extension.
const appsExtension = "io.modelcontextprotocol/ui"

// RendersApps reports whether a client declares that it renders MCP Apps. capabilities may be nil.
func RendersApps(capabilities *mcp.ClientCapabilities) bool {
	if capabilities == nil {
		return false
	}
	settings, _ := capabilities.Extensions[appsExtension].(map[string]any)
	mimeTypes, _ := settings["mimeTypes"].([]any)
	return slices.Contains(mimeTypes, any(viewer.MIMEType))
}

type appClientKey struct{}

// WithAppClient marks a request from a client that declared MCP Apps in an earlier
// request, which a stateless server does not remember.
func WithAppClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, appClientKey{}, true)
}

func isAppClient(ctx context.Context, req clientRequest) bool {
	return ctx.Value(appClientKey{}) != nil || RendersApps(req.ClientCapabilities())
}

// buildViewMeta links a tool to the view. Hosts that predate the nested key read the flat one.
func buildViewMeta() mcp.Meta {
	uri := viewer.GetAppURI()
	return mcp.Meta{"ui": map[string]string{"resourceUri": uri}, "ui/resourceUri": uri}
}

func addViewResource(server *mcp.Server) {
	resource := &mcp.Resource{URI: viewer.GetAppURI(), Name: "result view", MIMEType: viewer.MIMEType}
	server.AddResource(resource, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{
			URI: resource.URI, MIMEType: viewer.MIMEType, Text: viewer.GetApp(),
			Meta: mcp.Meta{"ui": map[string]bool{"prefersBorder": true}},
		}}}, nil
	})
}
