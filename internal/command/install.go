package command

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/install"
)

func newInstallCommand(a *app) *cobra.Command {
	var (
		user, preview, remove bool
		typed                 []*pflag.Flag
	)
	clients := strings.Join(install.Names(), ", ")
	cmd := &cobra.Command{
		Use:   "install [CLIENT]",
		Short: "Add dbcli-mcp to an IDE's settings",
		Long: "Add dbcli-mcp to an IDE's settings, for this project or with --user for all. Global flags are passed on to the server.\n\n" +
			"CLIENT is one of " + clients + ". With none, each client that is installed is offered.",
		Example: `  dbcli-mcp install cursor
  dbcli-mcp install codex --user
  dbcli-mcp install vscode --connection dev --print`,
		ValidArgs: install.Names(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return fault.New(fault.BadArgument, "install takes one client").WithHint("Choose one of %s.", clients)
			}
			return nil
		},
		// open also sets flags from DBCLI_ variables, which belong to this shell alone.
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			cmd.Root().PersistentFlags().VisitAll(func(flag *pflag.Flag) {
				if flag.Changed {
					typed = append(typed, flag)
				}
			})
			return a.open(cmd)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := a.newInstallRequest(cmd, user, typed)
			if err != nil {
				return err
			}
			apply, question := addEntry, "Add dbcli to %s?"
			switch {
			case preview:
				apply, question = printEntry, "Show the entry for %s?"
			case remove:
				apply, question = removeEntry, "Remove dbcli from %s?"
			}
			if len(args) == 0 {
				return offerInstalledClients(cmd, request, question, apply)
			}
			if request.Client, err = install.Find(args[0]); err != nil {
				return err
			}
			return apply(cmd, request)
		},
	}
	cmd.Flags().BoolVar(&user, "user", false, "use the settings for all of your projects")
	cmd.Flags().BoolVar(&preview, "print", false, "show the entry and change nothing")
	cmd.Flags().BoolVar(&remove, "remove", false, "delete the entry")
	cmd.MarkFlagsMutuallyExclusive("print", "remove")
	return cmd
}

func (a *app) newInstallRequest(cmd *cobra.Command, user bool, typed []*pflag.Flag) (r install.Request, err error) {
	r = install.Request{User: user, Machine: install.Machine{OS: runtime.GOOS, Getenv: a.getenv}}
	if r.Machine.Executable, err = os.Executable(); err != nil {
		return r, err
	}
	project, err := a.scope.Connections.GetProject()
	if err != nil {
		return r, err
	}
	if project.IsKnown {
		r.Project = project.Dir
	}
	err = a.passFlags(cmd.Context(), &r, project.Dir, typed)
	return r, err
}

// passFlags turns the flags that were typed into the server's.
func (a *app) passFlags(ctx context.Context, r *install.Request, project string, typed []*pflag.Flag) (err error) {
	for _, flag := range typed {
		name, value := "--"+flag.Name, flag.Value.String()
		switch {
		case value == "", name == "--project" && !r.User:
			continue
		case name == "--url":
			if _, err := a.scope.Connections.Resolve(ctx, connection.URLID); err != nil {
				return err
			}
			r.URL = value
			continue
		case name == "--connection":
			// This also keeps a connection string given as an id out of the file.
			if _, err := a.scope.Connections.Find(ctx, value); err != nil {
				return fault.New(fault.NoConnection, "--connection names no connection in %s", project).
					WithHint("`dbcli-mcp call listConnections` shows the ids. A connection string goes in --url.")
			}
		case name == "--project":
			value = project
		case name == "--config", name == "--audit-log" && value != "stderr" && value != "-":
			// The IDE may start the server in another directory.
			if value, err = filepath.Abs(value); err != nil {
				return err
			}
		}
		switch flag.NoOptDefVal {
		case "":
			r.Args = append(r.Args, name, value)
		case value:
			r.Args = append(r.Args, name)
		default:
			r.Args = append(r.Args, name+"="+value)
		}
	}
	return nil
}

// offerInstalledClients asks about each installed client, and calls apply for the accepted ones.
func offerInstalledClients(cmd *cobra.Command, request install.Request, question string, apply func(*cobra.Command, install.Request) error) error {
	installed := install.FindInstalled(request.Machine)
	if len(installed) == 0 {
		return fault.New(fault.BadArgument, "no installed client was found").WithHint("Choose one of %s.", strings.Join(install.Names(), ", "))
	}
	if !isTerminal(cmd.InOrStdin()) {
		var names []string
		for _, client := range installed {
			names = append(names, client.Name)
		}
		return fault.New(fault.BadArgument, "install needs a client when it cannot ask in a terminal").
			WithHint("These are installed: %s. Run `dbcli-mcp install %s`.", strings.Join(names, ", "), names[0])
	}
	for _, request.Client = range installed {
		if !askYesNo(cmd, fmt.Sprintf(question, request.Client.Title)) {
			continue
		}
		if err := apply(cmd, request); err != nil {
			return err
		}
	}
	return cmd.Context().Err()
}

func removeEntry(cmd *cobra.Command, request install.Request) error {
	results, err := request.Remove()
	printEdits(cmd, request, results, "Removed dbcli from", "There is no dbcli entry in")
	return err
}

func addEntry(cmd *cobra.Command, request install.Request) error {
	results, err := request.Add()
	printEdits(cmd, request, results, "Wrote dbcli to", "dbcli is up to date in")
	if err != nil {
		return err
	}
	if directory := request.GetProjectDir(); directory != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "It serves the project in %s.\n", format.EscapeControlChars(directory))
	}
	fmt.Fprintln(cmd.ErrOrStderr(), request.Client.Next)
	return nil
}

func printEntry(cmd *cobra.Command, request install.Request) error {
	paths, text, err := request.Preview()
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "For %s:\n", format.EscapeControlChars(strings.Join(paths, " and ")))
	return printData(cmd, string(text))
}

func printEdits(cmd *cobra.Command, request install.Request, results []install.Result, changed, unchanged string) {
	for _, result := range results {
		outcome := unchanged
		switch {
		case result.IsDeprecated:
			outcome = "Moved dbcli out of the deprecated"
		case result.Changed:
			outcome = changed
		}
		fmt.Fprintln(cmd.ErrOrStderr(), outcome, format.EscapeControlChars(result.Path))
		if others := request.ListSharingClients(result.Path); result.Changed && len(others) > 0 {
			fmt.Fprintf(cmd.ErrOrStderr(), "This also applies to %s, which uses the same file.\n", strings.Join(others, " and "))
		}
	}
}
