package httpserver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	// smallBodyBytes is how much of a body is read without a reservation, so
	// stalled uploads never delay an ordinary call.
	smallBodyBytes = 32 << 10
	// The upload budgets, in bodies of the maximum size.
	maxLargeBodies          = 32
	maxLargeBodiesPerCaller = 4
)

func newUploadBudget(limits Limits, bodyCount int64) *semaphore.Weighted {
	return semaphore.NewWeighted(bodyCount * int64(limits.BodyBytes))
}

// readBody returns the request's body, and a function that releases the memory reserved for it.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request, c *caller) (body []byte, release func(), err error) {
	maxBytes := int64(s.settings.Limits.BodyBytes)
	if r.ContentLength > maxBytes {
		return nil, nil, newBodyError(&http.MaxBytesError{Limit: maxBytes})
	}
	reader := http.MaxBytesReader(w, r.Body, maxBytes)
	body, err = io.ReadAll(io.LimitReader(reader, smallBodyBytes))
	if err != nil {
		return nil, nil, newBodyError(err)
	}
	if len(body) < smallBodyBytes {
		return body, func() {}, nil
	}

	size := r.ContentLength
	if size < 0 {
		size = maxBytes
	}
	if release, err = s.reserveUpload(r.Context(), c, size); err != nil {
		return nil, nil, err
	}
	buffer := bytes.NewBuffer(append(make([]byte, 0, size+bytes.MinRead), body...))
	if _, err := buffer.ReadFrom(reader); err != nil {
		release()
		return nil, nil, newBodyError(err)
	}
	return buffer.Bytes(), release, nil
}

func (s *Server) reserveUpload(ctx context.Context, c *caller, size int64) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	if c.uploadBudget.Acquire(ctx, size) == nil {
		if s.uploadBudget.Acquire(ctx, size) == nil {
			return func() {
				s.uploadBudget.Release(size)
				c.uploadBudget.Release(size)
			}, nil
		}
		c.uploadBudget.Release(size)
	}
	return nil, fault.New(fault.Busy, "too many requests over %d KB are in progress", smallBodyBytes>>10).WithHint("Try again when they end.")
}

func newBodyError(cause error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](cause); ok {
		return fault.New(fault.TooLarge, "the request is longer than %d bytes", tooLarge.Limit).WithHint("Send less, or ask the operator to raise --max-body.")
	}
	return fault.New(fault.BadArgument, "the request's body is incomplete").WithHint("Send it again.")
}
