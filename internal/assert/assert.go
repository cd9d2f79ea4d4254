// Package assert holds the assertions that all tests share. Each one stops the
// test when it fails.
package assert

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// Equal asserts that actual and expected are deeply equal.
func Equal[T any](t testing.TB, actual, expected T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(expected, actual, options...); diff != "" {
		t.Fatalf("-expected +actual:\n%.3000s", diff)
	}
}

// NoError asserts that err is nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

// ErrorCode asserts that err has code, and that its message or hint contains each substring.
func ErrorCode(t testing.TB, err error, code fault.Code, substrings ...string) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Fatalf("error is %v, expected code %s", err, code)
	}
	known := fault.From(err)
	Contains(t, known.Error()+" "+known.Hint, substrings...)
}

// Contains asserts that text contains each substring.
func Contains(t testing.TB, text string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			t.Fatalf("expected %q in:\n%.3000s", substring, text)
		}
	}
}

// NotContains asserts that text contains none of the substrings.
func NotContains(t testing.TB, text string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if strings.Contains(text, substring) {
			t.Fatalf("unexpected %q in:\n%.3000s", substring, text)
		}
	}
}

// WaitUntil polls condition until it is true, and fails after 30 seconds.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	const timeout, interval = 30 * time.Second, 20 * time.Millisecond
	deadline := time.Now().Add(timeout)
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %v waiting until %s", timeout, description)
		}
		time.Sleep(interval)
	}
}
