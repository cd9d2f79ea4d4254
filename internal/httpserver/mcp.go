package httpserver

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/mcpserver"
)

const (
	mcpPath = "/mcp"
	// sessionHeader carries a random label and stands for no state, so any replica
	// accepts any value. It distinguishes two clients of one caller when they cancel,
	// since their request ids overlap.
	sessionHeader = "Mcp-Session-Id"
	// appSessionPrefix starts the label of a client that renders MCP Apps, so that
	// any replica knows which tools to list. It grants nothing.
	appSessionPrefix = "ui-"
)

// An envelope is the part of a message that cancellation and the session label need.
type envelope struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		RequestID    jsontext.Value `json:"requestId"`
		Capabilities jsontext.Value `json:"capabilities"`
	} `json:"params"`
}

// newMCPHandler passes each message to the SDK. It handles only cancellation
// itself, since a stateless SDK server cannot relate two requests.
func newMCPHandler(settings Settings) http.HandlerFunc {
	getServer := func(r *http.Request) *mcp.Server { return getRequestState(r.Context()).caller.getMCPServer() }
	sdkHandler := mcp.NewStreamableHTTPHandler(getServer, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, Logger: settings.ProtocolLog,
		MaxRequestBodyBytes:        int64(settings.Limits.BodyBytes),
		DisableLocalhostProtection: true, // checkOrigin does this, and knows a proxy's names
	})
	return func(w http.ResponseWriter, r *http.Request) {
		state := getRequestState(r.Context())
		if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != jsonType {
			writeResponse(w, http.StatusUnsupportedMediaType, jsonType, mcpserver.FormatRejection(jsonrpc.CodeInvalidRequest, "Content-Type must be application/json"))
			return
		}
		// This also refuses a batch, which the limits would count as one request. Duplicate
		// names and invalid UTF-8 are left to the tool, whose error names the argument.
		var message envelope
		if json.Unmarshal(state.body, &message, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
			writeResponse(w, http.StatusBadRequest, jsonType, mcpserver.FormatRejection(jsonrpc.CodeParseError, "the body is not one JSON-RPC 2.0 message"))
			return
		}
		session := r.Header.Get(sessionHeader)
		switch message.Method {
		case "initialize":
			w.Header().Set(sessionHeader, newSessionLabel(message.Params.Capabilities))
		case "notifications/cancelled":
			state.caller.activeRequests.cancel(requestKey{session, string(message.Params.RequestID)})
			w.WriteHeader(http.StatusAccepted)
			return
		}
		ctx, unregister := state.caller.activeRequests.register(r.Context(), requestKey{session, string(message.ID)})
		defer unregister()
		state.ctx = ctx

		if strings.HasPrefix(session, appSessionPrefix) {
			r = r.WithContext(mcpserver.WithAppClient(r.Context()))
		}
		r.Body = io.NopCloser(bytes.NewReader(state.body))
		r.Header.Del(sessionHeader)
		r.Header.Set("Accept", "application/json, text/event-stream") // the SDK requires both, though we never stream
		sdkHandler.ServeHTTP(&mcpResponseWriter{ResponseWriter: w, ctx: ctx}, r)
	}
}

func newSessionLabel(encodedCapabilities jsontext.Value) string {
	var capabilities mcp.ClientCapabilities
	if json.Unmarshal(encodedCapabilities, &capabilities) == nil && mcpserver.RendersApps(&capabilities) {
		return appSessionPrefix + rand.Text()
	}
	return rand.Text()
}

// An mcpResponseWriter replaces the response to a cancelled call with an empty 202.
type mcpResponseWriter struct {
	http.ResponseWriter
	ctx         context.Context
	hasHeader   bool
	isCancelled bool
}

func (w *mcpResponseWriter) WriteHeader(status int) {
	if w.hasHeader {
		return
	}
	w.hasHeader = true
	w.isCancelled = errors.Is(context.Cause(w.ctx), errCancelledByClient)
	if w.isCancelled {
		status = http.StatusAccepted
		w.Header().Del("Content-Type")
	}
	prepareResponse(w.ResponseWriter)
	w.ResponseWriter.WriteHeader(status)
}

func (w *mcpResponseWriter) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if w.isCancelled {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

// Unwrap serves [http.ResponseController].
func (w *mcpResponseWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// applyRequestLimits makes a call obey its caller's concurrency limit and end with
// its request. The SDK keeps the values of a request's context, but not its cancellation.
func applyRequestLimits(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		state := getRequestState(ctx)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stop := context.AfterFunc(state.ctx, cancel)
		defer stop()
		if method == "tools/call" || method == "resources/read" {
			failure := state.caller.acquireCallSlot(ctx)
			switch {
			case failure == nil:
				defer state.caller.releaseCallSlot()
			case method == "tools/call":
				return mcpserver.NewFailureResult(failure), nil
			default:
				return nil, failure
			}
		}
		return next(ctx, method, req)
	}
}
