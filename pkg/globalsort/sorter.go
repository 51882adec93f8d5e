// Package globalsort sorts more rows than fit in memory. A Sorter turns rows
// into a run, ordered by partition and then by key; a Merger reads one
// partition of many runs in key order. A partition here is a numbered range of
// a load, as package rangepart cuts it, and not a folder of PARTITIONED BY.
//
// Keys compare as bytes, and no key may be a proper prefix of another;
// row.KeyEncoder makes such keys. Rows with equal keys keep the order in which
// they were added, and the order of their runs. The memory budget never
// changes that order.
package globalsort

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Options are the resources of a Sorter or a Merger.
type Options struct {
	// Memory is the budget in bytes. A Sorter fills it with rows, at about 40 bytes of
	// overhead each, before it spills. A Merger gives each run a read buffer out of
	// it, and makes extra passes when they do not all fit. A single row may exceed it.
	Memory int64
	// Concurrency is how many goroutines a Merger may use, as far as Memory goes. Zero means one. It never changes the order.
	Concurrency int
	// ScratchDir holds spills and extra passes. Empty means the system's temporary folder.
	ScratchDir string
	// Compress makes a Sorter or Combine compress its run, which pays on remote storage only.
	Compress bool
	// Spilled, if set, is told of the bytes that go to scratch, as they go.
	Spilled func(bytes int64)
}

// Sorter makes one run out of any number of rows.
type Sorter struct {
	options    Options
	partitions int
	buffer     *buffer
	scratch    *spillFile
	spills     []Source
	// added is the size of all the records, as a run would hold them if no keys were alike.
	added int64
}

// NewSorter returns a Sorter for rows in partitions 0 to partitions-1.
func NewSorter(partitions int, options Options) *Sorter {
	return &Sorter{options: options, partitions: partitions, buffer: newBuffer(), scratch: newSpillFile(options)}
}

// Add copies a row and its key.
func (s *Sorter) Add(partition int, key, row []byte) error {
	if uint(partition) >= uint(s.partitions) {
		return fmt.Errorf("partition %d is not one of %d", partition, s.partitions)
	}
	if len(key) > maxKeySize {
		return fmt.Errorf("a sort key of %d bytes is over the limit of %d", len(key), maxKeySize)
	}
	if len(row) > maxRowSize {
		return fmt.Errorf("a row of %d bytes is over the limit of %d", len(row), maxRowSize)
	}
	if s.buffer.size+int64(len(key)+len(row)) > min(s.options.Memory, maxBufferSize) && s.buffer.size > 0 {
		if err := s.spill(); err != nil {
			return err
		}
	}
	if s.buffer.bundles.ended {
		s.buffer.add(partition, key, row, 0)
	} else {
		s.buffer.addBundled(partition, key, row)
	}
	s.added += int64(len(key) + len(row) + usualSizes)
	return nil
}

// Size returns how much of Options.Memory the rows take now.
func (s *Sorter) Size() int64 { return s.buffer.size }

// RunSize returns about the most that the run would take if it were finished now, without compression.
func (s *Sorter) RunSize() int64 {
	return s.added + s.added/bytesPerMarkByte + int64(s.partitions)*(indexEntrySize+frameHeader)
}

// SetCompress replaces Options.Compress, for a caller that learns late where the run goes.
func (s *Sorter) SetCompress(compress bool) { s.options.Compress = compress }

func (s *Sorter) spill() error {
	source, err := s.scratch.addRun(s.partitions, s.buffer.drainTo)
	s.spills = append(s.spills, source)
	return err
}

// Finish writes the run. Only Close may follow.
func (s *Sorter) Finish(ctx context.Context, w io.Writer) (Run, error) {
	out := newRunWriter(w, s.partitions, s.options.Compress)
	if len(s.spills) == 0 {
		return out.finish(s.buffer.drainTo(out))
	}
	err := s.spill()
	s.releaseBuffer()
	if err == nil {
		err = combineInto(ctx, out, s.spills, 0, s.partitions, s.options)
	}
	return out.finish(blameScratch(err))
}

// Close frees the Sorter's memory and scratch space.
func (s *Sorter) Close() error {
	s.releaseBuffer()
	return s.scratch.close()
}

func (s *Sorter) releaseBuffer() {
	if s.buffer != nil {
		s.buffer.release()
		s.buffer = nil
	}
}

// blameScratch drops the SourceError from a fault in a spilled run, so that the caller does not make one of its own runs again.
func blameScratch(err error) error {
	if bad, ok := errors.AsType[*SourceError](err); ok {
		return fmt.Errorf("reading back scratch data: %w", bad.Err)
	}
	return err
}
