package memory_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/carbonload/carbonload/internal/memory"
)

func TestStagesShareNoMoreThanWasReserved(t *testing.T) {
	r, err := memory.NewPool(100).Reserve(t.Context(), 500)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := [...]int64{r.Size(), r.Take(30), r.Left(), r.Take(80), r.Rest()}, [...]int64{100, 30, 70, 70, 0}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAReservationWaitsForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := memory.NewPool(100)
		first, _ := pool.Reserve(t.Context(), 60)
		var second *memory.Reservation
		go func() { second, _ = pool.Reserve(t.Context(), 60) }()
		if synctest.Wait(); second != nil {
			t.Fatal("120 of 100 bytes are reserved")
		}
		first.Release()
		first.Release()
		if synctest.Wait(); second == nil {
			t.Fatal("the released memory was not passed on")
		}
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		if _, err := pool.Reserve(ctx, 60); err == nil {
			t.Error("releasing twice made the pool larger")
		}
	})
}
