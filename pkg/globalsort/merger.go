package globalsort

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/carbonload/carbonload/pkg/row"
)

const (
	// maxFanIn bounds open files, and must fit a code's cursor bits.
	maxFanIn = 512
	// batchSize keeps a batch in cache between the merge and its reader.
	batchSize = 64 << 10
	// batchSlack holds the row that ends a batch, unless that is a long one.
	batchSlack = 8 << 10
	// batchLead is how far past its end a batch is fetched.
	batchLead = 256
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
	inputs *inputs
	// rows is a tournament of whole slices, or a parallelMerge.
	rows interface {
		fill(*row.Batch) error
		close()
	}
	// left counts the rows that the runs' indexes still promise.
	left int64
}

// NewMerger opens a partition of the runs. When they are too many for the
// memory, it first merges groups of them into scratch, as often as it takes.
func NewMerger(ctx context.Context, sources []Source, partition int, options Options) (*Merger, error) {
	in, err := openInputs(ctx, sources, partition, partition+1, options)
	if err != nil {
		return nil, err
	}
	m := &Merger{inputs: in, rows: &tournament{}}
	for _, run := range in.runs {
		m.left += run.slices[0].rows
	}
	if err := m.start(options); err != nil {
		return nil, errors.Join(in.blame(err), m.Close())
	}
	return m, nil
}

func (m *Merger) start(options Options) error {
	if divided, err := startParallelMerge(m.inputs.runs, options); err != nil {
		return err
	} else if divided != nil {
		m.rows = divided
		return nil
	}
	whole := &tournament{}
	m.rows = whole
	if err := m.inputs.openCursors(whole, options.Memory); err != nil {
		return err
	}
	return m.inputs.startSlice(whole, 0)
}

// Read replaces the batch's rows by the next ones, and may replace its storage too. An empty batch is the end.
// An error in one of the caller's runs is a *SourceError.
func (m *Merger) Read(batch *row.Batch) error {
	batch.Reset()
	if err := m.rows.fill(batch); err != nil {
		return m.inputs.blame(err)
	}
	if m.left -= int64(batch.Len()); batch.Len() == 0 && m.left != 0 {
		return fmt.Errorf("the merge ended %d rows off what the runs' indexes say", m.left)
	}
	return nil
}

// Close closes the runs and frees the scratch space.
func (m *Merger) Close() error {
	m.rows.close()
	return m.inputs.close()
}

// Combine merges the partitions from first up to end of many runs into one run, in which they count from 0.
// Since those lie side by side in each run, it takes two reads of a Source with a Stream, however many they are.
// An error in one of the caller's runs is a *SourceError.
func Combine(ctx context.Context, w io.Writer, sources []Source, first, end int, options Options) (Run, error) {
	out := newRunWriter(w, end-first, options.Compress)
	return out.finish(combineInto(ctx, out, sources, first, end, options))
}

func combineInto(ctx context.Context, out *runWriter, sources []Source, first, end int, options Options) error {
	in, err := openInputs(ctx, sources, first, end, options)
	if err != nil {
		return err
	}
	var t tournament
	err = in.openCursors(&t, options.Memory)
	for partition := 0; partition < end-first && err == nil; partition++ {
		if err = in.startSlice(&t, partition); err == nil {
			err = t.drainTo(ctx, out, partition)
		}
	}
	t.close()
	return errors.Join(in.blame(err), in.close())
}
