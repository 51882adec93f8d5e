package exec

import (
	"cmp"
	"context"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/upsert"
	"github.com/carbonload/carbonload/pkg/globalsort"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// keys sorts the entries of a split's rows into a run.
func (x *execution) keys(ctx context.Context, work task.Keys) (result task.Keyed, err error) {
	var filter *upsert.Filter
	if work.Filter != "" {
		if filter, err = x.cache.filter.get(ctx, x.env.Store, work.Filter, readFilter); err != nil {
			return result, err
		}
	}
	x.previewing = true
	need := min(x.env.Share(), smallTaskMemory)
	err = x.withReadBudget(ctx, work.Input.Split, need, func(budget readBudget) (err error) {
		out := x.newEntryMaker(work, filter, budget.sink)
		defer out.sorter.Close()
		if result.Tally, err = x.read(ctx, work.Input, budget, out.add); err != nil || !x.complete(result.Tally) || out.packed == nil {
			return err
		}
		run, err := x.saveSorted(ctx, x.runs(x.spareForTasks(need)), "entries", out.sorter)
		result.Runs, result.Spans = []shuffle.Run{run}, out.extent.Spans
		return err
	})
	return result, err
}

func readFilter(ctx context.Context, store storage.Store, location string) (*upsert.Filter, error) {
	data, err := storage.ReadFile(ctx, store, location)
	if err != nil {
		return nil, err
	}
	filter, whole := upsert.OpenFilter(data)
	if !whole { // A network file system may show a new file short for a while.
		return nil, failure.Transient.Errorf("%q is damaged", location)
	}
	return &filter, nil
}

// entryMaker turns rows into entries.
type entryMaker struct {
	work   task.Keys
	filter *upsert.Filter
	keyer  *upsert.Keyer
	extent *upsert.Extent
	sorter *globalsort.Sorter
	// width counts the values of a row, behind which a deletion has one more.
	width int
	// packed is the last entry.
	packed []byte
}

func (x *execution) newEntryMaker(work task.Keys, filter *upsert.Filter, memory int64) *entryMaker {
	columns := x.plan.Input.Columns
	var keys []schema.Column
	for _, place := range work.Places.Keys {
		keys = append(keys, columns[place])
	}
	return &entryMaker{
		work: work, filter: filter, keyer: upsert.NewKeyer(columns, work.Places), extent: upsert.NewExtent(keys),
		sorter: globalsort.NewSorter(work.Buckets, x.sortOptions(memory)), width: len(columns),
	}
}

func (m *entryMaker) add(file int, batch *row.Batch, offsets []int64) error {
	for i, offset := range offsets {
		values := batch.Row(i)
		key := m.keyer.Key(values)
		hash := upsert.Hash(key)
		if m.filter != nil && !m.filter.MayHold(hash) {
			continue
		}
		entry := upsert.Entry{Key: key, Sequence: m.keyer.Sequence(), Origin: upsert.Stored}
		entry.Place = upsert.Place{Zone: m.work.Zone, Position: task.Position{File: m.work.FirstFile + file, Offset: offset}}
		if !m.work.Stored {
			if entry.Origin = upsert.Given; len(row.Skip(values, m.width)) > 0 {
				entry.Origin = upsert.Deletion
			}
			m.extent.Add(key)
		}
		m.packed = entry.Append(m.packed[:0])
		if err := m.sorter.Add(upsert.Bucket(hash, m.work.Buckets), key, m.packed); err != nil {
			return err
		}
	}
	return nil
}

// filter saves a filter of the keys in some runs.
func (x *execution) filter(ctx context.Context, work task.Filter) (result task.Filtered, err error) {
	result.Lost, err = x.withRuns(ctx, work.Runs, func(runs []shuffle.Run) error {
		reserved, err := x.reserve(ctx, min(x.env.Share(), smallTaskMemory)+upsert.MaxFilterSize)
		if err != nil {
			return err
		}
		defer reserved.Release()
		var keys int64
		for _, run := range runs {
			keys += run.Info.Rows
		}
		filter := upsert.NewFilter(keys)
		for bucket := range work.Buckets {
			err := x.eachEntry(ctx, runs, bucket, buffersOf(reserved.Size()), func(entry upsert.Entry) error {
				filter.Add(upsert.Hash(entry.Key))
				return nil
			})
			if err != nil {
				return err
			}
		}
		result.Location = x.workFile("filter")
		x.attempt.made(x.env.Store, result.Location, x.plan.WorkDir)
		return storage.WriteFile(ctx, x.env.Store, result.Location, filter.Sealed())
	})
	return result, err
}

// resolve saves the positions of a bucket's losers.
func (x *execution) resolve(ctx context.Context, work task.Resolve) (result task.Resolved, err error) {
	result.Lost, err = x.withRuns(ctx, work.Runs, func(runs []shuffle.Run) error {
		need := min(x.env.Share(), smallTaskMemory) + largeRowMemory(runs)
		reserved, err := x.reserve(ctx, need)
		if err != nil {
			return err
		}
		defer reserved.Release()
		budget := divideMerge(reserved, runs)
		losers := globalsort.NewSorter(work.Zones, x.sortOptions(budget.writer))
		defer losers.Close()
		result.ByFile = map[int]int64{}
		var packed []byte
		resolver := upsert.Resolver{Lose: func(place upsert.Place, origin upsert.Origin) error {
			if origin == upsert.Stored {
				result.ByFile[place.File]++
			}
			packed = upsert.AppendPosition(packed[:0], place.Position)
			return losers.Add(place.Zone, packed, packed)
		}}
		if err := cmp.Or(x.eachEntry(ctx, runs, work.Bucket, budget.merger, resolver.Take), resolver.Finish()); err != nil {
			return err
		}
		if result.Counts = resolver.Counts; packed != nil {
			result.Losers, err = x.saveSorted(ctx, x.runs(x.spareForTasks(need)), "losers", losers)
		}
		return err
	})
	return result, err
}

// eachEntry passes on the entries of one bucket in order of key, and then of run.
func (x *execution) eachEntry(ctx context.Context, runs []shuffle.Run, bucket int, memory int64, take func(upsert.Entry) error) error {
	merger, err := globalsort.NewMerger(ctx, x.sources(ctx, runs), bucket, x.sortOptions(memory))
	if err != nil {
		return err
	}
	defer merger.Close()
	var batch row.Batch
	for {
		if err := cmp.Or(ctx.Err(), merger.Read(&batch)); err != nil || batch.Len() == 0 {
			return err
		}
		x.attempt.advance(int64(batch.Len()))
		for i := range batch.Len() {
			if err := take(upsert.Unpack(batch.Row(i))); err != nil {
				return err
			}
		}
	}
}
