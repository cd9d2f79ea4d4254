package postgres

import (
	"path/filepath"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	// settingsOption holds server settings in the form of libpq's options parameter.
	settingsOption = "settings"
	// defaultSocketOption selects the Unix socket that psql uses when it is given no host.
	defaultSocketOption = "default_socket"
	// preferPrimary is a choice of server that JDBC and Npgsql have, and libpq lacks.
	preferPrimary = "prefer-primary"
)

// A libpqOption is an option that psql reads from a variable.
type libpqOption struct {
	engine.OptionSpec
	variable string
	// minClientVersion is the first psql that reads the variable. It is zero if an
	// older psql may ignore it.
	minClientVersion int
	otherKeys        []string          // in other drivers, folded
	otherValues      map[string]string // from other drivers' folded values
}

func listLibpqOptions() []libpqOption {
	newSpec := func(name string, choices ...string) engine.OptionSpec {
		return engine.OptionSpec{Name: name, Choices: choices, AllowRemote: true}
	}
	return []libpqOption{
		{
			OptionSpec: newSpec("target_session_attrs", "any", "read-write", "read-only", "primary", "standby", "prefer-standby"),
			variable:   "PGTARGETSESSIONATTRS",
			otherKeys:  []string{"targetsessionattributes", "targetservertype"},
			otherValues: map[string]string{
				"master": "primary", "slave": "standby", "secondary": "standby", "readwrite": "read-write", "readonly": "read-only",
				"preferslave": "prefer-standby", "prefersecondary": "prefer-standby", "preferstandby": "prefer-standby", "preferprimary": preferPrimary,
			},
		},
		{
			OptionSpec:  newSpec("load_balance_hosts", "disable", "random"),
			variable:    "PGLOADBALANCEHOSTS",
			otherValues: map[string]string{"true": "random", "false": "disable"},
		},
		{OptionSpec: newSpec("channel_binding", "disable", "prefer", "require"), variable: "PGCHANNELBINDING"},
		{OptionSpec: newSpec("require_auth"), variable: "PGREQUIREAUTH", minClientVersion: 160000},
		{OptionSpec: newSpec("requirepeer"), variable: "PGREQUIREPEER"},
		{OptionSpec: newSpec("sslcertmode", "disable", "allow", "require"), variable: "PGSSLCERTMODE", minClientVersion: 160000},
		{OptionSpec: newSpec("sslnegotiation", "postgres", "direct"), variable: "PGSSLNEGOTIATION"},
		{OptionSpec: newSpec("sslsni", "0", "1"), variable: "PGSSLSNI"},
		{OptionSpec: newSpec("ssl_min_protocol_version"), variable: "PGSSLMINPROTOCOLVERSION"},
		{OptionSpec: newSpec("ssl_max_protocol_version"), variable: "PGSSLMAXPROTOCOLVERSION"},
		{Name: "sslcrl", IsPath: true, variable: "PGSSLCRL"},
		{Name: "sslcrldir", IsPath: true, variable: "PGSSLCRLDIR", minClientVersion: 140000},
	}
}

// read returns the option's value in s, as libpq spells it.
func (o libpqOption) read(s engine.ConnString) string {
	keys := append([]string{strings.ReplaceAll(o.Name, "_", "")}, o.otherKeys...)
	if value, found := o.otherValues[s.Word(keys...)]; found {
		return value
	}
	if o.Choices != nil {
		return strings.ToLower(s.Get(keys...))
	}
	return s.Get(keys...)
}

func newOptionSpecs() []engine.OptionSpec {
	specs := []engine.OptionSpec{
		engine.SSLModeOption(), {Name: "sslrootcert"}, {Name: "sslcert"}, {Name: "sslkey"}, {Name: "schema"}, {Name: "socket"},
		// Peer authentication makes the socket a credential, which a tool argument cannot introduce.
		{Name: defaultSocketOption, Choices: []string{"true"}, IsCredentialFile: true, Keywords: []string{"true"}},
		{Name: settingsOption, AllowRemote: true},
	}
	for _, option := range listLibpqOptions() {
		specs = append(specs, option.OptionSpec)
	}
	return specs
}

// ValidateConfig implements [engine.Engine].
func (e Engine) ValidateConfig(c engine.Config) error {
	if err := c.ValidateCommon(e.Describe()); err != nil {
		return err
	}
	if _, err := parseSessionSettings(c.Options); err != nil {
		return err
	}
	socket := c.Options.Socket
	if c.Options.Get(defaultSocketOption) != "" && (socket != "" || !engine.IsLocalHost(c.Host)) {
		return fault.New(fault.BadArgument, "%s cannot be combined with a socket or a remote host", defaultSocketOption).WithHint("Remove one of them.")
	}
	if socket == "" {
		return c.ValidateHosts()
	}
	// psql would read anything else as a host, or as a list of hosts.
	if !filepath.IsAbs(socket) || strings.Contains(socket, ",") {
		return fault.New(fault.BadArgument, "socket is not one absolute path").
			WithHint("Give the directory that holds the socket, such as /var/run/postgresql.")
	}
	return nil
}
