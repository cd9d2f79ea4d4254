package postgres

import (
	"fmt"

	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
)

// This file holds the catalog SQL of the stored-code check. Operands have exactly
// the types of a built-in operator, so that no user-defined operator is selected.

// firstUserOID is above the OID of every object that comes with the server.
const firstUserOID = "16384::pg_catalog.oid"

// rowVersion is a checksum of the catalog row that is in scope. Any change gives the row a new xmin.
const rowVersion = "pg_catalog.hashtext(pg_catalog.concat(oid,' ',xmin))"

// The fields of a parse tree that hold one OID, or a list of them.
const (
	functionTags = "funcid|aggfnoid|winfnoid|tsmhandler"
	operatorTags = "opno|opnos|sortop|eqop"
	typeTags     = "resulttype|funcresulttype|consttype|row_typeid|array_typeid|typid|coltypes|funccoltypes"
)

// operatorFunctions is an array of the functions of the operator m.id, and of the
// negator and the commutators with which the planner may replace it.
const operatorFunctions = `ARRAY(SELECT z.oprcode::pg_catalog.oid FROM pg_catalog.pg_operator x
 JOIN pg_catalog.pg_operator y ON y.oid IN(x.oid,x.oprnegate)JOIN pg_catalog.pg_operator z ON z.oid IN(y.oid,y.oprcom)WHERE x.oid=m.id)`

// codeQuery turns the rows of some branches into JSON. A branch's tree is the
// text of parse trees, which name every function by OID. pg_depend omits built-ins.
// The last condition is always true. It keeps the cost estimate below the JIT threshold.
const codeQuery = `SELECT pg_catalog.json_build_object('keyIndex',o.index,'version',o.version,'type',o.type,
'schema',(SELECT nspname FROM pg_catalog.pg_namespace s WHERE s.oid=o.schema),'name',o.name,'id',o.id::text,'facts',o.facts,
'references',(SELECT pg_catalog.json_agg(pg_catalog.json_build_object('kind',r.kind,'id',r.id::text,'name',r.name,'function',r.facts,
  'isBuiltIn',r.id<` + firstUserOID + `,
  'schema',(SELECT nspname FROM pg_catalog.pg_namespace s WHERE s.oid=r.schema)) ORDER BY r.id)
 FROM pg_catalog.unnest((SELECT ARRAY(SELECT DISTINCT pg_catalog.concat(m[1],' ',id)FROM pg_catalog.regexp_matches(o.tree,
  ':(` + functionTags + `|` + operatorTags + `|relid|` + typeTags + `) (?:[(]o )?([0-9][0-9 ]*)','g')m,
  pg_catalog.unnest(pg_catalog.string_to_array(pg_catalog.rtrim(m[2]),' '))id)))item,
 LATERAL(SELECT pg_catalog.split_part(item,' ',1)AS tag,pg_catalog.split_part(item,' ',2)::pg_catalog.oid AS id)m,
 LATERAL(SELECT 'function' AS kind,p.oid AS id,pronamespace AS schema,proname AS name,` + nativeFacts + ` AS facts FROM pg_catalog.pg_proc p
   WHERE p.oid=ANY(CASE WHEN tag~'^(` + operatorTags + `)$' THEN ` + operatorFunctions + ` WHEN tag~'^(` + functionTags + `)$' THEN ARRAY[m.id]END)
  UNION ALL SELECT 'relation',c.oid,relnamespace,relname,NULL FROM pg_catalog.pg_class c WHERE tag='relid' AND c.oid=m.id
  UNION ALL SELECT 'type',t.oid,typnamespace,typname,NULL FROM pg_catalog.pg_type t
   WHERE tag~'^(` + typeTags + `)$' AND t.oid=m.id AND t.oid>=` + firstUserOID + `)r))::text
FROM(SELECT*FROM(%s)b OFFSET 0)o(index,version,type,schema,name,id,tree,facts)WHERE o.index*0=0`

// noObject completes a branch's row that only adds to the version.
const noObject = "NULL::text,NULL::pg_catalog.oid,NULL::text,NULL::pg_catalog.oid,NULL::text,NULL::json"

const isExtensionFunction = `EXISTS(SELECT FROM pg_catalog.pg_depend WHERE classid=p.tableoid AND objid=p.oid AND deptype='e')`

// nativeFacts describes the function p as [functionFacts].
const nativeFacts = `(SELECT pg_catalog.json_build_object('isBuiltIn',p.oid<` + firstUserOID + `,'language',lanname,'isTrustedLanguage',lanpltrusted,
 'isVolatile',provolatile='v' AND prorettype<>'pg_catalog.tsm_handler'::pg_catalog.regtype::pg_catalog.oid,
 'isExtension',` + isExtensionFunction + `,'symbol',CASE WHEN lanname='c' THEN prosrc END,'library',probin)
 FROM pg_catalog.pg_language l WHERE l.oid=prolang)`

// buildRelationVersion is zero for a relation that runs no code when this login
// reads it, -1 for an unknown name, and otherwise the OID. It reads only the
// server's caches. A view has no file, but a materialized view has.
func buildRelationVersion(name string) string {
	return fmt.Sprintf("CASE WHEN %[1]s<"+firstUserOID+" OR pg_catalog.pg_relation_filenode(%[1]s)IS NOT NULL AND NOT pg_catalog.row_security_active(%[1]s)"+
		"THEN 0 ELSE COALESCE(%[1]s::int8,-1)END", "pg_catalog.to_regclass("+name+")::pg_catalog.oid")
}

const relationBranch = `SELECT index,version,CASE WHEN version>0::int8 THEN '' END,relnamespace,relname::text,c.oid,
pg_catalog.concat(':relid ',c.oid),NULL::json
FROM(SELECT index,%s AS version FROM k)v LEFT JOIN pg_catalog.pg_class c ON c.oid=GREATEST(version,0)::pg_catalog.oid`

const relationNameVersion = "pg_catalog.hashtext(pg_catalog.concat(c.oid,relname,relnamespace::pg_catalog.regnamespace))"

// A routine can run under any search path, so nestedRelationBranch looks in every schema.
const nestedRelationBranch = `SELECT index,` + relationNameVersion + `::int8,CASE WHEN relkind IN('r','p','v','f')THEN '' END,
relnamespace,relname::text,c.oid,pg_catalog.concat(':relid ',c.oid),NULL::json
FROM k JOIN pg_catalog.pg_class c ON relname=k.name::pg_catalog.name`

const relationVersionRows = `SELECT ` + rowVersion + ` FROM pg_catalog.pg_rewrite WHERE ev_class=%[1]s
UNION ALL SELECT ` + rowVersion + ` FROM pg_catalog.pg_policy WHERE polrelid=%[1]s`

// relationIDBranch includes the rules that replace a write with a query, which a
// read-only transaction would run.
const relationIDBranch = `SELECT index,version::int8,` + noObject + ` FROM k,LATERAL(%s)r(version)
UNION ALL SELECT index,0,x.type,relnamespace,x.name::text,c.oid,x.tree,pg_catalog.json_build_object(
 'isExtensionView',EXISTS(SELECT FROM pg_catalog.pg_depend WHERE classid=c.tableoid AND objid=c.oid AND deptype='e'))
FROM k JOIN pg_catalog.pg_class c ON c.oid=k.name::pg_catalog.oid,LATERAL(
 SELECT CASE WHEN ev_type='1' THEN 'view' ELSE 'rule on' END AS type,relname AS name,ev_action::text AS tree FROM pg_catalog.pg_rewrite
  WHERE ev_class=c.oid AND relkind<>'m' AND is_instead AND pg_catalog.strpos(ev_action::text,'({QUERY :commandType 1 ')=1
 UNION ALL SELECT 'row-security policy',polname,polqual::text FROM pg_catalog.pg_policy
  WHERE polrelid=c.oid AND polcmd IN('r','*')AND polqual IS NOT NULL)x`

// routineVersion covers the search path, which decides what a bare name can call.
const routineVersion = `pg_catalog.hashtext(pg_catalog.concat(p.oid,' ',p.xmin,pronamespace::pg_catalog.regnamespace,pg_catalog.current_schemas(false)))`

// routineBranch reads prosqlbody through JSON, since servers before 14 lack the
// column. A body is in hex, since a SQL_ASCII database may hold any bytes. A
// function in the language internal is an alias of the built-ins with its symbol.
const routineBranch = `SELECT index,CASE WHEN p.oid>=` + firstUserOID + ` THEN ` + routineVersion + ` ELSE 0 END::int8,
'function',pronamespace,proname::text,p.oid,
CASE WHEN p.oid>=` + firstUserOID + ` THEN pg_catalog.concat(proargdefaults,' ',b.tree,
 (SELECT pg_catalog.string_agg(pg_catalog.concat(' :funcid ',f::pg_catalog.oid),'')FROM pg_catalog.pg_aggregate,pg_catalog.unnest(
  ARRAY[aggtransfn,aggfinalfn,aggcombinefn,aggserialfn,aggdeserialfn,aggmtransfn,aggminvtransfn,aggmfinalfn])f WHERE aggfnoid::pg_catalog.oid=p.oid),
 CASE WHEN lanname='internal' AND prosrc<>'aggregate_dummy' THEN(SELECT pg_catalog.string_agg(pg_catalog.concat(' :funcid ',q.oid),'')
  FROM pg_catalog.pg_proc q WHERE q.oid<` + firstUserOID + ` AND q.prolang=p.prolang AND q.prosrc=p.prosrc)END)END,
pg_catalog.json_build_object('function',` + nativeFacts + `,'definer',CASE WHEN prosecdef THEN proowner::text END,
 'settings',proconfig,'isParsed',b.tree IS NOT NULL,'isImmutable',provolatile='i',
 'body',CASE WHEN lanname IN('sql','plpgsql')AND p.oid>=` + firstUserOID + ` THEN pg_catalog.encode(pg_catalog.convert_to(
  CASE WHEN b.tree IS NULL THEN prosrc ELSE pg_catalog.pg_get_functiondef(p.oid)END,
  CASE WHEN pg_catalog.getdatabaseencoding()='SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END::pg_catalog.name),'hex')END,
 'inSearchPath',EXISTS(SELECT FROM pg_catalog.pg_namespace s WHERE s.oid=pronamespace AND nspname=ANY(pg_catalog.current_schemas(true))),
 'returnsNoText',EXISTS(SELECT FROM pg_catalog.pg_type t WHERE t.oid=prorettype AND typcategory IN('B','N','D','T')),
 'acceptsValue',pronargs>0::int2 AND pronargs-pronargdefaults<2::int2,
 'acceptsRow',EXISTS(SELECT FROM pg_catalog.pg_type t WHERE t.oid IN(proargtypes[0],provariadic)AND(typtype IN('c','d','p')
  OR EXISTS(SELECT FROM pg_catalog.pg_cast WHERE casttarget=t.oid AND castcontext='i' AND castsource>=` + firstUserOID + `))))
FROM k JOIN pg_catalog.pg_proc p ON proname=k.name::pg_catalog.name JOIN pg_catalog.pg_language l ON l.oid=prolang,
LATERAL(SELECT CASE WHEN lanname='sql' AND prosrc='' THEN pg_catalog.json_extract_path_text(pg_catalog.row_to_json(p),'prosqlbody')END tree)b`

// programTables selects the foreign tables that file_fdw fills by running a program.
const programTables = `pg_catalog.pg_foreign_table WHERE pg_catalog.strpos(ftoptions::text,'program=')>0`

// expressionDependencies selects the uses of user-defined functions and operators by indexes, partition
// keys (both pg_class, 1259), constraints (2606), defaults (2604) and extended statistics (3381).
// 1255 is pg_proc and 2617 is pg_operator.
const expressionDependencies = `pg_catalog.pg_depend WHERE refclassid=ANY('{1255,2617}'::pg_catalog.oid[])AND refobjid>=` + firstUserOID +
	` AND classid=ANY('{1259,2604,2606,3381}'::pg_catalog.oid[])`

// implicitVersionRows has one branch a line, and no subquery in a select list.
const implicitVersionRows = `SELECT ` + rowVersion + ` FROM pg_catalog.pg_operator WHERE oid>=` + firstUserOID + `
UNION ALL SELECT ` + rowVersion + ` FROM pg_catalog.pg_amproc WHERE oid>=` + firstUserOID + `
UNION ALL SELECT ` + rowVersion + ` FROM pg_catalog.pg_cast WHERE oid>=` + firstUserOID + `
UNION ALL SELECT ` + rowVersion + ` FROM pg_catalog.pg_constraint WHERE contypid>=` + firstUserOID + `
UNION ALL SELECT pg_catalog.hashtext(pg_catalog.concat(objid,' ',refobjid))FROM ` + expressionDependencies + `
UNION ALL SELECT pg_catalog.hashtext(pg_catalog.concat(ftrelid,' ',xmin))FROM ` + programTables

// comparisonMethods selects the access methods whose operator classes sort, group and join values.
const comparisonMethods = `(SELECT oid FROM pg_catalog.pg_am WHERE amname IN('btree','hash'))`

// implicitBranch lists the code that runs without being named, with the [implicitTrigger]
// of each. An operator's types restrict it only if no other value converts to them.
// A default is planned only for a write, which happens before the read-only transaction rejects it.
const implicitBranch = `SELECT KEY_INDEX,version::int8,` + noObject + ` FROM(` + implicitVersionRows + `)r(version)
UNION ALL SELECT KEY_INDEX,0,type,schema,name,NULL,tree,pg_catalog.json_build_object('runsProgram',tree IS NULL,'trigger',pg_catalog.json_build_object(
 'symbol',symbol,'needsConstruction',type='check of domain',
 'types',ARRAY(SELECT t::text FROM pg_catalog.unnest(types)t WHERE t>=` + firstUserOID + `)))
FROM(SELECT 'operator' AS type,oprnamespace AS schema,oprname::text AS name,pg_catalog.concat(':opno ',o.oid)AS tree,oprname::text AS symbol,
  CASE WHEN EXISTS(SELECT FROM pg_catalog.pg_operator b WHERE b.oprname=o.oprname AND b.oid<` + firstUserOID + `)
   AND NOT EXISTS(SELECT FROM pg_catalog.pg_type t WHERE t.oid IN(oprleft,oprright)AND(t.oid<` + firstUserOID + ` OR typtype='d'
    OR EXISTS(SELECT FROM pg_catalog.pg_cast WHERE casttarget=t.oid AND castcontext='i')))THEN ARRAY[oprleft,oprright]END AS types
  FROM pg_catalog.pg_operator o WHERE GREATEST(o.oid,oprnegate,oprcom)>=` + firstUserOID + `
 UNION ALL SELECT 'operator',oprnamespace,oprname::text,pg_catalog.concat(':opno ',o.oid),NULL,ARRAY[oprleft,oprright]
  FROM pg_catalog.pg_operator o WHERE o.oid>=` + firstUserOID + `
  AND EXISTS(SELECT FROM pg_catalog.pg_amop WHERE amopopr=o.oid AND(GREATEST(oprleft,oprright)>=` + firstUserOID + ` OR amopmethod IN` + comparisonMethods + `))
 UNION ALL SELECT 'operator family',opfnamespace,opfname::text,pg_catalog.concat(':funcid ',amproc::pg_catalog.oid),NULL,
  ARRAY[amproclefttype,amprocrighttype]FROM pg_catalog.pg_amproc a JOIN pg_catalog.pg_opfamily f ON f.oid=amprocfamily
  WHERE a.oid>=` + firstUserOID + ` AND opfmethod IN` + comparisonMethods + `
 UNION ALL SELECT 'cast',NULL,pg_catalog.concat(castsource::pg_catalog.regtype,' AS ',casttarget::pg_catalog.regtype),
  pg_catalog.concat(':funcid ',castfunc),CASE WHEN castcontext='e' THEN '::' END,ARRAY[castsource,casttarget]
  FROM pg_catalog.pg_cast WHERE oid>=` + firstUserOID + `
 UNION ALL SELECT 'range type',typnamespace,typname::text,
  pg_catalog.concat(':funcid ',rngcanonical::pg_catalog.oid,' :funcid ',rngsubdiff::pg_catalog.oid),NULL,ARRAY[rngtypid]
  FROM pg_catalog.pg_range JOIN pg_catalog.pg_type t ON t.oid=rngtypid WHERE rngtypid>=` + firstUserOID + `
 UNION ALL SELECT 'foreign table',NULL,c.oid::pg_catalog.regclass::text,NULL,NULL,ARRAY[reltype]FROM pg_catalog.pg_class c
  WHERE c.oid IN(SELECT ftrelid FROM ` + programTables + `)
 UNION ALL SELECT '` + string(storedcode.TableDefinition) + `',relnamespace,relname::text,
  pg_catalog.concat(CASE WHEN refclassid=1255::pg_catalog.oid THEN ':funcid ' ELSE ':opno ' END,refobjid),symbol,ARRAY[reltype]
  FROM(SELECT DISTINCT refclassid,refobjid,classid=2604::pg_catalog.oid AS is_default,CASE classid::int8
   WHEN 1259::int8 THEN COALESCE((SELECT indrelid FROM pg_catalog.pg_index WHERE indexrelid=objid),objid)
   WHEN 2604::int8 THEN(SELECT adrelid FROM pg_catalog.pg_attrdef WHERE oid=objid)
   WHEN 2606::int8 THEN(SELECT conrelid FROM pg_catalog.pg_constraint WHERE oid=objid AND contype='c')
   ELSE(SELECT stxrelid FROM pg_catalog.pg_statistic_ext WHERE oid=objid)END AS table_id FROM ` + expressionDependencies + `)d
  JOIN pg_catalog.pg_class c ON c.oid=table_id LEFT JOIN(VALUES('insert'),('update'),('merge'))w(symbol)ON is_default
 UNION ALL SELECT 'check of domain',typnamespace,typname::text,conbin::text,NULL,ARRAY[contypid]
  FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_type t ON t.oid=contypid WHERE contypid>=` + firstUserOID + `)x`

// reachedTypesQuery lists the user-defined types that some words and relations
// involve. Level 0 is a relation's row, 1 a value that is only read from it, and
// 2 a value that may be constructed, which is when a domain's checks run. A
// polymorphic function can convert a literal to the type of a column. A partition
// involves its ancestors, whose keys are part of its constraint.
const reachedTypesQuery = `WITH RECURSIVE relation(id)AS(SELECT oid FROM pg_catalog.pg_class WHERE relname=ANY(%[2]s)
 UNION SELECT inhrelid FROM relation JOIN pg_catalog.pg_inherits ON inhparent=id),
partitioned(id)AS(SELECT id FROM relation UNION SELECT inhparent FROM partitioned JOIN pg_catalog.pg_inherits ON inhrelid=id
 JOIN pg_catalog.pg_partitioned_table ON partrelid=inhparent),
reached(id,level)AS(
 SELECT oid,2 FROM pg_catalog.pg_type WHERE oid>=` + firstUserOID + ` AND pg_catalog.lower(typname::text)=ANY(%[1]s)
 UNION SELECT t,2 FROM pg_catalog.pg_proc p,pg_catalog.unnest(pg_catalog.array_append(COALESCE(proallargtypes,proargtypes::pg_catalog.oid[]),prorettype))t
  WHERE p.oid>=` + firstUserOID + ` AND pg_catalog.lower(proname::text)=ANY(%[1]s)
 UNION SELECT reltype,CASE WHEN EXISTS(SELECT FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_type t ON t.oid=ANY(proargtypes::pg_catalog.oid[])
   WHERE(p.oid>=` + firstUserOID + ` OR proname IN('lag','lead'))AND pg_catalog.lower(proname::text)=ANY(%[1]s)AND typtype='p')THEN 2 ELSE 0 END
  FROM pg_catalog.pg_class WHERE oid=ANY(ARRAY(SELECT id FROM partitioned))
 UNION SELECT x.id,CASE WHEN level=0 OR level=1 AND typtype='d' THEN 1 ELSE 2 END
  FROM reached JOIN pg_catalog.pg_type t ON t.oid=reached.id,
  LATERAL(VALUES(typelem),(typbasetype),(CASE WHEN level=2 THEN typarray END)
   UNION ALL SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid=typrelid
   UNION ALL SELECT rngsubtype FROM pg_catalog.pg_range WHERE rngtypid=t.oid)x(id)WHERE x.id>=` + firstUserOID + `)
SELECT id::text,pg_catalog.max(level)FROM reached GROUP BY id`

// buildRoleName names the role of a Privileges key. The login can return to its
// session user with RESET ROLE.
func buildRoleName(roleID string) string {
	if roleID == "" {
		return "SESSION_USER"
	}
	return "pg_catalog.pg_get_userbyid(" + Engine{}.QuoteText(roleID) + "::pg_catalog.oid)"
}

// buildPrivilegeRows lists what arbitrary SQL could do as a role, or as a role
// that it can set. A row with no function stands for a harmful privilege. The
// others are the functions that the role may run and that exceed its privileges.
func buildPrivilegeRows(roleID string) string {
	return `WITH role AS(SELECT oid,rolname,rolsuper OR rolreplication is_super FROM pg_catalog.pg_roles
 WHERE pg_catalog.pg_has_role(` + buildRoleName(roleID) + `,oid,'MEMBER')),
harm AS(SELECT FROM role WHERE is_super OR rolname IN('pg_read_server_files','pg_write_server_files','pg_execute_server_program',
  'pg_signal_backend','pg_signal_autovacuum_worker','pg_checkpoint','pg_maintain')
 OR EXISTS(SELECT FROM pg_catalog.pg_class c WHERE c.oid>=` + firstUserOID + ` AND relkind IN('r','p','m','v','f')
  AND(relowner=role.oid OR pg_catalog.has_table_privilege(role.oid,c.oid,'INSERT,UPDATE,DELETE,TRUNCATE')))LIMIT 1)
SELECT 1 AS version,NULL::pg_catalog.oid AS id FROM harm
UNION ALL SELECT pg_catalog.hashtext(p.oid::text),p.oid FROM pg_catalog.pg_proc p WHERE NOT EXISTS(SELECT FROM harm)
 AND CASE WHEN p.oid<` + firstUserOID + ` THEN proacl IS NOT NULL
  ELSE prosecdef OR prolang IN(SELECT oid FROM pg_catalog.pg_language WHERE NOT lanpltrusted)END
 AND prorettype::pg_catalog.regtype::text NOT IN('trigger','event_trigger','internal','language_handler','fdw_handler','index_am_handler','table_am_handler')
 AND 'pg_catalog.internal'::pg_catalog.regtype::pg_catalog.oid<>ALL(proargtypes::pg_catalog.oid[])
 AND EXISTS(SELECT FROM role WHERE pg_catalog.has_function_privilege(role.oid,p.oid,'EXECUTE'))`
}

const privilegesBranch = `SELECT %s,COALESCE(pg_catalog.sum(version),0)::int8,'any SQL as role',NULL::pg_catalog.oid,%[3]s::text,NULL::pg_catalog.oid,
pg_catalog.string_agg(pg_catalog.concat(' :funcid ',id),''),pg_catalog.json_build_object('isPrivileged',pg_catalog.bool_or(id IS NULL))FROM(%[2]s)p`
