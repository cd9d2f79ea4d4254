package redact

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A SecretSet holds the latest values of a password that changes. The zero value
// is empty, and it is safe for concurrent use.
type SecretSet struct {
	mu      sync.Mutex // serializes Add
	secrets atomic.Pointer[[]string]
}

// Add adds secret, unless it could be ordinary text; see [NewRedactor].
func (s *SecretSet) Add(secret string) {
	const maxSecrets = 16
	s.mu.Lock()
	defer s.mu.Unlock()
	if !isDistinctive(secret) {
		return
	}
	secrets := append([]string{secret}, slices.DeleteFunc(slices.Clone(s.list()), func(old string) bool { return old == secret })...)
	secrets = secrets[:min(len(secrets), maxSecrets)]
	s.secrets.Store(&secrets)
}

func (s *SecretSet) list() []string {
	if s != nil {
		if secrets := s.secrets.Load(); secrets != nil {
			return *secrets
		}
	}
	return nil
}

func (s *SecretSet) mask(text string) string {
	for _, secret := range s.list() {
		if len(text) >= len(secret) {
			text = strings.ReplaceAll(text, secret, Mask)
		}
	}
	return text
}
