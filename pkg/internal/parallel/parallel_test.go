package parallel

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var errBoom = errors.New("boom")

func explode() { panic(errBoom) }

func recovered(work func() error) (err error) {
	defer func() { err, _ = recover().(error) }()
	_ = work()
	return nil
}

func TestAPanicReachesTheCallerOnceAllHaveEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 4
		for culprit := range n {
			var ended atomic.Int32
			err := recovered(func() error {
				return Run(n, func(i int) error {
					if i == culprit {
						explode()
					}
					time.Sleep(time.Duration(i+1) * time.Second)
					ended.Add(1)
					return nil
				})
			})
			if !errors.Is(err, errBoom) || ended.Load() != n-1 {
				t.Errorf("call %d panicked: got %v after %d others ended", culprit, err, ended.Load())
			}
		}
	})
}

func TestAPanicKeepsItsFirstStackThroughNestedJobs(t *testing.T) {
	err := recovered(Start(func() error {
		return Start(func() error { explode(); return nil }).Wait()
	}).Wait)
	if text := err.Error(); !strings.HasPrefix(text, "boom\n\n") || !strings.Contains(text, "explode") || strings.Count(text, "[running") != 1 {
		t.Errorf("got %s", text)
	}
}

func TestRunReturnsAnyCallsError(t *testing.T) {
	for culprit := range 3 {
		err := Run(3, func(i int) error { return map[int]error{culprit: errBoom}[i] })
		if !errors.Is(err, errBoom) {
			t.Errorf("call %d failed: got %v", culprit, err)
		}
	}
}
