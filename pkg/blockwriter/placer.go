package blockwriter

import (
	"cmp"
	"errors"
	"slices"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/spill"
	"github.com/carbonload/carbonload/pkg/internal/parallel"
)

// minEncoderBytes is the least raw data that is worth a goroutine.
const minEncoderBytes = 64 << 10

// placer has pages encoded, and decides in order in which blocklet and block each belongs.
type placer struct {
	layout  *layout
	options Options
	memory  shares
	use     *usage
	group   *parallel.Group
	crew    *crew

	// queue holds the pages that are not yet placed. The draft has the first started of them.
	queue   []*page
	started int
	draft   *draft
	// pageSize is what the last page took in its blocklet. Until one is placed, it is the raw size of the first.
	pageSize int64

	// The open blocklet is chunks, whose pages are in spool. The one before may still be leaving otherSpool.
	chunks            []chunk
	slabs             *spill.Slabs
	spool, otherSpool *spill.Spool

	block    *blockFile
	output   output
	finished []Block
}

func newPlacer(l *layout, options Options, memory shares, use *usage, group *parallel.Group) *placer {
	slabs := spill.NewSlabs(memory.blocklets)
	return &placer{
		layout:     l,
		options:    options,
		memory:     memory,
		use:        use,
		group:      group,
		crew:       newCrew(group, l, options.Concurrency),
		chunks:     newChunks(l),
		slabs:      slabs,
		spool:      spill.NewSpool(slabs, options.ScratchDir),
		otherSpool: spill.NewSpool(slabs, options.ScratchDir),
		block:      newBlockFile(l),
		output:     output{group: group, create: options.Create, finished: options.Finished},
	}
}

// run places pages until their channel is closed, and sends each back empty.
func (p *placer) run(pages <-chan *page, emptied chan<- *page) (err error) {
	for err == nil && (pages != nil || len(p.queue) > 0) {
		var transposed, encoded <-chan struct{}
		if p.canStartPage() {
			transposed = p.queue[p.started].transposed
		}
		if p.started > 0 {
			encoded = p.queue[0].encoded.done
		}
		select {
		case pg, open := <-pages:
			if open {
				p.queue = append(p.queue, pg)
			} else {
				pages = nil
			}
		case <-transposed:
			err = p.startPage(p.queue[p.started])
		case <-encoded:
			err = p.placeFirst(emptied)
		case <-p.group.Failed():
			err = parallel.ErrStopped
		}
	}
	return err
}

func (p *placer) canStartPage() bool {
	return p.started < min(len(p.queue), p.lookAhead()) && (p.started == 0 || !p.queue[p.started].startsBlock)
}

// lookAhead returns how many pages to encode at once: those that are likely to fit in the
// blocklet, and the one that ends it. Any more would probably have to be encoded again.
func (p *placer) lookAhead() int {
	if p.pageSize == 0 {
		return 1
	}
	room := min(p.options.Settings.BlockletSize, p.options.Settings.BlockSize-p.block.size)
	for i := range p.chunks {
		room -= p.chunks[i].likelySize()
	}
	return 1 + int(min(max(room, 0)/p.pageSize, int64(len(p.queue))))
}

func (p *placer) startPage(pg *page) error {
	if pg.startsBlock {
		pg.startsBlock = false
		if err := p.endBlockLater(); err != nil {
			return err
		}
	}
	// The blocklet before is about to give its memory back, so to wait is better than to spill.
	if p.slabs.Room() < int64(p.started+2)*p.pageSize {
		if err := p.output.wait(); err != nil {
			return err
		}
	}
	if p.draft == nil {
		p.draft = newDraft(p.layout, p.crew, p.spool, p.use)
	}
	total, largest := pg.sizes()
	affordable := p.memory.encoders(pg.charge, largest, p.options.Concurrency)
	p.use.encoders.Store(int64(affordable) * encoderMemory(largest))
	useful := min(int64(len(p.chunks)), total/minEncoderBytes) * int64(len(p.queue))
	if p.started > 0 {
		useful = int64(affordable) // a short last page must not slow down those before it
	}
	p.crew.resize(int(max(1, min(useful, int64(affordable)))), affordable)
	pg.context = newPageContext(pg, p.options.Settings)
	p.started++
	p.pageSize = cmp.Or(p.pageSize, total)
	p.draft.start(pg)
	return nil
}

// placeFirst adds the first page of the queue to the open blocklet. If it does not fit,
// the blocklet ends without it, and it stays in the queue to be encoded again.
func (p *placer) placeFirst(emptied chan<- *page) error {
	pg := p.queue[0]
	p.pageSize = 0
	for i := range p.chunks {
		p.chunks[i].add(&pg.jobs[i].result)
		p.pageSize += pg.jobs[i].result.page.size
	}
	first := p.pages() == 1
	if !first {
		if fits, err := p.lastPageFits(); err != nil {
			return err
		} else if !fits {
			for i := range p.chunks {
				p.chunks[i].takeBack()
			}
			return p.endBlocklet()
		}
	} else if err := p.endBlockIfOver(); err != nil {
		return err
	}

	for id, n := range pg.nulls {
		p.block.nulls[id] += n
	}
	p.queue, p.started = slices.Delete(p.queue, 0, 1), p.started-1
	pg.reset()
	emptied <- pg
	if first {
		// A blocklet that is full by itself would only have the next page encoded twice.
		return p.endBlockletIfOver()
	}
	return nil
}

// pages returns the number of pages in the open blocklet.
func (p *placer) pages() int { return len(p.chunks[0].pages) }

func (p *placer) lastPageFits() (bool, error) {
	if fits, err := p.blockletFits(); !fits || err != nil {
		return false, err
	}
	return p.blockFits()
}

func (p *placer) endBlockletIfOver() error {
	if fits, err := p.blockletFits(); fits || err != nil {
		return err
	}
	return p.endBlocklet()
}

// endBlockIfOver leaves the open blocklet to the next block if it does not fit in this one.
func (p *placer) endBlockIfOver() error {
	if p.block.blocklets() == 0 {
		return nil
	}
	if fits, err := p.blockFits(); fits || err != nil {
		return err
	}
	p.output.later(p.endBlock())
	return nil
}

func (p *placer) blockletBound() (size int64) {
	for i := range p.chunks {
		size += p.chunks[i].sizeBound()
	}
	return size
}

func (p *placer) blockletFits() (bool, error) {
	limit := p.options.Settings.BlockletSize
	if p.blockletBound() <= limit {
		return true, nil
	}
	err := p.sealDictionaries()
	return err == nil && p.blockletBound() <= limit, err
}

func (p *placer) blockFits() (bool, error) {
	size, err := p.sizeOrLimit()
	return size == p.options.Settings.BlockSize, err
}

// sizeOrLimit returns the greater of BlockSize and the block's size if it ended with the open blocklet.
func (p *placer) sizeOrLimit() (int64, error) {
	limit := p.options.Settings.BlockSize
	if p.block.sizeBound(p.chunks) <= limit {
		return limit, nil
	}
	if err := p.sealDictionaries(); err != nil {
		return 0, err
	}
	return max(limit, p.block.exactSize(p.chunks)), nil
}

func (p *placer) sealDictionaries() error {
	var unsealed []*chunk
	for i := range p.chunks {
		if p.chunks[i].needsSealing() {
			unsealed = append(unsealed, &p.chunks[i])
		}
	}
	if len(unsealed) == 0 {
		return nil
	}
	sealed := newCountdown(len(unsealed))
	for _, c := range unsealed {
		p.crew.addUrgent(func(e *encoder) error {
			e.store.spool = p.spool
			if err := c.seal(e); err != nil {
				return encodeError(c.leaf, err)
			}
			sealed.tick()
			return nil
		})
	}
	p.crew.dispatch()
	return p.group.Await(sealed.done)
}

// endBlocklet has the open blocklet written in the background.
func (p *placer) endBlocklet() error {
	b, err := p.takeBlocklet()
	if err == nil {
		p.output.later(func() error { return p.output.writeBlocklet(b) })
	}
	return err
}

// takeBlocklet adds the open blocklet to the block's metadata, and opens the next once the output is idle.
// The pages that were encoded ahead start again.
func (p *placer) takeBlocklet() (b blocklet, err error) {
	p.draft.abandoned.Store(true)
	if err := p.sealDictionaries(); err != nil {
		return b, err
	}
	for _, pg := range p.queue[:p.started] {
		if err := p.group.Await(pg.encoded.done); err != nil {
			return b, err
		}
	}
	if p.block.blocklets() == 0 {
		b.sizeBound = p.block.sizeBound(p.chunks)
		if b.maxSize, err = p.sizeOrLimit(); err != nil {
			return b, err
		}
	}
	b.pages, b.spool = p.block.addBlocklet(p.chunks), p.spool
	p.chunks, p.draft, p.started = newChunks(p.layout), nil, 0
	p.spool, p.otherSpool = p.otherSpool, p.spool
	return b, p.output.wait()
}

// endBlock opens the next block, and returns the work that finishes this one's file.
func (p *placer) endBlock() (finish func() error) {
	block, tail := p.block.finish()
	p.finished, p.block = append(p.finished, block), newBlockFile(p.layout)
	return func() error { return p.output.finishBlock(block, tail) }
}

// endBlockLater ends the open blocklet and block, if there are any, and leaves their file to the background.
func (p *placer) endBlockLater() error {
	if p.pages() > 0 {
		if err := p.endBlocklet(); err != nil {
			return err
		}
	}
	if p.block.blocklets() > 0 {
		p.output.later(p.endBlock())
	}
	return nil
}

func (p *placer) close() error {
	return errors.Join(p.output.close(), p.spool.Close(), p.otherSpool.Close())
}
