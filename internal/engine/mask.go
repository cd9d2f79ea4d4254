package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// HashDigits is the length of a hashed value.
const HashDigits = 16

// A NameList holds lower-case patterns, separated by white space, in which * matches any text.
type NameList string

// Contains reports whether name, in any letter case, matches a pattern in the list.
func (l NameList) Contains(name string) bool {
	name = strings.ToLower(name)
	for pattern := range strings.FieldsSeq(string(l)) {
		if words.MatchGlob(pattern, name) {
			return true
		}
	}
	return false
}

// MaskingRules describes an engine's names, and the ways to data that bypass its tables.
type MaskingRules struct {
	// Fold changes an unquoted name as the server does. It is nil if the server does not.
	Fold func(string) string
	// CaseSensitive is set when two tables' names can differ in letter case alone.
	CaseSensitive bool
	// OnlySchema names the schema of every table, where there is just one.
	OnlySchema string
	// RowTypes is set when each table is also a type.
	RowTypes bool
	// GroupsByTableKey is set when grouping by a table's key lets a query select
	// its other columns, but grouping by a derived table's does not.
	GroupsByTableKey bool
	// KeepsDeclaredNames is set when a result column is spelled as declared, not as selected.
	KeepsDeclaredNames bool
	// PlansQuoteRows is set when a plan prints the values of a row that it found by its key.
	PlansQuoteRows bool
	// ColumnNameFingerprintIsComplete is set when that fingerprint also detects a new
	// hidden column or foreign key.
	ColumnNameFingerprintIsComplete bool
	// LookupOpensViews is set when [Catalog.FindRelations] can run a view's functions.
	LookupOpensViews bool
	// BatchesLookups is set when [Catalog.FindRelations] takes one round trip for any number of names.
	BatchesLookups bool
	// MissingTableFormat is the server's message for an unknown table, with %s for the
	// name. It is empty if the catalog can also omit a table for lack of a privilege.
	MissingTableFormat string

	// These list system relations, as schema.name.
	StatisticsTables NameList // hold values from other tables that no column mask covers
	MaskedTables     NameList // hold such values or credentials, but only in the columns listed below
	Structure        NameList // describe the schema, and hold no values or statements
	// Constant lists, without a schema, those that say nothing of the database.
	Constant NameList

	// These list columns of system relations, as schema.name.column.
	CredentialColumns   NameList // may hold the server's own credentials
	SampleColumns       NameList // hold values from other tables
	DistributionColumns NameList // hold figures computed from such values

	// Statistics is nil if no statistics table can be masked row by row.
	Statistics *StatisticsRules

	// These list functions, types, and the words of SHOW as show:word.
	TableDataFunctions NameList // read a table by its name or its pages
	ActivityFunctions  NameList // show statements, or data that lies in no table
	MetadataFunctions  NameList // show the names of tables or columns
}

// StatisticsRules mask the system relations in which each row describes columns of one table.
type StatisticsRules struct {
	Relations NameList // as schema.name
	// ListTablesQuery selects the schema and name of each user table that they may describe.
	ListTablesQuery string
	// BuildSource returns a subquery that has the columns of statistics. maskedColumns
	// keep their values only in the rows that describe nothing but unprotected columns.
	BuildSource func(statistics *Relation, maskedColumns []string, unprotected []TableColumns) string
}

// TableColumns names some columns of a table.
type TableColumns struct {
	Table   RelationName
	Columns []string
}

// A RelationRequest is a name to resolve.
type RelationRequest struct {
	Name ast.Name
	In   *Relation // the view whose definition holds Name, or nil
}

// FindEachRelation implements [Catalog.FindRelations] with one call of find for each request.
func FindEachRelation(ctx context.Context, db CatalogQuerier, requests []RelationRequest,
	find func(ctx context.Context, db CatalogQuerier, name ast.Name, in *Relation) (*Relation, error),
) (relations []*Relation, err error) {
	relations = make([]*Relation, len(requests))
	for i, request := range requests {
		if relations[i], err = find(ctx, db, request.Name, request.In); err != nil {
			return nil, err
		}
	}
	return relations, nil
}

// A Relation is anything that rows can be read from. Names are spelled as the
// catalog spells them.
type Relation struct {
	RelationName
	// Database is set for a relation in another database than the connection's,
	// where that differs from a schema.
	Database string
	// SQL names it whatever the search path and CTEs are.
	SQL string
	// System is set for the server's own. It needs no fingerprint, and needs Columns
	// only if [MaskingRules] lists it or one of them for masking.
	System  bool
	Columns []Attribute
	// InheritanceRelations share rows with it under the same column names: partitions, parents and children.
	InheritanceRelations []RelationName
	// ForeignKeys are the declared keys that lead from it to other tables.
	ForeignKeys []Reference
	// UniqueKeys holds the columns of the primary key and of each unique index, partial ones
	// included, by any identifier. An expression is an empty name. No fingerprint covers it.
	UniqueKeys map[string][]string

	// Derived is set when its rows come from elsewhere. Definition is the query
	// that gives them, or empty if that is not known.
	Derived    bool
	Definition string
	// IsDefinitionDenied is set for a view whose definition the login may not read.
	IsDefinitionDenied bool
	// HasSetReturningFunction is set when an item of the definition's select list can give several rows.
	HasSetReturningFunction bool
	// Definer identifies the role whose privileges a view uses, or is empty for the login's.
	Definer string
	// HasRLSSubquery is set when its row-level security reads other relations, which a plan names.
	HasRLSSubquery bool
	// IsRowFiltered is set when row-level security applies to the login, or to the
	// Definer of the view in which it was requested.
	IsRowFiltered bool
	// HasImplicitCode is set when its database has user-defined operators, casts or
	// domain checks. It only saves a failed precondition, so no fingerprint covers it.
	HasImplicitCode bool

	// Fingerprint changes whenever anything above does, unless noted.
	Fingerprint Fingerprint
	// ColumnNameFingerprint is a cheaper fingerprint, or zero. It changes, or fails,
	// when the name no longer refers to a table with these column names.
	ColumnNameFingerprint Fingerprint
}

// A RelationName identifies a [Relation] within a database.
type RelationName struct{ Schema, Name string }

// String returns schema.name, without quotes.
func (n RelationName) String() string { return n.Schema + "." + n.Name }

// A Reference is a foreign key of a [Relation].
type Reference struct {
	Columns       []string
	Target        RelationName
	TargetColumns []string // parallel to Columns
	// IsTargetPlain is set if TargetColumns are known to be neither generated nor part
	// of another foreign key, and Target to have no InheritanceRelations.
	IsTargetPlain bool
}

// AddReferenceColumn adds a column to r's last foreign key, or to a new one if isFirst is true.
func (r *Relation) AddReferenceColumn(isFirst bool, column string, target RelationName, targetColumn string) {
	if isFirst || len(r.ForeignKeys) == 0 {
		r.ForeignKeys = append(r.ForeignKeys, Reference{Target: target})
	}
	key := &r.ForeignKeys[len(r.ForeignKeys)-1]
	key.Columns = append(key.Columns, column)
	key.TargetColumns = append(key.TargetColumns, targetColumn)
}

// AddUniqueKeyColumn adds a column to the unique key with the identifier keyID.
func (r *Relation) AddUniqueKeyColumn(keyID, column string) {
	if r.UniqueKeys == nil {
		r.UniqueKeys = map[string][]string{}
	}
	r.UniqueKeys[keyID] = append(r.UniqueKeys[keyID], column)
}

// An Attribute is a column of a [Relation].
type Attribute struct {
	Name   string
	Type   string // as the catalog names it, or enum; empty for a pseudocolumn such as ctid
	Text   bool   // it holds text
	Binary bool
	// IsLongText is set for a text type that can hold gigabytes, on an engine that reads [Request.MayReturnLongText].
	IsLongText bool
	Key        bool // it is part of the primary key
	Hidden     bool // * leaves it out
	Denied     bool // the login may not read it
	// Computed is set when other columns give its value. Expression is SQL that
	// names those columns, or is empty if they are not known.
	Computed   bool
	Expression string
}

// A Fingerprint detects a schema change. SQL is for [SQLBuilder.BuildFingerprintQuery],
// and Expected is the text that it gave when the facts were read.
type Fingerprint struct{ SQL, Expected string }

// NameParts returns the last three parts of a name, which are empty where it has fewer.
func NameParts(name ast.Name) (database, schema, last string) {
	var parts [3]string
	for i, part := range slices.Backward(name.Parts) {
		if at := i + len(parts) - len(name.Parts); at >= 0 {
			parts[at] = part.Text
		}
	}
	return parts[0], parts[1], parts[2]
}

// ViewQuery returns the query in a CREATE VIEW statement, or "" if there is none.
func ViewQuery(d *validator.Dialect, create string) string {
	tokens, _ := validator.Tokens(d, create) // with no tokens there is no query
	for i, token := range tokens {
		if token.Key != "AS" {
			continue
		}
		for j := i; j+1 < len(tokens); j++ {
			if tokens[j].Key == "WITH" && tokens[j+1].Key == "CHECK" {
				return create[token.End:tokens[j].Start]
			}
		}
		return create[token.End:]
	}
	return ""
}

// UnknownCalls serves [Catalog.BuildStoredFunctionQuery] on a server where no stored function
// can take the place of a built-in one.
func UnknownCalls(e SQLBuilder, stmt *ast.Statement) string {
	for _, function := range stmt.Functions {
		if !function.Known && !function.Allowed {
			return e.QuoteText(function.Name.String())
		}
	}
	return ""
}
