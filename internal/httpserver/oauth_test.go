package httpserver_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/auth"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// startFakeIssuer serves an issuer that lists only RS256, as its ID tokens would
// use, and signs access tokens with ES256. An authorization code is the user's name.
func startFakeIssuer(t *testing.T, audience string) (issuerURL string) {
	t.Helper()
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		issuer := "http://" + r.Host
		switch r.URL.Path {
		case "/.well-known/openid-configuration":
			fmt.Fprintf(w, `{"issuer":"%s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","jwks_uri":"%[1]s/keys",`+
				`"response_types_supported":["code"],"code_challenge_methods_supported":["S256"],"id_token_signing_alg_values_supported":["RS256"]}`, issuer)
		case "/keys":
			fmt.Fprintf(w, `{"keys":[%s]}`, must(json.Marshal(jose.JSONWebKey{Key: key.Public()})))
		case "/token":
			claims := fmt.Appendf(nil, `{"iss":%q,"aud":%q,"sub":%q,"exp":%d}`, issuer, audience, r.FormValue("code"), time.Now().Add(time.Hour).Unix())
			fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, must(must(signer.Sign(claims)).CompactSerialize()))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSDKClientLogsInWithOAuth(t *testing.T) {
	f := newFixture(t, testdb.SQLite(t))
	f.oidc = auth.OIDC{Issuer: startFakeIssuer(t, "dbcli"), Audience: "dbcli", Scopes: []string{"database"}}
	f.startServer()
	for _, path := range []string{"/mcp", "/mcp/"} {
		var authorizationURL *url.URL
		handler := must(sdkauth.NewAuthorizationCodeHandler(&sdkauth.AuthorizationCodeHandlerConfig{
			PreregisteredClient: &oauthex.ClientCredentials{ClientID: "ide"},
			RedirectURL:         "http://localhost/callback", // never requested
			AuthorizationCodeFetcher: func(_ context.Context, args *sdkauth.AuthorizationArgs) (*sdkauth.AuthorizationResult, error) {
				authorizationURL = must(url.Parse(args.URL))
				return &sdkauth.AuthorizationResult{Code: "alice", State: authorizationURL.Query().Get("state")}, nil
			},
		}))
		transport := &mcp.StreamableClientTransport{Endpoint: f.url + path, OAuthHandler: handler}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "ide"}, nil).Connect(t.Context(), transport, nil)
		assert.NoError(t, err)
		result := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "whoami"}))
		assert.NoError(t, session.Close())
		assert.Contains(t, result.Content[0].(*mcp.TextContent).Text, `"name":"alice","auth":"oidc"`)
		assert.Contains(t, authorizationURL.String(), f.oidc.Issuer+"/authorize?", "scope=database", "resource="+url.QueryEscape(f.url+path))
	}
}

func TestProtectedResourceMetadata(t *testing.T) {
	const path = "/.well-known/oauth-protected-resource"
	f := newFixture(t, testdb.SQLite(t)).startServer()
	anonymous := user{f, "", t.Context()}
	assert.Equal(t, anonymous.send("GET", path, "").assertContains("401 ").header.Get("WWW-Authenticate"), `Bearer realm="dbcli-mcp"`)

	f.oidc = auth.OIDC{Issuer: startFakeIssuer(t, "dbcli"), Audience: "dbcli"}
	f.endpoint.BehindProxy = true
	f.startServer()
	anonymous.send("GET", path, "", "Host", "db.example.com").assertContains(`"resource":"https://db.example.com"`, `"authorization_servers":["`+f.oidc.Issuer+`"]`)
	anonymous.send("GET", path+"/mcp", "", "Host", "other.test").assertContains("403 ")
	anonymous.send("GET", path+"/../../metrics", "").assertContains("401 ")
	assert.Contains(t, anonymous.send("POST", "/mcp", "", "Host", "db.example.com").header.Get("WWW-Authenticate"), `resource_metadata="https://db.example.com`+path+`/mcp"`)
}
