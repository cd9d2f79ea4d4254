package httpserver

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/auth"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// An Endpoint says where to listen, and what protects the traffic.
type Endpoint struct {
	Address           string
	CertFile, KeyFile string
	// BehindProxy states that a proxy provides TLS.
	BehindProxy bool
}

// A Listener is an open [Endpoint].
type Listener struct {
	net.Listener
	URL string
	// Names are those that the operator gave this server, in the address or a certificate.
	Names []string
}

// Listen opens the endpoint, unless keys and rows would cross a network in the clear.
func (e Endpoint) Listen(ctx context.Context) (*Listener, error) {
	host, port, err := net.SplitHostPort(e.Address)
	if err != nil {
		return nil, fault.New(fault.BadArgument, "--listen cannot be %.60q", e.Address).WithHint("Give a host and a port, such as 127.0.0.1:8080.")
	}
	config, err := e.loadTLS()
	if err != nil {
		return nil, err
	}
	if config == nil && !e.BehindProxy && !auth.IsLoopback(host) {
		return nil, fault.New(fault.BadArgument, "%s is not a loopback address, so it needs TLS", e.Address).
			WithHint("Give --tls-cert and --tls-key, or --behind-tls-proxy if a proxy in front provides TLS; or listen on 127.0.0.1:%s.", port)
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1" // whatever a resolver would say
	}
	plain, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fault.New(fault.BadArgument, "%w", err).WithHint("Give --listen another address.")
	}
	l := &Listener{Listener: plain, URL: "http://" + plain.Addr().String()}
	if host != "" && net.ParseIP(host) == nil {
		l.Names = []string{host}
	}
	if config != nil {
		l.Listener, l.URL = tls.NewListener(plain, config), "https://"+plain.Addr().String()
		l.Names = append(l.Names, config.Certificates[0].Leaf.DNSNames...)
	}
	return l, nil
}

func (e Endpoint) loadTLS() (*tls.Config, error) {
	if e.CertFile == "" && e.KeyFile == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(e.CertFile, e.KeyFile)
	if err != nil {
		return nil, fault.New(fault.BadArgument, "the TLS certificate: %w", err).WithHint("Give --tls-cert and --tls-key a PEM file each.")
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}

// Serve serves until ctx ends. Running calls then get the grace period to finish,
// and are cancelled after it.
func (s *Server) Serve(ctx context.Context, l net.Listener, grace time.Duration) error {
	server := &http.Server{
		Handler:           s,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       transferTimeout,
		IdleTimeout:       15 * time.Minute, // longer than load balancers keep theirs
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.settings.Log.Handler(), slog.LevelInfo),
	}
	s.connections.attach(server)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	defer server.Close() // ends the context of each request that is left
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		s.settings.Log.WarnContext(ctx, "stopping the calls that are still running")
	}
	return nil
}
