package mcpserver

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

const handshake = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

// serveLines sends input after the handshake to a server with one tool, named
// run. It returns the lines that follow the handshake's response.
func serveLines(t *testing.T, handler mcp.ToolHandler, input string) []string {
	t.Helper()
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	server.AddTool(&mcp.Tool{Name: "run", InputSchema: map[string]string{"type": "object"}}, handler)
	server.AddReceivingMiddleware(encodeTextOnce)
	var out strings.Builder
	transport := newLineTransport(strings.NewReader(handshake+input), &out)
	_, err := server.Connect(t.Context(), transport, nil)
	assert.NoError(t, err)
	assert.Equal(t, errors.Is(<-transport.ended, io.EOF), true)
	transport.waitForResponses(listRootsTimeout)
	var lines []string
	for line := range strings.Lines(out.String()) {
		if !strings.HasPrefix(line, `{"jsonrpc":"2.0","id":0,`) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

func returnResult(result *mcp.CallToolResult) mcp.ToolHandler {
	return func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return result, nil }
}

const runCall = `{"jsonrpc":"2.0","id":"a\"1","method":"tools/call","params":{"name":"run"}}` + "\n"

func TestCancelledCallGetsNoResponse(t *testing.T) {
	waitForCancel := func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		<-ctx.Done()
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "cancelled"}}}, nil
	}
	lines := serveLines(t, waitForCancel, runCall+`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"a\"1"}}
{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}
{"jsonrpc":"2.0","id":2,"method":"ping"}`)
	assert.Equal(t, lines, []string{`{"jsonrpc":"2.0","id":2,"result":{}}`})
}

func TestInvalidLineGetsErrorResponse(t *testing.T) {
	lines := serveLines(t, returnResult(nil), "not JSON\r\n\n\ufeff"+`{"jsonrpc":"2.0","id":2,"method":"ping"}`+"\r\n")
	assert.Equal(t, lines, []string{
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"the line is not one JSON-RPC 2.0 message"}}`,
		`{"jsonrpc":"2.0","id":2,"result":{}}`,
	})
}

func TestResultEncodingMatchesSDK(t *testing.T) {
	text := &mcp.TextContent{Text: "<\"é\u2028\\\x01\n\xff"}
	for _, result := range []*mcp.CallToolResult{
		{Content: []mcp.Content{text}},
		{Content: []mcp.Content{text}, IsError: true, Meta: mcp.Meta{"key": "value"}},
		{Content: []mcp.Content{text, text}},
		{Content: []mcp.Content{text}, StructuredContent: map[string]int{"rowCount": 1}},
		{Content: []mcp.Content{&mcp.TextContent{Annotations: &mcp.Annotations{Priority: 1}}}},
		{Content: []mcp.Content{&mcp.ImageContent{Data: []byte{1}, MIMEType: "image/png"}}},
		{Content: []mcp.Content{}},
	} {
		encoded, err := result.MarshalJSON()
		assert.NoError(t, err)
		var actual, expected any
		assert.NoError(t, json.Unmarshal([]byte(`{"jsonrpc":"2.0","id":"a\"1","result":`+string(encoded)+"}"), &expected))
		lines := serveLines(t, returnResult(result), runCall)
		assert.Equal(t, len(lines), 1)
		assert.NoError(t, json.Unmarshal([]byte(lines[0]), &actual))
		assert.Equal(t, actual, expected)
	}
}

func FuzzLineTransportRead(f *testing.F) {
	f.Add(runCall + "[]\n{\"id\":1}\n\xff")
	f.Fuzz(func(t *testing.T, input string) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel() // Read then returns at the end of the input
		var out strings.Builder
		transport := newLineTransport(strings.NewReader(input), &out)
		for range strings.Count(input, "\n") + 1 {
			if _, err := transport.Read(ctx); err != nil {
				break
			}
		}
		for line := range strings.Lines(out.String()) {
			assert.Equal(t, jsontext.Value(line).IsValid(), true)
		}
	})
}
