package console

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressLogsNowAndThenOffATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		withoutTime := func(_ []string, attr slog.Attr) slog.Attr {
			if attr.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return attr
		}
		progress := NewProgress(&out, slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{ReplaceAttr: withoutTime})))
		progress.Begin("scan", 10<<20, "bytes")
		for done := range int64(8) {
			time.Sleep(time.Second)
			progress.Advance((done + 1) << 20)
		}
		progress.End(true)
		progress.Begin("write", 0, "rows")
		progress.End(false)
		equal(t, out.String(), `level=INFO msg=progress phase=scan percent=50 done="5.0 MB" total="10.0 MB"
level=INFO msg="phase done" phase=scan total="10.0 MB" took=8s
`)
	})
}

// The clock of a bubble moves only while everything waits for it.
func TestBarsEndWithoutWaitingForARedraw(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		progress, began := &barProgress{terminal: &out}, time.Now()
		progress.Begin("sample", 0, "bytes")
		progress.End(true)
		progress.Begin("write", 2000, "rows")
		progress.Advance(2000)
		progress.Advance(500) // Work is redone.
		progress.End(false)
		if waited := time.Since(began); waited > 0 {
			t.Errorf("waited %s", waited)
		}
		for _, want := range []string{"sample", "100 % of 0 B", "write", "25 % of 2,000 rows"} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("%q lacks %q", out.String(), want)
			}
		}
	})
}

// A bubble fails if its goroutines block for good.
func TestBarsOutliveTheirTerminal(t *testing.T) {
	synctest.Test(t, func(*testing.T) {
		progress := &barProgress{terminal: closedPipe{}}
		for _, ok := range []bool{true, false} {
			progress.Begin("scan", 10, "rows")
			for done := range int64(10) {
				time.Sleep(time.Second)
				progress.Advance(done)
			}
			progress.End(ok)
		}
	})
}
