package httpserver

import (
	"fmt"
	"net/http"
	"strings"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// metadataPath precedes a resource's own path in the URL of its metadata (RFC 9728).
const metadataPath = "/.well-known/oauth-protected-resource"

// findMetadataHandler returns the handler of a request for OAuth protected-resource
// metadata, or nil for any other request.
func (s *Server) findMetadataHandler(r *http.Request) http.Handler {
	oidc, isEnabled := s.settings.Authenticator.GetOIDC()
	resourcePath, isMetadata := strings.CutPrefix(r.URL.Path, metadataPath)
	if !isEnabled || !isMetadata || resourcePath != "" && !isMCPPath(resourcePath) {
		return nil
	}
	return sdkauth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource:               s.getBaseURL(r) + resourcePath,
		ResourceName:           "dbcli-mcp",
		AuthorizationServers:   []string{oidc.Issuer},
		ScopesSupported:        oidc.Scopes,
		BearerMethodsSupported: []string{"header"},
	})
}

// buildChallenge returns the WWW-Authenticate header of a 401 response.
func (s *Server) buildChallenge(r *http.Request) string {
	const challenge = `Bearer realm="dbcli-mcp"`
	if _, isEnabled := s.settings.Authenticator.GetOIDC(); !isEnabled {
		return challenge
	}
	metadataURL := s.getBaseURL(r) + metadataPath
	if isMCPPath(r.URL.Path) { // a client requires the resource to equal the URL that it called
		metadataURL += r.URL.Path
	}
	return fmt.Sprintf("%s, resource_metadata=%q", challenge, metadataURL)
}

func isMCPPath(path string) bool { return path == mcpPath || path == mcpPath+"/" }

// getBaseURL relies on checkOrigin, which accepts only this server's own names as r.Host.
func (s *Server) getBaseURL(r *http.Request) string {
	if r.TLS != nil || s.settings.IsBehindTLSProxy {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
