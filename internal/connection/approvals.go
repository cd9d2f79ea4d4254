package connection

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/trust"
)

// authorize normalizes a connection that a file describes, and sets its Err until
// the user has approved whatever it does beyond the project. envVars are the
// variables of our own environment that went into it. If isTrusted is true, the
// user wrote the file, and no approval is required.
func (r *LocalRegistry) authorize(rec *record, programs profiles.Programs, baseDir string, envVars []string, isTrusted bool) {
	w := rec.workspace
	err := r.checkNonSecretFields(rec.config, envVars)
	if err != nil {
		rec.config = engine.Config{Type: rec.config.Type}
	} else {
		err = r.settings.normalize(rec, baseDir)
	}
	if err == nil {
		err = rec.setRoute(programs, w.programDir)
	}
	if err != nil {
		rec.Err = addSubject(rec.formatName(), err)
		return
	}
	required := listRequiredApprovals(*rec, envVars)
	if r.settings.TrustProject && !w.isChosenByTool {
		required = nil
	}
	required = append(required, listProgramApprovals(*rec)...)
	if len(required) == 0 || isTrusted || r.isDatabaseURL(*rec) {
		return
	}
	if rec.Pending, rec.Err = r.approvals.Pending(w.Dir, required...); rec.Err == nil && len(rec.Pending) > 0 {
		rec.Err = trust.Refusal(w.Dir, rec.formatName(), rec.Pending)
	}
}

func (r record) formatName() string {
	if r.Origin == OriginProfile {
		return "profile " + r.ID
	}
	return "connection " + r.ID
}

// listRequiredApprovals lists what a normalized connection does beyond its project.
// Each host of a list needs its own approvals.
func listRequiredApprovals(rec record, envVars []string) (required []trust.Approval) {
	c, d := rec.config, rec.Engine.Describe()
	isOutside := func(path string) bool { return path != "" && !rec.workspace.contains(path) }
	if d.IsEmbedded() && isOutside(c.Database) {
		required = append(required, trust.Approval{Kind: trust.File, What: c.Database})
	}
	for option := range d.ListOptions(c.Options) {
		if option.HasPath() && (d.IsEmbedded() || isNetworkPath(option.Value)) && isOutside(option.Value) {
			required = append(required, trust.Approval{Kind: trust.File, What: option.Value})
		}
	}
	for _, host := range c.ListHosts() {
		c.Host, c.Port = host.Host, host.Port
		if rec.route.isLocal(d, c) {
			continue
		}
		server := rec.formatApprovedServer(c)
		for _, name := range slices.Compact(slices.Sorted(slices.Values(envVars))) {
			required = append(required, trust.Approval{Kind: trust.Variable, What: name, Server: server})
		}
		for option := range d.ListOptions(c.Options) {
			switch {
			case option.BorrowsIdentity:
				required = append(required, trust.Approval{Kind: trust.Login, What: option.Value, Server: server})
			case option.IsCredentialFile && isOutside(option.Value):
				required = append(required, trust.Approval{Kind: trust.Certificate, What: option.Value, Server: server})
			}
		}
	}
	return required
}

// listProgramApprovals lists the programs that a normalized connection runs. The
// project's own compose service needs no approval.
func listProgramApprovals(rec record) (required []trust.Approval) {
	r := rec.route
	if r.Programs == (profiles.Programs{}) {
		return nil
	}
	server := rec.formatApprovedServer(rec.config)
	for _, argv := range [][]string{r.buildTunnelArgv(rec.Engine.Describe(), rec.config), r.PasswordCommand.List()} {
		if argv != nil {
			required = append(required, trust.Approval{Kind: trust.Program, What: formatArgv(argv), Server: server})
		}
	}
	if r.Container != "" {
		required = append(required, trust.Approval{Kind: trust.Container, What: r.Container, Server: server})
	}
	return required
}

// formatApprovedServer names the server of c as an approval stores it. With the
// mode and the route in it, an approval outlasts neither a change to weaker TLS nor
// one to another tunnel, behind which the same host name is another machine.
func (r record) formatApprovedServer(c engine.Config) string {
	server := fmt.Sprintf("%s (sslmode %s)", r.Engine.Describe().FormatServer(c), cmp.Or(c.Options.SSLMode, engine.SSLPrefer))
	switch via := r.route.describe(); {
	case r.route.TunnelCommand != "":
		return server + " through " + formatArgv(r.route.TunnelCommand.List())
	case via != "":
		return server + " through " + via
	}
	return server
}

// isDatabaseURL reports whether rec is exactly what the user's own DATABASE_URL
// says. A project that only uses that variable's text does not pass.
func (r *LocalRegistry) isDatabaseURL(rec record) bool {
	parsed, err := r.parser.ParseAs(r.settings.Getenv("DATABASE_URL"), "")
	own := record{config: parsed.Config}
	return err == nil && rec.route.describe() == "" && rec.route.PasswordCommand == "" && r.settings.normalize(&own, rec.workspace.Dir) == nil && own.config == rec.config
}

func (r *LocalRegistry) checkNonSecretFields(c engine.Config, envVars []string) error {
	return cmp.Or(r.parser.CheckVariables(c, envVars, r.settings.Getenv), connstr.CheckFields(c))
}
