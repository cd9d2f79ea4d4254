package engine

import (
	"context"
	"hash/maphash"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A Catalog reads an engine's schema.
type Catalog interface {
	// LoadSchema reads the tables that the login may select from. The number of
	// queries does not depend on the number of tables.
	LoadSchema(ctx context.Context, db CatalogQuerier) (*Schema, error)
	// LoadDefinitions reads the definitions of the tables and routines named object, or of
	// all those in the schema if object is zero. The number of queries is constant.
	LoadDefinitions(ctx context.Context, db CatalogQuerier, object RelationName) ([]Definition, error)
	// GetSchemaVersion tells whether the schema has changed, at far less cost than
	// loading it. last is the previous answer, or zero.
	GetSchemaVersion(ctx context.Context, db CatalogQuerier, last SchemaVersion) (SchemaVersion, error)
	// FindRelations asks the server what names refer to. The result is parallel to
	// requests, with nil for a name that refers to nothing.
	FindRelations(ctx context.Context, db CatalogQuerier, requests []RelationRequest) ([]*Relation, error)
	// BuildStoredFunctionQuery returns a text expression that lists, one name per line, the
	// stored functions that stmt may call and that are not marked as allowed. unsure are
	// its names that are not known to be columns. It is empty if there can be none.
	BuildStoredFunctionQuery(stmt *ast.Statement, unsure []ast.Column) string
}

// A VersionedCatalog is a [Catalog] that reads a schema and its version in one round trip.
type VersionedCatalog interface {
	LoadVersionedSchema(ctx context.Context, db CatalogQuerier) (*Schema, SchemaVersion, error)
}

// A MultiDatabaseCatalog is a [Catalog] whose LoadSchema omits other databases that queries can read.
type MultiDatabaseCatalog interface {
	LoadDatabase(ctx context.Context, db CatalogQuerier, name string) (*Schema, error)
}

// A SchemaVersion stands for the state of a schema at one moment.
type SchemaVersion struct {
	// Schema differs after any change to the schema.
	Schema uint64
	// Activity, where an engine sets it, differs after any write at all. While it
	// stays the same, Schema need not be worked out again.
	Activity uint64
}

var digestSeed = sync.OnceValue(maphash.MakeSeed)

// Digest runs queries in turn and hashes their answers, for a [SchemaVersion].
func Digest(ctx context.Context, db CatalogQuerier, queries ...string) (uint64, error) {
	var hash maphash.Hash
	hash.SetSeed(digestSeed())
	for _, sql := range queries {
		table, err := db(ctx, sql)
		if err != nil {
			return 0, err
		}
		for _, row := range table.Rows {
			for _, cell := range row {
				_, _ = hash.WriteString(cell.Text) // it never fails
				_ = hash.WriteByte(0)
			}
		}
	}
	return hash.Sum64(), nil
}

// IsWord reports whether name is an ASCII letter or underscore followed by more
// of those or digits, and is not among reserved: lower-case words, each with a
// space on both sides.
func IsWord(name, reserved string) bool {
	for i, c := range []byte(name) {
		if letter := c|0x20 >= 'a' && c|0x20 <= 'z'; !letter && c != '_' && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != "" && !strings.Contains(reserved, " "+strings.ToLower(name)+" ")
}
