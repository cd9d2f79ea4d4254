package fault_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

func recoverPanic(operation string, value any) (err error) {
	defer fault.Recover(operation, &err)
	panic(value)
}

func TestFromAssignsCodes(t *testing.T) {
	assert.ErrorCode(t, fault.From(errors.New("disk full")), fault.Internal, "disk full", "not at fault")
	assert.ErrorCode(t, fault.From(fmt.Errorf("read: %w", context.Canceled)), fault.Timeout)
	assert.ErrorCode(t, fault.From(fmt.Errorf("wrapped: %w", fault.New(fault.Busy, "queue is full"))), fault.Busy, "queue is full")
	assert.ErrorCode(t, recoverPanic("getSchema", "index out of range"), fault.Internal, "getSchema", "index out of range")
}

func TestRedactRemovesOperatorText(t *testing.T) {
	const path = "/srv/private/shop.db"
	pathError := &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	detailed := fault.New(fault.Policy, "the table is blocked").WithDetail("rule in %s", path)
	for name, err := range map[string]error{
		"unknown error":        pathError,
		"panic":                recoverPanic("doctor", path),
		"detail":               detailed,
		"wrapped OS error":     fault.New(fault.BadArgument, "cannot read: %w", pathError),
		"OS error in hint":     fault.New(fault.BadArgument, "cannot read").WithHint("Fix %v", pathError),
		"wrapped detail":       fault.New(fault.Policy, "in a view: %w", detailed),
		"client message":       fault.New(fault.ConnectFailed, "%s", path),
		"unmarked at boundary": fault.MarkPrivate(fault.New(fault.BadArgument, "no file").WithHint("Create %s", path)),
	} {
		t.Run(name, func(t *testing.T) {
			local := fault.From(err)
			assert.Contains(t, local.Error()+local.Hint, path)
			assert.Equal(t, local.IsPublic(), false)
			remote := local.Redact()
			assert.Equal(t, remote.Code, local.Code)
			assert.NotContains(t, remote.Error()+remote.Hint, path)
			assert.NoError(t, errors.Unwrap(remote))
			assert.Equal(t, remote.IsPublic(), true)
		})
	}
	assert.Equal(t, detailed.Redact().Error(), "the table is blocked")
}

func TestMarkPrivateKeepsErrorChain(t *testing.T) {
	assert.NoError(t, fault.MarkPrivate(nil))
	err := fault.MarkPrivate(fault.New(fault.BadArgument, "%w", fs.ErrNotExist))
	assert.Equal(t, errors.Is(err, fs.ErrNotExist), true)
}
