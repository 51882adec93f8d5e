package exec

import (
	"context"
	"math"
	"slices"

	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/upsert"
	"github.com/carbonload/carbonload/pkg/globalsort"
	"github.com/carbonload/carbonload/pkg/row"
)

// omitter takes the rows that a plan's Omissions name out of a split. It reads their positions as it goes.
type omitter struct {
	x      *execution
	ctx    context.Context
	memory int64
	// The zones from zone up to endZone are still to be opened.
	zone, endZone int

	merger    *globalsort.Merger
	positions row.Batch
	used      int
	// next is the first position that has not been passed.
	next task.Position
}

// newOmitter returns nil if the plan omits nothing.
func (x *execution) newOmitter(ctx context.Context, split task.Split, memory int64) *omitter {
	if x.plan.Omit == nil || split.Empty() {
		return nil
	}
	o := &omitter{x: x, ctx: ctx, memory: memory, next: task.Position{File: -1}}
	last := task.Position{File: split.To.File, Offset: split.To.Offset - 1}
	if last.Offset < 0 {
		last = task.Position{File: last.File - 1, Offset: x.plan.Files[last.File-1].Size - 1}
	}
	o.zone, o.endZone = o.zoneOf(split.From), o.zoneOf(last)+1
	return o
}

func (o *omitter) numberOf(file int) int {
	if numbers := o.x.plan.Omit.Numbers; len(numbers) > 0 {
		return numbers[file]
	}
	return file
}

// zoneOf returns the zone in which a byte of one of the plan's files lies.
func (o *omitter) zoneOf(at task.Position) int {
	after := task.Position{File: o.numberOf(at.File), Offset: at.Offset + 1}
	zone, _ := slices.BinarySearchFunc(o.x.plan.Omit.ZoneEnds, after, task.Position.Compare)
	return zone
}

// apply closes the gaps in place, and returns the offsets of the rows that stay.
func (o *omitter) apply(file int, batch *row.Batch, offsets []int64) ([]int64, error) {
	file = o.numberOf(file)
	var gaps gapCloser
	for len(offsets) > 0 && o.next.Compare(task.Position{File: file, Offset: offsets[len(offsets)-1]}) <= 0 {
		if i, found := slices.BinarySearch(offsets[gaps.read:], o.next.Offset); found && o.next.File == file {
			gaps.keep(batch, offsets, gaps.read+i)
			gaps.read, gaps.start = gaps.read+1, batch.Ends[gaps.read]
		}
		if err := o.advance(); err != nil {
			return nil, err
		}
	}
	if gaps.read == 0 {
		return offsets, nil
	}
	gaps.keep(batch, offsets, len(offsets))
	batch.Data, batch.Ends = batch.Data[:gaps.size], batch.Ends[:gaps.kept]
	return offsets[:gaps.kept], nil
}

// gapCloser moves the rows that stay towards the start of their batch.
type gapCloser struct {
	// read rows, which ended at the byte start, have become kept rows of this size.
	read, kept  int
	start, size uint32
}

// keep keeps the rows up to end.
func (g *gapCloser) keep(batch *row.Batch, offsets []int64, end int) {
	if end == g.read {
		return
	}
	shift := g.start - g.size
	g.size += uint32(copy(batch.Data[g.size:], batch.Data[g.start:batch.Ends[end-1]]))
	for ; g.read < end; g.read, g.kept = g.read+1, g.kept+1 {
		batch.Ends[g.kept], offsets[g.kept] = batch.Ends[g.read]-shift, offsets[g.read]
	}
}

func (o *omitter) advance() (err error) {
	for o.used == o.positions.Len() {
		if o.used = 0; o.merger != nil {
			if err := o.merger.Read(&o.positions); err != nil {
				return err
			}
		}
		if o.positions.Len() > 0 {
			break
		}
		if o.close(); o.zone == o.endZone {
			o.next = task.Position{File: math.MaxInt}
			return nil
		}
		if o.merger, err = globalsort.NewMerger(o.ctx, o.x.sources(o.ctx, o.x.plan.Omit.Runs), o.zone, o.x.sortOptions(o.memory)); err != nil {
			return err
		}
		o.zone++
	}
	o.next, o.used = upsert.PositionOf(o.positions.Row(o.used)), o.used+1
	return nil
}

func (o *omitter) close() {
	if o != nil && o.merger != nil {
		_ = o.merger.Close() // It was only read.
		o.merger = nil
	}
}
