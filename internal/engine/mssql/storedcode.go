package mssql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// StoredCode implements [engine.Engine].
func (e Engine) StoredCode() storedcode.Catalog { return codeCatalog{e} }

// codeCatalog implements [storedcode.Catalog]. A T-SQL function cannot write, but
// it can call an extended procedure, a linked server or CLR code, and take locks.
type codeCatalog struct{ Engine }

const (
	definitionHint = "GRANT VIEW DEFINITION lets this login read definitions that are not encrypted."
	// inaccessibleVersion is the version of a key in a database that the login cannot use.
	inaccessibleVersion = -1
)

func (codeCatalog) DescribeStatement(stmt *ast.Statement) *storedcode.Object {
	root := &storedcode.Object{}
	add := func(kind storedcode.Kind, name ast.Name, isUsuallyEmpty bool) {
		database, schema, last := engine.NameParts(name)
		if !isCatalogSchema(schema) {
			root.References = append(root.References, storedcode.Reference{
				Key:    storedcode.Key{Kind: kind, Database: database, Schema: schema, Name: last},
				Schema: schema, Name: last, IsUsuallyEmpty: isUsuallyEmpty, Offset: name.Start,
			})
		}
	}
	for _, table := range stmt.Tables {
		add(storedcode.Relation, table.Name, table.Form != ast.Called)
	}
	for _, function := range stmt.Functions {
		if len(function.Name.Parts) > 1 { // a scalar function needs its schema
			add(storedcode.Routine, function.Name, false)
		}
	}
	for _, name := range stmt.Types {
		if len(name.Parts) > 1 || !slices.Contains(strings.Fields(commonTypes), strings.ToLower(name.Last().Text)) {
			add(storedcode.Routine, name, true)
		}
	}
	return root
}

const commonTypes = `bigint binary bit char date datetime datetime2 datetimeoffset decimal float int money nchar numeric
	nvarchar real smallint time tinyint uniqueidentifier varbinary varchar xml`

func isCatalogSchema(schema string) bool {
	return strings.EqualFold(schema, "sys") || strings.EqualFold(schema, "information_schema")
}

// codeRows lists the code behind one name, given the prefix of the catalog views,
// the quoted full name, and the quoted name of a type. A SAFE assembly (permission
// set 1) can reach nothing outside the database. It needs SQL Server 2016.
const codeRows = `SELECT CASE WHEN o.type='V' THEN 'view' WHEN o.type='SN' THEN 'synonym' WHEN a.permission_set=1 THEN 'safe assembly'
 WHEN o.type IN('FS','FT','AF') THEN 'assembly' ELSE 'function' END kind,s.name COLLATE DATABASE_DEFAULT schema_name,o.name COLLATE DATABASE_DEFAULT name,
 COALESCE(m.definition COLLATE DATABASE_DEFAULT,y.base_object_name COLLATE DATABASE_DEFAULT) definition
FROM %[1]sobjects o JOIN %[1]sschemas s ON s.schema_id=o.schema_id
LEFT JOIN %[1]ssql_modules m ON m.object_id=o.object_id LEFT JOIN %[1]ssynonyms y ON y.object_id=o.object_id
LEFT JOIN %[1]sassembly_modules am ON am.object_id=o.object_id LEFT JOIN %[1]sassemblies a ON a.assembly_id=am.assembly_id
WHERE o.object_id=OBJECT_ID(%[2]s) AND o.type IN('V','SN','FN','IF','TF','FS','FT','AF')
UNION ALL SELECT 'computed column',N'',c.name COLLATE DATABASE_DEFAULT,c.definition COLLATE DATABASE_DEFAULT FROM %[1]scomputed_columns c
WHERE c.object_id=OBJECT_ID(%[2]s) AND c.is_persisted=0 AND (c.definition IS NULL OR CHARINDEX('].[',c.definition)>0)
UNION ALL SELECT 'row-security policy',N'',p.name COLLATE DATABASE_DEFAULT,f.predicate_definition COLLATE DATABASE_DEFAULT
FROM %[1]ssecurity_predicates f JOIN %[1]ssecurity_policies p ON p.object_id=f.object_id
WHERE f.target_object_id=OBJECT_ID(%[2]s) AND f.predicate_type=0 AND p.is_enabled=1
UNION ALL SELECT 'assembly',N'',t.name COLLATE DATABASE_DEFAULT,NULL FROM %[1]sassembly_types t LEFT JOIN %[1]sassemblies a ON a.assembly_id=t.assembly_id
WHERE t.is_user_defined=1 AND ISNULL(a.permission_set,0)<>1 AND (t.name=%[3]s
 OR t.user_type_id IN(SELECT c.user_type_id FROM %[1]scolumns c WHERE c.object_id=OBJECT_ID(%[2]s)))`

const codeChecksum = "CAST(CHECKSUM(kind,schema_name,name,HASHBYTES('SHA2_256',definition)) AS bigint)"

func (c codeCatalog) buildCatalogPrefix(key storedcode.Key) string {
	return strings.TrimPrefix(engine.Qualify(c, key.Database)+".sys.", ".")
}

func (c codeCatalog) quoteFullName(key storedcode.Key) string {
	if key.Database == "" {
		return c.QuoteText(engine.Qualify(c, key.Schema, key.Name))
	}
	return c.QuoteText(c.QuoteName(key.Database) + "." + engine.Qualify(c, key.Schema) + "." + c.QuoteName(key.Name))
}

func (c codeCatalog) buildCodeRows(key storedcode.Key) string {
	return fmt.Sprintf(codeRows, c.buildCatalogPrefix(key), c.quoteFullName(key), c.QuoteText(key.Name))
}

// buildHarmCondition is true if unreadable code could do harm as this login. In a
// database that is not TRUSTWORTHY, EXECUTE AS grants nothing at server level.
// Azure SQL Database has no sys.servers.
func buildHarmCondition(hasLinkedServers bool) string {
	condition := `IS_SRVROLEMEMBER('sysadmin')=1 OR HAS_PERMS_BY_NAME(NULL,NULL,'CONTROL SERVER')=1
 OR HAS_PERMS_BY_NAME(NULL,NULL,'ADMINISTER BULK OPERATIONS')=1
 OR EXISTS(SELECT 1 FROM sys.databases WHERE is_trustworthy_on=1 AND name<>'msdb' AND HAS_DBACCESS(name)=1)
 OR EXISTS(SELECT 1 FROM sys.configurations WHERE CAST(value_in_use AS int)=1
  AND name IN('clr enabled','xp_cmdshell','Ole Automation Procedures','Ad Hoc Distributed Queries'))`
	if hasLinkedServers {
		condition += " OR EXISTS(SELECT 1 FROM sys.servers WHERE is_linked=1)"
	}
	return condition
}

// BuildPrecondition implements [storedcode.Catalog]. The version of the Privileges
// key is 1 if the server has sys.servers.
func (c codeCatalog) BuildPrecondition(versions []storedcode.KeyVersion) string {
	conditions := make([]string, len(versions))
	for i, v := range versions {
		switch {
		case v.Kind == storedcode.Privileges:
			conditions[i] = "CASE WHEN " + buildHarmCondition(v.Version == 1) + " THEN 1 ELSE 0 END=0"
		case v.Database != "" && v.Version == inaccessibleVersion:
			conditions[i] = "ISNULL(HAS_DBACCESS(" + c.QuoteText(v.Database) + "),0)=0"
		default:
			conditions[i] = fmt.Sprintf("(SELECT ISNULL(SUM(%s),0) FROM(%s)r)=%d", codeChecksum, c.buildCodeRows(v.Key), v.Version)
		}
	}
	return strings.Join(conditions, " AND ")
}

func (c codeCatalog) Load(ctx context.Context, query storedcode.Querier, keys []storedcode.Key) ([]storedcode.Entry, error) {
	entries := make([]storedcode.Entry, len(keys))
	accessible, err := listAccessibleDatabases(ctx, query, keys)
	if err != nil {
		return nil, err
	}
	var branches []string
	for i, key := range keys {
		switch {
		case key.Kind == storedcode.Privileges:
			if entries[i], err = loadPrivilegesEntry(ctx, query); err != nil {
				return nil, err
			}
		case key.Database != "" && !accessible[key.Database]: // often an alias, as in t.column.method()
			entries[i].Version = inaccessibleVersion
		default:
			branches = append(branches, fmt.Sprintf("SELECT %d key_index,%s checksum,kind,schema_name,name,definition FROM(%s)r", i, codeChecksum, c.buildCodeRows(key)),
				// The catalog hides objects from a login that reaches them only by ownership chaining.
				fmt.Sprintf("SELECT %d,0,'hidden',NULL,NULL,NULL FROM %sschemas WHERE name=%s AND OBJECT_ID(%s) IS NULL"+
					" AND HAS_PERMS_BY_NAME(QUOTENAME(ISNULL(NULLIF(%s,N''),DB_NAME())),'DATABASE','VIEW DEFINITION')=0",
					i, c.buildCatalogPrefix(key), c.QuoteText(key.Schema), c.quoteFullName(key), c.QuoteText(key.Database)))
		}
	}
	if branches == nil {
		return entries, nil
	}
	found, err := query(ctx, strings.Join(branches, "\nUNION ALL "))
	if err != nil {
		return nil, err
	}
	for _, row := range found.Rows {
		index, indexErr := strconv.Atoi(row[0].Text)
		checksum, checksumErr := strconv.ParseInt(row[1].Text, 10, 64)
		if indexErr != nil || checksumErr != nil || index < 0 || index >= len(keys) {
			return nil, engine.NewProtocolError("sqlcmd", "a description of stored code has no valid index or checksum")
		}
		entry := &entries[index]
		entry.Version += checksum
		if row[2].Text == "hidden" {
			entry.IsMissing, entry.HintIfMissing = true, definitionHint
			continue
		}
		object := &storedcode.Object{Type: storedcode.ObjectType(row[2].Text), Schema: row[3].Text, Name: row[4].Text}
		c.describeObject(object, keys[index].Database, row[5].Text)
		entry.Objects = append(entry.Objects, object)
	}
	return entries, nil
}

func listAccessibleDatabases(ctx context.Context, query storedcode.Querier, keys []storedcode.Key) (map[string]bool, error) {
	var selects []string
	for _, key := range keys {
		if key.Database != "" {
			selects = append(selects, fmt.Sprintf("SELECT %[1]s name WHERE HAS_DBACCESS(%[1]s)=1", Engine{}.QuoteText(key.Database)))
		}
	}
	accessible := map[string]bool{}
	if selects == nil {
		return accessible, nil
	}
	found, err := query(ctx, strings.Join(selects, " UNION ALL "))
	if err != nil {
		return nil, err
	}
	for _, row := range found.Rows {
		accessible[row[0].Text] = true
	}
	return accessible, nil
}

func loadPrivilegesEntry(ctx context.Context, query storedcode.Querier) (entry storedcode.Entry, err error) {
	found, err := query(ctx, "SELECT 1 has_servers WHERE CAST(SERVERPROPERTY('EngineEdition') AS int) NOT IN(5,6,11,12)")
	if err != nil {
		return entry, err
	}
	entry.Version = int64(len(found.Rows))
	if found, err = query(ctx, "SELECT 1 can_harm WHERE "+buildHarmCondition(entry.Version == 1)); err != nil {
		return entry, err
	}
	if len(found.Rows) > 0 {
		entry.Objects = []*storedcode.Object{{Type: "any SQL as", Name: "SYSTEM_USER", Hazard: "may reach files, programs, CLR code or linked servers"}}
	}
	return entry, nil
}
