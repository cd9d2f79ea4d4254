package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/trust"
)

func newTrustCommand(a *app) *cobra.Command {
	var yes, list, revoke, asJSON bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Approve what the project does beyond its own folder",
		Long: `Show what the project wants to do beyond its own folder, and approve it: sending
one of your variables or your own login to another host, running a tunnel
or a password command, opening a file outside the project, or allowing functions.
A change to any of these needs approval again.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			approvals := a.connections.Approvals()
			if list {
				return listApprovals(cmd, approvals, asJSON)
			}
			project, err := a.scope.Connections.GetProject()
			if err != nil {
				return err
			}
			if !revoke {
				return a.approve(cmd, project.Dir, yes)
			}
			revoked, err := approvals.Revoke(cmd.Context(), project.Dir)
			if err != nil {
				return err
			}
			if len(revoked) == 0 {
				return printData(cmd, "Nothing was approved for "+trust.Visible(project.Dir)+".")
			}
			return printData(cmd, describeApprovals(project.Dir, "may no longer", revoked))
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve without asking")
	cmd.Flags().BoolVar(&list, "list", false, "show what every project may do")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw this project's approvals")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print --list as JSON")
	cmd.MarkFlagsMutuallyExclusive("list", "revoke")
	return cmd
}

// pendingApprovals gathers all that the project waits for.
func (a *app) pendingApprovals(ctx context.Context) (pending []trust.Approval, err error) {
	list, err := a.scope.Connections.List(ctx)
	for _, e := range list.Entries {
		pending = append(pending, e.Pending...)
	}
	functions, policyErr := a.scope.ListPolicyApprovals()
	return append(pending, functions...), errors.Join(err, list.ConfigErr, policyErr)
}

func (a *app) approve(cmd *cobra.Command, project string, yes bool) error {
	approvals := a.connections.Approvals()
	pending, err := a.pendingApprovals(cmd.Context())
	if err == nil {
		pending, err = approvals.Pending(project, pending...) // drops repeats
	}
	if err != nil {
		return err
	}
	if len(pending) == 0 {
		return printData(cmd, "Nothing in "+trust.Visible(project)+" waits for approval.")
	}
	if !yes {
		// Beside the question, so that it is seen even if the output is redirected.
		fmt.Fprint(cmd.ErrOrStderr(), describeApprovals(project, "wants to", pending))
		if err := confirm(cmd); err != nil {
			return err
		}
	}
	// Only what was shown is granted, whatever the files say by now.
	if err := approvals.Grant(cmd.Context(), project, pending...); err != nil {
		return err
	}
	if !yes {
		return printData(cmd, "Approved.")
	}
	return printData(cmd, describeApprovals(project, "may now", pending))
}

func confirm(cmd *cobra.Command) error {
	refusal := fault.New(fault.Policy, "nothing was approved")
	if !isTerminal(cmd.InOrStdin()) {
		return refusal.WithHint("A person must run this in a terminal, or add --yes after reading the list.")
	}
	if !askYesNo(cmd, "Approve?") {
		return refusal
	}
	return nil
}

func listApprovals(cmd *cobra.Command, approvals *trust.Store, asJSON bool) error {
	all, err := approvals.All()
	if err != nil {
		return err
	}
	if len(all) == 0 {
		return printReport(cmd, asJSON, struct{}{}, "Nothing is approved.")
	}
	var text strings.Builder
	for _, project := range slices.Sorted(maps.Keys(all)) {
		text.WriteString(describeApprovals(project, "may", all[project]))
	}
	return printReport(cmd, asJSON, all, text.String())
}

func describeApprovals(project, verb string, approvals []trust.Approval) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s:\n", trust.Visible(project), verb)
	for _, approval := range approvals {
		fmt.Fprintf(&text, "  - %s\n", approval)
	}
	return text.String()
}
