package connection

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/scanner"
)

// Resolve implements [Resolver].
func (r *LocalRegistry) Resolve(ctx context.Context, id string) (Target, error) {
	rec, err := r.findRecord(ctx, id)
	if err != nil {
		return Target{}, err
	}
	target, err := rec.toTarget(r.keyer)
	target.HasAlternatives = err == nil && strings.TrimSpace(id) == "" && r.hasSeveralConnections(ctx)
	return target, err
}

// Find implements [Registry].
func (r *LocalRegistry) Find(ctx context.Context, id string) (Entry, error) {
	rec, err := r.findRecord(ctx, id)
	if err != nil {
		return Entry{}, err
	}
	return rec.toEntry(r.keyer), nil
}

// findRecord looks up id. If id is empty it takes, in order: a flag's connection,
// the active profile, the project's development database, the only temporary one.
func (r *LocalRegistry) findRecord(ctx context.Context, id string) (record, error) {
	w, err := r.getWorkspace()
	if err != nil {
		return record{}, err
	}
	id = cmp.Or(strings.TrimSpace(id), r.getFlagDefault())
	switch temporary, isTemporary := r.temporaries.find(id); {
	case id == URLID && r.settings.URL != "":
		return r.buildURLRecord(w), nil
	case id == DemoID && r.settings.Demo != nil:
		return r.buildDemoRecord(w), nil
	case isTemporary:
		return r.checkTemporary(ctx, w, temporary), nil
	}
	config, err := w.profiles.Load()
	if err != nil {
		return record{}, err
	}
	switch name, isProfile := config.FindName(cmp.Or(id, config.ActiveProfile)); {
	case isProfile:
		return r.buildProfileRecord(w, name, config.Profiles[name]), nil
	case id != "":
		return r.findInScan(ctx, w, func(discovery *workspace, report *scanner.Report) (record, string) {
			found, ok := report.Find(id)
			if !ok {
				return record{}, "there is no connection " + quoteID(id)
			}
			return r.buildDiscoveredRecord(discovery, found), ""
		})
	case config.ActiveProfile != "":
		return record{}, r.newNoConnectionError(ctx, w, fmt.Sprintf("the active profile %s is not in %s", quoteID(config.ActiveProfile), w.profiles.FormatConfigPath()))
	}
	var tie *TieError
	rec, err := r.findInScan(ctx, w, func(discovery *workspace, report *scanner.Report) (record, string) {
		tie = discovery.choice.findTie(report)
		return r.chooseImplicitDefault(ctx, w, discovery, report)
	})
	if tie != nil && fault.Is(err, fault.NoConnection) {
		err = fault.From(err).WithCause(tie)
	}
	return rec, err
}

// chooseImplicitDefault returns the project's development database or else the
// only temporary connection, or the reason why there is no default.
func (r *LocalRegistry) chooseImplicitDefault(ctx context.Context, w, discovery *workspace, report *scanner.Report) (chosen record, reason string) {
	found, problem := report.FindDevelopmentDatabases()
	found = discovery.choice.filter(found)
	// One that reuses a login could be production, which is used only when its id is given.
	temporaries := slices.DeleteFunc(slices.Clone(r.temporaries.list()), func(rec record) bool { return rec.isDerived })
	switch {
	case problem != nil:
		return record{}, fmt.Sprintf("there is no default connection, since %s may name it and cannot be used: %s", problem.File, problem.Cause)
	case len(found) == 1:
		return r.buildDiscoveredRecord(discovery, found[0]), ""
	case len(temporaries) == 1:
		return r.checkTemporary(ctx, w, temporaries[0]), ""
	case len(temporaries) > 1:
		return record{}, "there are several temporary connections"
	case len(found) > 1:
		return record{}, "there is no default connection, since several could be the development database"
	}
	return record{}, "there is no default connection"
}

// hasSeveralConnections is also true if only a full scan of the project could tell.
func (r *LocalRegistry) hasSeveralConnections(ctx context.Context) bool {
	w, err := r.getWorkspace()
	if err != nil {
		return true
	}
	count := len(r.temporaries.list())
	for _, isSet := range []bool{r.settings.URL != "", r.settings.Demo != nil} {
		if isSet {
			count++
		}
	}
	if config, err := w.profiles.Load(); err == nil {
		count += len(config.Profiles)
	}
	if count > 1 {
		return true
	}
	discoveredCount, isKnown := r.getDiscoveryWorkspace(w).countDiscovered(ctx, &r.settings)
	return !isKnown || count+discoveredCount > 1
}

func (r *LocalRegistry) getFlagDefault() string {
	switch {
	case r.settings.URL != "":
		return URLID
	case r.settings.Connection != "":
		return r.settings.Connection
	case r.settings.Demo != nil:
		return DemoID
	}
	return ""
}

func (r *LocalRegistry) buildURLRecord(w *workspace) record {
	rec := w.newRecord(URLID, OriginFlag, "--url")
	parsed, err := r.parseURL()
	if err == nil {
		rec.config, rec.IgnoredKeys = parsed.Config, parsed.IgnoredKeys
		err = r.settings.normalize(&rec, w.flagBaseDir)
	}
	if err == nil {
		err = rec.setRoute(profiles.Programs{SSH: r.settings.SSH}, "")
	}
	rec.Err = addSubject("--url", err)
	r.applyUserPassword(&rec, true)
	return rec
}

func (r *LocalRegistry) buildDemoRecord(w *workspace) record {
	rec := w.newRecord(DemoID, OriginDemo, "--demo")
	rec.config.Type = "sqlite"
	if rec.Engine, rec.Err = r.settings.Engines.Lookup(rec.config.Type); rec.Err == nil {
		rec.config.Database, rec.Err = r.settings.Demo()
	}
	return rec
}

const maxChoices = 20

// newNoConnectionError says why no connection was chosen, and lists the choices.
func (r *LocalRegistry) newNoConnectionError(ctx context.Context, w *workspace, reason string) error {
	listing, err := r.listEntries(ctx, w)
	if err != nil {
		return err
	}
	if problems := listing.Problems; len(problems) > 0 && !strings.Contains(reason, problems[0].Cause) {
		reason += fmt.Sprintf(" (%s: %s)", problems[0].File, problems[0].Cause)
	}
	noConnection := fault.New(fault.NoConnection, "%s", reason)
	var choices []string
	for i, e := range listing.Entries {
		if i == maxChoices {
			choices = append(choices, fmt.Sprintf("and %d more in listConnections", len(listing.Entries)-maxChoices))
			break
		}
		choices = append(choices, formatChoice(e))
	}
	switch {
	case len(choices) > 0:
		return noConnection.WithHint("Pass connectionId (--connection in a terminal), one of: %s.", strings.Join(choices, "; "))
	case w.IsKnown:
		return noConnection.WithHint("None was found in %s. Call createTemporaryConnection or initConfig, or start with --url, --project or --demo.", w.Dir)
	}
	return noConnection.WithHint("No project is known. Call scanProjectDbConfigs with the project's path, or createTemporaryConnection; or start with --project, --url or --demo.")
}

func formatChoice(e Entry) string {
	switch {
	case e.Origin != OriginDiscovered:
		return fmt.Sprintf("%s (%s)", e.ID, e.Origin)
	case e.Stage != "":
		return fmt.Sprintf("%s (%s, in %s)", e.ID, e.Stage, e.Source)
	}
	return fmt.Sprintf("%s (in %s)", e.ID, e.Source)
}

// quoteID quotes an unknown id, unless it may be a connection string with its password.
func quoteID(id string) string {
	if mayHoldPassword(id) {
		return "with that id (a connection string goes in --url or createTemporaryConnection)"
	}
	return fmt.Sprintf("%.60q", id)
}

func mayHoldPassword(id string) bool { return strings.ContainsAny(id, ":@=") }
