// Package query is the one path to a database. MCP, REST, the terminal and the
// schema tools all take it, and nothing else opens a session.
//
// [Service.Use] resolves a call's connection and audits the call. Within it,
// [Database.Run] validates a statement, enforces the policy, and executes it.
package query

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
)

// Settings configure a [Service].
type Settings struct {
	Clients cli.Launcher
	// Limits, where set, replace those of every connection.
	Limits profiles.Limits
	// Audit receives a record of each call at the info level.
	Audit slog.Handler
	// Policies reads the policy files. If it is nil, they get no approvals and no key.
	Policies *policy.Store
	// ProbeTimeBudget, if not zero, replaces the time allowed for explaining an empty result.
	ProbeTimeBudget time.Duration
}

// A Service keeps the client pool and caches of every connection in use. It is
// safe for concurrent use.
type Service struct {
	settings Settings
	states   stateCache
}

// NewService returns a Service that has started no client yet.
func NewService(settings Settings) *Service {
	if settings.Policies == nil {
		settings.Policies = &policy.Store{}
	}
	return &Service{settings: settings}
}

// Policies returns the store of the policies that the service applies.
func (s *Service) Policies() *policy.Store { return s.settings.Policies }

// A Call identifies a caller, a tool and the requested connection.
type Call struct {
	Caller       string
	Tool         string
	Connections  connection.Resolver
	ConnectionID string
}

// A Database is a resolved connection. It is valid during one call of
// [Service.Use], and is not safe for concurrent use.
type Database struct {
	connection.Target
	state    *connectionState
	policy   *policy.Policy
	policies *policy.Store
	redactor *redact.Redactor
	audit    auditFields

	probeTimeBudget time.Duration
	// adjustEnforcer is set only by [Database.CollectWithMask].
	adjustEnforcer func(*masking.Enforcer)
}

// Use resolves the call's connection, passes it to use, and audits the outcome.
// Its error is always a [*fault.Error].
func (s *Service) Use(ctx context.Context, call Call, use func(*Database) error) error {
	start := time.Now()
	db := &Database{policies: s.settings.Policies, redactor: redact.NewRedactor(""), probeTimeBudget: s.settings.ProbeTimeBudget}
	err := s.resolve(ctx, call, db)
	if err == nil {
		defer s.states.release(db.state)
		err = use(db)
	}
	if err != nil {
		err = db.toPublicError(err)
	}
	return cmp.Or(s.writeAuditRecord(ctx, call, db, start, err), err)
}

// resolve fills in db. On success, db.state must be released.
func (s *Service) resolve(ctx context.Context, call Call, db *Database) (err error) {
	if db.Target, err = call.Connections.Resolve(ctx, call.ConnectionID); err != nil {
		return err
	}
	if db.policy, err = db.policies.Load(db.Root); err != nil {
		return fault.MarkPrivate(err)
	}
	if err := db.policy.CheckConnection(db.ID, db.Origin); err != nil {
		return err
	}
	if from := db.From; from.ID != "" {
		if err := db.policy.CheckConnection(from.ID, from.Origin); err != nil {
			return err
		}
	}
	limits, overrides := &db.Limits, s.settings.Limits
	limits.TimeoutSeconds = cmp.Or(overrides.TimeoutSeconds, limits.TimeoutSeconds)
	limits.MaxRows = cmp.Or(overrides.MaxRows, limits.MaxRows)
	limits.MaxBytes = cmp.Or(overrides.MaxBytes, limits.MaxBytes)
	limits.MaxConcurrent = cmp.Or(overrides.MaxConcurrent, limits.MaxConcurrent)

	login := connection.OpenLogin(db.Target, s.settings.Clients)
	db.redactor = redact.NewRedactor(string(login.KnownPassword))
	db.state, err = s.states.acquire(stateKey{db.PoolKey, limits.MaxConcurrent}, func() *connectionState {
		return newConnectionState(login, limits.MaxConcurrent)
	})
	if err == nil {
		db.redactor.FollowSecrets(&db.state.connector.Secrets)
	}
	return err
}

// Disconnect stops a connection's queries, closes its clients and drops its
// caches. The next call logs in again.
func (s *Service) Disconnect(poolKey connection.PoolKey) {
	s.states.closeMatching(func(key stateKey) bool { return key.connection == poolKey })
}

// Close stops every query, and returns when every client has ended.
func (s *Service) Close() { s.states.close() }
