package profiles

import (
	"cmp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// Limits bound each query on a connection. Zero stands for the default.
type Limits struct {
	TimeoutSeconds int `json:"timeoutSeconds,omitzero"`
	MaxRows        int `json:"maxRows,omitzero"`
	MaxBytes       int `json:"maxBytes,omitzero"`
	MaxConcurrent  int `json:"maxConcurrent,omitzero"`
}

// OrDefaults returns l with a default for each limit that is not set.
func (l Limits) OrDefaults() Limits {
	return Limits{
		TimeoutSeconds: cmp.Or(l.TimeoutSeconds, 30),
		MaxRows:        cmp.Or(l.MaxRows, 500),
		MaxBytes:       cmp.Or(l.MaxBytes, 32<<10), // AI clients truncate replies not far above this
		MaxConcurrent:  cmp.Or(l.MaxConcurrent, 5),
	}
}

// Check refuses a limit that not even the user may set.
func (l Limits) Check() error {
	return l.CheckWithin(Limits{TimeoutSeconds: 86400, MaxRows: 10_000_000, MaxBytes: 1 << 30, MaxConcurrent: 100})
}

// CheckWithin refuses a limit that is negative or above its maximum.
func (l Limits) CheckWithin(maximum Limits) error {
	for _, limit := range []struct {
		name           string
		value, maximum int
	}{
		{"timeoutSeconds", l.TimeoutSeconds, maximum.TimeoutSeconds},
		{"maxRows", l.MaxRows, maximum.MaxRows},
		{"maxBytes", l.MaxBytes, maximum.MaxBytes},
		{"maxConcurrent", l.MaxConcurrent, maximum.MaxConcurrent},
	} {
		if limit.value < 0 || limit.value > limit.maximum {
			return fault.New(fault.BadArgument, "%s cannot be %d", limit.name, limit.value).WithHint("Use 1 to %d.", limit.maximum)
		}
	}
	return nil
}
