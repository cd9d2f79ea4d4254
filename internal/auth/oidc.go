package auth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// signingKeysTTL bounds how long a key that the issuer withdrew is still accepted.
const signingKeysTTL = time.Hour

// OIDC says whose tokens are accepted.
type OIDC struct {
	Issuer, Audience string
	// Claim is the one that holds the user's name. Empty is "sub".
	Claim string
	// Scopes are what a client should request from the issuer. They are published, and not checked.
	Scopes []string
}

type issuer struct {
	settings OIDC
	provider *oidc.Provider
	client   *http.Client

	mu       sync.Mutex
	verifier *oidc.IDTokenVerifier
	renewAt  time.Time
}

func discoverIssuer(ctx context.Context, settings OIDC) (*issuer, error) {
	// A token with an unknown signature makes the library fetch the keys again,
	// and anyone can send one.
	client := &http.Client{Timeout: 10 * time.Second, Transport: issuerTransport{rate.NewLimiter(rate.Every(time.Second), 10)}}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, client), settings.Issuer)
	if err != nil {
		return nil, fault.New(fault.BadArgument, "--oidc-issuer: %.400s", err).WithHint("Give the https URL that the tokens' iss claim holds, exactly.")
	}
	return &issuer{settings: settings, provider: provider, client: client}, nil
}

func (i *issuer) identify(ctx context.Context, raw string) (Identity, error) {
	token, err := i.getVerifier().Verify(ctx, raw)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return Identity{}, newUnauthorizedError("the token has expired")
	}
	var claims map[string]any // the operator chooses which one counts
	if err == nil {
		err = token.Claims(&claims)
	}
	if err != nil {
		return Identity{}, newUnauthorizedError("the token is not one that this server's issuer signed for it").WithDetail("%.500s", err)
	}
	claim := cmp.Or(i.settings.Claim, "sub")
	name, ok := claims[claim].(string)
	if !ok {
		return Identity{}, newUnauthorizedError("the token has no " + claim + " claim")
	}
	// Many issuers let a user type any address. Some write the flag as text.
	if verified := claims["email_verified"]; claim == "email" && verified != true && verified != "true" {
		return Identity{}, newUnauthorizedError("the token's email is not verified")
	}
	return Identity{Name: name, Mode: ByOIDC}, nil
}

func (i *issuer) getVerifier() *oidc.IDTokenVerifier {
	i.mu.Lock()
	defer i.mu.Unlock()
	if now := time.Now(); now.After(i.renewAt) {
		i.verifier = i.provider.VerifierContext(oidc.ClientContext(context.Background(), i.client), &oidc.Config{
			ClientID: i.settings.Audience,
			// Discovery lists the algorithms of ID tokens, and access tokens may use another.
			// Every asymmetric one is safe: the issuer's published key must verify it.
			SupportedSigningAlgs: []string{oidc.RS256, oidc.RS384, oidc.RS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.EdDSA},
		})
		i.renewAt = now.Add(signingKeysTTL)
	}
	return i.verifier
}

// An issuerTransport limits the request rate, and refuses plaintext HTTP off loopback.
type issuerTransport struct{ limiter *rate.Limiter }

func (t issuerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != "https" && !IsLoopback(r.URL.Hostname()) {
		return nil, errors.New("an issuer needs https, except on loopback")
	}
	if err := t.limiter.Wait(r.Context()); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(r)
}

// IsLoopback reports whether a host is this machine by its spelling alone.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}
