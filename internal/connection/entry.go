package connection

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/scanner"
	"github.com/dbcli-mcp/dbcli-mcp/internal/trust"
)

// An Entry describes a connection, whether or not it can be used. It holds no
// password. If Err is set, Engine and other fields may be empty.
type Entry struct {
	Info
	DBType  string
	CLI     string // the client that the profile requires, or empty
	Address Address
	// HasContainer is set if the client can run in a container, so that this host needs none.
	HasContainer bool
	Source       string // the file, variable or flag that it came from
	Stage        string // "production" and the like, for one that is never the default
	IsDefault    bool   // set by [Registry.List] only
	Err          error
	// Pending is what the user must approve first. If Err is nil, it is optional.
	Pending []trust.Approval
	// Warning is a problem that does not prevent the connection's use.
	Warning error
	// IgnoredKeys are the connection-string keys that have no effect.
	IgnoredKeys []string

	service scanner.ComposeService // that runs the server, if one does
}

// A Listing is a set of connections, with the problems met while finding them.
type Listing struct {
	Entries  []Entry
	Problems []scanner.Problem
	// ConfigErr says why the config file could not be read, if it could not.
	ConfigErr error
	// DefaultErr says why no entry is the default, if none is.
	DefaultErr error
	// RequestedDefault is the id that a flag or the config names, which may not exist.
	RequestedDefault string
}

// A record is an Entry with its password. It never leaves this package.
type record struct {
	Entry
	config    engine.Config
	route     route
	workspace *workspace
	// pendingPasswordSource names where the user keeps a password whose use awaits approval.
	pendingPasswordSource string
	isDerived             bool // it reuses another connection's login
}

func (w *workspace) newRecord(id string, origin Origin, source string) record {
	return record{ID: id, Origin: origin, Limits: profiles.Limits{}.OrDefaults(), Root: w.Dir, Source: source, workspace: w}
}

func (r record) toEntry(keyer poolKeyer) Entry {
	r.DBType, r.CLI, r.Address, r.PoolKey = r.config.Type, r.config.CLI, r.getAddress(), keyer.getKey(r.config, r.route)
	r.HasContainer = r.route.Container != "" || r.route.service.Name != ""
	r.service = r.route.service
	return r.Entry
}

func (r record) toTarget(keyer poolKeyer) (Target, error) {
	if r.Err != nil {
		return Target{ID: r.ID}, r.Err
	}
	r.PoolKey = keyer.getKey(r.config, r.route)
	return Target{Info: r.Info, config: &r.config, route: &r.route, pendingPasswordSource: r.pendingPasswordSource}, nil
}

// formatServer requires that r.Engine is set.
func (r record) formatServer() string { return r.Engine.Describe().FormatServer(r.config) }

// addSubject prefixes an error's message with what it is about, and keeps its code and hint.
func addSubject(subject string, err error) error {
	if err == nil {
		return nil
	}
	prefixed := *fault.From(err)
	prefixed.Message = subject + ": " + prefixed.Message
	return &prefixed
}
