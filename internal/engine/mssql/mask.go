package mssql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

const maskedTables engine.NameList = `sys.sql_logins`

func newMaskingRules() engine.MaskingRules {
	return engine.MaskingRules{
		StatisticsTables: `sys.dm_db_stats_histogram sys.dm_fts_index_keywords* sys.column_store_segments sys.column_store_dictionaries
			sys.sysindexes sys.dm_tran_version_store`,
		MaskedTables:      maskedTables,
		CredentialColumns: `sys.sql_logins.password_hash`,
		Structure: `information_schema.* sys.all_columns sys.all_objects sys.all_views sys.*_constraints sys.columns
			sys.computed_columns sys.databases sys.extended_properties sys.foreign_key* sys.identity_columns sys.index_columns
			sys.indexes sys.objects sys.parameters sys.partitions sys.procedures sys.schemas sys.sequences sys.sql_modules
			sys.synonyms sys.tables sys.triggers sys.types sys.views`,
		TableDataFunctions: `dm_db_stats_histogram dm_fts_index_keywords* fn_dblog* fn_full_dblog fn_dump_dblog* fn_cdc_get_*_changes_*`,
		ActivityFunctions:  `dm_* fn_get_sql`,
		MetadataFunctions: `object_* objectproperty* col_name col_length columnproperty index_col indexproperty indexkey_property ident_*
			stats_date has_perms_by_name permissions fn_my_permissions fn_listextendedproperty`,
	}
}

// FindRelations implements [engine.Catalog].
func (e Engine) FindRelations(ctx context.Context, db engine.CatalogQuerier, requests []engine.RelationRequest) ([]*engine.Relation, error) {
	return engine.FindEachRelation(ctx, db, requests, e.findRelation)
}

func (e Engine) findRelation(ctx context.Context, db engine.CatalogQuerier, name ast.Name, in *engine.Relation) (*engine.Relation, error) {
	database, schema, last := engine.NameParts(name)
	if len(name.Parts) > 3 { // on another server
		return nil, nil
	}
	if in != nil && database == "" {
		database = in.Database
	}
	objectID := func(schema string) string {
		full := engine.Qualify(e, schema, last)
		if database != "" {
			full = e.QuoteName(database) + "." + engine.Qualify(e, schema) + "." + e.QuoteName(last)
		}
		return "OBJECT_ID(" + e.QuoteText(full) + ")"
	}
	id := objectID(schema)
	if in != nil && schema == "" { // a view looks in its own schema first
		id = "COALESCE(" + objectID(in.Schema) + "," + objectID("dbo") + ")"
	}
	sys := strings.TrimPrefix(engine.Qualify(e, database)+".sys.", ".")
	// A view made with * goes on reading by position after its table changes, so each column counts.
	fingerprint := "(SELECT CONCAT(k.object_id,' ',k.schema_id,' ',CONVERT(varchar(30),k.modify_date,126),' '," +
		"(SELECT CHECKSUM_AGG(CHECKSUM(a.column_id,a.name,a.system_type_id)) FROM " + sys + "all_columns a WHERE a.object_id=k.object_id)) FROM " +
		sys + "all_objects k WHERE k.object_id=" + id + ")"
	found, err := db(ctx, fmt.Sprintf(relationQuery, sys, id, fingerprint, e.QuoteText(database)))
	if err != nil || len(found.Rows) == 0 {
		return nil, err
	}
	first := found.Rows[0]
	r := &engine.Relation{Schema: first[0].Text, Name: first[1].Text}
	if first[4].Text != "1" {
		r.Database = database
	}
	r.SQL = engine.Qualify(e, r.Database, r.Schema, r.Name)
	r.System = strings.EqualFold(r.Schema, "sys") || strings.EqualFold(r.Schema, "information_schema")
	if r.System && !maskedTables.Contains(r.String()) {
		return r, nil
	}
	r.Fingerprint = engine.Fingerprint{SQL: fingerprint, Expected: first[3].Text}
	switch kind, text := first[2].Text, first[5].Text; {
	case kind == "SN":
		return e.followSynonym(ctx, db, r, text, in)
	case kind == "V":
		r.Derived, r.Definition = true, engine.ViewQuery(descriptor().Dialect(), text)
		r.IsDefinitionDenied = r.Definition == "" // it is encrypted, or the login lacks VIEW DEFINITION
	case kind == "IF" || kind == "TF" || kind == "FT": // functions, which BuildStoredFunctionQuery covers
		return nil, nil
	case kind != "U" || strings.EqualFold(r.Schema, "cdc"): // external tables, queues, and copies of changed rows
		r.Derived = true
	}
	for _, row := range found.Rows {
		kind := row[7].Text
		r.Columns = append(r.Columns, engine.Attribute{
			Name:   row[6].Text,
			Type:   kind,
			Text:   strings.HasSuffix(kind, "char") || strings.HasSuffix(kind, "text"),
			Binary: strings.HasSuffix(kind, "binary") || kind == "image",
			Hidden: row[8].Text == "1", Denied: row[9].Text == "0",
			Computed: row[10].Text == "1", Expression: row[11].Text,
		})
		for indexID := range strings.FieldsSeq(row[14].Text) {
			r.AddUniqueKeyColumn(indexID, row[6].Text)
		}
	}
	if first[13].Text == "1" {
		keys, err := db(ctx, fmt.Sprintf(foreignKeysQuery, sys, id))
		if err != nil {
			return nil, err
		}
		for _, row := range keys.Rows {
			r.AddReferenceColumn(row[0].Text == "1", row[1].Text, engine.RelationName{Schema: row[2].Text, Name: row[3].Text}, row[4].Text)
		}
	}
	if first[12].Text == "1" {
		found, err = db(ctx, fmt.Sprintf(historyQuery, sys, id))
		if err != nil {
			return nil, err
		}
		for _, row := range found.Rows {
			r.InheritanceRelations = append(r.InheritanceRelations, engine.RelationName{Schema: row[0].Text, Name: row[1].Text})
		}
	}
	return r, nil
}

// The property functions see the current database alone. Elsewhere no column
// counts as hidden or denied, and every table as one that may have a history.
const relationQuery = `SELECT s.name, o.name, RTRIM(o.type), %[3]s, h.here,
  CASE WHEN ROW_NUMBER() OVER (ORDER BY c.column_id) = 1 THEN COALESCE(m.definition, y.base_object_name) END,
  c.name, TYPE_NAME(c.system_type_id),
  CASE WHEN h.here = 1 THEN COLUMNPROPERTY(o.object_id, c.name, 'IsHidden') END,
  CASE WHEN h.here = 1 THEN HAS_PERMS_BY_NAME(QUOTENAME(s.name) + '.' + QUOTENAME(o.name), 'OBJECT', 'SELECT', c.name, 'COLUMN') END,
  CASE WHEN c.is_computed = 1 OR c.is_column_set = 1 THEN 1 ELSE 0 END, x.definition,
  CASE WHEN h.here = 0 OR OBJECTPROPERTY(o.object_id, 'TableTemporalType') > 0 THEN 1 ELSE 0 END,
  CASE WHEN EXISTS (SELECT 1 FROM %[1]sforeign_keys f WHERE f.parent_object_id = o.object_id) THEN 1 ELSE 0 END,
  (SELECT CONCAT(i.index_id, ' ') FROM %[1]sindexes i JOIN %[1]sindex_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
    WHERE i.object_id = o.object_id AND i.is_unique = 1 AND k.key_ordinal > 0 AND k.column_id = c.column_id FOR XML PATH(''))
FROM %[1]sall_objects o
CROSS JOIN (SELECT CASE WHEN %[4]s = N'' OR DB_ID(%[4]s) = DB_ID() THEN 1 ELSE 0 END AS here) h
JOIN %[1]sschemas s ON s.schema_id = o.schema_id
LEFT JOIN %[1]ssql_modules m ON m.object_id = o.object_id
LEFT JOIN %[1]ssynonyms y ON y.object_id = o.object_id
LEFT JOIN %[1]sall_columns c ON c.object_id = o.object_id
LEFT JOIN %[1]scomputed_columns x ON x.object_id = c.object_id AND x.column_id = c.column_id
WHERE o.object_id = %[2]s ORDER BY c.column_id`

const foreignKeysQuery = `SELECT f.constraint_column_id, c.name, s.name, t.name, k.name FROM %[1]sforeign_key_columns f
JOIN %[1]scolumns c ON c.object_id = f.parent_object_id AND c.column_id = f.parent_column_id
JOIN %[1]scolumns k ON k.object_id = f.referenced_object_id AND k.column_id = f.referenced_column_id
JOIN %[1]sobjects t ON t.object_id = f.referenced_object_id
JOIN %[1]sschemas s ON s.schema_id = t.schema_id
WHERE f.parent_object_id = %[2]s ORDER BY f.constraint_object_id, f.constraint_column_id`

const historyQuery = `SELECT s.name, k.name FROM %[1]stables t
JOIN %[1]stables k ON k.object_id = t.history_table_id OR k.history_table_id = t.object_id
JOIN %[1]sschemas s ON s.schema_id = k.schema_id WHERE t.object_id = %[2]s`

// followSynonym returns the synonym's target, under the rules of both names.
func (e Engine) followSynonym(ctx context.Context, db engine.CatalogQuerier, synonym *engine.Relation, target string, in *engine.Relation) (*engine.Relation, error) {
	stmt, err := validator.Parse(descriptor().Dialect(), "SELECT 1 FROM "+target, nil)
	if err != nil || len(stmt.Tables) != 1 || in != nil && slices.Contains(in.InheritanceRelations, synonym.RelationName) {
		return nil, nil //nolint:nilerr // a target that may not be read is none
	}
	from := &engine.Relation{Database: synonym.Database, InheritanceRelations: []engine.RelationName{synonym.RelationName}}
	if in != nil {
		from.InheritanceRelations = append(from.InheritanceRelations, in.InheritanceRelations...) // so that a cycle of synonyms ends
	}
	r, err := e.findRelation(ctx, db, stmt.Tables[0].Name, from)
	if r != nil {
		r.InheritanceRelations = append(r.InheritanceRelations, synonym.RelationName)
		r.Fingerprint = engine.Fingerprint{SQL: strings.TrimSuffix(synonym.Fingerprint.SQL+"+"+r.Fingerprint.SQL, "+"), Expected: synonym.Fingerprint.Expected + r.Fingerprint.Expected}
	}
	return r, err
}

// BuildFingerprintQuery implements [engine.SQLBuilder].
func (Engine) BuildFingerprintQuery(expressions []string) string {
	return "SELECT CAST(N'' AS nvarchar(max))+" + strings.Join(expressions, "+") + " AS probe"
}

// BuildHash implements [engine.SQLBuilder]. Text is hashed as UTF-16.
func (Engine) BuildHash(value string, column engine.Attribute, key string) string {
	if !column.Binary {
		value = "CONVERT(nvarchar(max)," + value + getExactStyle(column.Type) + ")"
	}
	return fmt.Sprintf("LOWER(LEFT(CONVERT(varchar(64),HASHBYTES('SHA2_256',CONVERT(varbinary(max),'%s')+CONVERT(varbinary(max),%s)),2),%d))",
		key, value, engine.HashDigits)
}

// getExactStyle returns the argument with which CONVERT keeps every digit of a type, if it needs one.
func getExactStyle(kind string) string {
	switch {
	case kind == "float" || kind == "real":
		return ",3"
	case strings.HasSuffix(kind, "money"):
		return ",2"
	case strings.Contains(kind, "date") || kind == "time":
		return ",126"
	}
	return ""
}

// BuildStoredFunctionQuery implements [engine.Catalog].
func (e Engine) BuildStoredFunctionQuery(stmt *ast.Statement, _ []ast.Column) string {
	return engine.UnknownCalls(e, stmt)
}
