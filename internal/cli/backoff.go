package cli

import (
	"errors"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	minLoginBackoff = 30 * time.Second
	maxLoginBackoff = time.Hour
)

// A loginBackoff doubles the delay after each refused login, so that a model
// that keeps trying a wrong password does not lock the account.
type loginBackoff struct {
	refusal error
	delay   time.Duration
	until   time.Time
}

// check returns the last refusal while its delay lasts.
func (b *loginBackoff) check() error {
	remaining := time.Until(b.until)
	if remaining <= 0 {
		return nil
	}
	refusal := fault.From(b.refusal)
	return refusal.WithHint("%s To keep the account from being locked, this login is not tried again for %v, or until closeConnection.",
		refusal.Hint, remaining.Round(time.Second))
}

// record notes the outcome of a login.
func (b *loginBackoff) record(err error) {
	switch {
	case err == nil:
		*b = loginBackoff{}
	case errors.Is(err, ErrLoginRefused):
		delay := min(max(2*b.delay, minLoginBackoff), maxLoginBackoff)
		*b = loginBackoff{refusal: err, delay: delay, until: time.Now().Add(delay)}
	}
}
