package postgres

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// relationsQuery describes each requested relation as JSON. It locks no table, but
// for those under a view. Only a generated column's default can hold a variable;
// pg_get_expr would print it, but waits for a migration's lock. The arrays are in
// subqueries so that their length does not raise the cost estimate to where JIT starts.
// The last condition is always true, and lowers that estimate to one row.
const relationsQuery = `SELECT pg_catalog.json_build_object('Index',r.n-1,
'Schema',(SELECT nspname FROM pg_catalog.pg_namespace s WHERE s.oid=relnamespace),
'Name',relname,'Kind',relkind,'OID',c.oid::text,'FileNode',pg_catalog.pg_relation_filenode(c.oid)::text,
'Definition',CASE WHEN relkind IN('v','m') AND c.oid>=16384 THEN pg_catalog.pg_get_viewdef(c.oid) END,
'HasSetReturningFunction',relkind IN('v','m') AND (SELECT pg_catalog.bool_or(ev_action::text LIKE '%%:hasTargetSRFs true%%')
 FROM pg_catalog.pg_rewrite WHERE ev_class=c.oid),
'Definer',CASE WHEN COALESCE(reloptions::text,'')!~*'security_invoker=(t|y|on|1)' THEN relowner::text END,
'Inheritance',CASE WHEN relhassubclass OR (SELECT true FROM pg_catalog.pg_inherits WHERE inhrelid=c.oid LIMIT 1) THEN %[2]s END,
'HasRLSSubquery',CASE WHEN relrowsecurity THEN %[3]s END,
'IsLoginFiltered',pg_catalog.row_security_active(c.oid),'HasImplicitCode',EXISTS(` + implicitVersionRows + `),
'IsDefinerFiltered',relrowsecurity AND (SELECT NOT(rolsuper OR rolbypassrls) AND
 (relforcerowsecurity OR NOT pg_catalog.pg_has_role(o.oid,relowner,'USAGE')) FROM pg_catalog.pg_roles o WHERE o.oid=r.definer),
'Fingerprint',%[4]s,'KeyIDs',%[5]s,
'ForeignKeys',ARRAY(SELECT pg_catalog.json_build_object(
 'Target',pg_catalog.json_build_object('Schema',(SELECT nspname FROM pg_catalog.pg_namespace s WHERE s.oid=t.relnamespace),'Name',t.relname),
 'Columns',ARRAY(SELECT (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid=f.conrelid AND attnum=k) FROM pg_catalog.unnest(f.conkey) k),
 'TargetColumns',ARRAY(SELECT (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid=t.oid AND attnum=k) FROM pg_catalog.unnest(f.confkey) k),
 'IsTargetPlain',NOT t.relhassubclass AND (SELECT 1 FROM pg_catalog.pg_inherits WHERE inhrelid=t.oid
  UNION ALL SELECT 1 FROM pg_catalog.pg_constraint o WHERE o.conrelid=t.oid AND o.contype='f' AND o.conkey OPERATOR(pg_catalog.&&) f.confkey
  UNION ALL SELECT 1 FROM pg_catalog.pg_attrdef WHERE adrelid=t.oid AND adnum=ANY(f.confkey) AND adbin::text LIKE '%%{VAR %%' LIMIT 1) IS NULL)
 FROM pg_catalog.pg_constraint f,pg_catalog.pg_class t WHERE f.conrelid=c.oid AND f.contype='f' AND t.oid=f.confrelid ORDER BY f.conname),
'UniqueKeys',(SELECT pg_catalog.json_object_agg(indexrelid,ARRAY(SELECT COALESCE((SELECT attname FROM pg_catalog.pg_attribute
 WHERE attrelid=indrelid AND attnum=k),'') FROM pg_catalog.unnest(indkey[0:pg_catalog.array_upper(indclass,1)]) k)) FROM pg_catalog.pg_index WHERE indrelid=c.oid AND indisunique),
'Columns',ARRAY(SELECT pg_catalog.json_build_object('Name',attname,'JSONName',pg_catalog.to_json(attname)::text,'Hidden',attnum<0,
 'Type',CASE WHEN attnum<0 THEN '' WHEN typcategory='E' THEN 'enum' WHEN typtype='d' THEN pg_catalog.format_type(typbasetype,typtypmod)
  ELSE pg_catalog.format_type(atttypid,atttypmod) END,
 'Text',typcategory='S','Binary',typsend='pg_catalog.byteasend'::pg_catalog.regproc,'IsDomain',typtype='d',
 'Key',attnum=ANY(p.conkey),'Denied',NOT pg_catalog.has_column_privilege(attrelid,attnum,'SELECT'),
 'Expression',CASE WHEN atthasdef THEN (SELECT pg_catalog.string_agg('"'||pg_catalog.replace(v.attname,'"','""')||'"',',')
  FROM pg_catalog.pg_attrdef,pg_catalog.pg_attribute v WHERE adrelid=a.attrelid AND adnum=a.attnum AND v.attrelid=adrelid
  AND adbin::text LIKE '%%:varattno '||v.attnum||' %%') END)
 FROM pg_catalog.pg_attribute a,LATERAL(SELECT * FROM pg_catalog.pg_type WHERE oid=atttypid LIMIT 1) y
 WHERE attrelid=c.oid AND NOT attisdropped ORDER BY attnum))
FROM ROWS FROM(pg_catalog.unnest((SELECT ARRAY[%[1]s])),pg_catalog.unnest((SELECT ARRAY[%[6]s]::pg_catalog.oid[]))) WITH ORDINALITY r(id,definer,n)
JOIN pg_catalog.pg_class c ON c.oid=r.id
LEFT JOIN LATERAL(SELECT conkey FROM pg_catalog.pg_constraint WHERE conrelid=c.oid AND contype='p' AND NOT condeferrable LIMIT 1) p ON true
WHERE r.n*0=0`

// relationFacts is one row of relationsQuery.
type relationFacts struct {
	Index                              int // of the request
	Schema, Name, Kind, OID, FileNode  string
	Definition, Definer                string
	HasSetReturningFunction            bool
	HasImplicitCode                    bool
	Inheritance, HasRLSSubquery        string // empty if the table has none, or no row-level security
	IsLoginFiltered, IsDefinerFiltered bool
	Fingerprint, KeyIDs                string
	ForeignKeys                        []engine.Reference
	UniqueKeys                         map[string][]string
	Columns                            []columnFacts
}

type columnFacts struct {
	engine.Attribute
	JSONName string
	IsDomain bool
}

// FindRelations implements [engine.Catalog], with one query.
func (e Engine) FindRelations(ctx context.Context, db engine.CatalogQuerier, requests []engine.RelationRequest) ([]*engine.Relation, error) {
	oids, definers := make([]string, len(requests)), make([]string, len(requests))
	for i, request := range requests {
		oids[i], definers[i] = e.buildOIDLookup(request), "NULL"
		if request.In != nil && request.In.Definer != "" {
			definers[i] = request.In.Definer
		}
	}
	table, err := db(ctx, fmt.Sprintf(relationsQuery, strings.Join(oids, ","), buildInheritanceList("c.oid"), buildRLSSubqueryTest("c.oid"),
		buildTableFingerprint("c.oid"), buildKeyIDList("c.oid"), strings.Join(definers, ",")))
	if err != nil {
		return nil, err
	}
	relations := make([]*engine.Relation, len(requests))
	for _, row := range table.Rows {
		var facts relationFacts
		if json.Unmarshal([]byte(row[0].Text), &facts) != nil || facts.Index >= len(requests) {
			return nil, engine.NewProtocolError("psql", "the description of a table is not the expected JSON")
		}
		if relations[facts.Index], err = e.newRelation(requests[facts.Index], &facts); err != nil {
			return nil, err
		}
	}
	return relations, nil
}

func (e Engine) quoteWrittenName(request engine.RelationRequest) string {
	database, schema, last := engine.NameParts(request.Name)
	return e.QuoteText(engine.Qualify(e, database, schema, last))
}

// buildOIDLookup returns an expression for the OID that a name resolves to.
func (e Engine) buildOIDLookup(request engine.RelationRequest) string {
	// A view may read from a schema in which the login can resolve no name.
	if _, schema, last := engine.NameParts(request.Name); request.In != nil && schema != "" {
		return "(SELECT r.oid FROM pg_catalog.pg_class r,pg_catalog.pg_namespace s WHERE s.oid=r.relnamespace AND s.nspname=" +
			e.QuoteText(schema) + " AND r.relname=" + e.QuoteText(last) + ")"
	}
	return "pg_catalog.to_regclass(" + e.quoteWrittenName(request) + ")::pg_catalog.oid"
}

func (e Engine) newRelation(request engine.RelationRequest, facts *relationFacts) (*engine.Relation, error) {
	r := &engine.Relation{
		Schema: facts.Schema, Name: facts.Name,
		SQL:         engine.Qualify(e, facts.Schema, facts.Name),
		System:      facts.Schema == "information_schema" || strings.HasPrefix(facts.Schema, "pg_"),
		ForeignKeys: facts.ForeignKeys, UniqueKeys: facts.UniqueKeys,
		Derived:    strings.ContainsAny(facts.Kind, "vmf"), // a view, a materialized view or a foreign table
		Definition: facts.Definition, Definer: facts.Definer, HasSetReturningFunction: facts.HasSetReturningFunction,
		HasRLSSubquery: facts.HasRLSSubquery == "true",
		IsRowFiltered:  facts.IsLoginFiltered, HasImplicitCode: facts.HasImplicitCode,
	}
	if request.In != nil && request.In.Definer != "" {
		r.IsRowFiltered = facts.IsDefinerFiltered
	}
	if r.System && !maskedTables.Contains(r.String()) {
		return r, nil
	}
	for _, column := range facts.Columns {
		column.Computed = column.Expression != ""
		r.Columns = append(r.Columns, column.Attribute)
	}
	if facts.Inheritance != "" && json.Unmarshal([]byte(facts.Inheritance), &r.InheritanceRelations) != nil {
		return nil, engine.NewProtocolError("psql", "the list of a table's partitions is not the expected JSON")
	}

	r.Fingerprint = engine.Fingerprint{SQL: e.buildOIDLookup(request) + "," + buildTableFingerprint(facts.OID), Expected: facts.OID + facts.Fingerprint}
	for _, part := range []engine.Fingerprint{
		{SQL: "pg_catalog.pg_get_viewdef(" + facts.OID + ")", Expected: facts.Definition},
		{SQL: buildRLSSubqueryTest(facts.OID), Expected: facts.HasRLSSubquery},
		{SQL: buildInheritanceList(facts.OID), Expected: facts.Inheritance},
	} {
		if part.Expected != "" {
			r.Fingerprint.SQL += "||" + part.SQL
			r.Fingerprint.Expected += part.Expected
		}
	}
	if !r.Derived && request.In == nil {
		r.ColumnNameFingerprint = e.buildColumnNameFingerprint(request, facts, r.SQL)
	}
	return r, nil
}

// buildColumnNameFingerprint mostly reads the server's caches, where a query on the
// catalog would have to be planned. It is zero if a domain could reject a NULL.
func (e Engine) buildColumnNameFingerprint(request engine.RelationRequest, facts *relationFacts, rowType string) engine.Fingerprint {
	var nullMembers []string
	for _, column := range facts.Columns {
		if column.IsDomain {
			return engine.Fingerprint{}
		}
		if !column.Hidden {
			nullMembers = append(nullMembers, column.JSONName+":null")
		}
	}
	// A table's file identifies it, and changes with a column's type.
	identity := engine.Fingerprint{SQL: "pg_catalog.pg_relation_filenode(" + e.quoteWrittenName(request) + ")", Expected: facts.FileNode}
	if facts.FileNode == "" { // a partitioned table has none
		identity = engine.Fingerprint{SQL: e.buildOIDLookup(request), Expected: facts.OID}
	}
	nullRow := "'(" + strings.Repeat(",", max(0, len(nullMembers)-1)) + ")'::" + rowType
	return engine.Fingerprint{
		SQL: identity.SQL + ",pg_catalog.row_to_json(" + nullRow + ")::text||pg_catalog.row_security_active(" + facts.OID + ")::text||" +
			buildKeyIDList(facts.OID),
		Expected: fmt.Sprintf("%s{%s}%t%s", identity.Expected, strings.Join(nullMembers, ","), facts.IsLoginFiltered, facts.KeyIDs),
	}
}

// buildTableFingerprint also changes when a table gets its first child or a parent.
func buildTableFingerprint(oid string) string {
	return "(SELECT ROW(k.relkind,k.xmin,pg_catalog.has_table_privilege(k.oid,'SELECT'),pg_catalog.row_security_active(k.oid)," + buildKeyIDList(oid) +
		",ARRAY(SELECT ROW(attname,atttypid,xmin)FROM pg_catalog.pg_attribute WHERE attrelid=" + oid + " AND attnum>0 ORDER BY attnum))::text " +
		"FROM pg_catalog.pg_class k WHERE k.oid=" + oid + ")"
}

// buildKeyIDList returns an expression for the OIDs of a table's primary and foreign keys.
func buildKeyIDList(oid string) string {
	return "ARRAY(SELECT oid FROM pg_catalog.pg_constraint WHERE conrelid=" + oid + " AND contype IN('f','p') ORDER BY conname)::text"
}

// buildInheritanceList returns an expression for a JSON array of a table's descendants,
// whose rows it shows, and of the ancestors of all those. The array keeps the estimate
// of 10,000 rows for the recursion from raising the cost to where JIT starts.
func buildInheritanceList(oid string) string {
	return `(WITH RECURSIVE down(id) AS(SELECT ` + oid + `::pg_catalog.oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits,down WHERE inhparent=down.id),
up(id) AS(SELECT id FROM down UNION SELECT inhparent FROM pg_catalog.pg_inherits,up WHERE inhrelid=up.id)
SELECT pg_catalog.json_agg((SELECT pg_catalog.json_build_object('Schema',s.nspname,'Name',k.relname)
FROM pg_catalog.pg_class k,pg_catalog.pg_namespace s WHERE k.oid=up.id AND s.oid=k.relnamespace) ORDER BY up.id)::text
FROM pg_catalog.unnest(ARRAY(SELECT id FROM up)) up(id))`
}

// buildRLSSubqueryTest returns an expression for whether a table's row-level security reads other relations.
func buildRLSSubqueryTest(oid string) string {
	return "EXISTS(SELECT FROM pg_catalog.pg_policy WHERE polrelid=" + oid + " AND polqual::text LIKE '%{SUBLINK %')::text"
}
