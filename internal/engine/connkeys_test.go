package engine_test

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// fakeParser is an engine that has only a connection-string parser.
type fakeParser struct{ engine.Engine }

func (fakeParser) Describe() *engine.Descriptor {
	return &engine.Descriptor{ConnKeys: engine.KeyRules{
		Refused:  []engine.RefusedKeys{{Keys: "proxyuser sasl*", HarmlessValues: "none", Reason: "it changes the login", Hint: "Remove it."}},
		Harmless: "fetchsize cache*",
	}}
}

func (fakeParser) ParseConnString(s engine.ConnString) (engine.Config, error) {
	s.SetQuery(s.Get("embedded"))
	c, err := s.ParseCommon(s.Server())
	c.Options = c.Options.With("role", s.Get("role"))
	for name, value := range s.GetNested("variables") {
		c.Options = c.Options.With(name, value)
	}
	s.Has("onlytested")
	return c, err
}

func readQuery(query string) (engine.Config, []string, error) {
	var s engine.ConnString
	s.SetQuery(query)
	return engine.ReadConnString(fakeParser{}, s)
}

func TestUnreadKeysAreClassified(t *testing.T) {
	for query, expected := range map[string][]string{
		"host=h&role=r&fetch_size=1&cachePrepStmts=true&pool_timeout=3&empty=": nil,
		"host=h&Mystery=1&onlyTested=1&Mystery=2":                              {"Mystery", "onlyTested"},
		"embedded=inner%3D1":                        {"inner"},
		"proxyUser=x&proxyUser=NONE":                nil,
		"connectionInitSql=SELECT 1":                nil,
		"password=a&Sekr=3&t=4&fetchsize=1&other=1": {"a key after the password", "other"},
		"u:p@x=1": {"a malformed key"},
	} {
		_, ignoredKeys, err := readQuery(query)
		assert.NoError(t, err)
		assert.Equal(t, ignoredKeys, expected)
	}
}

func TestRefusedKeyNamesTheNextStep(t *testing.T) {
	_, _, err := readQuery("host=h&proxy_user=x")
	assert.ErrorCode(t, err, fault.BadArgument, "proxy_user is not supported: it changes the login", "Remove it.")
	_, _, err = readQuery("host=h&saslSekr3t=x")
	assert.ErrorCode(t, err, fault.BadArgument, "sasl* is not supported")
	_, _, err = readQuery("connection-init-sql=SET ROLE viewer")
	assert.ErrorCode(t, err, fault.BadArgument, "connection-init-sql")
}

func TestNestedKeysKeepTheirSpelling(t *testing.T) {
	c, ignoredKeys, err := readQuery("variables.app.tenant_id=7")
	assert.NoError(t, err)
	assert.Equal(t, c.Options.Get("app.tenant_id"), "7")
	assert.Equal(t, len(ignoredKeys), 0)
}

func TestHostLists(t *testing.T) {
	d := &engine.Descriptor{Type: "db", DefaultPort: 9}
	for query, expected := range map[string]string{
		"host=A:1,b":          "db at a:1,b:9",
		"host=a,b&port=2":     "db at a:2,b:2",
		"host=::1,b&port=1,2": "db at [::1]:1,b:2",
	} {
		c, _, err := readQuery(query)
		assert.NoError(t, err)
		assert.Equal(t, d.FormatServer(c), expected)
		assert.Equal(t, d.IsLocal(c), false)
		assert.ErrorCode(t, d.CheckHostList(c), fault.BadArgument, "cannot choose among several")
	}
	assert.Equal(t, d.IsLocal(engine.Config{Host: "localhost:1,127.0.0.1"}), true)
	for _, host := range []string{"a,", "a,/tmp", "a:x,b", "a,-b"} {
		assert.ErrorCode(t, engine.Config{Host: host}.ValidateHosts(), fault.BadArgument)
	}
}
