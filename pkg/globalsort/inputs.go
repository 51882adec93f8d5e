package globalsort

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/carbonload/carbonload/pkg/internal/parallel"
)

// openers is how many runs are opened at once, which hides the round trips of a remote store.
const openers = 64

// inputs are runs that are open for one merge, and few enough for its memory.
type inputs struct {
	runs []openRun
	// scratch is set when the runs are those of an extra pass, and not the caller's.
	scratch *spillFile
}

// openInputs opens the partitions from first up to end, after as many passes through scratch as it takes.
func openInputs(ctx context.Context, sources []Source, first, end int, options Options) (*inputs, error) {
	in := &inputs{}
	for fanIn(sources, options.Memory) < len(sources) {
		pass := newSpillFile(options)
		merged, err := combineGroups(ctx, pass, sources, first, end)
		err = errors.Join(in.blame(err), in.close())
		in.scratch, sources, first, end = pass, merged, 0, end-first
		if err != nil {
			return nil, errors.Join(err, in.close())
		}
	}
	for _, source := range sources {
		in.runs = append(in.runs, openRun{source: source})
	}
	if err := in.eachRun(func(_ int, run *openRun) error { return run.open(first, end) }); err != nil {
		return nil, errors.Join(in.blame(err), in.close())
	}
	return in, nil
}

// fanIn counts the leading sources that can be read at once. It takes two whatever they need.
func fanIn(sources []Source, memory int64) int {
	for n, source := range sources {
		if memory -= source.memory(); n == maxFanIn || n >= 2 && memory < 0 {
			return n
		}
	}
	return len(sources)
}

// combineGroups makes one pass. Groups are consecutive, which keeps equal keys in order.
func combineGroups(ctx context.Context, pass *spillFile, sources []Source, first, end int) ([]Source, error) {
	var merged []Source
	for done := 0; done < len(sources); {
		group := sources[done:][:fanIn(sources[done:], pass.options.Memory)]
		source, err := pass.addRun(end-first, func(out *runWriter) error {
			return combineInto(ctx, out, group, first, end, pass.options)
		})
		if bad, ok := errors.AsType[*SourceError](err); ok {
			bad.Source += done
		}
		if err != nil {
			return nil, err
		}
		merged = append(merged, source)
		done += len(group)
	}
	return merged, nil
}

// eachRun works on several runs at once if they are streamed, and blames an error on its run.
func (in *inputs) eachRun(work func(i int, run *openRun) error) error {
	width := 1
	if len(in.runs) > 0 && in.runs[0].source.Stream != nil {
		width = min(openers, len(in.runs))
	}
	var taken atomic.Int64
	return parallel.Run(width, func(int) error {
		for i := int(taken.Add(1)) - 1; i < len(in.runs); i = int(taken.Add(1)) - 1 {
			if err := work(i, &in.runs[i]); err != nil {
				return &SourceError{Source: i, Err: err}
			}
		}
		return nil
	})
}

// openCursors gives a tournament a cursor over all the open slices of each run.
func (in *inputs) openCursors(t *tournament, memory int64) error {
	for _, run := range in.runs {
		memory -= run.source.memory()
	}
	t.cursors = make([]cursor, len(in.runs))
	return in.eachRun(func(i int, run *openRun) error {
		start, end := run.extent()
		return run.attach(&t.cursors[i], start, end, max(memory, 0)/int64(len(in.runs)))
	})
}

// startSlice moves the cursors on to one of the open slices, which must be taken in order.
func (in *inputs) startSlice(t *tournament, n int) error {
	for i, run := range in.runs {
		if err := t.cursors[i].limit(between(run.slices[n].start, nil), between(run.slices[n].end, nil)); err != nil {
			return &SourceError{Source: i, Err: err}
		}
	}
	return t.start()
}

func (in *inputs) blame(err error) error {
	if in.scratch != nil {
		return blameScratch(err)
	}
	return err
}

func (in *inputs) close() error {
	for i := range in.runs {
		in.runs[i].close()
	}
	if in.scratch == nil {
		return nil
	}
	return in.scratch.close()
}
