// Package auth says who a remote caller is, and which connections are theirs.
// Its files are read again when they change, so an edit applies to the next request.
package auth

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// The codes of a rejected request.
const (
	Unauthorized fault.Code = "UNAUTHORIZED" // no identity was proved
	Forbidden    fault.Code = "FORBIDDEN"    // the identity or the origin is not allowed
	Unavailable  fault.Code = "UNAVAILABLE"  // the key file or the users file cannot be read
)

// A Mode is a way to prove an identity.
type Mode string

// The modes.
const (
	ByKey   Mode = "key"
	ByOIDC  Mode = "oidc"
	ByProxy Mode = "proxy"
)

const usernameHeader = "X-Client-Username"

// An Identity is a recognised caller. Equal Identities share their state.
type Identity struct {
	Name string
	Mode Mode
	// keyHash keeps a new key from inheriting the connections of a revoked one.
	keyHash string
}

// Settings are what the operator chose.
type Settings struct {
	Modes   []string
	Keys    func() (*Keys, error) // called only for ByKey
	OIDC    OIDC
	Proxies []string // addresses or CIDR ranges
	// UsersFile declares who may use what. Without one, every caller gets Default.
	UsersFile string
	Default   []string
}

// An Authenticator identifies callers. It is safe for concurrent use.
type Authenticator struct {
	keys     *Keys   // nil without ByKey
	issuer   *issuer // nil without ByOIDC
	proxies  []netip.Prefix
	users    *usersFile // nil without a users file
	fallback Grant
}

// NewAuthenticator checks the settings and the files, and fetches the OIDC discovery document.
func NewAuthenticator(ctx context.Context, s Settings) (a *Authenticator, err error) {
	isEnabled, err := s.parseModes()
	if err != nil {
		return nil, err
	}
	a = &Authenticator{fallback: Grant{Profiles: s.Default}}
	if a.proxies, err = parseProxies(s.Proxies); err != nil {
		return nil, err
	}
	if s.UsersFile != "" {
		a.users = &usersFile{path: s.UsersFile}
		if _, err := a.users.load(); err != nil {
			return nil, err
		}
	}
	if isEnabled[ByKey] {
		if a.keys, err = s.Keys(); err != nil {
			return nil, err
		}
		if _, err := a.keys.List(); err != nil {
			return nil, err
		}
	}
	if isEnabled[ByOIDC] {
		if a.issuer, err = discoverIssuer(ctx, s.OIDC); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (s Settings) parseModes() (map[Mode]bool, error) {
	const modes = "Give --auth one or more of key, oidc and proxy, with commas."
	isEnabled := map[Mode]bool{}
	for _, name := range s.Modes {
		mode := Mode(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains([]Mode{ByKey, ByOIDC, ByProxy}, mode) {
			return nil, fault.New(fault.BadArgument, "unknown auth mode %.40q", name).WithHint(modes)
		}
		isEnabled[mode] = true
	}
	switch {
	case len(isEnabled) == 0:
		return nil, fault.New(fault.BadArgument, "there is no auth mode").WithHint(modes)
	case isEnabled[ByProxy] != (len(s.Proxies) > 0):
		return nil, fault.New(fault.BadArgument, "--auth proxy and --trusted-proxy go together").WithHint("Give both, or neither.")
	case isEnabled[ByOIDC] != (s.OIDC.Issuer != "") || isEnabled[ByOIDC] != (s.OIDC.Audience != ""):
		return nil, fault.New(fault.BadArgument, "--auth oidc, --oidc-issuer and --oidc-audience go together").WithHint("Give all three, or none.")
	case isEnabled[ByOIDC] && s.UsersFile == "":
		return nil, fault.New(fault.BadArgument, "--auth oidc needs --users, since an issuer may sign tokens for anyone").
			WithHint("List the users in a file, or grant profiles to everyone in it.")
	}
	return isEnabled, nil
}

func parseProxies(texts []string) (proxies []netip.Prefix, err error) {
	for _, text := range texts {
		text = strings.TrimSpace(text)
		prefix, _ := netip.ParsePrefix(text)
		if address, err := netip.ParseAddr(text); err == nil {
			prefix = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		}
		if !prefix.IsValid() || prefix.Bits() == 0 {
			return nil, fault.New(fault.BadArgument, "--trusted-proxy cannot be %.60q", text).
				WithHint("Give the proxy's own IP address, or a range such as 10.0.3.0/24.")
		}
		proxies = append(proxies, prefix)
	}
	return proxies, nil
}

// Authenticate returns the sender of a request, if that user is allowed.
func (a *Authenticator) Authenticate(r *http.Request) (Identity, error) {
	identity, err := a.identify(r)
	if err != nil {
		return Identity{}, err
	}
	if !isValidName(identity.Name) {
		return Identity{}, newUnauthorizedError("the user's name is empty, too long or not printable")
	}
	_, err = a.GetGrant(identity)
	return identity, err
}

func (a *Authenticator) identify(r *http.Request) (Identity, error) {
	if names := r.Header.Values(usernameHeader); len(names) > 0 && a.isProxy(r.RemoteAddr) {
		if len(names) > 1 { // the proxy added to what its client sent
			return Identity{}, newUnauthorizedError("there is more than one " + usernameHeader)
		}
		return Identity{Name: names[0], Mode: ByProxy}, nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	switch {
	case !strings.EqualFold(scheme, "Bearer") || token == "":
		return Identity{}, newUnauthorizedError("the request proves no identity")
	case a.keys != nil && (a.issuer == nil || strings.HasPrefix(token, keyPrefix)):
		return a.keys.identify(token)
	case a.issuer != nil:
		return a.issuer.identify(r.Context(), token)
	}
	return Identity{}, newUnauthorizedError("this server admits callers only through its proxy")
}

// GetOIDC returns the OIDC settings, if that mode is enabled.
func (a *Authenticator) GetOIDC() (settings OIDC, isEnabled bool) {
	if a.issuer == nil {
		return OIDC{}, false
	}
	return a.issuer.settings, true
}

func (a *Authenticator) isProxy(remoteAddress string) bool {
	peer, err := netip.ParseAddrPort(remoteAddress)
	return err == nil && slices.ContainsFunc(a.proxies, func(p netip.Prefix) bool { return p.Contains(peer.Addr().Unmap()) })
}

// GetGrant returns what a caller may use now. The result must not be changed.
func (a *Authenticator) GetGrant(identity Identity) (Grant, error) {
	if a.users == nil {
		return a.fallback, nil
	}
	users, err := a.users.load()
	if err != nil {
		return Grant{}, newUnavailableError("users file", err)
	}
	grant, ok := users.grant(identity.Name)
	if !ok {
		return Grant{}, fault.New(Forbidden, "%q is not a user of this server", identity.Name).WithHint("Ask the operator to add that name to the users file.")
	}
	return grant, nil
}

func newUnauthorizedError(reason string) *fault.Error {
	return fault.New(Unauthorized, "%s", reason).WithHint("Send Authorization: Bearer with a key from the server's operator, or a current token.")
}

func newUnavailableError(what string, cause error) error {
	return fault.New(Unavailable, "the server cannot read its %s, so it admits nobody", what).
		WithHint("Tell the operator: the cause is in the server's log.").WithDetail("%.500s", cause)
}

// isValidName reports whether text can stand for a user in a log or on a terminal.
func isValidName(text string) bool {
	const maxBytes = 255 // what OIDC allows a subject
	return text != "" && len(text) <= maxBytes && utf8.ValidString(text) && text == strings.TrimSpace(text) &&
		!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

var errBadName = errors.New("a name must be 1 to 255 bytes of printable text, with no space at either end")
