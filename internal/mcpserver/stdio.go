package mcpserver

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// drainTimeout is how long calls may still finish after the input ends, so that
// requests piped in from a file get their responses.
const drainTimeout = 500 * time.Millisecond

// ServeStdio serves one client until its input ends or ctx does. Calls may still
// be running when it returns.
func ServeStdio(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer) error {
	transport := newLineTransport(in, out)
	if _, err := server.Connect(ctx, transport, nil); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-transport.ended:
		if !errors.Is(err, io.EOF) {
			return err
		}
		transport.waitForResponses(drainTimeout)
		return nil
	}
}
