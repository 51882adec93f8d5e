package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	// parserMemory covers a parser's text and lists, and the batches that wait for the sink.
	parserMemory = 4 << 20
	// mostParsers can keep up with the fastest decompressor.
	mostParsers = 8
)

// parsers returns how many goroutines may parse behind the decompressor, which takes one of its own.
// An encoded file has one, because the original bytes of its records can be found only in order.
func (s *scan) parsers() int {
	if s.format.encoding != nil {
		return 1
	}
	affordable := (s.request.Memory - s.in.File.DecoderMemory) / parserMemory
	return int(min(int64(s.request.Concurrency-1), affordable, mostParsers))
}

// parallelScan parses one text on several goroutines. Each job in its turn lexes the next records, which
// is quick and leaves no start to guess, and converts them while the following jobs take their turns.
type parallelScan struct {
	owner   *scan
	scanner *lex.Scanner
	// Job n may use the scanner once it has received from turns[n%len(turns)].
	turns []chan struct{}
	idle  chan *scan
}

// parsed is what a job hands to the owner's goroutine.
type parsed struct {
	bad    []source.BadRecord
	batch  *batch
	counts source.Report
	// leftUntil, if not 0, is the end of records that the job left in the scanner, with its turn.
	leftUntil int64
}

var (
	errScannerStopped = errors.New("the scanner has no more records")
	// errParsersTookMemory says that the rest of the file, from the report's end, must be read without them.
	errParsersTookMemory = errors.New("the decompressor needs the parsers' memory")
)

func (s *scan) readInParallel(parsers int) error {
	var untold atomic.Int64 // jobs read the text, but only this goroutine may tell of progress
	count := func(bytes int64) { untold.Add(bytes) }
	resumable := true // the report ends where the rows that were delivered do
	err := s.readRest(s.decompressorMemory()-int64(parsers)*parserMemory, count, func(scanner *lex.Scanner) error {
		p, err := newParallelScan(s, scanner, parsers)
		if err != nil {
			return err
		}
		results := pipeline.Ordered(s.ctx, math.MaxInt, pipeline.Limits{Width: parsers, Depth: 2}, p.parse)
		defer results.Close()
		err = results.Each(func(result parsed) error {
			s.progress.add(untold.Swap(0))
			return p.deliver(results.Job(), result)
		})
		if resumable = errors.Is(err, errScannerStopped); !resumable {
			return err
		}
		s.progress.add(untold.Swap(0))
		for range parsers { // every job before the one that stopped has ended, and no later one had a turn
			s.report.Warnings.Merge((<-p.idle).packer.Warnings())
		}
		return s.finish(scanner)
	})
	if _, short := errors.AsType[*source.MemoryError](err); short && resumable {
		return errParsersTookMemory
	}
	return err
}

func newParallelScan(owner *scan, scanner *lex.Scanner, parsers int) (*parallelScan, error) {
	p := &parallelScan{owner: owner, scanner: scanner, idle: make(chan *scan, parsers)}
	for range parsers {
		parser := &scan{format: owner.format, in: owner.in, layout: owner.layout, origin: owner.origin, firstLine: owner.firstLine}
		if err := parser.prepare(); err != nil {
			return nil, err
		}
		p.idle <- parser
		p.turns = append(p.turns, make(chan struct{}, 1))
	}
	p.giveTurn(0)
	return p, nil
}

func (p *parallelScan) giveTurn(job int) { p.turns[job%len(p.turns)] <- struct{}{} }

func (p *parallelScan) parse(ctx context.Context, job int, emit func(parsed) error) error {
	select {
	case <-p.turns[job%len(p.turns)]:
	case <-ctx.Done():
		return ctx.Err()
	}
	text := p.scanner.Ready()
	if text == nil {
		return errScannerStopped
	}
	// A long record is held only once at a time, and an end marker concerns all that follows it.
	if len(text) > lex.MostDetached || p.owner.format.options.Dialect == schema.PostgresText && bytes.Contains(text, []byte(endMarker)) {
		return emit(parsed{leftUntil: p.owner.origin + p.scanner.Offset() + int64(len(text))})
	}
	records := p.scanner.Detach()
	defer records.Close()
	p.giveTurn(job + 1)

	parser, sink := <-p.idle, &relay{format: p.owner.format, emit: emit}
	defer func() { p.idle <- parser }()
	parser.sink, parser.report = sink, source.Report{}
	err := parser.readRecords(records, math.MaxInt64)
	sink.next.counts = parser.report
	return cmp.Or(sink.send(), err)
}

func (p *parallelScan) deliver(job int, result parsed) error {
	s := p.owner
	if result.leftUntil > 0 {
		err := s.readRecords(p.scanner, result.leftUntil)
		if err == nil {
			p.giveTurn(job + 1)
		}
		return err
	}
	s.report.Records += result.counts.Records
	s.report.BadRecords += result.counts.BadRecords
	s.report.Filtered += result.counts.Filtered
	s.report.Warnings.Merge(result.counts.Warnings)
	for _, bad := range result.bad {
		if err := s.sink.Reject(bad); err != nil {
			return err
		}
	}
	if result.batch == nil {
		return nil
	}
	defer s.format.recycle(result.batch)
	return s.sink.Rows(&result.batch.rows, result.batch.offsets)
}

// relay is the sink of a job.
type relay struct {
	format  *format
	emit    func(parsed) error
	next    parsed
	badSize int
}

func (r *relay) Rows(rows *row.Batch, offsets []int64) error {
	taken := r.format.batches.Get().(*batch)
	taken.rows, *rows = *rows, taken.rows
	taken.offsets = append(taken.offsets, offsets...)
	r.next.batch = taken
	return r.send()
}

func (r *relay) Reject(bad source.BadRecord) error {
	const overhead = 128
	bad.Raw = slices.Clone(bad.Raw)
	r.next.bad = append(r.next.bad, bad)
	if r.badSize += overhead + len(bad.Raw) + len(bad.Value) + len(bad.Hint); r.badSize < batchSize {
		return nil
	}
	return r.send()
}

func (r *relay) send() error {
	result := r.next
	r.next, r.badSize = parsed{}, 0
	return r.emit(result)
}
