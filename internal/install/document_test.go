package install

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func findClient(t testing.TB, name string) Client {
	t.Helper()
	c, err := Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func applyAdd(c Client, text string, s server) (string, error) {
	out, err := rewrite(detectSyntax(c.userFiles[0]), []byte(text), func(doc *document) error { return c.add(doc, s) })
	return string(out), err
}

func applyRemove(c Client, text string) (string, error) {
	out, err := rewrite(detectSyntax(c.userFiles[0]), []byte(text), func(doc *document) error { return doc.remove(c.findEntryPath(doc)) })
	return string(out), err
}

func newPlainServer() server { return server{command: "/bin/dbcli-mcp", args: []string{"--stdio"}} }

type editCase struct{ name, client, before, added, removed string }

func listEditCases() []editCase {
	return []editCase{{
		name: "empty file", client: "cursor",
		added:   "{\n  \"mcpServers\": {\n    \"dbcli\": {\n      \"command\": \"/bin/dbcli-mcp\",\n      \"args\": [\"--stdio\"]\n    }\n  }\n}\n",
		removed: "{\n  \"mcpServers\": {}\n}\n",
	}, {
		name: "tabs, comments and trailing commas", client: "zed",
		before: "// top\n{\n\t\"context_servers\": {\n\t\t\"a\": {\"n\": 1e999}, // about a\n\t},\n} // end",
		added:  "// top\n{\n\t\"context_servers\": {\n\t\t\"a\": {\"n\": 1e999}, // about a\n\t\t\"dbcli\": {\n\t\t\t\"command\": \"/bin/dbcli-mcp\",\n\t\t\t\"args\": [\"--stdio\"]\n\t\t},\n\t},\n} // end",
	}, {
		name: "comment after the last value", client: "cursor",
		before: "{\n    \"mcpServers\": {\n        \"a\": {} // about a\n    }\n}\n",
		added:  "{\n    \"mcpServers\": {\n        \"a\": {}, // about a\n        \"dbcli\": {\n            \"command\": \"/bin/dbcli-mcp\",\n            \"args\": [\"--stdio\"]\n        }\n    }\n}\n",
	}, {
		name: "one line", client: "cursor",
		before: `{"mcpServers":{"a":{}}}`,
		added:  `{"mcpServers":{"a":{}, "dbcli": {"command": "/bin/dbcli-mcp", "args": ["--stdio"]}}}`,
	}, {
		name: "the user's keys and flags", client: "copilot",
		before:  `{"mcpServers":{"dbcli":{"type":"stdio","command":"C:\\old\\dbcli-mcp.exe","args":["--connection",/* why */"dev"],"tools":["doctor"],"timeout":5},"z":{}}}`,
		added:   `{"mcpServers":{"dbcli":{"type":"stdio","command":"/bin/dbcli-mcp","args":["--connection",/* why */"dev", "--stdio"],"tools":["doctor"],"timeout":5},"z":{}}}`,
		removed: `{"mcpServers":{"z":{}}}`,
	}, {
		name: "opencode's nested shape", client: "opencode",
		before: `{"mcp": {"servers": {}}}`,
		added:  `{"mcp": {"servers": {"dbcli": {"type": "local", "command": ["/bin/dbcli-mcp", "--stdio"]}}}}`,
	}, {
		name: "an opencode server called servers", client: "opencode",
		before: `{"mcp": {"servers": {"type": "local"}}}`,
		added:  `{"mcp": {"servers": {"type": "local"}, "dbcli": {"type": "local", "command": ["/bin/dbcli-mcp", "--stdio"]}}}`,
	}, {
		name: "TOML with a header inside a string", client: "codex",
		before: "# top\nnote = '''\n[mcp_servers.dbcli]\n'''\n\n[mcp_servers.a] # about a\ncommand = \"a\"\n",
		added:  "# top\nnote = '''\n[mcp_servers.dbcli]\n'''\n\n[mcp_servers.a] # about a\ncommand = \"a\"\n\n[mcp_servers.dbcli]\ncommand = '/bin/dbcli-mcp'\nargs = ['--stdio']\n",
	}, {
		name: "TOML entry with the user's keys", client: "codex",
		before:  "[ mcp_servers.\"dbcli\" ]\n  command = \"dbcli-mcp\" # mine\n  cwd = \"/x\"\n\n[mcp_servers.dbcli.env]\nA = \"b\"\n# about z\n[z]\n",
		added:   "[ mcp_servers.\"dbcli\" ]\n  command = '/bin/dbcli-mcp' # mine\n  cwd = \"/x\"\n  args = ['--stdio']\n\n[mcp_servers.dbcli.env]\nA = \"b\"\n# about z\n[z]\n",
		removed: "\n# about z\n[z]\n",
	}, {
		name: "TOML dotted keys", client: "codex",
		before:  "[mcp_servers]\ndbcli.cwd = \"/x\"\na.command = \"a\"",
		added:   "[mcp_servers]\ndbcli.cwd = \"/x\"\ndbcli.command = '/bin/dbcli-mcp'\ndbcli.args = ['--stdio']\na.command = \"a\"",
		removed: "[mcp_servers]\na.command = \"a\"",
	}, {
		name: "TOML inline table", client: "codex",
		before: "mcp_servers = {a = {command = 'a'}} # all\n",
		added:  "mcp_servers = {a = {command = 'a'}, dbcli = {args = ['--stdio'], command = '/bin/dbcli-mcp'}} # all\n",
	}}
}

func TestEditsKeepTheRest(t *testing.T) {
	for _, c := range listEditCases() {
		if c.removed == "" {
			c.removed = c.before
		}
		forms := map[string]func(string) string{"": func(s string) string { return s }}
		forms["BOM"] = func(s string) string { return "\ufeff" + s }
		if strings.Contains(c.before, "\n") {
			forms["CRLF"] = func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
		}
		for form, saved := range forms {
			t.Run(c.name+" "+form, func(t *testing.T) {
				actual, err := applyAdd(findClient(t, c.client), saved(c.before), newPlainServer())
				if diff := cmp.Diff(saved(c.added), actual); err != nil || diff != "" {
					t.Fatalf("add: %v\n%s", err, diff)
				}
				actual, err = applyRemove(findClient(t, c.client), actual)
				if diff := cmp.Diff(saved(c.removed), actual); err != nil || diff != "" {
					t.Fatalf("remove: %v\n%s", err, diff)
				}
			})
		}
	}
}

func TestRefusalsNameTheCauseAndQuoteNothing(t *testing.T) {
	for _, c := range []struct{ client, text, expected string }{
		{"cursor", "{\n\"token\": hunter2}", "not valid JSON at line 2, column 10"},
		{"cursor", `["hunter2"]`, "JSON object"},
		{"cursor", `{"mcpServers": ["hunter2"]}`, "mcpServers is not a set of keys"},
		{"cursor", `{"mcpServers": null}`, "mcpServers is not a set of keys"},
		{"cursor", `{"mcpServers": 1, "mcpServers": {}}`, "mcpServers twice"},
		{"cursor", "\xff\xfe{\x00}\x00", "UTF-8"},
		{"cursor", `{"mcpServers": {"dbcli": {"url": "hunter2"}}}`, "something other"},
		{"cursor", `{"mcpServers": {"dbcli": {"command": "docker", "args": ["run", "dbcli-mcp"]}}}`, "something other"},
		{"cursor", `{"mcpServers": {"dbcli": {"args": [1]}}}`, "something other"},
		{"cursor", strings.Repeat(`{"a":`, maxBrackets) + "1" + strings.Repeat("}", maxBrackets), "nested too deeply"},
		{"cursor", strings.Repeat("[", 10*maxBrackets), "objects and arrays"},
		{"codex", "a = 1\ntoken = hunter2\n", "not valid TOML at line 2"},
		{"codex", "hunter2 = 1\nhunter2 = 2\n", "not valid TOML"},
		{"codex", "[[mcp_servers]]\n", "mcp_servers is not a set of keys"},
	} {
		_, err := applyAdd(findClient(t, c.client), c.text, newPlainServer())
		if err == nil || !strings.Contains(err.Error(), c.expected) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, expected %q", c.text, err, c.expected)
		}
	}
}

func TestLatestChoiceOfDatabaseWins(t *testing.T) {
	for _, name := range []string{"cursor", "codex", "opencode"} {
		text := ""
		for _, step := range []struct {
			args           []string
			url            string
			expected, gone string
		}{
			{args: []string{"--demo", "--tools", "doctor"}, expected: "--demo", gone: urlVariable},
			{url: "sqlite:a.db", expected: "sqlite:a.db", gone: "--demo"},
			{expected: "sqlite:a.db", gone: "--demo"},
			{args: []string{"--connection", "dev"}, expected: "dev", gone: urlVariable},
			{args: []string{"--connection", "test"}, expected: "test", gone: "dev"},
		} {
			s := newPlainServer()
			s.args, s.url = append(s.args, step.args...), step.url
			var err error
			text, err = applyAdd(findClient(t, name), text, s)
			if err != nil || !strings.Contains(text, step.expected) || !strings.Contains(text, "doctor") || strings.Contains(text, step.gone) {
				t.Fatalf("%s after %+v: %v\n%s", name, step, err, text)
			}
		}
	}
}

func FuzzJSON(f *testing.F) { fuzzEdits(f, "cursor") }
func FuzzTOML(f *testing.F) { fuzzEdits(f, "codex") }

// fuzzEdits checks that any file that can be read can be edited, that a second
// edit changes nothing, and that removing the entry leaves the other settings.
func fuzzEdits(f *testing.F, name string) {
	for _, c := range listEditCases() {
		f.Add(c.before, "")
		f.Add(c.added, "a'\"\\\n\x7f#é")
	}
	c := findClient(f, name)
	f.Fuzz(func(t *testing.T, text, url string) {
		if strings.Contains(text, "nan") {
			t.Skip("NaN differs from itself, so such a file is refused")
		}
		s := newPlainServer()
		s.url = strings.ToValidUTF8(url, "")
		once, err := applyAdd(c, text, s)
		if err != nil {
			if strings.Contains(err.Error(), "cannot be edited") {
				t.Fatal(err)
			}
			return
		}
		if twice, err := applyAdd(c, once, s); err != nil || twice != once {
			t.Fatalf("second run: %v\n%s", err, cmp.Diff(once, twice))
		}
		without, err := applyRemove(c, once)
		if err != nil {
			t.Fatal(err)
		}
		others := func(text string) table {
			settings, err := detectSyntax(c.userFiles[0]).decode(bytes.TrimPrefix([]byte(text), []byte("\ufeff")))
			if err != nil {
				t.Fatal(err)
			}
			servers, _ := settings[c.servers].(table)
			if delete(servers, serverName); len(servers) == 0 {
				delete(settings, c.servers)
			}
			return settings
		}
		if diff := cmp.Diff(others(text), others(without)); diff != "" {
			t.Fatal(diff)
		}
	})
}
