package ask

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/auth"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// ownKeyVariable holds the key for any provider, and is the only one that a
// server named by --base-url alone can get.
const ownKeyVariable = "DBCLI_API_KEY"

// googleKeyVariable is used by other Google APIs too, so it selects Gemini only if no other key is set.
const googleKeyVariable = "GOOGLE_API_KEY"

// A Choice is what the user's flags say. Any of it may be empty.
type Choice struct{ Provider, BaseURL, Model string }

type provider struct {
	name, baseURL, model string
	keyVariables         []string // in order of precedence; empty if it needs no key
	// urlVariable is where the vendor's own tools send that key instead, and
	// urlSuffix what they add to it.
	urlVariable, urlSuffix string
}

func listProviders() []provider {
	return []provider{
		{"openai", "https://api.openai.com/v1", "gpt-6.1-terra", []string{"OPENAI_API_KEY"}, "OPENAI_BASE_URL", ""},
		{"anthropic", "https://api.anthropic.com/v1", "claude-opus-4-6", []string{"ANTHROPIC_API_KEY"}, "ANTHROPIC_BASE_URL", "/v1"},
		{"gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-3.8-flash", []string{"GEMINI_API_KEY", googleKeyVariable}, "GOOGLE_GEMINI_BASE_URL", "/v1beta/openai"},
		{name: "local"},
	}
}

// NewModel selects the endpoint and the key. It sends no request. getenv must be the
// user's own environment, never a project's.
func NewModel(c Choice, getenv func(string) string) (*Model, error) {
	p, err := c.selectProvider(getenv)
	if err != nil {
		return nil, err
	}
	key := getenv(ownKeyVariable)
	for _, variable := range p.keyVariables {
		key = cmp.Or(key, getenv(variable))
	}
	if len(p.keyVariables) > 0 {
		if key == "" {
			return nil, fault.New(fault.BadArgument, "there is no key for %s", p.name).WithHint("Set %s in your environment.", strings.Join(p.keyVariables, " or "))
		}
		if other := getenv(p.urlVariable); other != "" {
			p.baseURL = strings.TrimRight(other, "/") + p.urlSuffix
		}
	}
	key = strings.TrimSpace(key)
	base, err := url.Parse(cmp.Or(c.BaseURL, p.baseURL))
	switch {
	case err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, fault.New(fault.BadArgument, "the model's base URL is missing, or is not an http or https URL").
			WithHint("Give --base-url, such as http://localhost:11434/v1 for Ollama.")
	case base.User != nil || base.RawQuery != "":
		return nil, fault.New(fault.BadArgument, "the model's base URL cannot hold a login or a query").WithHint("Put the key in %s.", ownKeyVariable)
	case key != "" && base.Scheme == "http" && !auth.IsLoopback(base.Hostname()):
		return nil, fault.New(fault.Policy, "the key would cross the network to %s in plain text", base.Host).WithHint("Use an https URL.")
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return nil, fault.New(fault.BadArgument, "the key holds a space or a character that no key has").WithHint("Copy it again.")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), chatPath) + chatPath
	return &Model{name: cmp.Or(c.Model, p.model), endpoint: base, key: engine.Secret(key)}, nil
}

// selectProvider never picks one of several, since the schema would go there.
func (c Choice) selectProvider(getenv func(string) string) (provider, error) {
	const choices = "Give --provider openai, anthropic or gemini with its key in OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY; " +
		"or --base-url and --model for a server of your own."
	name := strings.ToLower(strings.TrimSpace(c.Provider))
	if name == "" && c.BaseURL != "" {
		name = "local"
	}
	found := slices.DeleteFunc(listProviders(), func(p provider) bool {
		if name != "" {
			return p.name != name
		}
		return len(p.keyVariables) == 0 || getenv(p.keyVariables[0]) == ""
	})
	if len(found) == 0 && name == "" && getenv(googleKeyVariable) != "" {
		return Choice{Provider: "gemini"}.selectProvider(getenv)
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case name != "":
		return provider{}, fault.New(fault.BadArgument, "unknown provider %.40q", c.Provider).WithHint(choices)
	case len(found) > 1:
		return provider{}, fault.New(fault.BadArgument, "there are keys for both %s and %s", found[0].name, found[1].name).
			WithHint("Choose with --provider, or DBCLI_PROVIDER.")
	}
	return provider{}, fault.New(fault.BadArgument, "no model provider is set up").WithHint(choices)
}
