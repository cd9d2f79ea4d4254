package mysql

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

func TestKnownFunctionsAreBuiltIn(t *testing.T) {
	assertKnownAreBuiltIn(t, Engine{}, testdb.MySQL(t), mysqlFunctions)
	assertKnownAreBuiltIn(t, Engine{MariaDB: true}, testdb.MariaDB(t), mariaFunctions)
}

func FuzzScanDefinition(f *testing.F) {
	f.Add("(IN a int) BEGIN DECLARE b, c int; SET b = 1, @d = f (2); CALL p; SELECT 1 FROM x.y INTO @z; END", "ANSI_QUOTES")
	f.Add("SET", "")
	f.Fuzz(func(t *testing.T, text, sqlMode string) {
		object := &storedcode.Object{Type: storedcode.Function}
		codeCatalog{}.scanDefinition(object, "SET GLOBAL a = 1;"+text, sqlMode)
		if object.Opaque == "" && object.Hazard == "" {
			t.Fatalf("the SET GLOBAL before %q was not reported", text)
		}
	})
}

// assertKnownAreBuiltIn requires that no call which counts as known makes the
// server look for a stored function.
func assertKnownAreBuiltIn(t *testing.T, e Engine, server *testdb.Server, ownFunctions string) {
	t.Helper()
	session := enginetest.Open(t, e, server.Connection, server.Clients())
	for name := range strings.FieldsSeq(sharedFunctions + " " + ownFunctions) {
		// MySQL 9.6 has moved three to a component, and MariaDB's point needs two arguments.
		if slices.Contains([]string{"md5", "sha", "sha1", "point"}, name) {
			continue
		}
		for _, call := range []string{name + "(1)", name + " (1)", name + "(1, 1)"} {
			stmt, err := validator.Parse(e.Describe().Dialect(), "SELECT "+call, nil)
			if err != nil || !stmt.Functions[0].Known {
				continue
			}
			_, err = engine.Collect(t.Context(), session, enginetest.Request(stmt.SQL))
			if refused, ok := errors.AsType[*engine.SQLError](err); ok && strings.Contains(refused.Message, "does not exist") {
				t.Errorf("%s: %.60s", call, refused.Message)
			}
		}
	}
}
