package coordinator

import (
	"context"
	"slices"

	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/task"
)

// These fix the sample, and so the blocks. None depends on memory, workers or split size.
const (
	// windowsPerRange keeps the error near 6% even if all the rows of a window are alike.
	windowsPerRange = 256
	maxWindows      = 1 << 20
	firstWindow     = 1 << 10
	// With pointsPerRange, a range's size is off by about 2%. Below enoughPoints, windows grow.
	pointsPerRange   = 4000
	enoughPoints     = 1000
	maxPoints        = 2 << 20
	maxSampleBytes   = 160 << 20
	leastSampleSplit = 32 << 20
)

// findBounds has workers sample the input and cut the sample into ranges.
func (j *job) findBounds(ctx context.Context, ranges int) (bounds task.Bounds, err error) {
	drawn, err := j.sample(ctx, ranges)
	if err != nil {
		return bounds, err
	}
	defer j.timePhase(string(task.CutKind))()
	runs := make([]shuffle.Run, len(drawn))
	for i, sampled := range drawn {
		runs[i] = sampled.Keys
	}
	cut := task.Cut{Samples: j.workFile("samples.json"), Ranges: ranges}
	if err := task.Save(ctx, j.env.Store, cut.Samples, runs); err != nil {
		return bounds, err
	}
	j.scheduler.Add(scheduler.NewOrder(cut, func(result task.Bounds) error {
		bounds = result
		return nil
	}))
	err = j.scheduler.Run(ctx, func(int64) {})
	return bounds, err
}

// sample has workers draw keys from all over the input, in wider windows until there are enough.
func (j *job) sample(ctx context.Context, ranges int) ([]task.Sampled, error) {
	total, files := j.result.BytesIn, j.plan.Files
	splits := files.DivideBySize(files.Whole(), max(leastSampleSplit, total/tasksPerPhase))
	how := task.Sample{Stride: max(1, total/int64(min(windowsPerRange*ranges, maxWindows))), Window: firstWindow}
	points := min(pointsPerRange*ranges, maxPoints)
	enough := int64(min(enoughPoints*ranges, maxPoints/4))

	drawn := make([]task.Sampled, len(splits))
	for round := 0; ; round++ {
		if 2*how.Window >= how.Stride {
			how.Window = how.Stride // reading it all is then no dearer
		}
		for i, split := range splits {
			if round > 0 && !j.probes(split) {
				continue
			}
			share := float64(files.Size(split)) / float64(total)
			how.Split, how.MaxPoints, how.MaxBytes = split, max(64, int(share*float64(points))), max(64<<10, int(share*maxSampleBytes))
			j.scheduler.Add(scheduler.NewOrder(how, func(result task.Sampled) error {
				drawn[i] = result
				return nil
			}))
		}
		if err := j.phase(ctx, string(task.SampleKind), total, "bytes"); err != nil {
			return nil, err
		}
		var found, size int64
		for _, sampled := range drawn {
			found, size = found+sampled.Keys.Info.Rows, size+sampled.KeyBytes
		}
		if found >= enough || size >= maxSampleBytes/4 || how.Window == how.Stride || !j.probes(files.Whole()) {
			return drawn, nil
		}
		// Records are long, so few start within a window.
		how.Window *= min(1+3*enough/(2*found+1), 64)
	}
}

// probes reports whether any of a split is sampled through windows.
func (j *job) probes(split task.Split) bool {
	end := split.To.File
	if split.To.Offset > 0 {
		end++
	}
	return slices.ContainsFunc(j.plan.Files[split.From.File:end], source.File.Probeable)
}
