package oracle

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// fakeDictionaryRows has a line for each row of the look-up, without its index and checksum.
const fakeDictionaryRows = `NAME APP PURGE_LOG FUNCTION
NAME APP SCORE FUNCTION
NAME APP PAYROLL PACKAGE
NAME PUBLIC REMOTE SYNONYM
NAME PUBLIC DBMS_RANDOM PACKAGE
NAME HR BONUS FUNCTION
NAME HR TOOLS PACKAGE
OBJECT APP T TABLE
OBJECT APP TAXED VIEW
DEPENDENCY APP TAXED VIEW APP TAX FUNCTION
DEPENDENCY APP TAXED VIEW APP HIDDEN_TABLE TABLE
OBJECT APP TAX FUNCTION
DEPENDENCY APP TAX FUNCTION PUBLIC UTL_RAW SYNONYM
MAINTAINED PUBLIC UTL_RAW SYNONYM SYS UTL_RAW
MAINTAINED SYS UTL_RAW PACKAGE
OBJECT PUBLIC LOGGED SYNONYM APP LOGGED_V
OBJECT APP LOGGED_V VIEW
DEPENDENCY APP LOGGED_V VIEW APP LOGGER PACKAGE
OBJECT APP LOGGER PACKAGE
OBJECT APP LOGGER PACKAGE_BODY
OBJECT APP FETCHED VIEW
DEPENDENCY APP FETCHED VIEW SYS UTL_HTTP PACKAGE
MAINTAINED SYS UTL_HTTP PACKAGE
OBJECT APP LINKED VIEW
DEPENDENCY APP LINKED VIEW HR T TABLE OTHER_SERVER
OBJECT APP SECURED TABLE
POLICY APP TENANT_POLICY POLICY APP PREDICATE FUNCTION
OBJECT APP PREDICATE FUNCTION
OBJECT APP FOREIGN_V VIEW
DEPENDENCY APP FOREIGN_V VIEW HR INVISIBLE FUNCTION
OBJECT APP SPEC_V VIEW
DEPENDENCY APP SPEC_V VIEW HR API PACKAGE
OBJECT HR API PACKAGE`

func queryFakeDictionary(_ context.Context, sql string) (*result.Table, error) {
	found := &result.Table{}
	addRow := func(values ...string) {
		row := make([]result.Cell, 10)
		for i, value := range values {
			row[i].Text = strings.Replace(value, "_BODY", " BODY", 1)
		}
		found.Rows = append(found.Rows, row)
	}
	for _, source := range [][3]string{
		{"TAX", "FUNCTION", "FUNCTION tax(n NUMBER) RETURN NUMBER IS BEGIN FOR i IN 1..3 LOOP NULL; END LOOP; RETURN n * 0.2; END;"},
		{"LOGGER", "PACKAGE BODY", "PACKAGE BODY logger AS FUNCTION f RETURN NUMBER IS PRAGMA AUTONOMOUS_TRANSACTION; BEGIN COMMIT; END; END;"},
		{"PREDICATE", "FUNCTION", "FUNCTION predicate RETURN VARCHAR2 IS BEGIN EXECUTE IMMEDIATE 'x'; END;"},
		{"API", "PACKAGE", "PACKAGE api AS FUNCTION f RETURN NUMBER; END;"},
	} {
		if strings.Contains(sql, "all_source") && strings.Contains(sql, "'"+source[0]+"'") {
			addRow(source[1], "1", source[2])
		}
	}
	keyPattern := regexp.MustCompile(`SELECT (\d+) AS key_index, (?:'(\w+)'|SYS_CONTEXT\(.*?\)) AS owner, '(\w+)' AS name`)
	identifierSQL, objectSQL, _ := strings.Cut(sql, "SELECT k.key_index, CASE WHEN")
	for _, part := range []string{identifierSQL, objectSQL} {
		isSeen := map[string]bool{}
		for _, key := range keyPattern.FindAllStringSubmatch(part, -1) {
			for line := range strings.Lines(fakeDictionaryRows) {
				fields := strings.Fields(line)
				matchesName := fields[2] == key[3] || fields[0] == "POLICY" && key[3] == "SECURED"
				if !isSeen[key[0]] && matchesName && fields[1] == cmp.Or(key[2], "APP") && (fields[0] == "NAME") == (part == identifierSQL) {
					addRow(append([]string{key[1], "1"}, fields...)...)
				}
			}
			isSeen[key[0]] = true
		}
	}
	return found, nil
}

func TestStoredCodeWithFakeDictionary(t *testing.T) {
	for _, c := range []struct{ sql, allowed, expected string }{
		{"SELECT t.purge_log, payroll, bonus, ora_database_name, tools.a, dbms_random.value FROM t, tools", "", ""},
		{"SELECT purge_log, payroll.run FROM t payroll", "purge_log payroll.run", ""},
		{"SELECT * FROM taxed", "", ""},
		{"SELECT * FROM logged", "app.logger", ""},
		{"SELECT purge_log FROM t", "", "alias before it"},
		{"SELECT score FROM dual", "", "alias before it"},
		{`SELECT 1 FROM t ORDER BY "REMOTE"`, "", "alias before it"},
		{"SELECT * FROM TABLE(purge_log)", "", "alias before it"},
		{"SELECT payroll.run FROM t payroll", "", "another alias"},
		{"SELECT hr.bonus FROM t hr", "", "another alias"},
		{"SELECT hr.tools.run FROM t tools", "", "another alias"},
		{"SELECT hr.tools.extract(1) FROM t hr", "", "another alias"},
		{"SELECT * FROM logged", "", `synonym "PUBLIC.LOGGED" -> view "APP.LOGGED_V" -> function "APP.LOGGER", which uses PRAGMA AUTONOMOUS_TRANSACTION`},
		{"SELECT * FROM fetched", "", `"SYS.UTL_HTTP", which reaches other servers`},
		{"SELECT * FROM linked", "", `"HR.T", which reaches other servers`},
		{"SELECT * FROM secured", "", `policy "APP.TENANT_POLICY" -> function "APP.PREDICATE", which runs dynamic SQL`},
		{"SELECT * FROM foreign_v", "", "cannot see"},
		{"SELECT * FROM spec_v", "", "cannot read"},
	} {
		t.Run(c.sql, func(t *testing.T) {
			checker := storedcode.Checker{Catalog: codeCatalog{}, Query: queryFakeDictionary, Cache: &storedcode.Cache{}, AllowFunctions: strings.Fields(c.allowed)}
			stmt, err := validator.Parse(descriptor().Dialect(), c.sql, checker.AllowFunctions)
			assert.NoError(t, err)
			if _, err = checker.Check(t.Context(), []*ast.Statement{stmt}); c.expected == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorCode(t, err, fault.FunctionNotAllowed, c.expected)
			}
		})
	}
}

func TestGrammarOfStoredCodeQueries(t *testing.T) {
	names := make([]string, 1002)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	assert.Equal(t, strings.Count(buildInList("name", names), " IN ("), 2) // Oracle takes 1,000 values in a list

	versions := []storedcode.KeyVersion{{Kind: storedcode.Relation, Name: "it's"}, {Kind: storedcode.Identifier, Schema: "A", Name: "B"}}
	queries := []string{"SELECT 1 FROM dual WHERE " + codeCatalog{}.BuildPrecondition(versions), fmt.Sprintf(sourceQuery, "'A'", "'B'")}
	for _, sql := range queries {
		_, err := validator.Parse(descriptor().Dialect(), sql, nil)
		assert.NoError(t, err)
	}
	checkGrammar(t, queries...)
}

func FuzzScanSource(f *testing.F) {
	f.Add("OPEN c FOR s; SELECT 1 FROM XMLTABLE(XMLNAMESPACES(DEFAULT 'a'), '/a' PASSING x COLUMNS path NUMBER PATH 'b/text()')")
	f.Add("XMLQUERY(")
	f.Fuzz(func(t *testing.T, text string) {
		object := &storedcode.Object{}
		codeCatalog{}.scanSource(object, "PRAGMA AUTONOMOUS_TRANSACTION;"+text)
		if object.Opaque == "" && object.Hazard == "" {
			t.Fatalf("the pragma before %q was not reported", text)
		}
	})
}
