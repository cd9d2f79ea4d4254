package connection

import (
	"context"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A Source identifies the connection whose login a temporary connection reuses.
type Source struct {
	ID     string
	Origin Origin
}

// checkFrom accepts a request with From only if it changes nothing but the database.
func (r Request) checkFrom() error {
	const maxDatabaseBytes = 1024
	if r != (Request{From: r.From, Database: r.Database}) || strings.TrimSpace(r.Database) == "" || len(r.Database) > maxDatabaseBytes {
		return fault.New(fault.BadArgument, "from needs the name of a database, and accepts no other argument").
			WithHint("Give from and database only. The login stays on its own server.")
	}
	return connstr.CheckFields(engine.Config{Database: r.Database})
}

// deriveRecord returns a temporary connection to another database, with all else from source.
func deriveRecord(id string, source record, database string) record {
	rec := source
	rec.ID, rec.Origin, rec.Source, rec.Warning, rec.Pending = id, OriginTemporary, "", nil, nil
	rec.config.Database, rec.isDerived = database, true
	if source.Origin != OriginTemporary {
		rec.From = Source{source.ID, source.Origin}
	}
	switch {
	case rec.Err != nil:
	case rec.Engine.Describe().IsEmbedded() || rec.formatServer() != source.formatServer():
		rec.Err = fault.New(fault.BadArgument, "from needs a connection to a server, but the database of %s is a file or an alias", source.ID).
			WithHint("Leave from out, and give dbType and database.")
	default:
		rec.Err = rec.Engine.ValidateConfig(rec.config)
	}
	return rec
}

func (r *LocalRegistry) createDerived(ctx context.Context, request Request) (record, error) {
	if err := request.checkFrom(); err != nil {
		return record{}, err
	}
	source, err := r.findRecord(ctx, request.From)
	if err != nil {
		return record{}, err
	}
	rec := deriveRecord(newTemporaryID(), source, request.Database)
	return rec, rec.Err
}

// refreshDerived reads the source again, so that its edits and revoked approvals apply.
func (r *LocalRegistry) refreshDerived(ctx context.Context, temporary record) record {
	source, err := r.findRecord(ctx, temporary.From.ID)
	if err != nil {
		temporary.Err = err
		return temporary
	}
	return deriveRecord(temporary.ID, source, temporary.config.Database)
}

// createDerived accepts only the caller's own connections: a grant covers one database.
func (r *RemoteRegistry) createDerived(request Request) (Entry, error) {
	if err := request.checkFrom(); err != nil {
		return Entry{}, err
	}
	source, ok := r.temporaries.find(strings.TrimSpace(request.From))
	if !ok {
		return Entry{}, fault.New(fault.Policy, "a remote caller's from must name one of the caller's own temporary connections").
			WithHint("Ask the server's operator to grant you a profile for that database.")
	}
	rec := deriveRecord(newTemporaryID(), source, request.Database)
	if rec.Err != nil {
		return Entry{}, rec.Err
	}
	rec, err := r.temporaries.add(rec, maxRemoteTemporaries)
	if err != nil {
		return Entry{}, err
	}
	return rec.toEntry(r.keyer), nil
}
