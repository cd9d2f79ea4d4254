package bench

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// A contender is one MCP server, set up as its own manual says.
type contender struct {
	name string
	tool string
	// schemaTool, with the JSON schemaArguments, returns the tables and their columns.
	schemaTool, schemaArguments string
	command                     func() *exec.Cmd
	// unwrap returns the JSON array of row objects in a reply's text.
	unwrap func(text string) string
	capped bool // stops at 500 rows
}

func command(b *testing.B, server *testdb.Server, env []string, argv ...string) func() *exec.Cmd {
	home := b.TempDir()
	return func() *exec.Cmd {
		cmd := exec.Command(argv[0], argv[1:]...) //nolint:noctx // the client ends it as an IDE would
		cmd.Dir, cmd.Env = home, append([]string{"HOME=" + home, "PATH=" + server.Getenv("PATH")}, env...)
		return cmd
	}
}

// binary returns the program that `make build` made.
func binary(b *testing.B) string {
	b.Helper()
	path, err := filepath.Abs("../dbcli-mcp")
	if _, missing := os.Stat(path); err != nil || missing != nil {
		b.Fatal("run the benchmark with `make bench`")
	}
	return path
}

func between(text, start, end string) string {
	_, text, _ = strings.Cut(text, start)
	return text[:max(0, strings.LastIndex(text, end)+1)]
}

func ours(b *testing.B, server *testdb.Server) contender {
	return contender{
		name: "dbcli-mcp", tool: "runSelectQuery", capped: true,
		schemaTool: "getSchema", schemaArguments: `{}`,
		command: command(b, server, []string{"DBCLI_URL=" + server.URL()}, binary(b), "--stdio", "--max-bytes", "1000000"),
		unwrap:  func(text string) string { return between(text, `"rows":`, `],"rowCount"`) },
	}
}

// dbhubConfig writes the settings under which DBHub is read-only and caps rows.
func dbhubConfig(b *testing.B, server *testdb.Server) string {
	b.Helper()
	file := filepath.Join(b.TempDir(), "dbhub.toml")
	settings := fmt.Sprintf("[[sources]]\nid = \"db\"\ndsn = %q\n[[tools]]\nname = \"execute_sql\"\nsource = \"db\"\nreadonly = true\nmax_rows = 500\n"+
		"[[tools]]\nname = \"search_objects\"\nsource = \"db\"\n",
		strings.Replace(server.URL(), ":////", ":///", 1)) // its form for a file's absolute path
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		b.Fatal(err)
	}
	return file
}

// contenders returns dbcli-mcp, then each peer that has the server's engine.
func contenders(b *testing.B, server *testdb.Server) []contender {
	c, node := server.Connection, testdb.Tool(b, "peers", "node")
	prefix := strings.ToUpper(c.Type) + "_"
	toolboxEnv := []string{
		prefix + "HOST=" + c.Host, prefix + "PORT=" + strconv.Itoa(c.Port), prefix + "DATABASE=" + c.Database,
		prefix + "USER=" + c.Username, prefix + "PASSWORD=" + string(c.Password),
	}
	prebuilt, schema := c.Type, "public"
	if c.Type == "mariadb" {
		prebuilt, schema = "mysql", c.Database
		for i := range toolboxEnv {
			toolboxEnv[i] = strings.Replace(toolboxEnv[i], prefix, "MYSQL_", 1)
		}
	}
	all := []contender{ours(b, server), {
		name: "DBHub", tool: "execute_sql", capped: true,
		schemaTool: "search_objects", schemaArguments: fmt.Sprintf(`{"object_type":"table","schema":%q,"detail_level":"full"}`, schema),
		command: command(b, server, nil, node, testdb.Tool(b, "peers", "dbhub"), "--config", dbhubConfig(b, server)),
		unwrap:  func(text string) string { return between(text, `"rows":`, "]") },
	}, {
		name: "Toolbox", tool: "execute_sql",
		schemaTool: "list_tables", schemaArguments: `{}`,
		command: command(b, server, toolboxEnv, testdb.Tool(b, "peers", "toolbox"), "--prebuilt", prebuilt, "--stdio", "--disable-version-check"),
		unwrap:  func(text string) string { return "[" + strings.ReplaceAll(text, "\n", ",") + "]" },
	}}
	if c.Type == "postgres" {
		all = append(all, contender{
			name: "server-postgres", tool: "query",
			schemaTool: "query", schemaArguments: `{"sql":"SELECT table_name, column_name, data_type FROM information_schema.columns WHERE table_schema = 'public'"}`,
			command: command(b, server, nil, node, testdb.Tool(b, "peers", "mcp-server-postgres"), server.URL()),
			unwrap:  func(text string) string { return text },
		})
	}
	return all
}

// A value is a cell's text, whether a server sent it as a string or as a number.
type value string

func (v *value) UnmarshalJSON(data []byte) error {
	if *v = value(data); data[0] == '"' {
		return json.Unmarshal(data, (*string)(v))
	}
	return nil
}

type row = map[string]value

func sameRow(a, b row) bool { return maps.Equal(a, b) }

// rows returns the first 500 rows of a reply.
func (c contender) rows(b *testing.B, reply mcptest.Reply) (rows []row) {
	b.Helper()
	decoder := jsontext.NewDecoder(strings.NewReader(c.unwrap(reply.Text)))
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' && len(rows) < 500 {
		var next row
		err = json.UnmarshalDecode(decoder, &next)
		rows = append(rows, next)
	}
	if err != nil || reply.Failed || len(rows) == 0 {
		b.Fatalf("%s answered %.500s (%v)", c.name, reply.Text, err)
	}
	return rows
}
