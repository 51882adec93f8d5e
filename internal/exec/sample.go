package exec

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/globalsort"
	"github.com/carbonload/carbonload/pkg/rangepart"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/scratch"
)

// sample draws keys from a split and sorts them into a run. It passes over flaws in the input, which the scan reports.
//
// The size of a sample must not depend on memory, or the blocks would. So keys wait in scratch until it is known which stay.
func (x *execution) sample(ctx context.Context, work task.Sample) (result task.Sampled, err error) {
	need := min(x.env.Share(), smallTaskMemory)
	err = x.withReadBudget(ctx, work.Split, need, func(budget readBudget) error {
		// A key from a window stands for more rows than one from a file that is read whole.
		probed, whole := x.newKeySpool(work, float64(work.Stride)/float64(work.Window)), x.newKeySpool(work, 1)
		defer probed.file.Close()
		defer whole.file.Close()
		if err := x.drawKeys(ctx, work, budget, probed, whole); err != nil {
			return err
		}

		sorter := globalsort.NewSorter(1, x.sortOptions(budget.sink))
		defer sorter.Close()
		result.KeyBytes = 0
		for _, spool := range []*keySpool{probed, whole} {
			err := spool.eachKept(func(sample rangepart.Sample, key, packed []byte) error {
				result.KeyBytes += int64(len(sample.Value) + len(sample.SortKey))
				return sorter.Add(0, key, packed)
			})
			if err != nil {
				return err
			}
		}
		var err error
		result.Keys, err = x.saveSorted(ctx, x.runs(x.spareForTasks(need)), "keys", sorter)
		return err
	})
	return result, err
}

// drawKeys reads the windows of a split into one spool, and the chunks that have none into the other.
func (x *execution) drawKeys(ctx context.Context, work task.Sample, budget readBudget, probed, whole *keySpool) error {
	partsOf := func(chunk task.Chunk, windows *windows) (*keySpool, iter.Seq[task.Chunk]) {
		if work.Window >= work.Stride || !x.plan.Files[chunk.File].Probeable() {
			return whole, slices.Values([]task.Chunk{chunk})
		}
		return probed, windows.within(chunk)
	}
	reader, stop := x.fetchingAhead(ctx, func(yield func(task.Chunk) bool) {
		windows := newWindows(work)
		for chunk := range x.plan.Files.Chunks(work.Split) {
			_, parts := partsOf(chunk, windows)
			for part := range parts {
				if !yield(part) {
					return
				}
			}
		}
	}, budget.ahead)
	defer stop()
	windows := newWindows(work)
	for chunk := range x.plan.Files.Chunks(work.Split) {
		spool, parts := partsOf(chunk, windows)
		for part := range parts {
			if err := spool.draw(ctx, reader, part, budget); err != nil {
				return err
			}
		}
		x.attempt.advance(chunk.End - chunk.Start)
	}
	return nil
}

// keySpool is a source.Sink that offers each row's key to a sampler, and stores those that it wants.
type keySpool struct {
	x       *execution
	router  *router
	sampler *rangepart.Sampler
	// rowsEach is how many rows of the input each row offered stands for.
	rowsEach float64
	input    int

	file   *scratch.File
	buffer *bufio.Writer
	size   int64
	packed []byte
}

func (x *execution) newKeySpool(work task.Sample, rowsEach float64) *keySpool {
	s := &keySpool{x: x, router: x.routerFor(nil), sampler: rangepart.NewSampler(work.MaxPoints, work.MaxBytes), rowsEach: rowsEach}
	s.file = scratch.New(x.env.Scratch)
	s.buffer = bufio.NewWriterSize(s.file, spoolBuffer)
	return s
}

func (s *keySpool) draw(ctx context.Context, reader *source.Reader, chunk task.Chunk, budget readBudget) error {
	s.input = chunk.File
	s.x.attempt.advance(0)
	request := s.x.request(chunk, budget)
	request.Progress = func(int64) { s.x.attempt.advance(0) } // A filter may keep no row for a long time.
	if plan := s.x.plan; plan.TooManyBadRecords(1) && plan.Files[chunk.File].Access == source.Paged {
		// Any bad record fails the load, so the other columns cannot change the sample and need not be read twice.
		request.Needed = append(append([]int{}, plan.SortKey...), plan.RangeKey...)
	}
	_, err := s.x.scanChunk(ctx, reader, chunk.File, request, s)
	_, flawed := errors.AsType[*source.FormatError](err)
	_, tooLarge := errors.AsType[*source.TooLargeError](err)
	if flawed || tooLarge && budget.final || errors.Is(err, source.ErrUnproven) {
		return nil
	}
	return err
}

// Rows implements source.Sink.
func (s *keySpool) Rows(batch *row.Batch, offsets []int64) error {
	s.x.attempt.advance(0)
	for i, offset := range offsets {
		position := task.Position{File: s.input, Offset: offset}
		if !s.sampler.Wants(position) {
			continue
		}
		s.router.locate(batch.Row(i), position)
		s.sampler.Count(s.router.point)
		s.packed = appendSample(append(s.packed[:0], 0, 0, 0, 0), rangepart.Sample{Point: s.router.point})
		binary.LittleEndian.PutUint32(s.packed, uint32(len(s.packed)-4))
		s.size += int64(len(s.packed))
		if _, err := s.buffer.Write(s.packed); err != nil {
			return err
		}
	}
	return nil
}

// Reject implements source.Sink.
func (s *keySpool) Reject(source.BadRecord) error {
	s.x.attempt.advance(0)
	return nil
}

// eachKept passes on the samples that the sampler still wants, each also as a sort key and as a row.
func (s *keySpool) eachKept(take func(sample rangepart.Sample, key, packed []byte) error) error {
	if err := s.buffer.Flush(); err != nil {
		return err
	}
	in := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, s.size), spoolBuffer)
	var header [4]byte
	var stored, key []byte
	for left := s.size; left > 0; left -= int64(len(header) + len(stored)) {
		if _, err := io.ReadFull(in, header[:]); err != nil {
			return err
		}
		size := int(binary.LittleEndian.Uint32(header[:]))
		stored = slices.Grow(stored[:0], size)[:size]
		if _, err := io.ReadFull(in, stored); err != nil {
			return err
		}
		sample := unpackSample(stored)
		if !s.sampler.Wants(sample.Position) {
			continue
		}
		sample.Weight = s.rowsEach * s.sampler.Weight()
		key, s.packed = appendSampleKey(key[:0], sample.Point), appendSample(s.packed[:0], sample)
		if err := take(sample, key, s.packed); err != nil {
			return err
		}
	}
	return nil
}
