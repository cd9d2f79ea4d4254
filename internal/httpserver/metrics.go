package httpserver

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// durationBuckets are the upper bounds of the histogram, in seconds.
var durationBuckets = [...]float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 30}

// metrics counts calls for Prometheus. Every caller may read them, so labels hold
// only tool names and codes: no caller, connection or SQL.
type metrics struct {
	mu              sync.Mutex
	tools           map[string]*toolMetrics
	rejectionCounts map[fault.Code]uint64
}

type toolMetrics struct {
	callCounts   map[fault.Code]uint64
	bucketCounts [len(durationBuckets)]uint64 // cumulative
	totalCount   uint64
	totalSeconds float64
}

func (m *metrics) observeCall(tool string, failure *fault.Error, duration time.Duration) {
	code := fault.Code("OK")
	if failure != nil {
		code = failure.Code
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tools[tool] == nil {
		m.tools[tool] = &toolMetrics{callCounts: map[fault.Code]uint64{}}
	}
	t := m.tools[tool]
	t.callCounts[code]++
	t.totalCount++
	t.totalSeconds += duration.Seconds()
	for i, bound := range durationBuckets {
		if duration.Seconds() <= bound {
			t.bucketCounts[i]++
		}
	}
}

func (m *metrics) countRejection(code fault.Code) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rejectionCounts[code]++
}

func newMetrics() *metrics {
	return &metrics{tools: map[string]*toolMetrics{}, rejectionCounts: map[fault.Code]uint64{}}
}

// An exposition is a response in Prometheus's text format.
type exposition struct {
	strings.Builder
	family string
}

func (e *exposition) startFamily(name, kind, help string) {
	e.family = "dbcli_" + name
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", e.family, help, kind)
}

// addSample writes the family's name, followed by the formatted suffix, labels and value.
func (e *exposition) addSample(format string, args ...any) {
	e.WriteString(e.family + fmt.Sprintf(format, args...) + "\n")
}

func (m *metrics) writeTo(e *exposition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	names := slices.Sorted(maps.Keys(m.tools))
	e.startFamily("tool_calls_total", "counter", "Tool calls, by tool and by error code or OK.")
	for _, name := range names {
		counts := m.tools[name].callCounts
		for _, code := range slices.Sorted(maps.Keys(counts)) {
			e.addSample("{tool=%q,code=%q} %d", name, code, counts[code])
		}
	}
	e.startFamily("tool_call_duration_seconds", "histogram", "Duration of tool calls, without the wait for --max-concurrent.")
	for _, name := range names {
		t := m.tools[name]
		for i, bound := range durationBuckets {
			e.addSample(`_bucket{tool=%q,le="%g"} %d`, name, bound, t.bucketCounts[i])
		}
		e.addSample(`_bucket{tool=%q,le="+Inf"} %d`, name, t.totalCount)
		e.addSample("_sum{tool=%q} %g", name, t.totalSeconds)
		e.addSample("_count{tool=%q} %d", name, t.totalCount)
	}
	e.startFamily("http_requests_rejected_total", "counter", "Requests rejected before routing, by error code.")
	for _, code := range slices.Sorted(maps.Keys(m.rejectionCounts)) {
		e.addSample("{code=%q} %d", code, m.rejectionCounts[code])
	}
}

func (s *Server) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	var e exposition
	s.metrics.writeTo(&e)
	openCount, evictionCount := s.connections.getCounts()
	e.startFamily("http_connections", "gauge", "Open TCP connections.")
	e.addSample(" %d", openCount)
	e.startFamily("http_connections_evicted_total", "counter", "Connections closed at the connection limit.")
	e.addSample(" %d", evictionCount)
	writeResponse(w, http.StatusOK, "text/plain; version=0.0.4; charset=utf-8", e.String())
}
