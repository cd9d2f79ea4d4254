// Package httpserver offers the tools to a team: MCP at /mcp and REST at
// /v1/tools. A call that names a profile depends on no earlier request.
package httpserver

import (
	"context"
	"log/slog"
	"net/http"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/auth"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/tools"
)

// Settings configure a [Server].
type Settings struct {
	// Scope is the operator's own. Each caller gets a narrower one.
	Scope *access.Scope
	// Tools may hold local ones, which are left out.
	Tools         tools.Set
	Authenticator *auth.Authenticator
	// Connections holds the connections that can be granted to callers.
	Connections    *connection.LocalRegistry
	TemporaryHosts []engine.HostPort
	// AllowedHosts are the names of this server, beyond its address and localhost.
	AllowedHosts []string
	// IsBehindTLSProxy means that clients use https although requests arrive in plaintext.
	IsBehindTLSProxy bool
	Limits           Limits

	Log, Audit, ProtocolLog *slog.Logger
}

// Limits bound each caller.
type Limits struct {
	BodyBytes  int
	PerSecond  int
	Concurrent int
}

func (l Limits) validate() error {
	for _, limit := range []struct {
		flag  string
		value int
	}{{"--max-body", l.BodyBytes}, {"--rate", l.PerSecond}, {"--max-concurrent", l.Concurrent}} {
		if limit.value < 1 {
			return fault.New(fault.BadArgument, "%s must be at least 1, got %d", limit.flag, limit.value).WithHint("Omit it for the default.")
		}
	}
	return nil
}

// A Server is an [http.Handler] that authenticates callers and runs their calls.
type Server struct {
	settings     Settings
	tools        tools.Set
	routes       *http.ServeMux
	callers      callerTable
	connections  *connectionLimiter
	uploadBudget *semaphore.Weighted
	metrics      *metrics
	// Two limiters, so that a flood of rejections cannot hide a broken file in the log.
	rejectionLogLimiter, outageLogLimiter *rate.Limiter
}

// New returns a Server, which must be closed.
func New(settings Settings) (*Server, error) {
	if err := settings.Limits.validate(); err != nil {
		return nil, err
	}
	s := &Server{
		settings:            settings,
		tools:               settings.Tools.ForRemoteCallers(),
		routes:              http.NewServeMux(),
		connections:         newConnectionLimiter(getMaxConnections()),
		uploadBudget:        newUploadBudget(settings.Limits, maxLargeBodies),
		metrics:             newMetrics(),
		rejectionLogLimiter: rate.NewLimiter(1, 20),
		outageLogLimiter:    rate.NewLimiter(1, 20),
	}
	document, err := buildOpenAPI(s.tools, settings.Scope.Version)
	if err != nil {
		return nil, err
	}
	serveOpenAPI := func(w http.ResponseWriter, _ *http.Request) { writeResponse(w, http.StatusOK, jsonType, document) }
	serveMCP := newMCPHandler(settings)
	s.routes.HandleFunc("POST "+mcpPath, serveMCP)
	s.routes.HandleFunc("POST "+mcpPath+"/{$}", serveMCP)
	s.routes.HandleFunc("POST /v1/tools/{name}", s.serveTool)
	s.routes.HandleFunc("GET /openapi.json", serveOpenAPI)
	s.routes.HandleFunc("GET /v1/openapi.json", serveOpenAPI)
	s.routes.HandleFunc("GET /metrics", s.serveMetrics)
	return s, nil
}

// A requestState belongs to one request of an authenticated caller.
type requestState struct {
	caller *caller
	body   []byte
	// ctx of an MCP request ends when the client disconnects or cancels it.
	ctx context.Context
}

type requestStateKey struct{}

func getRequestState(ctx context.Context) *requestState {
	return ctx.Value(requestStateKey{}).(*requestState)
}

// ServeHTTP checks the origin, the identity and the caller's limits before it routes a request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := s.serveRequest(w, r); err != nil {
		s.rejectRequest(w, r, fault.From(err))
	}
}

func (s *Server) serveRequest(w http.ResponseWriter, r *http.Request) error {
	if err := s.checkOrigin(r); err != nil {
		return err
	}
	if r.URL.Path == "/healthz" {
		writeResponse(w, http.StatusOK, jsonType, `{"status":"ok"}`)
		return nil
	}
	if handler := s.findMetadataHandler(r); handler != nil {
		handler.ServeHTTP(w, r)
		return nil
	}
	identity, err := s.settings.Authenticator.Authenticate(r)
	if err != nil {
		return err
	}
	c, err := s.callers.acquire(identity, s.newCaller)
	if err != nil {
		return err
	}
	defer s.callers.release(c)
	if err := c.waitForRateLimit(r.Context()); err != nil {
		return err
	}
	body, releaseBody, err := s.readBody(w, r, c)
	if err != nil {
		return err
	}
	defer releaseBody()
	s.connections.markBusy(r.Context())
	s.routes.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestStateKey{}, &requestState{caller: c, body: body})))
	return nil
}

// rejectRequest sends the caller the public part of failure, and logs all of it.
func (s *Server) rejectRequest(w http.ResponseWriter, r *http.Request, failure *fault.Error) {
	level, limiter := slog.LevelWarn, s.rejectionLogLimiter
	switch failure.Code {
	case auth.Unavailable, fault.Internal:
		level, limiter = slog.LevelError, s.outageLogLimiter
	case auth.Unauthorized:
		w.Header().Set("WWW-Authenticate", s.buildChallenge(r))
	}
	if limiter.Allow() {
		s.settings.Log.Log(r.Context(), level, "request rejected", "from", r.RemoteAddr, "error", failure.Error())
	}
	s.metrics.countRejection(failure.Code)
	writeFailure(w, failure.Code, tools.EncodeRejection(failure))
}
