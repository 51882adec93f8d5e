package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAStreamYieldsWhatALoopWould(t *testing.T) {
	errBroken := errors.New("broken")
	rapid.Check(t, func(t *rapid.T) {
		counts := rapid.SliceOfN(rapid.IntRange(0, 5), 0, 12).Draw(t, "items of each job")
		broken := rapid.IntRange(0, 2*len(counts)).Draw(t, "the job that fails")
		limits := pipeline.Limits{Width: rapid.IntRange(1, 4).Draw(t, "width"), Depth: rapid.IntRange(0, 3).Draw(t, "depth")}
		var running atomic.Int64
		produce := func(_ context.Context, job int, emit func([2]int) error) error {
			defer running.Add(-1)
			if running.Add(1) > int64(limits.Width) {
				return errors.New("too many producers at once")
			}
			for i := range counts[job] {
				if err := emit([2]int{job, i}); err != nil {
					return err
				}
			}
			if job == broken {
				return errBroken
			}
			return nil
		}
		var want, got [][2]int
		var wantErr error
		for job := 0; job < len(counts) && wantErr == nil; job++ {
			wantErr = produce(t.Context(), job, func(item [2]int) error { want = append(want, item); return nil })
		}
		stream := pipeline.Ordered(t.Context(), len(counts), limits, produce)
		defer stream.Close()
		err := stream.Each(func(item [2]int) error {
			if got = append(got, item); stream.Job() != item[0] {
				return fmt.Errorf("item %v is said to be of job %d", item, stream.Job())
			}
			return nil
		})
		if !errors.Is(err, wantErr) || !slices.Equal(got, want) {
			t.Fatalf("got %v and %v, want %v and %v", got, err, want, wantErr)
		}
	})
}

func TestACancelledStreamDoesNotPassForComplete(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stream := pipeline.Ordered(ctx, 1000, pipeline.Limits{Width: 2}, func(_ context.Context, job int, emit func(int) error) error { return emit(job) })
	defer stream.Close()
	if err := stream.Each(func(int) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestForEachReturnsTheLowestFailure(t *testing.T) {
	err := pipeline.ForEach(100, 8, func(i int) error {
		if i >= 40 {
			return fmt.Errorf("call %d", i)
		}
		return nil
	})
	if fmt.Sprint(err) != "call 40" {
		t.Errorf("got %v", err)
	}
}

func TestAPanicBecomesAnError(t *testing.T) {
	stream := pipeline.Ordered(t.Context(), 1, pipeline.Limits{}, func(context.Context, int, func(int) error) error { panic("boom") })
	defer stream.Close()
	_, fromStream := stream.Next()
	for _, err := range []error{fromStream, pipeline.ForEach(1, 1, func(int) error { panic("boom") })} {
		if failure.ClassOf(err) != failure.Internal {
			t.Errorf("got %v, of the class %s", err, failure.ClassOf(err))
		}
	}
}
