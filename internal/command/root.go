// Package command is the terminal interface, a file per command, and the place
// where the other packages are wired together.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcpserver"
)

// errReported fails a command that has already said why.
var errReported = errors.New("reported")

// Main runs dbcli-mcp with this process's arguments and returns its exit status.
// version may be empty.
func Main(version string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A closed standard output is then a write error, after which we still stop our queries.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	a := &app{version: resolveVersion(version), getenv: os.Getenv}
	defer a.close()

	err := a.execute(ctx, os.Args[1:])
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		printError(os.Stderr, err)
	}
	return 1
}

func (a *app) execute(ctx context.Context, args []string) (err error) {
	defer fault.Recover("the command", &err)
	root := newRootCommand(a)
	root.SetArgs(protectLeadingComments(args))
	err = root.ExecuteContext(ctx)
	// Before a command runs, an error without a code is cobra's: an unknown command or a wrong argument count.
	if _, hasCode := errors.AsType[*fault.Error](err); err != nil && !hasCode && a.scope == nil {
		return fault.New(fault.BadArgument, "%w", err)
	}
	return err
}

func newRootCommand(a *app) *cobra.Command {
	var stdio bool
	root := &cobra.Command{
		Use:   "dbcli-mcp",
		Short: "Let an AI IDE read your databases, and never change them",
		Example: `  dbcli-mcp query --demo "SELECT name, country FROM users LIMIT 3"
  dbcli-mcp install cursor
  dbcli-mcp doctor --connect`,
		Version:           a.version,
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.open(cmd) },
		RunE: func(cmd *cobra.Command, _ []string) error {
			// An IDE entry with no arguments should work too.
			if !stdio && isTerminal(cmd.InOrStdin()) {
				return cmd.Help()
			}
			server := mcpserver.New(a.scope, a.tools, a.getProtocolLog())
			mcpserver.FollowRoots(server, a.connections)
			return mcpserver.ServeStdio(cmd.Context(), server, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	root.Flags().BoolVar(&stdio, "stdio", false, "serve MCP on standard input and output")
	a.flags.declare(root.PersistentFlags())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fault.New(fault.BadArgument, "%w", err).WithHint("See `%s --help`.", cmd.CommandPath())
	})
	root.AddCommand(
		newQueryCommand(a),
		newRunCommand(a),
		newSchemaCommand(a),
		newDiffCommand(a),
		newCallCommand(a),
		newDiagnoseCommand(a),
		newDoctorCommand(a),
		newScanCommand(a),
		newTrustCommand(a),
		newInstallCommand(a),
		newServeCommand(a),
		newKeysCommand(a),
		newAskCommand(a),
	)
	return root
}

func printError(stderr io.Writer, err error) {
	f := fault.From(err)
	text := fmt.Sprintf("dbcli-mcp: %s: %s\n", f.Code, strings.TrimSpace(f.Error()))
	if f.Hint != "" {
		text += "hint: " + f.Hint + "\n"
	}
	fmt.Fprint(stderr, format.EscapeControlChars(text))
}

// resolveVersion prefers the version that a release stamps in, and then the one
// that `go install` records.
func resolveVersion(stamped string) string {
	if info, ok := debug.ReadBuildInfo(); stamped == "" && ok && strings.HasPrefix(info.Main.Version, "v") {
		stamped = info.Main.Version
	}
	if stamped == "" {
		return "devel"
	}
	return strings.TrimPrefix(stamped, "v")
}
