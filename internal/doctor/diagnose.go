package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/diagnostics"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A diagnoseCheck is one of diagnose's checks that did not run in full.
type diagnoseCheck struct {
	name string
	err  error
}

// checkDiagnose runs the queries of every check. It drops the findings, which quote other sessions.
func (s *suite) checkDiagnose(ctx context.Context) (string, error) {
	names := diagnostics.ListCheckNames() // naming them adds the server's message to each reason
	report, err := diagnostics.Run(ctx, s.db, diagnostics.Request{Checks: names, MaxBytes: 1 << 20, SkipsAdvice: true})
	if err != nil {
		return "", err
	}
	for _, skipped := range report.Skipped {
		check := diagnoseCheck{"diagnose " + string(skipped.Check), skipError(skipped.Reason)}
		if strings.Contains(skipped.Reason, diagnostics.RejectedReason) {
			check.err = fault.New(fault.SQLError, "%s", skipped.Reason).WithHint("Report this output as a bug.")
		}
		if !strings.HasPrefix(skipped.Reason, diagnostics.UnavailableReason) {
			s.diagnoseChecks = append(s.diagnoseChecks, check)
		}
	}
	completeCount := len(names) - len(report.Skipped)
	if completeCount == 0 {
		return "", skipError("no check ran in full")
	}
	return fmt.Sprintf("%d of %d checks ran in full", completeCount, completeCount+len(s.diagnoseChecks)), nil
}
