package blockwriter

import (
	"bufio"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/codec"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/dict"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/spill"
	"github.com/carbonload/carbonload/pkg/internal/parallel"
)

// minEncoderBytes is the least raw data that is worth a goroutine.
const minEncoderBytes = 64 << 10

// placer encodes pages and decides in which blocklet and block each belongs.
type placer struct {
	layout  *layout
	options Options
	memory  shares

	// The open blocklet is chunks, whose pages are in spool.
	chunks []chunk
	spool  *spill.Spool

	encoders []*encoder
	active   int // how many of them the current page may use

	block    *blockFile
	output   *bufio.Writer
	finished []Block
}

func newPlacer(l *layout, options Options, memory shares) *placer {
	p := &placer{
		layout:  l,
		options: options,
		memory:  memory,
		chunks:  make([]chunk, len(l.leaves)),
		spool:   spill.NewSpool(memory.blocklet, options.ScratchDir),
		block:   newBlockFile(l),
	}
	for i, leaf := range l.leaves {
		p.chunks[i].leaf = leaf
	}
	return p
}

// place encodes a page, puts it where it fits, and empties it.
func (p *placer) place(pg *page) error {
	if err := pg.file.Flush(); err != nil {
		return err
	}
	// A blocklet that is full by itself would only have the page encoded twice.
	if p.pages() == 1 {
		if err := p.endBlockletIfOver(); err != nil {
			return err
		}
	}
	if err := p.encode(pg); err != nil {
		return err
	}
	if p.pages() > 1 {
		if err := p.moveToNextBlockletIfOver(pg); err != nil {
			return err
		}
	}
	if p.pages() == 1 && p.block.blocklets() > 0 {
		if err := p.endBlockIfOver(); err != nil {
			return err
		}
	}
	for id, n := range pg.nulls {
		p.block.nulls[id] += n
	}
	pg.reset()
	return nil
}

// pages returns the number of pages in the open blocklet.
func (p *placer) pages() int { return len(p.chunks[0].pages) }

func (p *placer) endBlockletIfOver() error {
	if fits, err := p.blockletFits(); fits || err != nil {
		return err
	}
	return p.endBlocklet()
}

// moveToNextBlockletIfOver takes the last page back if it broke a limit, and starts a blocklet with it.
func (p *placer) moveToNextBlockletIfOver(pg *page) error {
	fits, err := p.blockletFits()
	if fits && err == nil {
		fits, err = p.blockFits()
	}
	if fits || err != nil {
		return err
	}
	for i := range p.chunks {
		p.chunks[i].takeBack()
	}
	if err := p.endBlocklet(); err != nil {
		return err
	}
	return p.encode(pg)
}

// endBlockIfOver leaves the open blocklet to the next block if it does not fit in this one.
func (p *placer) endBlockIfOver() error {
	if fits, err := p.blockFits(); fits || err != nil {
		return err
	}
	return p.endBlock()
}

func (p *placer) blockletFits() (bool, error) {
	fits := func() bool {
		var size int64
		for i := range p.chunks {
			size += p.chunks[i].sizeBound()
		}
		return size <= p.options.Settings.BlockletSize
	}
	if fits() {
		return true, nil
	}
	err := p.sealDictionaries()
	return fits(), err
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

// encode adds a page to the open blocklet.
func (p *placer) encode(pg *page) error {
	total, largest := pg.sizes()
	useful := min(int64(p.options.Concurrency), int64(len(p.chunks)), total/minEncoderBytes)
	p.active = int(max(1, min(useful, p.memory.encoders(int64(pg.allocated()), largest))))
	for len(p.encoders) < p.active {
		p.encoders = append(p.encoders, &encoder{store: pageStore{compressor: codec.New(p.layout.codec, p.options.Concurrency), spool: p.spool}})
	}

	ctx := pageContext{
		rows:       pg.rows,
		maxEntries: dict.MaxEntries,
		maxMemory:  min(dictionaryMemory/len(p.chunks), maxDictionaryMemory),
	}
	if threshold := p.options.Settings.DictionaryThreshold; threshold > 0 {
		ctx.maxEntries = min(threshold, ctx.maxEntries)
	}
	if pg.full() {
		const usualRatio = 8 // of a page's size in memory to its encoded size
		ctx.horizon = int(min(maxHorizon, p.options.Settings.BlockletSize/(total/usualRatio+1)))
	}
	return p.eachChunk(func(e *encoder, i int) error { return e.encodePage(&p.chunks[i], &pg.leaves[i], ctx) })
}

func (p *placer) sealDictionaries() error {
	return p.eachChunk(func(e *encoder, i int) error {
		c := &p.chunks[i]
		if !c.needsSealing() {
			return nil
		}
		return e.seal(c, c.dictionary, c.last().dictionaryEntries)
	})
}

// eachChunk shares the chunks out between the active encoders, one of which runs on the calling goroutine.
func (p *placer) eachChunk(do func(e *encoder, chunk int) error) error {
	var taken atomic.Int64
	return parallel.Run(p.active, func(n int) error {
		for i := int(taken.Add(1)) - 1; i < len(p.chunks); i = int(taken.Add(1)) - 1 {
			if err := do(p.encoders[n], i); err != nil {
				return fmt.Errorf("encode column %q: %w", p.chunks[i].leaf.path[0], err)
			}
		}
		return nil
	})
}

// endBlocklet writes the open blocklet to the block, and creates the file if it is the first.
func (p *placer) endBlocklet() error {
	if err := p.sealDictionaries(); err != nil {
		return err
	}
	if p.block.file == nil {
		if err := p.createFile(); err != nil {
			return err
		}
	}
	if err := p.block.writeBlocklet(p.chunks, p.spool); err != nil {
		return fmt.Errorf("write block: %w", err)
	}
	for i := range p.chunks {
		p.chunks[i].reset()
	}
	p.spool.Reset()
	return nil
}

func (p *placer) createFile() error {
	maxSize, err := p.sizeOrLimit()
	if err != nil {
		return err
	}
	file, err := p.options.Create(maxSize)
	if err != nil {
		return fmt.Errorf("create block: %w", err)
	}
	// Small pages are gathered into large writes, but a small block gets a small buffer.
	if size := int(min(p.block.sizeBound(p.chunks), 1<<20)); p.output == nil || p.output.Size() < size {
		p.output = bufio.NewWriterSize(nil, size)
	}
	p.block.open(file, p.output)
	return nil
}

func (p *placer) endBlock() error {
	block, err := p.block.finish()
	if err != nil {
		return fmt.Errorf("finish block: %w", err)
	}
	if p.options.Finished != nil {
		p.options.Finished(block)
	}
	p.finished, p.block = append(p.finished, block), newBlockFile(p.layout)
	return nil
}

// flush ends the block, and hands over those that are finished.
func (p *placer) flush() ([]Block, error) {
	if p.pages() == 0 {
		return nil, nil
	}
	if err := p.endBlocklet(); err != nil {
		return nil, err
	}
	if err := p.endBlock(); err != nil {
		return nil, err
	}
	blocks := p.finished
	p.finished = nil
	return blocks, nil
}

func (p *placer) close() error { return errors.Join(p.block.close(), p.spool.Close()) }
