package query

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/formats"
	"github.com/carbonload/carbonload/pkg/row"
)

// readFiles scans one file after another, with the reader that a load would use.
func (q *Query) readFiles(ctx context.Context, take func(*matches) error) error {
	spec := source.SpecOf(q.from.Files.Options)
	spec.Columns, spec.Query, spec.Force, spec.LongStrings = q.columns, &q.spec, false, q.spec.LongStrings
	spec.Guess, spec.Model = q.Guess(), q.from.Files.Model
	for i := 0; q.spec.Target == nil && i < len(q.columns); i++ {
		spec.LongStrings = append(spec.LongStrings, i)
	}
	reader, err := formats.NewReader(q.store, spec)
	if err != nil {
		return err
	}
	var removeCopies func()
	reader.Spooler, removeCopies = source.NewLocalSpooler(q.store, q.options.Scratch)
	defer removeCopies()
	listed, warnings, err := q.from.Files.List(ctx, q.store, reader.Spooler)
	if err != nil {
		return err
	}
	q.warn(warnings)
	var passed source.Warnings
	defer func() { q.warn(passed.Texts()) }()
	// A query that reaches its LIMIT early need not look at every file.
	atOnce := max(len(listed), 1)
	if q.statement.Limit >= 0 && !q.statement.Count {
		atOnce = pipeline.StorageCalls
	}
	for some := range slices.Chunk(listed, atOnce) {
		files, warnings, err := reader.Inspect(ctx, some)
		q.warn(warnings)
		for i := 0; i < len(files) && err == nil; i++ {
			sink := &fileSink{take: take, stopsEarly: q.statement.Limit >= 0}
			request := source.Request{End: files[i].Size, Memory: q.options.Memory, Scratch: q.options.Scratch, Concurrency: q.options.Cores}
			var report source.Report
			report, err = reader.Scan(ctx, files[i], request, sink)
			passed.Merge(report.Warnings)
			err = source.Locate(cmp.Or(err, sink.failure()), files[i])
			if short, ok := errors.AsType[*source.MemoryError](err); ok {
				err = failure.Environment.Errorf("%q: %w; raise --memory to %dMiB or more", files[i].Location, err, short.Need>>20+1)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *Query) warn(warnings []string) {
	if len(warnings) > 0 && q.options.Warn != nil {
		q.options.Warn(warnings...)
	}
}

// fileSink fails at the first bad record, but only once the rows before it have not reached the LIMIT.
type fileSink struct {
	take       func(*matches) error
	stopsEarly bool
	bad        *source.BadRecord
}

func (s *fileSink) Rows(batch *row.Batch, offsets []int64) error {
	good := batch.Len()
	if s.bad != nil {
		good, _ = slices.BinarySearch(offsets, s.bad.Offset)
	}
	if good > 0 {
		if err := s.take(&matches{rows: firstRows(batch, good), count: int64(good)}); err != nil {
			return err
		}
	}
	if good < batch.Len() {
		return s.failure()
	}
	return nil
}

func (s *fileSink) Reject(bad source.BadRecord) error {
	if s.bad == nil {
		s.bad = &bad
	}
	if s.stopsEarly {
		return nil
	}
	return s.failure()
}

func (s *fileSink) failure() error {
	if s.bad == nil {
		return nil
	}
	return failure.BadInput.Mark(&source.FormatError{Line: s.bad.Line, Message: explainFault(s.bad.Column, s.bad.Reason, s.bad.Value, s.bad.Hint)})
}
