package coordinator

import (
	"context"
	"fmt"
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

// findBounds has workers sample the input and cut the sample into ranges. If part of the sample is lost, it draws the same again.
func (j *job) findBounds(ctx context.Context, ranges int) (task.Bounds, error) {
	for try := 1; ; try++ {
		drawn, err := j.sample(ctx, ranges)
		if err != nil {
			return task.Bounds{}, err
		}
		divided, err := j.cut(ctx, drawn, ranges, j.workFile(fmt.Sprintf("samples-%d.json", try)))
		if err != nil || divided.Lost == nil {
			return divided.Bounds, err
		}
		location, reason := j.runLocation(drawn[divided.Lost.Index].Keys), divided.Lost.Reason
		if try > maxRemakes {
			return task.Bounds{}, lostTooOften(location, try, reason)
		}
		j.env.Log.Warn("a run cannot be read, so the input is sampled again", "run", location, "reason", reason)
		j.env.Metrics.Retry(string(task.SampleKind))
	}
}

// cut has a worker divide the samples, whose list it saves at a new location.
func (j *job) cut(ctx context.Context, drawn []task.Sampled, ranges int, list string) (divided task.Divided, err error) {
	defer j.timePhase(string(task.CutKind))()
	runs := make([]shuffle.Run, len(drawn))
	for i, sampled := range drawn {
		runs[i] = sampled.Keys
	}
	if err := task.Save(ctx, j.env.Store, list, runs); err != nil {
		return divided, err
	}
	work := task.Cut{Samples: task.Runs{List: list, End: len(runs)}, Ranges: ranges}
	j.scheduler.Add(scheduler.NewOrder(work, func(result task.Divided) error {
		divided = result
		return nil
	}))
	err = j.scheduler.Run(ctx, func(int64) {})
	return divided, err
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
