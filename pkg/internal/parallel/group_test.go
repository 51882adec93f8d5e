package parallel

import (
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
)

func TestAGroupFailsAsOne(t *testing.T) {
	g, first := NewGroup(), errors.New("first")
	g.Go(func() error { return g.Await(nil) })
	g.Go(func() error { return first })
	if err := g.Wait(); !errors.Is(err, first) || !errors.Is(g.Err(), ErrStopped) {
		t.Errorf("got %v and %v", err, g.Err())
	}
}

func TestAGroupRepeatsAPanicOnce(t *testing.T) {
	g, cause := NewGroup(), errors.New("cause")
	g.Go(func() error { panic(cause) })
	defer func() {
		if got, _ := recover().(error); !errors.Is(got, cause) || g.Wait() == nil {
			t.Errorf("recovered %v", got)
		}
	}()
	_ = g.Wait()
}

func TestTokensBoundTheWorkAtOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	var working, excess atomic.Int32
	_ = Run(20, func(int) error {
		for range 50 {
			Acquire()
			Spread(4, func() {
				if working.Add(1) > 3 {
					excess.Add(1)
				}
				runtime.Gosched()
				working.Add(-1)
			})
			Release()
		}
		return nil
	})
	if excess.Load() > 0 || tokens.held != 0 {
		t.Errorf("%d calls had no token, and %d tokens are still held", excess.Load(), tokens.held)
	}
}
