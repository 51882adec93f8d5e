package exec

import (
	"context"
	"iter"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/task"
)

// uploads reports whether the load's files go to a store of objects, which holds parts of them in memory.
func (x *execution) uploads() bool { return x.env.Store.Capabilities(x.plan.Table).Objects }

// fetches reports whether any of a split lies in a store of objects, and whether all of it is plain text.
func (x *execution) fetches(split task.Split) (objects, plain bool) {
	plain = true
	for chunk := range x.plan.Files.Chunks(split) {
		file := &x.plan.Files[chunk.File]
		objects, plain = objects || file.Info().ETag != "", plain && file.Probeable()
	}
	return objects, plain
}

// fetchingAhead returns a reader for these chunks, in this order.
func (x *execution) fetchingAhead(ctx context.Context, chunks iter.Seq[task.Chunk], memory int64) (reader *source.Reader, stop func()) {
	return x.reader.FetchingAhead(ctx, func(yield func(source.Chunk) bool) {
		for chunk := range chunks {
			if !yield(source.Chunk{File: &x.plan.Files[chunk.File], Start: chunk.Start, End: chunk.End}) {
				return
			}
		}
	}, memory)
}
