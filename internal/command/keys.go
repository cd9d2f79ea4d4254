package command

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbcli-mcp/dbcli-mcp/internal/auth"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

// A keysAction is the body of a subcommand of keys.
type keysAction func(cmd *cobra.Command, keys *auth.Keys, args []string) error

func newKeysCommand(a *app) *cobra.Command {
	var file, expires string
	var asJSON bool
	group := &cobra.Command{
		Use:   "keys",
		Short: "Create, list and revoke the bearer keys of dbcli-mcp serve",
		Args:  cobra.NoArgs, // a misspelt revoke must fail
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	declareKeysFile(group.PersistentFlags(), &file)
	add := func(use, short string, args int, action keysAction) *pflag.FlagSet {
		cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(args), RunE: func(cmd *cobra.Command, args []string) error {
			if err := readEnvironment(group.PersistentFlags(), a.getenv); err != nil {
				return err
			}
			keys, err := a.openKeys(file)
			if err != nil {
				return err
			}
			return action(cmd, keys, args)
		}}
		group.AddCommand(cmd)
		return cmd.Flags()
	}
	add("create NAME", "Print a new key for a user, once", 1, func(cmd *cobra.Command, keys *auth.Keys, args []string) error {
		return createKey(cmd, keys, args[0], expires)
	}).StringVar(&expires, "expires", "", "`when` the key stops working: 90d, 12h, or a date such as 2030-01-31 (default: never)")
	add("list", "List the keys' names and dates", 0, func(cmd *cobra.Command, keys *auth.Keys, _ []string) error {
		return listKeys(cmd, keys, asJSON)
	}).BoolVar(&asJSON, "json", false, "print the list as JSON")
	add("revoke NAME", "Remove a user's key; a running server refuses it at once", 1, func(cmd *cobra.Command, keys *auth.Keys, args []string) error {
		return keys.Revoke(cmd.Context(), args[0])
	})
	return group
}

func declareKeysFile(set *pflag.FlagSet, file *string) {
	set.StringVar(file, "keys-file", "", "the `file` of hashed keys (default: keys.json in the user's state directory)")
}

func (a *app) openKeys(file string) (*auth.Keys, error) {
	if file != "" {
		path, err := filepath.Abs(file)
		return auth.OpenKeys(path), err
	}
	dir, err := statefile.Dir(a.getenv)
	return auth.OpenKeys(filepath.Join(dir, "keys.json")), err
}

func createKey(cmd *cobra.Command, keys *auth.Keys, name, expires string) error {
	end, err := parseExpiry(expires, time.Now())
	if err != nil {
		return err
	}
	secret, err := keys.Create(cmd.Context(), name, end)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "This key for %s is shown only now. Send it as Authorization: Bearer KEY.\n", name)
	return printData(cmd, secret)
}

// parseExpiry returns the zero time for no text. A date means its start, in UTC.
func parseExpiry(text string, now time.Time) (end time.Time, err error) {
	if text == "" {
		return end, nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		end = now.AddDate(0, 0, int(days))
	} else if span, err := time.ParseDuration(text); err == nil {
		end = now.Add(span)
	} else if end, err = time.Parse(time.DateOnly, text); err != nil {
		end, _ = time.Parse(time.RFC3339, text) // a failure leaves the zero time
	}
	if !end.After(now) {
		return end, fault.New(fault.BadArgument, "--expires %.40q is not in the future", text).WithHint("Give 90d, 12h, or a date such as 2030-01-31.")
	}
	return end, nil
}

func listKeys(cmd *cobra.Command, keys *auth.Keys, asJSON bool) error {
	list, err := keys.List()
	if err != nil {
		return err
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tCREATED\tEXPIRES")
	for _, key := range list {
		expires := key.Expires.Format(time.RFC3339)
		if key.Expires.IsZero() {
			expires = "never"
		} else if key.Expired() {
			expires += " (expired)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", key.Name, key.Created.Format(time.RFC3339), expires)
	}
	_ = table.Flush() // a builder does not fail
	return printReport(cmd, asJSON, list, text.String())
}
