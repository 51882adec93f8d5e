package coordinator

import (
	"bytes"
	"context"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/rangepart"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const maxRanges = 100_000

// layout says how rows are divided into ranges: by bounds, or as stretches of the input.
type layout struct {
	ranges int
	// stretches has a split for each range, or one for all if there are bounds.
	stretches []task.Split
	bounds    task.Bounds
	// sampled says that the ranges are meant to be equal in rows.
	sampled bool
	// streams says that rows need no sorting on their way into blocks.
	streams bool
}

func (j *job) chooseLayout(ctx context.Context) (layout, error) {
	settings, files := j.plan.Settings, j.plan.Files
	whole := []task.Split{files.Whole()}
	if len(j.options.SortColumnBounds) > 0 {
		given, err := j.givenBounds()
		if err != nil {
			return layout{}, err
		}
		bounds := task.Bounds{Location: j.workFile("bounds.json"), Ranges: given.Partitions()}
		return layout{ranges: bounds.Ranges, stretches: whole, bounds: bounds}, task.Save(ctx, j.env.Store, bounds.Location, given)
	}
	ranges := settings.GlobalSortPartitions
	if ranges == 0 {
		ranges = rangepart.Count(j.result.BytesIn, settings.BlockSize, settings.BlockletSize, j.options.ScaleFactor)
	}
	if ranges > maxRanges {
		return layout{}, failure.Usage.Errorf("the load would have %d partitions, over the limit of %d; raise SCALE_FACTOR or TABLE_BLOCKSIZE, or set GLOBAL_SORT_PARTITIONS",
			ranges, maxRanges)
	}
	if ranges == 1 || len(j.plan.RangeKey) == 0 {
		stretches := files.Divide(files.Whole(), ranges)
		// Compressed files stay whole, unless a count that was asked for is worth a pass to find their middles.
		if settings.GlobalSortPartitions == 0 || j.even(stretches) {
			return layout{ranges: ranges, stretches: stretches, bounds: task.Bounds{Ranges: 1}, streams: len(j.plan.SortKey) == 0}, nil
		}
	}
	bounds, err := j.sampledBounds(ctx, ranges)
	return layout{ranges: ranges, stretches: whole, bounds: bounds, sampled: true}, err
}

// even reports whether no stretch is more than a tenth over its share.
func (j *job) even(stretches []task.Split) bool {
	share := j.result.BytesIn/int64(len(stretches)) + 1
	return !slices.ContainsFunc(stretches, func(s task.Split) bool { return j.plan.Files.Size(s) > share+share/10 })
}

// givenBounds reads SORT_COLUMN_BOUNDS. Each is the last key of a range.
func (j *job) givenBounds() (bounds rangepart.Bounds, err error) {
	var columns []schema.Column
	var places []int
	for i, place := range j.plan.RangeKey {
		columns, places = append(columns, j.plan.Input.Columns[place]), append(places, i)
	}
	encoder := row.NewKeyEncoder(columns, places)
	for i, texts := range j.options.SortColumnBounds {
		if len(texts) != len(columns) {
			return nil, failure.Usage.Errorf("SORT_COLUMN_BOUNDS: bound %d has %d values, and needs one for each of the %d SORT_COLUMNS", i+1, len(texts), len(columns))
		}
		var packed []byte
		for c, text := range texts {
			if packed, err = value.Parse(packed, columns[c].Type, text); err != nil {
				return nil, failure.Usage.Errorf("SORT_COLUMN_BOUNDS: bound %d, column %s: %w", i+1, columns[c].Name, err)
			}
		}
		// No key is a prefix of another, so one more byte lies between this key and the next.
		bounds = append(bounds, rangepart.Point{Value: append(encoder.Append(nil, packed), 0)})
	}
	slices.SortFunc(bounds, func(a, b rangepart.Point) int { return bytes.Compare(a.Value, b.Value) })
	return bounds, nil
}

// warnOfSkew compares the exact counts with what sampling aimed for.
func (j *job) warnOfSkew(l layout) {
	counts := j.result.PartitionRows
	mean := float64(j.rowsKept()) / float64(len(counts))
	if largest := float64(slices.Max(counts)); l.sampled && largest > 1.25*mean+1 {
		j.warn("the largest partition has %.2f times the mean number of rows, more than the 1.25 aimed for", largest/mean)
	}
}
