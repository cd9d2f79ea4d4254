package result

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A Meter counts the rows and bytes that a sink receives. Another goroutine may read it meanwhile.
type Meter struct {
	rowCount  atomic.Int64
	byteCount atomic.Int64
}

// Wrap returns a sink that counts rows and passes them to next. A nil Meter returns next.
func (m *Meter) Wrap(next RowSink) RowSink {
	if m == nil {
		return next
	}
	return meteredSink{m, next}
}

// String returns the counts so far, such as "120000 rows, 8.4 MB".
func (m *Meter) String() string {
	return fmt.Sprintf("%d rows, %.1f MB", m.rowCount.Load(), float64(m.byteCount.Load())/(1<<20))
}

// CallEverySecond calls report with the elapsed seconds, until the function that it
// returns is called. That function waits for a call of report that is in progress.
func CallEverySecond(report func(seconds int)) (stop func()) {
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for seconds, tick := 1, time.Tick(time.Second); ; seconds++ {
			select {
			case <-tick:
				report(seconds)
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		ticking.Wait()
	}
}

type meteredSink struct {
	meter *Meter
	next  RowSink
}

func (s meteredSink) SetColumns(columns []Column) error {
	s.meter.rowCount.Store(0)
	s.meter.byteCount.Store(0)
	return s.next.SetColumns(columns)
}

func (s meteredSink) AddRow(row []Cell) (more bool, err error) {
	byteCount := len(row) // the separators
	for i := range row {
		byteCount += len(row[i].Text)
	}
	s.meter.rowCount.Add(1)
	s.meter.byteCount.Add(int64(byteCount))
	return s.next.AddRow(row)
}
