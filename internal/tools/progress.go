package tools

import (
	"context"
	"fmt"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A ProgressFunc receives the number of steps that a call has completed. total is
// zero if it is unknown, and message may be empty.
type ProgressFunc func(completed, total int, message string)

type progressKey struct{}

// WithProgress returns a context in which a tool reports its progress to report.
func WithProgress(ctx context.Context, report ProgressFunc) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// A progress counts the steps of one call. It is safe for concurrent use.
type progress struct {
	report ProgressFunc // nil if the caller did not ask for progress
	total  int

	mu        sync.Mutex // held while reporting, since the protocol requires increasing values
	completed int
}

func newProgress(ctx context.Context, total int) *progress {
	report, _ := ctx.Value(progressKey{}).(ProgressFunc)
	return &progress{report: report, total: total}
}

func (p *progress) completeStep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.completed++
	if p.report != nil {
		p.report(p.completed, p.total, "")
	}
}

// reportRowProgress reports the counts of meter every second, until the function that
// it returns is called. A step is a second, since the row count need not increase.
func reportRowProgress(ctx context.Context, meter *result.Meter) (stop func()) {
	report, ok := ctx.Value(progressKey{}).(ProgressFunc)
	if !ok {
		return func() {}
	}
	return result.CallEverySecond(func(seconds int) { report(seconds, 0, fmt.Sprintf("%v, %ds", meter, seconds)) })
}
