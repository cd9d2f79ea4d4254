package connection

import (
	"context"
	"slices"
	"strings"
	"sync"
	"uuid"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/trust"
)

const maxTemporaries = 100

// CreateTemporary implements [Registry]. The connection lasts as long as the process.
func (r *LocalRegistry) CreateTemporary(ctx context.Context, request Request) (Entry, error) {
	create := r.createFromArguments
	if strings.TrimSpace(request.From) != "" {
		create = r.createDerived
	}
	rec, err := create(ctx, request)
	if err != nil {
		return Entry{}, err
	}
	if rec, err = r.temporaries.add(rec, maxTemporaries); err != nil {
		return Entry{}, err
	}
	return rec.toEntry(r.keyer), nil
}

func (r *LocalRegistry) createFromArguments(ctx context.Context, request Request) (record, error) {
	w, err := r.getWorkspace()
	if err != nil {
		return record{}, err
	}
	parsed, err := request.parse(r.settings.Engines)
	if err != nil {
		return record{}, err
	}
	if parsed.Type == "" {
		return record{}, newMissingTypeError(r.settings.Engines)
	}
	rec := r.checkTemporary(ctx, w, record{ID: newTemporaryID(), IgnoredKeys: parsed.IgnoredKeys, config: parsed.Config})
	if rec.Err != nil {
		return record{}, rec.Err
	}
	return rec, r.checkPasswordlessLogin(ctx, rec)
}

// RemoveTemporary implements [Registry].
func (r *LocalRegistry) RemoveTemporary(id string) bool { return r.temporaries.remove(id) }

// checkTemporary normalizes a temporary connection and checks its approvals, at each
// use. It ignores --trust-project, which covers the project's files and not the model.
func (r *LocalRegistry) checkTemporary(ctx context.Context, w *workspace, temporary record) record {
	if temporary.From.ID != "" {
		return r.refreshDerived(ctx, temporary)
	}
	rec := w.newRecord(temporary.ID, OriginTemporary, "")
	rec.config, rec.IgnoredKeys, rec.isDerived = temporary.config, temporary.IgnoredKeys, temporary.isDerived
	if rec.Err = r.settings.normalize(&rec, w.Dir); rec.Err != nil {
		return rec
	}
	pending, err := r.approvals.Pending(w.Dir, listRequiredApprovals(rec, nil)...)
	rec.Err = err
	if err == nil && len(pending) > 0 {
		hint := "Save it with initConfig; a person then runs `dbcli-mcp trust` once, in " + w.Dir + ". Or the user can start dbcli-mcp with --url."
		if !w.IsKnown || r.settings.TrustProject {
			hint = "No tool can approve this. The user can start dbcli-mcp with --url, or write the profile in the project and run `dbcli-mcp trust`."
		}
		rec.Err = trust.Refusal(w.Dir, "a temporary connection", pending).WithHint("%s", hint)
	}
	return rec
}

func newTemporaryID() string { return "temp-" + uuid.NewV4().String()[:8] }

// A temporarySet holds one caller's temporary connections. It is safe for concurrent use.
type temporarySet struct {
	mu      sync.Mutex
	records []record // replaced, never modified in place
}

func (s *temporarySet) list() []record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records
}

func (s *temporarySet) find(id string) (record, bool) {
	for _, rec := range s.list() {
		if rec.ID == id {
			return rec, true
		}
	}
	return record{}, false
}

// add returns rec, with the id of an existing connection if that has the same config.
func (s *temporarySet) add(rec record, maxCount int) (record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch index := slices.IndexFunc(s.records, func(old record) bool { return old.config == rec.config && old.From == rec.From }); {
	case index >= 0:
		rec.ID = s.records[index].ID
	case len(s.records) >= maxCount:
		return record{}, fault.New(fault.TooLarge, "you already have %d temporary connections", maxCount).WithHint("End one with closeConnection.")
	default:
		s.records = append(slices.Clip(s.records), rec)
	}
	return rec, nil
}

func (s *temporarySet) remove(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	count := len(s.records)
	s.records = slices.DeleteFunc(slices.Clone(s.records), func(rec record) bool { return rec.ID == id })
	return len(s.records) < count
}
