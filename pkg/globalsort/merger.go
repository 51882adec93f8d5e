package globalsort

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/carbonload/carbonload/pkg/row"
)

const (
	// maxFanIn bounds open files, and must fit a code's cursor bits.
	maxFanIn = 512
	// batchSize keeps a batch in cache between the merge and its reader.
	batchSize = 64 << 10
)

// SourceError says which run could not be read.
type SourceError struct {
	// Source is the run's place among those given to NewMerger.
	Source int
	Err    error
}

func (e *SourceError) Error() string { return fmt.Sprintf("run %d: %v", e.Source, e.Err) }

func (e *SourceError) Unwrap() error { return e.Err }

// MissingOrDamaged reports whether the run has to be made again: its file does not exist
// (fs.ErrNotExist), is cut short or fails a checksum. After any other error it may well be whole.
func (e *SourceError) MissingOrDamaged() bool {
	return errors.Is(e.Err, fs.ErrNotExist) || errors.Is(e.Err, errDamaged)
}

// Merger reads one partition of many runs in key order.
type Merger struct {
	tournament
	// scratch is set when the cursors read an extra pass's runs, and not the caller's.
	scratch *spillFile
}

// NewMerger opens a partition of the runs. When they are too many for the
// memory, it first merges groups of them into scratch, as often as it takes.
func NewMerger(ctx context.Context, sources []Source, partition int, options Options) (*Merger, error) {
	m := &Merger{}
	for fanIn(sources, options.Memory) < len(sources) {
		pass := newSpillFile(options)
		merged, err := mergeGroups(ctx, pass, sources, partition)
		err = errors.Join(m.blame(err), m.Close())
		m.scratch, sources, partition = pass, merged, 0
		if err != nil {
			return nil, errors.Join(err, m.Close())
		}
	}
	if err := m.open(sources, partition, options.Memory); err != nil {
		return nil, errors.Join(m.blame(err), m.Close())
	}
	return m, nil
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

// mergeGroups makes one pass. Groups are consecutive, which keeps equal keys in order.
func mergeGroups(ctx context.Context, pass *spillFile, sources []Source, partition int) ([]Source, error) {
	var merged []Source
	for done := 0; done < len(sources); {
		group := sources[done:][:fanIn(sources[done:], pass.options.Memory)]
		source, err := pass.addRun(1, func(out *runWriter) error {
			return mergeInto(ctx, out, group, partition, 0, pass.options)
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

// mergeInto copies partition from of the sources to partition to of a new run.
func mergeInto(ctx context.Context, out *runWriter, sources []Source, from, to int, options Options) error {
	m, err := NewMerger(ctx, sources, from, options)
	if err != nil {
		return err
	}
	defer m.Close()
	var keys [2][]byte // the writer looks back at one key, which its cursor overwrites
	for n := 0; m.first() != nil; n++ {
		if n%1024 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		first := m.first()
		keys[n&1] = append(keys[n&1][:0], first.key...)
		if err := out.add(to, keys[n&1], first.row); err != nil {
			return err
		}
		if err := m.advance(); err != nil {
			return m.blame(err)
		}
	}
	return nil
}

func (m *Merger) open(sources []Source, partition int, memory int64) error {
	for _, source := range sources {
		memory -= source.memory()
	}
	for i, source := range sources {
		c, err := source.cursor(partition, max(memory, 0)/int64(len(sources)))
		if err != nil {
			return &SourceError{Source: i, Err: err}
		}
		m.cursors = append(m.cursors, c)
	}
	return m.start()
}

// Read replaces the batch's rows by the next ones. An empty batch is the end.
// An error in one of the caller's runs is a *SourceError.
func (m *Merger) Read(batch *row.Batch) error {
	batch.Reset()
	for first := m.first(); first != nil && len(batch.Data) < batchSize; first = m.first() {
		batch.Append(first.row)
		if err := m.advance(); err != nil {
			return m.blame(err)
		}
	}
	return nil
}

func (m *Merger) blame(err error) error {
	if m.scratch != nil {
		return blameScratch(err)
	}
	return err
}

// Close closes the runs and frees the scratch space.
func (m *Merger) Close() error {
	m.close()
	if m.scratch == nil {
		return nil
	}
	return m.scratch.close()
}
