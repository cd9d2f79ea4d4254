package connection

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

// An Origin says where a connection came from.
type Origin string

// The origins of a connection.
const (
	OriginFlag       Origin = "flag" // --url
	OriginDemo       Origin = "demo"
	OriginProfile    Origin = "profile"
	OriginTemporary  Origin = "temporary"
	OriginDiscovered Origin = "discovered"
)

// The ids of the connections that flags create.
const (
	DemoID = "demo"
	URLID  = "url"
)

// Info is what a [Target] and an [Entry] have in common.
type Info struct {
	ID     string
	Origin Origin
	Engine engine.Engine
	Limits profiles.Limits
	// Root is the directory whose .mcp/dbcli.policy.yaml applies, or empty.
	Root    string
	PoolKey PoolKey
	// From is set for a temporary connection that reuses a saved or discovered login.
	From Source
}

// A Target is a connection that is approved and ready to use.
type Target struct {
	Info
	// HasAlternatives is set if the caller named no connection and more than one
	// exists. A reply then says which one answered.
	HasAlternatives bool

	// config is a pointer so that printing a Target cannot show the password. Its
	// variables are expanded, its paths are absolute, and it has passed ValidateConfig.
	config                *engine.Config
	route                 *route
	pendingPasswordSource string
}

// NewTarget returns a Target for a config that its caller trusts.
func NewTarget(e engine.Engine, config engine.Config) Target {
	info := Info{Engine: e, Limits: profiles.Limits{}.OrDefaults(), PoolKey: poolKeyer("").getKey(config, route{})}
	return Target{Info: info, config: &config, route: &route{}}
}

// A Login is all that a [Connector] needs to connect to a [Target].
type Login struct {
	Config engine.Config // without the password
	Env    engine.ConnectEnv
	// KnownPassword is for masking it in replies. Engines call Env.GetPassword.
	KnownPassword engine.Secret

	engine                engine.Engine
	route                 route
	pendingPasswordSource string
}

// OpenLogin is the only way from a Target to its password. Only package query
// may call it, which a test enforces.
func OpenLogin(t Target, launcher cli.Launcher) Login {
	config := *t.config
	config.Password = ""
	return Login{
		Config: config, Env: engine.NewDirectEnv(launcher, t.config.Password), KnownPassword: t.config.Password,
		engine: t.Engine, route: *t.route, pendingPasswordSource: t.pendingPasswordSource,
	}
}

// A PoolKey is equal for two connections only if they may share logged-in clients.
// It holds no password, but changes when the password does. The zero PoolKey
// matches no connection.
type PoolKey struct {
	config         engine.Config
	route          route
	passwordDigest [sha256.Size]byte
}

// A poolKeyer derives the pool keys of one registry. It is a random HMAC key, so
// one caller's temporary connections never share a pool with another's.
type poolKeyer string

func newPoolKeyer() poolKeyer { return poolKeyer(rand.Text()) }

func (k poolKeyer) getKey(config engine.Config, r route) PoolKey {
	mac := hmac.New(sha256.New, []byte(k))
	mac.Write([]byte(config.Password))
	config.Password = ""
	return PoolKey{config, r, [sha256.Size]byte(mac.Sum(nil))}
}
