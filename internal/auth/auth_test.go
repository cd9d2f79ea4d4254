package auth

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	assert.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func newKeySettings(t *testing.T) (Settings, *Keys) {
	path := filepath.Join(t.TempDir(), "state", "keys.json")
	return Settings{Modes: []string{"key"}, Keys: func() (*Keys, error) { return OpenKeys(path), nil }}, OpenKeys(path)
}

// authenticate returns the caller's name, or the code of the refusal.
func authenticate(g *Authenticator, from, token string, usernames ...string) string {
	r := &http.Request{RemoteAddr: from, Header: http.Header{"Authorization": {"bearer " + token}, usernameHeader: usernames}}
	identity, err := g.Authenticate(r)
	if err != nil {
		return string(fault.From(err).Code)
	}
	return identity.Name
}

func TestAPIKeyLifecycle(t *testing.T) {
	settings, keys := newKeySettings(t)
	authenticator := must(NewAuthenticator(t.Context(), settings))
	assert.Equal(t, authenticate(authenticator, "", ""), "UNAUTHORIZED")
	alice := must(keys.Create(t.Context(), "alice", time.Now().Add(time.Hour)))
	assert.Equal(t, authenticate(authenticator, "", alice), "alice")
	assert.Equal(t, authenticate(authenticator, "", alice+"A"), "UNAUTHORIZED")
	assert.Equal(t, authenticate(authenticator, "", hashKey(alice)), "UNAUTHORIZED")
	assert.Equal(t, authenticate(authenticator, "", must(keys.Create(t.Context(), "bob", time.Now()))), "UNAUTHORIZED")
	assert.Equal(t, authenticate(authenticator, "", must(keys.Create(t.Context(), "bob", time.Time{}))), "bob")
	for _, name := range []string{"alice", "", "a\nb", "a\u202eb", " a"} {
		if _, err := keys.Create(t.Context(), name, time.Time{}); err == nil {
			t.Errorf("made a key for %q", name)
		}
	}

	stored := string(must(os.ReadFile(keys.path)))
	if mode := must(os.Stat(keys.path)).Mode(); strings.Contains(stored, alice[len(keyPrefix):]) || mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("stored with mode %v: %s", mode, stored)
	}
	for _, broken := range []string{stored[:len(stored)/2], strings.Replace(stored, "expires", "expiry", 1), `{"version": 2}`, `{}`} {
		writeFile(t, keys.path, broken)
		assert.Equal(t, authenticate(authenticator, "", alice), "UNAVAILABLE")
		if _, err := keys.Create(t.Context(), "carol", time.Time{}); err == nil || string(must(os.ReadFile(keys.path))) != broken {
			t.Errorf("overwrote %s", broken)
		}
	}
	writeFile(t, keys.path, "\ufeff"+strings.ReplaceAll(stored, "\n", "\r\n"))
	assert.Equal(t, authenticate(authenticator, "", alice), "alice")

	if err := keys.Revoke(t.Context(), "alice"); err != nil || keys.Revoke(t.Context(), "alice") == nil {
		t.Errorf("revoking once should work, and twice not: %v", err)
	}
	assert.Equal(t, authenticate(authenticator, "", alice), "UNAUTHORIZED")
}

func TestConcurrentKeyCreation(t *testing.T) {
	_, keys := newKeySettings(t)
	var makers sync.WaitGroup
	for i := range 20 {
		makers.Go(func() { must(OpenKeys(keys.path).Create(t.Context(), fmt.Sprint("user", i), time.Time{})) })
	}
	makers.Wait()
	if list := must(keys.List()); len(list) != 20 {
		t.Errorf("kept %v", list)
	}
}

func TestUsernameHeaderRequiresTrustedProxy(t *testing.T) {
	settings, keys := newKeySettings(t)
	key := must(keys.Create(t.Context(), "alice", time.Time{}))
	assert.Equal(t, authenticate(must(NewAuthenticator(t.Context(), settings)), "127.0.0.1:1", "", "root"), "UNAUTHORIZED")

	settings.Modes, settings.Proxies = []string{"key", "Proxy"}, []string{"192.0.2.0/28", "::1"}
	authenticator := must(NewAuthenticator(t.Context(), settings))
	assert.Equal(t, authenticate(authenticator, "192.0.2.7:1", "", "bob"), "bob")
	assert.Equal(t, authenticate(authenticator, "[::ffff:192.0.2.7]:1", "", "bob"), "bob")
	assert.Equal(t, authenticate(authenticator, "[::1]:1", key), "alice")
	assert.Equal(t, authenticate(authenticator, "192.0.2.77:1", "", "bob"), "UNAUTHORIZED")
	assert.Equal(t, authenticate(authenticator, "192.0.2.77:1", key, "bob"), "alice")
	assert.Equal(t, authenticate(authenticator, "192.0.2.7:1", "", "root", "bob"), "UNAUTHORIZED")
	assert.Equal(t, authenticate(authenticator, "192.0.2.7:1", "", ""), "UNAUTHORIZED")
	assert.Equal(t, authenticate(authenticator, "192.0.2.7:1", "", "bob\u009b2J"), "UNAUTHORIZED")
}

func TestInvalidSettings(t *testing.T) {
	for expected, s := range map[string]Settings{
		"unknown auth mode":  {Modes: []string{"none"}},
		"no auth mode":       {},
		"--trusted-proxy go": {Modes: []string{"proxy"}},
		"cannot be":          {Modes: []string{"proxy"}, Proxies: []string{"0.0.0.0/0"}},
		"--oidc-audience":    {Modes: []string{"oidc"}, OIDC: OIDC{Issuer: "x"}},
		"needs --users":      {Modes: []string{"oidc"}, OIDC: OIDC{Issuer: "x", Audience: "x"}},
		"not a regular file": {Modes: []string{"key"}, UsersFile: t.TempDir()},
		"does not exist":     {Modes: []string{"key"}, UsersFile: filepath.Join(t.TempDir(), "none")},
	} {
		_, err := NewAuthenticator(t.Context(), s)
		assert.ErrorCode(t, err, fault.BadArgument, expected)
	}
	// With no limiter, a request that got past the check could not be sent.
	if _, err := (issuerTransport{}).RoundTrip(httptest.NewRequestWithContext(t.Context(), "GET", "http://issuer.test/", nil)); err == nil { //nolint:bodyclose // there is none
		t.Error("a plaintext issuer passed")
	}
}

func TestTokensOfFakeIssuer(t *testing.T) {
	own, foreign := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	fakeIssuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"issuer":"http://%s","jwks_uri":"http://%[1]s/keys","id_token_signing_alg_values_supported":["RS256","HS256","none"],"keys":[%s]}`,
			r.Host, must(json.Marshal(jose.JSONWebKey{Key: own.Public()})))
	}))
	defer fakeIssuer.Close()
	type claims = map[string]any
	sign := func(algorithm jose.SignatureAlgorithm, key any, changes claims) string {
		all := claims{"iss": fakeIssuer.URL, "aud": "dbcli", "sub": "alice", "exp": time.Now().Add(time.Hour).Unix()}
		maps.Copy(all, changes)
		maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
		signer := must(jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, nil))
		return must(must(signer.Sign(must(json.Marshal(all)))).CompactSerialize())
	}
	settings, keys := newKeySettings(t)
	settings.Modes, settings.OIDC = []string{"key", "oidc"}, OIDC{Issuer: fakeIssuer.URL, Audience: "dbcli"}
	settings.UsersFile = writeFile(t, filepath.Join(t.TempDir(), "users.yaml"), "users: {alice: {}, a@example.com: {}}")
	authenticator := must(NewAuthenticator(t.Context(), settings))

	good := sign(jose.ES256, own, nil)
	assert.Equal(t, authenticate(authenticator, "", good), "alice")
	assert.Equal(t, authenticate(authenticator, "", must(keys.Create(t.Context(), "alice", time.Time{}))), "alice")
	assert.Equal(t, authenticate(authenticator, "", sign(jose.ES256, own, claims{"sub": "mallory"})), "FORBIDDEN")
	for _, changes := range []claims{{"iss": "other"}, {"aud": "other"}, {"aud": nil}, {"exp": 1}, {"exp": nil}, {"sub": nil}, {"nbf": time.Now().Add(time.Hour).Unix()}} {
		assert.Equal(t, authenticate(authenticator, "", sign(jose.ES256, own, changes)), "UNAUTHORIZED")
	}
	unsigned := "eyJhbGciOiJub25lIn0." + strings.Split(good, ".")[1] + "."
	for _, token := range []string{unsigned, sign(jose.ES256, foreign, nil), sign(jose.HS256, make([]byte, 32), nil), "x"} {
		assert.Equal(t, authenticate(authenticator, "", token), "UNAUTHORIZED")
	}

	settings.OIDC.Claim = "email"
	authenticator = must(NewAuthenticator(t.Context(), settings))
	assert.Equal(t, authenticate(authenticator, "", sign(jose.ES256, own, claims{"email": "a@example.com", "email_verified": true})), "a@example.com")
	assert.Equal(t, authenticate(authenticator, "", sign(jose.ES256, own, claims{"email": "a@example.com"})), "UNAUTHORIZED")
}

const sampleUsers = `version: 1
organisations:
  finance: {profiles: [billing, dev]}
users:
  alice: {organisations: [finance], profiles: [dev]} # a comment
  007:
`

func TestUsersFile(t *testing.T) {
	settings, _ := newKeySettings(t)
	settings.Default, settings.UsersFile = []string{"url"}, writeFile(t, filepath.Join(t.TempDir(), "users.yaml"), sampleUsers)
	authenticator := must(NewAuthenticator(t.Context(), settings))
	getProfiles := func(name string) string {
		grant, err := authenticator.GetGrant(Identity{Name: name})
		if err != nil {
			return string(fault.From(err).Code)
		}
		return strings.Join(grant.Profiles, " ")
	}
	assert.Equal(t, getProfiles("alice"), "billing dev")
	assert.Equal(t, getProfiles("007"), "")
	assert.Equal(t, getProfiles("Alice"), "FORBIDDEN")
	writeFile(t, settings.UsersFile, "\ufeff"+strings.ReplaceAll(sampleUsers+"everyone: {profiles: [docs]}\n---\n", "\n", "\r\n"))
	assert.Equal(t, getProfiles("alice"), "billing dev docs")
	assert.Equal(t, getProfiles("anyone"), "docs")

	for text, expected := range map[string]string{
		"users:\n  a: {profile: [dev]}":       "line 2: unknown key profile",
		"users: {a: {}, a: {}}":               "already defined",
		"users: {a: {organisations: [x]}}":    "not declared",
		`users: {a: {profiles: [""]}}`:        "a name must be",
		"users: [a]":                          "where names and values belong",
		"users: {a: {profiles: dev}}":         "where a [list] belongs",
		"0: &a {b: c}\nusers: {a: {<<, *a}}":  "line 2: map merge",
		"version: 2\nteams: {}":               "version 2",
		"users: {a: {}}\n---\nusers: {b: {}}": "more than one",
		"users: {a: {}}\n---\n[":              "more than one",
		"# nothing":                           "empty",
	} {
		writeFile(t, settings.UsersFile, text)
		assert.Equal(t, getProfiles("alice"), "UNAVAILABLE")
		if _, err := NewAuthenticator(t.Context(), settings); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %s", text, err, expected)
		}
	}
}

func FuzzParseUsers(f *testing.F) {
	f.Add(sampleUsers)
	f.Add("everyone: &a {profiles: [x]}\nusers: {b: {<<: *a}}")
	f.Fuzz(func(t *testing.T, text string) {
		u, err := parseUsers("users.yaml", []byte(text))
		if err != nil {
			return
		}
		for _, name := range append(slices.Collect(maps.Keys(u.Users)), "a stranger") {
			if grant, _ := u.grant(name); slices.ContainsFunc(grant.Profiles, func(id string) bool { return strings.TrimSpace(id) == "" }) {
				t.Errorf("%q was granted the default connection", name)
			}
		}
	})
}

func FuzzParseKeys(f *testing.F) {
	f.Add(`{"version":1,"keys":[{"name":"a","created":"2030-01-01T00:00:00Z","sha256":"` + hashKey("a") + `"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		keys, _ := parseKeys("keys.json", []byte(text))
		if slices.ContainsFunc(keys, func(key storedKey) bool { return key.Name == "" || key.SHA256 == "" }) {
			t.Errorf("read %v", keys)
		}
	})
}
