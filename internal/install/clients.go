package install

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A Client is an IDE or agent, described by where and how it lists MCP servers.
type Client struct {
	Name  string // as typed on the command line
	Title string
	Next  string // what the user does to load a new server

	// A client may have more than one file for a scope; see [chooseFiles]. Both lists
	// name files as [Machine.expand] reads them, and project files are relative.
	userFiles    []string
	projectFiles []string
	// markers are paths that exist once the client has been run.
	markers []string
	// deprecated describes the files that the client used before; see [Request.planMove].
	deprecated *Client

	// The value of --project in each scope: thisProject, a variable that the client
	// expands, or nothing where the server learns the directory from the client.
	userProjectArgument string
	projectArgument     string

	servers       string // the key that holds the servers
	nestedServers string // a key under servers where newer files hold them
	transport     string // the entry's "type", if it has one
	argv          bool   // "command" is the program and its arguments in one array
	environment   string // the entry's key for variables, if not "env"
	listsTools    bool   // the entry must name the tools to enable
}

const (
	thisProject       = "."
	workspaceVariable = "${workspaceFolder}"
)

// Clients returns every client that can be set up.
func Clients() []Client {
	return []Client{{
		Name: "antigravity", Title: "Antigravity", Next: "Refresh the MCP servers in Antigravity's agent panel.",
		userFiles:    []string{"$HOME/.gemini/config/mcp_config.json"},
		projectFiles: []string{".agents/mcp_config.json"}, projectArgument: thisProject,
		markers: []string{"$HOME/.gemini/antigravity", "$SETTINGS/Antigravity"},
		servers: "mcpServers",
	}, {
		Name: "claude-code", Title: "Claude Code", Next: "Start claude again and approve the server if it asks.",
		markers:      []string{"$CLAUDE_CONFIG_DIR/.claude.json", "$HOME/.claude"},
		userFiles:    []string{"$CLAUDE_CONFIG_DIR/.claude.json"},
		projectFiles: []string{".mcp.json"},
		servers:      "mcpServers", transport: "stdio",
	}, {
		Name: "claude-desktop", Title: "Claude Desktop", Next: "Quit Claude Desktop and open it again.",
		markers: []string{"$SETTINGS/Claude", "$LOCALAPPDATA/Packages/Claude_pzs8sxrjxfjjc"},
		userFiles: []string{
			"$SETTINGS/Claude/claude_desktop_config.json",
			// The MSIX build reads its own copy, although Edit Config opens the other.
			"$LOCALAPPDATA/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json",
		},
		userProjectArgument: thisProject,
		servers:             "mcpServers",
	}, {
		Name: "codex", Title: "Codex CLI", Next: "Start codex again. It reads a project's file only once you trust the project.",
		markers:      []string{"$CODEX_HOME"},
		userFiles:    []string{"$CODEX_HOME/config.toml"},
		projectFiles: []string{".codex/config.toml"}, projectArgument: thisProject,
		servers: "mcp_servers",
	}, {
		Name: "copilot", Title: "Copilot CLI", Next: "Start copilot again. It reads a project's file only once you trust the folder.",
		markers:   []string{"$COPILOT_HOME/config.json"},
		userFiles: []string{"$COPILOT_HOME/mcp-config.json"},
		// It reads .mcp.json too, but removing it there would remove Claude Code's entry.
		projectFiles: []string{".github/mcp.json"}, projectArgument: thisProject,
		servers: "mcpServers", transport: "local", listsTools: true,
	}, {
		Name: "cursor", Title: "Cursor", Next: "Turn dbcli on in Cursor's MCP settings.",
		markers:   []string{"$HOME/.cursor"},
		userFiles: []string{"$HOME/.cursor/mcp.json"}, userProjectArgument: workspaceVariable,
		projectFiles: []string{".cursor/mcp.json"}, projectArgument: workspaceVariable,
		servers: "mcpServers",
	}, {
		Name: "gemini", Title: "Gemini CLI", Next: "Start gemini again.",
		markers:      []string{"$HOME/.gemini/settings.json"},
		userFiles:    []string{"$HOME/.gemini/settings.json"},
		projectFiles: []string{".gemini/settings.json"},
		servers:      "mcpServers",
	}, {
		Name: "opencode", Title: "opencode", Next: "Start opencode again.",
		markers:      []string{"$XDG_CONFIG_HOME/opencode"},
		userFiles:    []string{"$XDG_CONFIG_HOME/opencode/opencode.json", "$XDG_CONFIG_HOME/opencode/opencode.jsonc"},
		projectFiles: []string{"opencode.json", "opencode.jsonc"},
		servers:      "mcp", nestedServers: "servers", transport: "local", argv: true, environment: "environment",
	}, {
		Name: "visual-studio", Title: "Visual Studio", Next: "Turn the dbcli tools on in Copilot Chat: new tools start disabled.",
		markers:   []string{"$LOCALAPPDATA/Microsoft/VisualStudio"},
		userFiles: []string{"$HOME/.mcp.json"},
		// Other clients expect another shape in a project's .mcp.json.
		projectFiles: []string{".vs/mcp.json"}, projectArgument: thisProject,
		servers: "servers", transport: "stdio",
	}, {
		Name: "vscode", Title: "VS Code", Next: "Start dbcli from \"MCP: List Servers\" in the command palette.",
		markers: []string{"$SETTINGS/Code"},
		// Other clients read these files too, and expand no ${workspaceFolder}. VS Code sends its roots.
		userFiles:    []string{"$COPILOT_HOME/mcp-config.json"},
		projectFiles: []string{".mcp.json"},
		servers:      "mcpServers", transport: "stdio", listsTools: true,
		deprecated: &Client{
			userFiles:    []string{"$SETTINGS/Code/User/mcp.json"},
			projectFiles: []string{".vscode/mcp.json"}, projectArgument: workspaceVariable,
			servers: "servers", transport: "stdio",
		},
	}, {
		Name: "windsurf", Title: "Windsurf", Next: "Refresh the MCP servers in Cascade.",
		markers: []string{"$CONFIG/devin", "$HOME/.codeium/windsurf"},
		// Its directory moved when it was renamed Devin Desktop.
		userFiles:           []string{"$CONFIG/devin/mcp_config.json", "$HOME/.codeium/windsurf/mcp_config.json"},
		userProjectArgument: thisProject,
		servers:             "mcpServers",
	}, {
		Name: "zed", Title: "Zed", Next: "Look for dbcli in the settings of Zed's agent panel.",
		markers:      []string{"$ZED"},
		userFiles:    []string{"$ZED/settings.json"},
		projectFiles: []string{".zed/settings.json"}, projectArgument: thisProject,
		servers: "context_servers",
	}}
}

// FindInstalled returns the clients that have been run on m.
func FindInstalled(m Machine) []Client {
	return slices.DeleteFunc(Clients(), func(c Client) bool {
		return !slices.ContainsFunc(c.markers, func(marker string) bool { return exists(m.expand(marker)) })
	})
}

// Names returns the name of every client.
func Names() []string {
	var names []string
	for _, c := range Clients() {
		names = append(names, c.Name)
	}
	return names
}

// Find returns the client with this name or title, ignoring letter case, spaces
// and hyphens.
func Find(name string) (Client, error) {
	bare := strings.NewReplacer(" ", "", "-", "", "_", "").Replace
	for _, c := range Clients() {
		if strings.EqualFold(bare(name), bare(c.Name)) || strings.EqualFold(bare(name), bare(c.Title)) {
			return c, nil
		}
	}
	return Client{}, fault.New(fault.BadArgument, "unknown client %q", name).
		WithHint("Choose one of %s.", strings.Join(Names(), ", "))
}
