package worker

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"

	"github.com/carbonload/carbonload/internal/plan"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/pkg/rangepart"
	"github.com/carbonload/carbonload/pkg/row"
)

// sample draws keys from the task's span. It passes over flaws in the input, which the scan reports.
func (a *attempt) sample(ctx context.Context, limits recordLimits) (*plan.Result, error) {
	placer, err := a.newPlacer(ctx)
	if err != nil {
		return nil, err
	}
	how := a.task.Sampling
	newSink := func() *sampleSink {
		return &sampleSink{attempt: a, placer: placer, sampler: rangepart.NewSampler(how.MaxPoints, how.MaxBytes)}
	}
	// The two stand for different numbers of rows.
	probed, whole := newSink(), newSink()
	windows := newWindows(how, a.task.Span.From)
	for piece := range a.job.Files.Pieces(a.task.Span) {
		if how.Window >= how.Stride || !a.job.Files[piece.File].Probeable() {
			if err := whole.draw(ctx, piece, limits); err != nil {
				return nil, err
			}
		} else {
			for window := range windows.within(piece) {
				if err := probed.draw(ctx, window, limits); err != nil {
					return nil, err
				}
			}
		}
		a.advance(piece.End - piece.Start)
	}
	samples := probed.sampler.Samples(float64(how.Stride) / float64(how.Window))
	return &plan.Result{Samples: append(samples, whole.sampler.Samples(1)...)}, nil
}

// windows lays one window, at a seeded place, in every stride of a span. Spreading them
// evenly suits sorted input, and the random place keeps them off any period in the data.
type windows struct {
	plan.Sampling
	random *rand.Rand
	// These count from the start of the next piece.
	strideStart, windowStart int64
}

func newWindows(how plan.Sampling, from plan.Position) *windows {
	w := &windows{Sampling: how, random: rand.New(rand.NewPCG(uint64(from.File), uint64(from.Offset)))}
	w.place()
	return w
}

func (w *windows) place() {
	w.windowStart = w.strideStart + w.random.Int64N(max(w.Stride-w.Window, 0)+1)
}

// within yields the parts of windows that lie in the span's next piece.
func (w *windows) within(piece plan.Piece) iter.Seq[plan.Piece] {
	return func(yield func(plan.Piece) bool) {
		length := piece.End - piece.Start
		for w.windowStart < length {
			end := w.windowStart + w.Window
			if !yield(plan.Piece{File: piece.File, Start: piece.Start + max(w.windowStart, 0), End: piece.Start + min(end, length)}) {
				return
			}
			if end > length {
				break
			}
			w.strideStart += w.Stride
			w.place()
		}
		w.strideStart -= length
		w.windowStart -= length
	}
}

// sampleSink offers the rows that it is given to a sampler.
type sampleSink struct {
	*attempt
	placer  *placer
	sampler *rangepart.Sampler
	file    int
}

func (s *sampleSink) draw(ctx context.Context, piece plan.Piece, limits recordLimits) error {
	s.file = piece.File
	s.moved.Store(true)
	_, err := s.job.reader.Scan(ctx, s.job.Files[piece.File], source.Split{Start: piece.Start, End: piece.End, MaxRecord: limits.text}, s)
	_, flawed := errors.AsType[*source.FormatError](err)
	_, tooLarge := errors.AsType[*source.TooLargeError](err)
	if flawed || tooLarge && limits.utmost || errors.Is(err, source.ErrUnproven) {
		return nil
	}
	return s.explainMissing(ctx, err, piece.File)
}

// Rows implements source.Sink.
func (s *sampleSink) Rows(batch *row.Batch, offsets []int64) error {
	s.moved.Store(true)
	for i, offset := range offsets {
		if position := (plan.Position{File: s.file, Offset: offset}); s.sampler.Wants(position) {
			s.placer.locate(batch.Row(i), position)
			s.sampler.Add(s.placer.point)
		}
	}
	return nil
}

// Reject implements source.Sink.
func (s *sampleSink) Reject(source.BadRecord) error {
	s.moved.Store(true)
	return nil
}
