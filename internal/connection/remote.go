package connection

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

// A RemoteRegistry is one remote caller's view of a [LocalRegistry]: the shared
// connections that were granted, the caller's choice among them, and the caller's
// temporary connections. It writes no file. Its entries and the messages of its
// errors name no path, and no host or user of a shared connection.
type RemoteRegistry struct {
	local        *LocalRegistry
	listGranted  func() ([]string, error)
	allowedHosts []engine.HostPort
	keyer        poolKeyer
	temporaries  temporarySet

	mu     sync.Mutex
	active string
}

var _ Registry = (*RemoteRegistry)(nil)

// NewRemoteRegistry returns a new caller's view of local. listGranted gives the ids
// that the caller may use, and is called at each use. allowedHosts are the servers
// to which temporary connections may go; see [ParseAllowedHost].
func NewRemoteRegistry(local *LocalRegistry, listGranted func() ([]string, error), allowedHosts []engine.HostPort) *RemoteRegistry {
	return &RemoteRegistry{local: local, listGranted: listGranted, allowedHosts: allowedHosts, keyer: newPoolKeyer()}
}

// Resolve implements [Resolver]. A connection that was not granted does not exist.
func (r *RemoteRegistry) Resolve(ctx context.Context, id string) (Target, error) {
	rec, count, err := r.findRecord(ctx, id)
	if err != nil {
		return Target{}, err
	}
	keyer := r.local.keyer
	if rec.Origin == OriginTemporary {
		keyer = r.keyer
	}
	target, err := rec.toTarget(keyer)
	if err != nil {
		cause := fault.From(err)
		return target, newUnavailableError(rec.ID).WithDetail("%s", strings.TrimSpace(cause.Error()+". "+cause.Hint))
	}
	target.HasAlternatives = strings.TrimSpace(id) == "" && count > 1
	return target, nil
}

// Find implements [Registry].
func (r *RemoteRegistry) Find(ctx context.Context, id string) (Entry, error) {
	rec, _, err := r.findRecord(ctx, id)
	if err != nil {
		return Entry{}, err
	}
	return r.toRedactedEntry(rec), nil
}

// List implements [Registry].
func (r *RemoteRegistry) List(ctx context.Context) (listing Listing, err error) {
	granted, err := r.listGranted()
	if err != nil {
		return listing, err
	}
	var records []record
	for _, id := range granted {
		records = append(records, r.findShared(ctx, id))
	}
	defaultID := r.getDefaultID(granted)
	for _, rec := range append(records, r.temporaries.list()...) {
		entry := r.toRedactedEntry(rec)
		entry.IsDefault = entry.ID == defaultID
		listing.Entries = append(listing.Entries, entry)
	}
	return listing, nil
}

// SetActive implements [Registry]. It changes this caller's default only.
func (r *RemoteRegistry) SetActive(ctx context.Context, name string) (Change, error) {
	entry, err := r.Find(ctx, name)
	if err != nil {
		return Change{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.active = entry.ID
	return Change{Entry: entry, IsActive: true}, nil
}

// Scan implements [Registry] by refusing.
func (*RemoteRegistry) Scan(context.Context, string) (Listing, error) {
	return Listing{}, fault.New(fault.Policy, "a remote caller cannot scan the server's files").WithHint("Use listConnections.")
}

// Save implements [Registry] by refusing.
func (*RemoteRegistry) Save(context.Context, string, Request, profiles.Limits) (Change, error) {
	return Change{}, fault.New(fault.Policy, "a remote caller cannot save a profile").WithHint("Use createTemporaryConnection, or ask the server's operator.")
}

// GetProject implements [Registry].
func (r *RemoteRegistry) GetProject() (Project, error) {
	project, err := r.local.GetProject()
	return project, fault.MarkPrivate(err)
}

// findRecord also returns the number of the caller's connections.
func (r *RemoteRegistry) findRecord(ctx context.Context, id string) (rec record, count int, err error) {
	granted, err := r.listGranted()
	if err != nil {
		return record{}, 0, err
	}
	count = len(granted) + len(r.temporaries.list())
	id = cmp.Or(strings.TrimSpace(id), r.getDefaultID(granted))
	if rec, ok := r.temporaries.find(id); ok {
		return rec, count, nil
	}
	index := slices.Index(granted, id)
	if index < 0 {
		index = slices.IndexFunc(granted, func(name string) bool { return strings.EqualFold(name, id) })
	}
	if index < 0 {
		return record{}, 0, r.newNotGrantedError(id, granted)
	}
	return r.findShared(ctx, granted[index]), count, nil
}

// findShared moves every error into the record, since the local registry's errors list other connections.
func (r *RemoteRegistry) findShared(ctx context.Context, id string) record {
	rec, err := r.local.findRecord(ctx, id)
	if err != nil {
		rec = record{Origin: OriginProfile, Err: err}
	}
	rec.ID = id
	return rec
}

// getDefaultID keeps an active profile that is no longer granted: that is an
// error, never a reason to use another database.
func (r *RemoteRegistry) getDefaultID(granted []string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch temporaries := r.temporaries.list(); {
	case r.active != "":
		return r.active
	case len(granted) == 1:
		return granted[0]
	case len(granted) == 0 && len(temporaries) == 1:
		return temporaries[0].ID
	}
	return ""
}

// toRedactedEntry keeps only the id, engine and limits of a shared connection. Its
// PoolKey is zero, so that the caller cannot close clients that others use.
func (r *RemoteRegistry) toRedactedEntry(rec record) Entry {
	if rec.Origin == OriginTemporary {
		return rec.toEntry(r.keyer)
	}
	entry := Entry{ID: rec.ID, Origin: rec.Origin, Engine: rec.Engine, Limits: rec.Limits, Address: Address{Password: engine.Hidden}}
	if rec.Engine != nil {
		entry.DBType = rec.Engine.Describe().Type
		entry.CLI = rec.config.CLI
	}
	if rec.Err != nil {
		entry.Err = newUnavailableError(rec.ID)
	}
	return entry
}

func (r *RemoteRegistry) newNotGrantedError(id string, granted []string) error {
	notGranted := fault.New(fault.NoConnection, "you have no connection %.60q", id)
	switch {
	case id == "":
		notGranted = fault.New(fault.NoConnection, "you have no default connection")
	case mayHoldPassword(id):
		notGranted = fault.New(fault.NoConnection, "connectionId is not an id")
	}
	choices := slices.Clone(granted)
	for _, rec := range r.temporaries.list() {
		choices = append(choices, rec.ID)
	}
	if len(choices) == 0 {
		return notGranted.WithHint("Ask the server's operator to grant you a profile.")
	}
	return notGranted.WithHint("Pass connectionId, one of: %.2000s.", strings.Join(choices, ", "))
}

func newUnavailableError(id string) *fault.Error {
	return fault.New(fault.NoConnection, "the server cannot use connection %s now", id).
		WithHint("Try again, or ask the server's operator: the cause is in its log.")
}
