package mysql

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

const (
	// versionDependentFunctions are in sharedFunctions, but on some supported
	// server a stored function can have their name.
	versionDependentFunctions = `cume_dist dense_rank first_value json_arrayagg json_merge_patch json_merge_preserve json_objectagg
		json_overlaps json_pretty json_table json_value current_role lag last_value lead nth_value ntile percent_rank random_bytes
		rank regexp_instr regexp_replace regexp_substr row_number st_distance_sphere point`
	// reservedBeforeParenthesis are reserved on every server, so they are no calls.
	reservedBeforeParenthesis = `all and as between bigint binary blob by case character dec decimal distinct div double else elseif
		exists float having in index int integer interval into is key like limit match mediumint not numeric on or partition real regexp
		return rlike smallint then tinyint union using values varbinary varchar when while xor`
	// keywordsBeforeParenthesis may also be the names of stored functions, but not of loadable ones.
	keywordsBeforeParenthesis = `against any bit columns datetime do enum escape except intersect lateral nchar nvarchar of over
		returns row set some text until value`
)

var builtInEverywhere = sync.OnceValue(func() []string {
	names := slices.Sorted(strings.FieldsSeq(sharedFunctions))
	return slices.DeleteFunc(names, func(name string) bool { return containsWord(versionDependentFunctions, name) })
})

func isBuiltInEverywhere(name string) bool {
	_, found := slices.BinarySearch(builtInEverywhere(), lexer.Lower(name))
	return found
}

func containsWord(list, word string) bool {
	return slices.Contains(strings.Fields(list), lexer.Lower(word))
}

// scanDefinition adds what a view's query or a routine's CREATE statement refers
// to. sqlMode is the mode under which the server parses it.
func (c codeCatalog) scanDefinition(object *storedcode.Object, text, sqlMode string) {
	syntax, modes := c.Describe().SQLRules.Syntax, strings.Split(sqlMode, ",")
	if slices.Contains(modes, "ANSI_QUOTES") {
		syntax &^= lexer.DoubleQuotedStrings
	}
	if slices.Contains(modes, "NO_BACKSLASH_ESCAPES") {
		syntax &^= lexer.BackslashEscapes
	}
	body := storedcode.ScanBody(text, syntax, nil)
	if body == nil || slices.Contains(modes, "MSSQL") { // in which [ starts a name
		object.Opaque = storedcode.CannotBeLexed
		return
	}
	object.Words, object.HasStar, object.ReturnsNoText = body.Words, body.HasStar, body.ReturnsNoText()
	isView := object.Type == storedcode.View
	for _, name := range body.Names {
		if name.IsCall || body.Key(name.First-1) == "CALL" {
			object.References = append(object.References, c.listBodyCall(object, body, name)...)
		}
		if schema, last := cmp.Or(name.Qualifier(1), object.Schema), name.Last().Text; name.IsTable && len(name.Parts) <= 2 {
			reference := storedcode.Reference{Key: storedcode.Key{Kind: storedcode.NestedRelation, Schema: schema, Name: last}, Schema: schema, Name: last}
			if isView && len(name.Parts) == 2 && !isCatalogSchema(schema) { // the server qualifies each table in a view, and no CTE
				reference.IfMissing = storedcode.IsInvisible
			}
			if isCatalogSchema(schema) {
				reference.IsSystem, reference.Hazard = isVirtualSchema(schema), c.Describe().Dialect().FindTableDenial(schema, last)
			}
			object.References = append(object.References, reference)
		}
	}
	if isView {
		return
	}
	if language := body.FindPhrase("LANGUAGE JAVASCRIPT", "LANGUAGE WASM"); language != "" {
		object.Opaque = "is written in " + language
	}
	if body.FindPhrase("EXECUTE IMMEDIATE") != "" || slices.ContainsFunc(body.Names, func(name storedcode.BodyName) bool {
		return body.Key(name.First) == "PREPARE" && body.Key(name.Next+1) == "FROM"
	}) {
		object.Opaque = storedcode.RunsDynamicSQL
	}
	if command := cmp.Or(findCommand(body), findSystemAssignment(body, text)); command != "" {
		object.Hazard = "runs " + command + ", a command that a read-only transaction does not contain"
	}
}

func (c codeCatalog) listBodyCall(object *storedcode.Object, body *storedcode.Body, name storedcode.BodyName) []storedcode.Reference {
	schema, last, isQuoted := name.Qualifier(1), name.Last().Text, name.Last().Quoted
	isProcedure := body.Key(name.First-1) == "CALL"
	// These precede a parameter list or a column list.
	if body.HasKey(name.First-1, "FUNCTION", "PROCEDURE", "INTO", "WITH", "RECURSIVE") {
		return nil
	}
	// In a view, MariaDB qualifies a built-in that depends on sql_mode. It would quote a real schema.
	if object.Type == storedcode.View && !name.Parts[0].Quoted && containsWord("mariadb_schema maxdb_schema oracle_schema", schema) {
		schema = ""
	}
	if schema != "" || isProcedure {
		return listCallReferences(object.Schema, schema, last, false)
	}
	dialect := c.Describe().Dialect()
	if reason := dialect.FindFunctionDenial(last); reason != "" {
		return []storedcode.Reference{{Name: last, Hazard: reason}}
	}
	hasSpace := body.Tokens[name.Next].Start > name.End
	if !isQuoted && (containsWord(reservedBeforeParenthesis, last) || isBuiltInEverywhere(last) && (!hasSpace || !containsWord(spaceSensitiveFunctions, last))) {
		return nil
	}
	isListed := containsWord(sharedFunctions+" "+mysqlFunctions+" "+mariaFunctions+" "+keywordsBeforeParenthesis, last)
	// In a view, the server quotes the names of stored functions, and no others.
	isStored := isQuoted && object.Type == storedcode.View
	references := listCallReferences(object.Schema, "", last, !isListed && !isStored && !body.HasKey(name.First-1, ")", "AS"))
	if isStored {
		references[0].IfMissing = storedcode.IsInvisible
	}
	return references
}

// findCommand returns a command in a routine that has effects in a read-only
// transaction. The server itself rejects writes, and in a function any command that commits.
func findCommand(body *storedcode.Body) string {
	return body.FindPhrase("INTO OUTFILE", "INTO DUMPFILE", "KILL", "SHUTDOWN ;", "SHUTDOWN WAIT", "RESTART ;", "PURGE", "LOAD",
		"LOCK", "FOR SHARE", "CHANGE", "START SLAVE", "START REPLICA", "START ALL", "START GROUP_REPLICATION", "STOP SLAVE", "STOP REPLICA",
		"STOP ALL", "STOP GROUP_REPLICATION", "INSTALL PLUGIN", "INSTALL COMPONENT", "INSTALL SONAME", "UNINSTALL PLUGIN",
		"UNINSTALL COMPONENT", "UNINSTALL SONAME", "ALTER", "CACHE INDEX", "CLONE LOCAL", "CLONE INSTANCE", "BACKUP STAGE",
		"SET GLOBAL", "SET PERSIST", "SET PERSIST_ONLY", "NEXT VALUE FOR")
}

// findSystemAssignment returns the target of a SET that assigns to neither a local
// nor a user variable. Session settings count, since the session is reused.
func findSystemAssignment(body *storedcode.Body, text string) string {
	declared := listDeclarations(body)
	nameAt := map[int]storedcode.BodyName{}
	for _, name := range body.Names {
		nameAt[name.First] = name
	}
	inSet, inWrite, depth := false, false, 0
	for i, token := range body.Tokens {
		switch key := token.Key; {
		case body.IsQualified(i):
			continue
		case key == ";":
			inSet, inWrite = false, false
		case key == "(":
			depth++
		case key == ")":
			depth--
		case key == "UPDATE" && body.Key(i-1) != "FOR", key == "SIGNAL", key == "RESIGNAL", body.HasKey(i, "INSERT", "REPLACE") && body.Key(i+1) != "(":
			inWrite = true // its SET assigns to columns or condition items
		}
		startsSet := token.Key == "SET" && !inWrite && depth == 0 && body.Key(i+1) != "(" && !body.HasKey(i-1, "CHARACTER", "CHAR")
		inSet = inSet || startsSet
		if !startsSet && (!inSet || depth != 0 || token.Key != ",") {
			continue
		}
		target := body.Tokens[i+1]
		written := text[target.Start:target.End]
		if name, isName := nameAt[i+1]; isName && isDeclaredAt(declared[strings.ToLower(name.Parts[0].Text)], i) && body.HasKey(name.Next, "=", ":=") {
			continue
		}
		if target.Kind != lexer.Variable || strings.HasPrefix(written, "@@") {
			return "SET " + written
		}
	}
	return ""
}

// A variableScope is the range of token indexes in which a name is a variable.
// Outside it, SET takes the name for a system variable.
type variableScope struct{ start, end int }

func isDeclaredAt(scopes []variableScope, index int) bool {
	return slices.ContainsFunc(scopes, func(scope variableScope) bool { return scope.start <= index && index < scope.end })
}

// findBlockEnd returns the index of the END of the block that contains the token at start.
func findBlockEnd(body *storedcode.Body, start int) int {
	depth := 0
	for i := start; i < len(body.Tokens); i++ {
		switch {
		case body.Key(i) == "BEGIN" && !body.IsQualified(i):
			depth++
		case body.Key(i) == "END" && body.HasKey(i-1, ";", "BEGIN") && !body.HasKey(i+1, "IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"):
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return len(body.Tokens)
}

// listDeclarations returns the scopes of a routine's parameters and local variables, by name in lower case.
func listDeclarations(body *storedcode.Body) map[string][]variableScope {
	declared := map[string][]variableScope{}
	headerEnd, depth := 0, 0
	for ; headerEnd < len(body.Tokens) && (depth != 1 || body.Key(headerEnd) != ")"); headerEnd++ {
		switch body.Key(headerEnd) {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
	declarationNext := -1 // the index of the token after the last declared name
	for _, name := range body.Names {
		isParameter := name.First < headerEnd && body.HasKey(name.First-1, "(", ",", "IN", "OUT", "INOUT")
		isVariable := body.Key(name.First-1) == "DECLARE" || name.First-1 == declarationNext && body.Key(declarationNext) == ","
		if isVariable {
			declarationNext = name.Next
		}
		if isParameter || isVariable {
			key := strings.ToLower(name.Last().Text)
			declared[key] = append(declared[key], variableScope{name.First, findBlockEnd(body, name.Next)})
		}
	}
	return declared
}
