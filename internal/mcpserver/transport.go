package mcpserver

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
)

// maxMessageBytes leaves room for the longest SQL with every character escaped.
const maxMessageBytes = 16 << 20

// A lineTransport carries one JSON-RPC message per line. Unlike the SDK's stdio
// transport, it does not encode a result a second time, it responds to an invalid
// line instead of disconnecting, and it drops the response to a cancelled call on
// every protocol version.
type lineTransport struct {
	in           *cli.Reader
	ended        chan error // receives the first read or write error
	pendingCalls sync.WaitGroup
	cancelledIDs sync.Map // a set of jsonrpc.ID

	writeMu sync.Mutex
	out     io.Writer
}

func newLineTransport(in io.Reader, out io.Writer) *lineTransport {
	return &lineTransport{in: cli.NewReader(in), out: out, ended: make(chan error, 1)}
}

func (t *lineTransport) Connect(context.Context) (mcp.Connection, error) { return t, nil }

func (t *lineTransport) SessionID() string { return "" }

func (t *lineTransport) Close() error { return nil }

func (t *lineTransport) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		line, size, err := t.in.Until('\n', maxMessageBytes)
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		switch {
		case len(line) == 0 && err != nil:
			t.signalEnd(err)
			<-ctx.Done() // returning now would cancel the calls that may still finish
			return nil, err
		case len(line) == 0:
			continue
		case size > maxMessageBytes:
			t.rejectLine(jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is longer than %d MB", maxMessageBytes>>20))
			continue
		}
		// A message refers to its input, and the reader reuses line.
		message, err := jsonrpc.DecodeMessage(bytes.Clone(line))
		if err != nil {
			t.rejectLine(jsonrpc.CodeParseError, "the line is not one JSON-RPC 2.0 message")
			continue
		}
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			t.pendingCalls.Add(1)
		}
		return message, nil
	}
}

// DropResponse is called by the SDK when the client cancels a call that has no response yet.
func (t *lineTransport) DropResponse(id jsonrpc.ID) { t.cancelledIDs.Store(id, nil) }

func (t *lineTransport) Write(_ context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		defer t.pendingCalls.Done()
		if _, isCancelled := t.cancelledIDs.LoadAndDelete(response.ID); isCancelled {
			return nil
		}
	}
	line, err := encodeLine(message)
	if err != nil {
		return err
	}
	return t.writeLine(line)
}

// encodeLine copies a result as it is: the SDK has already encoded it as compact JSON.
func encodeLine(message jsonrpc.Message) ([]byte, error) {
	if response, ok := message.(*jsonrpc.Response); ok && response.Error == nil {
		id, err := json.Marshal(response.ID.Raw())
		return slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), response.Result, []byte("}\n")), err
	}
	encoded, err := jsonrpc.EncodeMessage(message)
	return append(encoded, '\n'), err
}

func (t *lineTransport) rejectLine(code int64, reason string) {
	_ = t.writeLine([]byte(FormatRejection(code, reason) + "\n")) // a failure ends the session
}

// FormatRejection returns the error response to a message whose id is unknown.
func FormatRejection(code int64, reason string) string {
	encoded, _ := json.Marshal(jsonrpc.Error{Code: code, Message: reason}) // reason is one of our constants
	return `{"jsonrpc":"2.0","id":null,"error":` + string(encoded) + "}"
}

func (t *lineTransport) writeLine(line []byte) error {
	t.writeMu.Lock()
	defer t.writeMu.Unlock()
	_, err := t.out.Write(line)
	if err != nil {
		t.signalEnd(err)
	}
	return err
}

func (t *lineTransport) signalEnd(cause error) {
	select {
	case t.ended <- cause:
	default:
	}
}

// waitForResponses must be called only after the input has ended.
func (t *lineTransport) waitForResponses(timeout time.Duration) {
	done := make(chan struct{})
	go func() {
		t.pendingCalls.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(timeout):
	}
}
