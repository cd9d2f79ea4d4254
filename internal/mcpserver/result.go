package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/tools"
)

// newToolResult has one text block and no structured copy: clients disagree on which the model sees.
func newToolResult(text string, isError bool) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: isError}
}

// NewFailureResult returns the result of a remote call that failed before the tool ran.
func NewFailureResult(failure *fault.Error) *mcp.CallToolResult {
	return newToolResult(tools.EncodeRejection(failure), true)
}

// A textResult is a [mcp.CallToolResult] of one text block. The SDK's own types
// nest MarshalJSON methods, each of which scans the whole text again; for a
// large result that takes longer than the query.
type textResult struct {
	mcp.ResultBase
	Content    [1]textBlock `json:"content"`
	IsError    bool         `json:"isError,omitzero"`
	ResultType string       `json:"resultType,omitempty"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// encodeTextOnce replaces a tool's result with a [textResult] where that loses nothing.
func encodeTextOnce(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		toolResult, ok := result.(*mcp.CallToolResult)
		if err != nil || !ok || len(toolResult.Content) != 1 || toolResult.StructuredContent != nil {
			return result, err
		}
		content, ok := toolResult.Content[0].(*mcp.TextContent)
		if !ok || content.Meta != nil || content.Annotations != nil {
			return result, nil
		}
		replacement := &textResult{Content: [1]textBlock{{"text", content.Text}}, IsError: toolResult.IsError}
		replacement.SetMeta(toolResult.GetMeta())
		if isSessionless(req) {
			replacement.ResultType = "complete"
		}
		return replacement, nil
	}
}

// firstSessionlessVersion is the first protocol version without a handshake.
const firstSessionlessVersion = "2026-07-28"

func isSessionless(req mcp.Request) bool {
	if list, ok := req.(*mcp.ListToolsRequest); ok && list.Params == nil { // a list request may omit them
		return false
	}
	version, _ := req.GetParams().GetMeta()[mcp.MetaKeyProtocolVersion].(string)
	return version >= firstSessionlessVersion
}
