package command

import (
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

// sharedFlags are the flags of every command.
type sharedFlags struct {
	project, config, connection, url, ssh string
	demo, trustProject                    bool
	format, tools, auditLog               string
	logLevel                              slog.Level
	limits                                profiles.Limits
}

func (f *sharedFlags) declare(set *pflag.FlagSet) {
	set.StringVar(&f.project, "project", "", "the project's `directory` (default: from the IDE, or the working directory)")
	set.StringVar(&f.config, "config", "", "the config `file` (default: .mcp/dbcli.config.json in the project)")
	set.StringVar(&f.connection, "connection", "", "the default connection's `id`: a profile or a scan id")
	set.StringVar(&f.url, "url", "", "a connection `string` to use by default; DBCLI_URL keeps it out of the process list")
	set.StringVar(&f.ssh, "ssh", "", "reach the server of --url through this SSH `destination`, such as user@bastion")
	set.BoolVar(&f.demo, "demo", false, "use the built-in demo shop")
	set.BoolVar(&f.trustProject, "trust-project", false, "approve what dbcli-mcp trust would, except programs and .pgpass; for CI and servers")
	set.StringVar(&f.format, "format", "", "result `style`: table, objects, arrays, csv or markdown (default: table on a terminal, else objects)")
	set.StringVar(&f.tools, "tools", "", "the tools to offer: a `list` with commas, or minimal (default: all)")
	set.TextVar(&f.logLevel, "log-level", slog.LevelWarn, "least `level` to log on standard error: debug, info (adds the audit log), warn or error")
	set.StringVar(&f.auditLog, "audit-log", "", "append the audit log to this `file`, or to stderr")
	set.IntVar(&f.limits.MaxRows, "max-rows", 0, "replace every connection's maxRows")
	set.IntVar(&f.limits.MaxBytes, "max-bytes", 0, "replace every connection's maxBytes")
	set.IntVar(&f.limits.TimeoutSeconds, "timeout", 0, "replace every connection's timeoutSeconds")
}

// readEnvironment sets each flag that was not given from its DBCLI_ variable.
func readEnvironment(set *pflag.FlagSet, getenv func(string) string) (err error) {
	// These three make one choice, so a flag overrides the variables of all of them.
	choices := map[string]bool{"url": true, "connection": true, "demo": true}
	chosen := false
	set.VisitAll(func(flag *pflag.Flag) { chosen = chosen || flag.Changed && choices[flag.Name] })
	choices["ssh"] = !set.Changed("url") // DBCLI_SSH goes with DBCLI_URL

	set.VisitAll(func(flag *pflag.Flag) {
		variable := "DBCLI_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := getenv(variable)
		if flag.Changed || value == "" || chosen && choices[flag.Name] {
			return
		}
		if set.Set(flag.Name, value) != nil {
			err = errors.Join(err, fault.New(fault.BadArgument, "%s is not a valid value for --%s", variable, flag.Name).WithHint("Correct or unset it."))
		}
	})
	return err
}

// protectLeadingComments puts a space before SQL that starts with a comment,
// which would otherwise be read as a flag.
func protectLeadingComments(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "--") && strings.ContainsAny(name, " \n") {
			args[i] = " " + arg
		}
	}
	return args
}
