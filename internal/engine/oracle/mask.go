package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

func newMaskingRules() engine.MaskingRules {
	return engine.MaskingRules{
		Fold: strings.ToUpper, CaseSensitive: true,
		StatisticsTables: `sys.*histogram* sys.*_col_pending_stats sys.histgrm$ sys.hist_head$ sys.finalhist$
			sys.wri$_optstat_* sys.*logmnr_contents sys.flashback_transaction_query sys.*sql_bind_* sys.*hist_sqlbind
			sys.ku$_* sys.exu* sys.*_tab_cols_v$ sys.*_nested_table_cols`,
		MaskedTables:  `sys.*_col_statistics`,
		SampleColumns: `*.low_value *.high_value`,
		Structure: `sys.all_tables sys.user_tables sys.all_views sys.user_views sys.*_tab_columns sys.*_tab_cols sys.*_constraints
			sys.*_cons_columns sys.*_indexes sys.*_ind_columns sys.*_objects sys.*_comments sys.*_synonyms sys.*_sequences`,
		Constant:           `dual`,
		TableDataFunctions: `dbms_xmlgen dbms_xmlquery dbms_xmlstore dbms_sql dbms_sqlhash dburitype sys_dburigen dbms_stats`,
		ActivityFunctions: `dbms_xplan dbms_sqltune dbms_sql_monitor sys_context
			xmlquery xmltable xmlexists`,
		MetadataFunctions: `dbms_metadata dbms_utility dbms_assert`,
	}
}

// FindRelations implements [engine.Catalog]. It follows synonyms as the server does.
func (e Engine) FindRelations(ctx context.Context, db engine.CatalogQuerier, requests []engine.RelationRequest) ([]*engine.Relation, error) {
	return engine.FindEachRelation(ctx, db, requests, e.findRelation)
}

func (e Engine) findRelation(ctx context.Context, db engine.CatalogQuerier, name ast.Name, in *engine.Relation) (*engine.Relation, error) {
	_, schema, last := engine.NameParts(name)
	owners := e.QuoteText(schema)
	switch {
	case schema == "" && in != nil:
		owners = e.QuoteText(in.Schema) + ",'PUBLIC'"
	case schema == "":
		owners = "SYS_CONTEXT('USERENV','CURRENT_SCHEMA'),'PUBLIC'"
	}
	r := &engine.Relation{}
	var fingerprints []string
	const maxSynonymChainLength = 8
	for range maxSynonymChainLength {
		candidates := " FROM sys.all_objects WHERE object_name=" + e.QuoteText(last) + " AND owner IN(" + owners +
			") AND object_type IN('TABLE','VIEW','SYNONYM')"
		// The time has no fractions, so the columns are counted in too.
		fingerprint := "(SELECT TO_CHAR(SUM(ORA_HASH(object_id||TO_CHAR(last_ddl_time,'YYYYMMDDHH24MISS'))))" + candidates + ")||" +
			"(SELECT TO_CHAR(NVL(SUM(ORA_HASH(column_id||column_name||data_type)),0)) FROM sys.all_tab_cols WHERE table_name=" +
			e.QuoteText(last) + " AND owner IN(" + owners + "))"
		found, err := db(ctx, fmt.Sprintf(objectQuery, fingerprint, candidates))
		if err != nil || len(found.Rows) == 0 {
			return nil, err
		}
		row := found.Rows[0]
		r.RelationName, fingerprints = engine.RelationName{Schema: row[0].Text, Name: last}, append(fingerprints, fingerprint)
		r.Fingerprint = engine.Fingerprint{SQL: strings.Join(fingerprints, "||"), Expected: r.Fingerprint.Expected + row[2].Text}
		switch {
		case row[1].Text != "SYNONYM":
			r.SQL = engine.Qualify(e, r.Schema, r.Name)
			r.System = row[3].Text == "Y"
			return r, e.describeRelation(ctx, db, r, row[1].Text == "VIEW")
		case !row[6].Null: // on another server
			return nil, nil
		}
		r.InheritanceRelations = append(r.InheritanceRelations, r.RelationName)
		owners, last = e.QuoteText(row[4].Text), row[5].Text
	}
	return nil, nil
}

const objectQuery = `SELECT o.owner, o.object_type, %s AS fingerprint, o.oracle_maintained, y.table_owner, y.table_name, y.db_link
FROM (SELECT owner, object_name, object_type, oracle_maintained%s) o
LEFT JOIN sys.all_synonyms y ON y.owner = o.owner AND y.synonym_name = o.object_name
ORDER BY CASE WHEN o.owner = 'PUBLIC' THEN 1 ELSE 0 END`

// describeRelation reads no LONG, which is how the dictionary keeps the
// expressions of virtual columns, materialized views and longer views.
func (e Engine) describeRelation(ctx context.Context, db engine.CatalogQuerier, r *engine.Relation, view bool) error {
	owner, name := e.QuoteText(r.Schema), e.QuoteText(r.Name)
	found, err := db(ctx, `SELECT column_name, data_type, hidden_column, virtual_column FROM sys.all_tab_cols
WHERE owner = `+owner+` AND table_name = `+name+` AND user_generated = 'YES' ORDER BY column_id, internal_column_id`)
	if err != nil {
		return err
	}
	for _, row := range found.Rows {
		kind := row[1].Text
		r.Columns = append(r.Columns, engine.Attribute{
			Name:   row[0].Text,
			Type:   kind,
			Text:   strings.Contains(kind, "CHAR") || strings.HasSuffix(kind, "CLOB") || kind == "LONG",
			Binary: strings.HasSuffix(kind, "RAW") || kind == "BLOB",
			Hidden: row[2].Text == "YES", Computed: row[3].Text == "YES",
		})
	}
	if r.System {
		return nil
	}
	found, err = db(ctx, `SELECT CASE WHEN text_length < 4000 THEN text_vc END AS definition FROM sys.all_views WHERE owner = `+owner+` AND view_name = `+name+`
UNION ALL SELECT NULL FROM sys.all_mviews WHERE owner = `+owner+` AND container_name = `+name+`
UNION ALL SELECT NULL FROM sys.all_external_tables WHERE owner = `+owner+` AND table_name = `+name)
	if err != nil {
		return err
	}
	// Logs, text indexes, archives and the recycle bin hold copies of other tables' rows.
	isCopy := slices.ContainsFunc([]string{"MLOG$", "RUPD$", "DR$", "ERR$", "BIN$", "SYS_FBA_"},
		func(prefix string) bool { return strings.HasPrefix(r.Name, prefix) })
	if r.Derived = view || isCopy || len(found.Rows) > 0; len(found.Rows) > 0 {
		r.Definition = found.Rows[0][0].Text
	}
	if view {
		r.IsDefinitionDenied = r.Definition == "" // it is too long for text_vc
		return nil
	}
	found, err = db(ctx, fmt.Sprintf(keysQuery, owner, name))
	if err != nil {
		return err
	}
	for _, row := range found.Rows {
		if row[3].Null {
			r.AddUniqueKeyColumn(row[5].Text, row[1].Text)
			continue
		}
		r.AddReferenceColumn(row[0].Text == "1", row[1].Text, engine.RelationName{Schema: row[2].Text, Name: row[3].Text}, row[4].Text)
	}
	return nil
}

const keysQuery = `SELECT c.position, c.column_name, t.owner, t.table_name, t.column_name AS target_column, k.constraint_name
FROM sys.all_constraints k
JOIN sys.all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
JOIN sys.all_cons_columns t ON t.owner = k.r_owner AND t.constraint_name = k.r_constraint_name AND t.position = c.position
WHERE k.constraint_type = 'R' AND k.owner = %[1]s AND k.table_name = %[2]s
UNION ALL SELECT c.position, c.column_name, NULL, NULL, NULL, k.constraint_name FROM sys.all_constraints k
JOIN sys.all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
WHERE k.constraint_type IN ('P', 'U') AND k.owner = %[1]s AND k.table_name = %[2]s
UNION ALL SELECT c.column_position, c.column_name, NULL, NULL, NULL, x.owner || '.' || x.index_name FROM sys.all_indexes x
JOIN sys.all_ind_columns c ON c.index_owner = x.owner AND c.index_name = x.index_name
WHERE x.uniqueness = 'UNIQUE' AND x.table_owner = %[1]s AND x.table_name = %[2]s ORDER BY 6, 1`

// BuildFingerprintQuery implements [engine.SQLBuilder].
func (Engine) BuildFingerprintQuery(expressions []string) string {
	return "SELECT " + strings.Join(expressions, "||") + " AS probe FROM sys.dual"
}

// BuildHash implements [engine.SQLBuilder]. Bytes are hashed as their hex digits, and a
// LOB is an error. To || a NULL is empty text.
func (Engine) BuildHash(value string, column engine.Attribute, key string) string {
	const everyDigit = ",'SYYYY-MM-DD HH24:MI:SS.FF9')" // the default format of a date has no time, and no century
	text := value
	switch {
	case strings.HasSuffix(column.Type, "TIME ZONE"):
		text = "TO_CHAR(SYS_EXTRACT_UTC(" + value + ")" + everyDigit
	case column.Type == "DATE" || strings.HasPrefix(column.Type, "TIMESTAMP"):
		text = "TO_CHAR(CAST(" + value + " AS TIMESTAMP(9))" + everyDigit
	}
	return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN LOWER(SUBSTR(RAWTOHEX(STANDARD_HASH(TO_CHAR('%s'||%s),'SHA256')),1,%d)) END",
		value, key, text, engine.HashDigits)
}

// BuildStoredFunctionQuery implements [engine.Catalog]. The validator refuses other calls, but
// a function without arguments looks like a column.
func (e Engine) BuildStoredFunctionQuery(_ *ast.Statement, unsure []ast.Column) string {
	var names []string
	for _, column := range unsure {
		names = append(names, e.QuoteText(column.Name.Last().Text))
	}
	if len(names) == 0 {
		return ""
	}
	list := "(" + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ",") + ")"
	return `(SELECT LISTAGG(name, CHR(10)) WITHIN GROUP (ORDER BY name) FROM (
SELECT object_name AS name FROM sys.all_objects WHERE object_type = 'FUNCTION' AND object_name IN ` + list + `
UNION SELECT y.synonym_name FROM sys.all_synonyms y JOIN sys.all_objects o ON o.owner = y.table_owner AND o.object_name = y.table_name
WHERE o.object_type IN ('FUNCTION', 'SYNONYM') AND y.synonym_name IN ` + list + `))`
}
