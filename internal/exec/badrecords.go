package exec

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"io"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/task"
)

var errTooManyBadRecords = errors.New("too many bad records")

// badRecords counts an attempt's bad records, and spools them if the plan keeps them.
type badRecords struct {
	x   *execution
	ctx context.Context

	count, dropped int64
	causes         map[task.Cause]int64 // the keys have no Count
	first          []task.Rejection

	spool   io.WriteCloser
	buffer  *bufio.Writer
	encoder *gob.Encoder
}

func (b *badRecords) add(rejection task.Rejection) error {
	if b.x.plan.KeepBadRecords {
		if err := b.keep(rejection); err != nil {
			return err
		}
	}
	if b.count++; b.count == 1 {
		b.causes = map[task.Cause]int64{}
	}
	b.causes[task.Cause{Column: rejection.Record.Column, Reason: rejection.Record.Reason}]++
	if len(b.first) < task.FirstBadRecords {
		rejection.Record.Raw = nil
		b.first = append(b.first, rejection)
	}
	if rejection.Record.Dropped {
		b.dropped++
	}
	if !b.x.previewing {
		b.x.env.Metrics.AddRejected(1)
	}
	if b.x.plan.TooManyBadRecords(b.count) {
		return errTooManyBadRecords
	}
	return nil
}

func (b *badRecords) keep(rejection task.Rejection) (err error) {
	if b.spool == nil {
		if b.spool, err = b.x.create(b.ctx, b.x.workFile("bad"), storage.CreateOptions{Durable: b.x.plan.Resumable}, b.x.spilled); err != nil {
			return err
		}
		b.buffer = bufio.NewWriterSize(b.spool, spoolBuffer)
		b.encoder = gob.NewEncoder(b.buffer)
	}
	return b.encoder.Encode(rejection)
}

// finish closes the spool and adds the counts to a tally.
func (b *badRecords) finish(tally *task.Tally) error {
	tally.BadRecords, tally.Dropped, tally.First = b.count, b.dropped, b.first
	for cause, count := range b.causes {
		cause.Count = count
		tally.Causes = append(tally.Causes, cause)
	}
	if b.spool == nil {
		return nil
	}
	tally.Spool = b.x.workFile("bad")
	return errors.Join(b.buffer.Flush(), b.spool.Close())
}
