package access

import (
	"context"
	"slices"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/doctor"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

// RunDoctor returns the report of both the doctor tool and the doctor command.
func (s *Scope) RunDoctor(ctx context.Context) *doctor.Report {
	if s.Remote != nil {
		return s.runRemoteDoctor(ctx)
	}
	report := doctor.Run(ctx, doctor.Options{
		Version: s.Version, Engines: s.Engines, Clients: s.Clients, Connections: s.Connections,
		Filter: func(listing connection.Listing) connection.Listing { return s.filterListing(ctx, listing) },
	})
	s.checkPolicy(ctx, report)
	return report
}

// RunConnectChecks adds the checks of `doctor --connect` to report. It is for the local user only.
func (s *Scope) RunConnectChecks(ctx context.Context, report *doctor.Report, connectionID string) {
	report.Add(doctor.Error, s.Use(ctx, "doctor", connectionID, func(db *query.Database) error {
		return report.Connect(ctx, db, s.Clients)
	}))
}

// runRemoteDoctor starts no program. Of this machine it reports only which clients are installed.
func (s *Scope) runRemoteDoctor(ctx context.Context) *doctor.Report {
	report := &doctor.Report{ServerVersion: s.Version}
	for _, e := range s.Engines {
		status := doctor.Locate(e.Describe(), "", s.Clients)
		report.CLIStatus = append(report.CLIStatus, doctor.ClientStatus{DBType: status.DBType, CLI: status.CLI, Installed: status.Installed})
	}
	listing, err := s.ListConnections(ctx)
	if err != nil {
		report.Add(doctor.Error, s.RedactError(ctx, err))
	}
	for _, entry := range listing.Entries {
		report.Add(doctor.Error, entry.Err)
		if entry.IsDefault {
			report.DefaultConnection = entry.ID
		}
	}
	return report
}

// checkPolicy reports an invalid policy, and the rules that match nothing in the default database.
func (s *Scope) checkPolicy(ctx context.Context, report *doctor.Report) {
	p, err := s.loadPolicy(s.GetProjectDir())
	if err != nil {
		report.Add(doctor.Error, err)
		return
	}
	report.Add(doctor.Warning, p.Unapproved())
	entries := report.ListEntries()
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.ID
	}
	for _, finding := range p.FindUnusedConnections(ids) {
		report.Add(doctor.Warning, finding)
	}
	if !p.HasTableRules() || !slices.ContainsFunc(entries, canAutoConnect) {
		return
	}
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	report.Add(doctor.Warning, s.Use(ctx, "doctor", "", func(db *query.Database) error { return report.CheckPolicy(ctx, db) }))
}

// canAutoConnect reports whether the doctor may open a connection without --connect.
// Of servers, only those that the scanner found are known not to be production.
func canAutoConnect(entry connection.Entry) bool {
	return entry.IsDefault && entry.Err == nil && entry.Stage == "" &&
		(entry.Origin == connection.OriginDiscovered || entry.Engine.Describe().IsEmbedded())
}
