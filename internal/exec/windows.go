package exec

import (
	"iter"
	"math/rand/v2"

	"github.com/carbonload/carbonload/internal/task"
)

// windows lays one window, at a seeded place, in every stride of a split. Spreading them
// evenly suits sorted input, and the random place keeps them off any period in the data.
type windows struct {
	stride, window int64
	random         *rand.Rand
	// These count from the start of the next chunk.
	strideStart, windowStart int64
}

func newWindows(how task.Sample) *windows {
	w := &windows{stride: how.Stride, window: how.Window, random: rand.New(rand.NewPCG(uint64(how.Split.From.File), uint64(how.Split.From.Offset)))}
	w.place()
	return w
}

func (w *windows) place() {
	w.windowStart = w.strideStart + w.random.Int64N(max(w.stride-w.window, 0)+1)
}

// within yields the parts of windows that lie in the split's next chunk.
func (w *windows) within(chunk task.Chunk) iter.Seq[task.Chunk] {
	return func(yield func(task.Chunk) bool) {
		length := chunk.End - chunk.Start
		for w.windowStart < length {
			end := w.windowStart + w.window
			if !yield(task.Chunk{File: chunk.File, Start: chunk.Start + max(w.windowStart, 0), End: chunk.Start + min(end, length)}) {
				return
			}
			if end > length {
				break
			}
			w.strideStart += w.stride
			w.place()
		}
		w.strideStart -= length
		w.windowStart -= length
	}
}
