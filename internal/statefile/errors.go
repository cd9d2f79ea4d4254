package statefile

import (
	"errors"
	"io/fs"
	"os"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// ToUserError gives a file-system error the code BAD_ARGUMENT and a hint, since
// the user can correct it. Any other error, and nil, is returned unchanged.
func ToUserError(err error, hint string) error {
	_, hasCode := errors.AsType[*fault.Error](err)
	_, isPathError := errors.AsType[*fs.PathError](err)
	_, isLinkError := errors.AsType[*os.LinkError](err)
	if hasCode || !isPathError && !isLinkError {
		return err
	}
	return fault.New(fault.BadArgument, "%w", err).WithHint("%s", hint)
}
