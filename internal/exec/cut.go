package exec

import (
	"context"
	"encoding/binary"

	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/globalsort"
	"github.com/carbonload/carbonload/pkg/rangepart"
	"github.com/carbonload/carbonload/pkg/row"
)

// cut merges the samples and saves the bounds that divide them evenly.
func (x *execution) cut(ctx context.Context, work task.Cut) (result task.Divided, err error) {
	result.Lost, err = x.withRuns(ctx, work.Samples, func(samples []shuffle.Run) (err error) {
		result.Bounds, err = x.saveBounds(ctx, samples, work.Ranges)
		return err
	})
	return result, err
}

func (x *execution) saveBounds(ctx context.Context, samples []shuffle.Run, ranges int) (task.Bounds, error) {
	var count int64
	for _, run := range samples {
		count += run.Info.Rows
	}
	reserved, err := x.reserve(ctx, min(x.env.Share(), smallTaskMemory)+count*cutMemoryPerKey)
	if err != nil {
		return task.Bounds{}, err
	}
	defer reserved.Release()
	merge := sampleMerge{ctx: ctx, x: x, runs: samples, memory: buffersOf(reserved.Size())}
	bounds := rangepart.CutSorted(merge.all, ranges)
	if merge.err != nil {
		return task.Bounds{}, merge.err
	}
	saved := task.Bounds{Location: x.workFile("bounds"), Ranges: bounds.Partitions()}
	x.attempt.made(x.env.Store, saved.Location, x.plan.WorkDir)
	return saved, task.Save(ctx, x.env.Store, saved.Location, bounds)
}

// sampleMerge yields the samples of several runs in order, as often as it is asked.
type sampleMerge struct {
	ctx    context.Context
	x      *execution
	runs   []shuffle.Run
	memory int64
	// err is what ended a pass early.
	err error
}

func (m *sampleMerge) all(yield func(rangepart.Sample) bool) {
	if m.err != nil {
		return
	}
	var merger *globalsort.Merger
	if merger, m.err = globalsort.NewMerger(m.ctx, m.x.sources(m.ctx, m.runs), 0, m.x.sortOptions(m.memory)); m.err != nil {
		return
	}
	defer merger.Close()
	var batch row.Batch
	for m.err = merger.Read(&batch); m.err == nil && batch.Len() > 0; m.err = merger.Read(&batch) {
		m.x.attempt.advance(0)
		for i := range batch.Len() {
			if !yield(unpackSample(batch.Row(i))) {
				return
			}
		}
	}
}

// appendSampleKey appends bytes that order points as rangepart does. Their two keys end themselves, so they can be joined.
func appendSampleKey(dst []byte, p rangepart.Point) []byte {
	dst = append(append(dst, p.Value...), p.SortKey...)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, uint32(p.File)), uint64(p.Offset))
}

// appendSample appends a sample as a row.
func appendSample(dst []byte, s rangepart.Sample) []byte {
	dst = row.AppendBytes(row.AppendBytes(dst, s.Value), s.SortKey)
	return row.AppendFloat(row.AppendInt(row.AppendInt(dst, int64(s.File)), s.Offset), s.Weight)
}

// unpackSample undoes appendSample. The keys are parts of the row.
func unpackSample(packed []byte) rangepart.Sample {
	var values [5][]byte
	for i := range values {
		values[i], packed = row.Next(packed)
	}
	position := task.Position{File: int(row.Int(values[2])), Offset: row.Int(values[3])}
	return rangepart.Sample{Point: rangepart.Point{Value: values[0], SortKey: values[1], Position: position}, Weight: row.Float(values[4])}
}
