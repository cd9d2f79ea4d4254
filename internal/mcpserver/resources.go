package mcpserver

import (
	"context"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/tools"
)

const (
	plainTextType  = "text/plain"
	tableURIPrefix = "schema://table/"
	// privateCacheScope is needed because one URI means a different database to each caller.
	privateCacheScope = "private"
)

// addResources offers the output of getSchema and describeTable for the default
// connection, if set has those tools.
func addResources(server *mcp.Server, scope *access.Scope, set tools.Set) {
	if tool, err := set.Find("getSchema"); err == nil {
		server.AddResource(&mcp.Resource{
			URI: "schema://overview", Name: "overview", Description: "The database's tables, a line each", MIMEType: plainTextType,
		}, func(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			text, failure := tool.Call(ctx, scope, nil)
			return newResourceResult(req.Params.URI, text, failure)
		})
	}
	if tool, err := set.Find("describeTable"); err == nil {
		server.AddResourceTemplate(&mcp.ResourceTemplate{
			URITemplate: tableURIPrefix + "{name}", Name: "table", Description: "One table's columns, keys and indexes", MIMEType: plainTextType,
		}, func(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			name, err := url.PathUnescape(strings.TrimPrefix(req.Params.URI, tableURIPrefix))
			if err != nil {
				return nil, mcp.ResourceNotFoundError(req.Params.URI)
			}
			arguments, err := format.JSON(map[string]string{"table": name})
			if err != nil {
				return nil, err
			}
			text, failure := tool.Call(ctx, scope, []byte(arguments))
			return newResourceResult(req.Params.URI, text, failure)
		})
	}
}

func newResourceResult(uri, text string, failure *fault.Error) (*mcp.ReadResourceResult, error) {
	if failure == nil {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: plainTextType, Text: text}}, CacheScope: privateCacheScope}, nil
	}
	err := &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: strings.TrimSpace(string(failure.Code) + ": " + failure.Error() + ". " + failure.Hint)}
	if failure.Code == fault.BadArgument || failure.Code == fault.Policy { // the table is unknown or hidden
		data, _ := format.JSON(map[string]string{"uri": uri}) // strings always encode
		err.Code, err.Data = jsonrpc.CodeInvalidParams, []byte(data)
	}
	return nil, err
}
