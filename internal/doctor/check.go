package doctor

import (
	"errors"
	"fmt"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A Check is the result of one hop or one feature.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Detail is the cause, unless the check passed.
	Detail string `json:"detail,omitempty"`
}

// A Status is the outcome of a [Check].
type Status string

// The statuses. Only Failed affects the exit code.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// A skipError is the reason why a check could not run.
type skipError string

func (e skipError) Error() string { return string(e) }

// addResult records a check, which passed if err is nil. A failure is also an issue.
func (r *Report) addResult(name, detail string, err error) {
	check := Check{Name: name, Status: Passed, Detail: detail}
	if reason, isSkipped := errors.AsType[skipError](err); isSkipped {
		check.Status, check.Detail = Skipped, string(reason)
	} else if err != nil {
		failure := fault.From(err)
		check.Status, check.Detail = Failed, failure.Error()
		r.Issues = append(r.Issues, Issue{Error, fmt.Sprintf("the %s check failed: %s", name, check.Detail), failure.Hint})
	}
	r.Checks = append(r.Checks, check)
}

// newMismatchError is the error for a statement that succeeded with an unexpected result.
func newMismatchError(format string, args ...any) error {
	return fault.New(fault.Internal, format, args...).
		WithHint("Do not rely on results from this client. Try a newer one, and report this output as a bug.")
}
