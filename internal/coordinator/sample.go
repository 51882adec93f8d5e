package coordinator

import (
	"context"
	"slices"

	"github.com/carbonload/carbonload/internal/plan"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/pkg/rangepart"
)

// These fix the sample, and so the blocks. None depends on memory, workers or split size.
const (
	// windowsPerPartition keeps the error near 6% even if all the rows of a window are alike.
	windowsPerPartition = 256
	maxWindows          = 1 << 20
	firstWindow         = 1 << 10
	// With pointsPerPartition, a partition's size is off by about 2%. Below enoughPoints, windows grow.
	pointsPerPartition = 4000
	enoughPoints       = 1000
	maxPoints          = 2 << 20
	maxSampleBytes     = 160 << 20
	leastSampleSpan    = 32 << 20
)

// sample has workers draw keys from all over the input.
func (j *job) sample(ctx context.Context, partitions int) ([]rangepart.Sample, error) {
	total, files := j.result.BytesIn, j.plan.Files
	spans := files.Split(files.Whole(), max(leastSampleSpan, total/tasksPerPhase))
	how := plan.Sampling{Stride: max(1, total/int64(min(windowsPerPartition*partitions, maxWindows))), Window: firstWindow}
	points := min(pointsPerPartition*partitions, maxPoints)
	enough := min(enoughPoints*partitions, maxPoints/4)

	drawn := make([][]rangepart.Sample, len(spans))
	for round := 0; ; round++ {
		if 2*how.Window >= how.Stride {
			how.Window = how.Stride // reading it all is then no dearer
		}
		for i, span := range spans {
			if round > 0 && !j.probes(span) {
				continue
			}
			share := float64(files.Size(span)) / float64(total)
			how.MaxPoints, how.MaxBytes = max(64, int(share*float64(points))), max(64<<10, int(share*maxSampleBytes))
			j.dispatcher.add(plan.Task{Kind: plan.Sample, Span: span, Sampling: how}, func(result *plan.Result) error {
				drawn[i] = result.Samples
				return nil
			})
		}
		if err := j.phase(ctx, "sample", total, "bytes"); err != nil {
			return nil, err
		}
		found, size := 0, 0
		for _, samples := range drawn {
			found += len(samples)
			for _, sample := range samples {
				size += len(sample.Value) + len(sample.SortKey)
			}
		}
		if found >= enough || size >= maxSampleBytes/4 || how.Window == how.Stride || !j.probes(files.Whole()) {
			return slices.Concat(drawn...), nil
		}
		// Records are long, so few start within a window.
		how.Window *= int64(min(1+3*enough/(2*found+1), 64))
	}
}

// probes reports whether any of a span is sampled through windows.
func (j *job) probes(span plan.Span) bool {
	end := span.To.File
	if span.To.Offset > 0 {
		end++
	}
	return slices.ContainsFunc(j.plan.Files[span.From.File:end], source.File.Probeable)
}
