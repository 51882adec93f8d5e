package blockwriter

import (
	"errors"
	"slices"

	"github.com/carbonload/carbonload/pkg/internal/parallel"
	"github.com/carbonload/carbonload/pkg/row"
)

// pipeline is the caller's end of the background work. It cuts rows into pages, and sends
// them to the placer as fast as memory allows.
type pipeline struct {
	layout  *layout
	options Options
	memory  shares
	use     usage
	group   *parallel.Group
	placer  *placer

	filling *page
	spares  spareBatches

	// toPlacer is nil unless the placer is running in the background.
	toPlacer, emptied chan *page
	// away holds the pages that were sent and have not been taken from emptied, and charged their memory.
	away    []*page
	charged int64
}

func newPipeline(l *layout, options Options) *pipeline {
	p := &pipeline{layout: l, options: options, memory: divideMemory(options), group: parallel.NewGroup()}
	p.use.tableLimit = p.memory.encoding / 4
	p.placer = newPlacer(l, options, p.memory, &p.use, p.group)
	p.filling, p.emptied = p.newPage(), make(chan *page, p.mostPages())
	return p
}

// mostPages is enough to keep every goroutine busy while the oldest page waits for its slowest column.
func (p *pipeline) mostPages() int { return min(p.options.Concurrency, maxConcurrency) + 1 }

func (p *pipeline) newPage() *page { return newPage(p.layout, p.options, p.memory) }

func (p *pipeline) write(batch *row.Batch) error { return p.fill(batch, p.transpose) }
func (p *pipeline) take(batch *row.Batch) error  { return p.fill(batch, p.keep) }

// fill puts a batch in pages with a function that adds some rows from first on, and returns the row after them.
func (p *pipeline) fill(batch *row.Batch, add func(batch *row.Batch, first int) (int, error)) (err error) {
	for next, end := 0, batch.Len(); next < end && err == nil; {
		if next, err = add(batch, next); err == nil && p.filling.full() {
			p.sendAhead(p.filling)
			err = p.nextPage()
		}
	}
	return err
}

func (p *pipeline) keep(batch *row.Batch, first int) (int, error) {
	if p.options.Concurrency > 1 {
		if next := p.filling.keep(batch, first, &p.spares); next > first {
			return next, nil
		}
	}
	return p.transpose(batch, first)
}

func (p *pipeline) transpose(batch *row.Batch, first int) (int, error) {
	if err := p.filling.transposeKept(&p.spares); err != nil {
		return first, err
	}
	return p.filling.add(batch, first)
}

// endBlock ends the page, and has the next one start a block.
func (p *pipeline) endBlock() error {
	if p.filling.count() > 0 {
		p.sendAhead(p.filling)
		if err := p.nextPage(); err != nil {
			return err
		}
	}
	p.filling.startsBlock = true
	return nil
}

// sendAhead leaves a page to the background, so that the caller can fill another.
func (p *pipeline) sendAhead(pg *page) {
	if p.toPlacer == nil {
		pages := make(chan *page, p.mostPages())
		p.toPlacer = pages
		p.group.Go(func() error { return p.placer.run(pages, p.emptied) })
	}
	p.send(pg)
	if len(pg.kept.batches) == 0 {
		p.group.Do(func() error { return pg.finishTransposing(&p.spares) })
	} else {
		p.group.Go(func() error {
			parallel.Acquire()
			defer parallel.Release()
			return pg.finishTransposing(&p.spares)
		})
	}
}

func (p *pipeline) send(pg *page) {
	pg.charge, pg.transposed = pg.footprint(), make(chan struct{})
	p.away, p.charged = append(p.away, pg), p.charged+pg.charge
	p.toPlacer <- pg
}

// nextPage waits until the pages that are away leave room to fill another. One may always be away.
func (p *pipeline) nextPage() error {
	hasRoom := func() bool {
		return len(p.away) <= 1 || len(p.away) < p.mostPages() && p.charged <= p.memory.pagesInFlight(&p.use)
	}
	if p.group.Err() == nil && len(p.emptied) == 0 && hasRoom() {
		p.filling = p.newPage()
		return nil
	}
	for p.group.Err() == nil {
		select {
		case pg := <-p.emptied:
			i := slices.Index(p.away, pg)
			p.away, p.charged = slices.Delete(p.away, i, i+1), p.charged-pg.charge
			if hasRoom() {
				p.filling = pg
				return nil
			}
			p.spares.drop()
			p.group.Do(pg.file.Close)
		case <-p.group.Failed():
		}
	}
	return p.wait()
}

// wait returns once the pages that were sent are placed, or have failed, and nothing runs in the background.
func (p *pipeline) wait() error {
	if p.toPlacer != nil {
		close(p.toPlacer)
		p.toPlacer = nil
	}
	return p.group.Wait()
}

// flush ends the page and the block, and returns the finished blocks.
func (p *pipeline) flush() ([]Block, error) {
	sent := p.filling.count() > 0
	if sent {
		p.sendLast(p.filling)
	}
	if err := p.wait(); err != nil {
		return nil, err
	}
	p.group.Do(p.placer.endBlockLater)
	err := p.wait()
	if err == nil && sent {
		err = p.nextPage()
	}
	if err != nil {
		return nil, err
	}
	blocks := p.placer.finished
	p.placer.finished = nil
	return blocks, nil
}

// sendLast does as much as it can on the caller's goroutine, which has nothing else to do.
func (p *pipeline) sendLast(pg *page) {
	running := p.toPlacer != nil
	if !running {
		p.toPlacer = make(chan *page, 1)
	}
	pages := p.toPlacer
	p.send(pg)
	close(pages)
	p.toPlacer = nil
	p.group.Do(func() error { return pg.finishTransposing(&p.spares) })
	if !running {
		p.group.Do(func() error { return p.placer.run(pages, p.emptied) })
	}
}

// close removes the scratch files and closes an unfinished block. Nothing may be running.
func (p *pipeline) close() error {
	err := errors.Join(p.placer.close(), p.filling.file.Close())
	for _, pg := range p.away {
		err = errors.Join(err, pg.file.Close())
	}
	return err
}
