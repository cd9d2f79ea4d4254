package cli

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

// An ErrorLog drains a client's standard error, so that the client never
// blocks on it, and keeps the latest of it.
type ErrorLog struct {
	mu      sync.Mutex
	changed sync.Cond
	text    []byte
	ended   bool
}

// ErrorLogSize is the least that an [ErrorLog] keeps. It leaves room for an error
// that quotes the largest statement twice.
const ErrorLogSize = 2 << 20

func newErrorLog(r io.Reader) *ErrorLog {
	l := &ErrorLog{}
	l.changed.L = &l.mu
	go l.drain(r)
	return l
}

func (l *ErrorLog) drain(r io.Reader) {
	chunk := make([]byte, 4096)
	for ended := false; !ended; {
		n, err := r.Read(chunk)
		ended = err != nil
		l.mu.Lock()
		if len(l.text) > 2*ErrorLogSize {
			l.text = append(l.text[:0], l.text[len(l.text)-ErrorLogSize:]...)
		}
		l.text, l.ended = append(l.text, chunk[:n]...), ended
		l.mu.Unlock()
		l.changed.Broadcast()
	}
}

// Until waits for one of the markers, and consumes and returns the text before
// the earliest, with CRLF as LF. If the client ends first, Until returns all
// that is left, and [io.EOF]; with no marker it waits for just that.
func (l *ErrorLog) Until(markers ...string) (text, marker string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		end := len(l.text)
		for _, m := range markers {
			if at := bytes.Index(l.text, []byte(m)); at >= 0 && at < end {
				end, marker = at, m
			}
		}
		if marker != "" || l.ended {
			text = strings.ReplaceAll(string(l.text[:end]), "\r\n", "\n")
			l.text = append([]byte(nil), l.text[end+len(marker):]...)
			if marker == "" {
				err = io.EOF
			}
			return text, marker, err
		}
		l.changed.Wait()
	}
}
