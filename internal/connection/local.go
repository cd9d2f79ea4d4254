package connection

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/trust"
)

// Settings are what the user chose when starting dbcli-mcp.
type Settings struct {
	Engines engine.Set
	Getenv  func(string) string
	WorkDir string

	Project    string // --project
	Config     string // --config
	Connection string // --connection
	URL        string // --url
	SSH        string // --ssh, for URL
	// Demo returns the file of the built-in database. It is nil without --demo.
	Demo         func() (path string, err error)
	TrustProject bool // --trust-project
}

// A LocalRegistry holds the connections of one project.
type LocalRegistry struct {
	settings    Settings
	approvals   *trust.Store
	parser      connstr.Parser
	parseURL    func() (connstr.Parsed, error)
	keyer       poolKeyer
	temporaries temporarySet

	mu      sync.Mutex
	roots   []string
	current *workspace // nil until it is needed
	// scanned is the workspace that a scan last chose while no project was known.
	scanned *workspace
}

var _ Registry = (*LocalRegistry)(nil)

// NewLocalRegistry returns a registry that has read nothing yet.
func NewLocalRegistry(settings Settings) *LocalRegistry {
	if settings.Getenv == nil {
		settings.Getenv = func(string) string { return "" }
	}
	// A client that does not know ${workspaceFolder} passes it on unexpanded.
	if strings.HasPrefix(settings.Project, "${") {
		settings.Project = ""
	}
	r := &LocalRegistry{settings: settings, approvals: trust.Open(settings.Getenv), parser: connstr.Parser{Engines: settings.Engines}, keyer: newPoolKeyer()}
	r.parseURL = sync.OnceValues(func() (connstr.Parsed, error) { return r.parser.ParseAs(settings.URL, "") })
	return r
}

// GetProject implements [Registry].
func (r *LocalRegistry) GetProject() (Project, error) {
	w, err := r.getWorkspace()
	if err != nil {
		return Project{}, err
	}
	return w.Project, nil
}

// Approvals returns the user's approvals.
func (r *LocalRegistry) Approvals() *trust.Store { return r.approvals }

// ListPending returns those of required that the project in dir, such as a
// [Target]'s Root, has not been granted. It honours --trust-project.
func (r *LocalRegistry) ListPending(dir string, required ...trust.Approval) ([]trust.Approval, error) {
	if project, err := r.GetProject(); err != nil || r.settings.TrustProject && dir == project.Dir {
		return nil, err
	}
	return r.approvals.Pending(dir, required...)
}

func (r *LocalRegistry) getWorkspace() (*workspace, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == nil {
		project, err := r.settings.findProject(r.roots)
		if err != nil {
			return nil, err
		}
		r.current = r.settings.newWorkspace(project)
	}
	return r.current, nil
}

// List implements [Registry]. It scans the project again.
func (r *LocalRegistry) List(ctx context.Context) (Listing, error) {
	w, err := r.getWorkspace()
	if err != nil {
		return Listing{}, err
	}
	if _, _, err := r.getDiscoveryWorkspace(w).scan(ctx, &r.settings, true); err != nil {
		return Listing{}, err
	}
	listing, err := r.listEntries(ctx, w)
	if err != nil {
		return Listing{}, err
	}
	var chosen record
	chosen, listing.DefaultErr = r.findRecord(ctx, "")
	for i, e := range listing.Entries {
		listing.Entries[i].IsDefault = e.ID == chosen.ID && e.Origin == chosen.Origin
	}
	return listing, nil
}

func (r *LocalRegistry) listEntries(ctx context.Context, w *workspace) (listing Listing, err error) {
	add := func(rec record) { listing.Entries = append(listing.Entries, rec.toEntry(r.keyer)) }
	if r.settings.URL != "" {
		add(r.buildURLRecord(w))
	}
	if r.settings.Demo != nil {
		add(r.buildDemoRecord(w))
	}
	config, err := w.profiles.Load()
	listing.ConfigErr = err
	if err == nil {
		listing.RequestedDefault = cmp.Or(r.getFlagDefault(), config.ActiveProfile)
		if mayHoldPassword(listing.RequestedDefault) {
			listing.RequestedDefault = engine.Hidden
		}
		for _, name := range config.ListNames() {
			add(r.buildProfileRecord(w, name, config.Profiles[name]))
		}
	}
	for _, temporary := range r.temporaries.list() {
		add(r.checkTemporary(ctx, w, temporary))
	}
	discovery := r.getDiscoveryWorkspace(w)
	report, _, err := discovery.scan(ctx, &r.settings, false)
	if err != nil {
		return Listing{}, err
	}
	for _, found := range report.Connections {
		add(r.buildDiscoveredRecord(discovery, found))
	}
	listing.Problems = report.Problems
	return listing, nil
}
