package writer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"sync/atomic"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/pkg/scratch"
)

const (
	// trailerSize is that of the footer's offset, which ends a file.
	trailerSize = 8
	// maxBlocklet keeps offsets within 32 bits, and a blocklet within one of Java's arrays.
	maxBlocklet  = math.MaxInt32 - 1<<20
	outputBuffer = 1 << 20
)

// placer puts pages into blocklets, and those into blocks. It is used by one goroutine at a time.
type placer struct {
	*layout
	options Options
	// room is the memory that is left for the pages of blocklets.
	room atomic.Int64
	open *blocklet

	// footer describes the finished blocklets of the open block, which end at size. footerBound is no less than its size.
	footer            format.Footer
	size, footerBound int64
	// seen has the bounds of each sort column since the last flush.
	seen     []bounds
	finished []Block

	// output makes one call at a time, and only those calls touch file and buffer.
	output pipeline.Background
	file   io.WriteCloser
	buffer *bufio.Writer
}

func newPlacer(l *layout, options Options) *placer {
	p := &placer{layout: l, options: options, seen: make([]bounds, len(l.sortColumns)), output: pipeline.Background{Width: 1}}
	p.room.Store(options.Memory * 2 / 5)
	p.startBlock()
	p.startBlocklet()
	return p
}

func (p *placer) startBlock() {
	p.footer = format.Footer{
		Counts: format.Counts{Columns: int32(len(p.nodes))},
		Extra:  format.Properties{"written_by": "carbonload", "version": "2.3.0"}, // CarbonData reads by the version.
	}
	p.size, p.footerBound = int64(len(p.header)), headerBound
}

func (p *placer) startBlocklet() {
	p.open = &blocklet{layout: p.layout, chunks: make([]chunk, len(p.nodes)), spool: spool{room: &p.room, file: scratch.New(p.options.ScratchDir)}}
}

func (p *placer) place(next page) error {
	fits, err := p.try(next)
	if err == nil && !fits && len(p.open.pageRows) > 1 {
		p.open.removeLast()
		if err = p.endBlocklet(); err == nil {
			fits, err = p.try(next)
		}
	}
	if err == nil && !fits {
		err = p.endBlock()
	}
	if err != nil {
		return err
	}
	return p.open.keepLast()
}

// try adds a page to the open blocklet, and reports whether it may stay. Sizes are measured only once their bounds pass a limit.
func (p *placer) try(next page) (fits bool, err error) {
	if fits, err = p.open.add(next); !fits || err != nil {
		return false, err
	}
	blockletLimit := min(p.settings.BlockletSize, maxBlocklet)
	if len(p.open.pageRows) == 1 {
		blockletLimit = math.MaxInt64
	}
	if bound := p.open.bound(); bound <= blockletLimit && p.size+bound+p.footerBound+p.entryBound()+trailerSize <= p.settings.BlockSize {
		return true, nil
	}
	s, err := p.open.seal()
	if err != nil {
		return false, err
	}
	footer, end := p.footerWith(s)
	return end-p.size <= blockletLimit && fileSize(footer, end) <= p.settings.BlockSize, nil
}

// entryBound returns no less than what the open blocklet adds to the footer.
func (p *placer) entryBound() int64 {
	const perNode, perPage = 2*maxBound + 24, 5
	return int64(headerBound + perNode*len(p.nodes) + perPage*len(p.open.pageRows))
}

// footerWith returns the footer and its offset, if a blocklet is the block's last.
func (p *placer) footerWith(s sealed) (footer format.Footer, offset int64) {
	place, index := s.describe(p.size)
	footer = p.footer
	footer.Rows += int64(place.Rows)
	footer.Blocklets, footer.Indexes = append(slices.Clip(footer.Blocklets), place), append(slices.Clip(footer.Indexes), index)
	return footer, place.End
}

func fileSize(footer format.Footer, offset int64) int64 {
	return offset + int64(len(format.Append(nil, footer))) + trailerSize
}

func (p *placer) endBlocklet() error {
	s, err := p.open.seal()
	if err != nil {
		return err
	}
	p.footerBound += p.entryBound()
	p.footer, p.size = p.footerWith(s)
	for i, n := range p.sortColumns {
		p.seen[i].merge(s.bounds[n.place])
	}
	maxSize := p.settings.BlockSize
	if len(p.footer.Blocklets) == 1 { // Only a block of one page can pass the limit.
		maxSize = max(maxSize, fileSize(p.footer, p.size))
	}
	if err := p.output.Wait(); err != nil {
		return err
	}
	p.startBlocklet()
	return p.output.Go(func() error { return errors.Join(p.writeBlocklet(s, maxSize), s.spool.close()) })
}

func (p *placer) writeBlocklet(s sealed, maxSize int64) error {
	if p.file == nil {
		file, err := p.options.Create(maxSize)
		if err != nil {
			return err
		}
		if p.file = file; p.buffer == nil {
			p.buffer = bufio.NewWriterSize(nil, outputBuffer)
		}
		p.buffer.Reset(file)
		_, _ = p.buffer.Write(p.header) // The buffer keeps its first error.
	}
	return s.writeTo(p.buffer)
}

// inOrder reports whether the rows since the last flush are in CarbonData's order too. That differs from ours
// in one way: a NULL string is not first, but in the place of the text that stands for it.
func (p *placer) inOrder() bool {
	return len(p.seen) > 0 && !slices.ContainsFunc(p.seen, func(b bounds) bool { return b.hasNull && bytes.Compare(b.min, nullText) < 0 })
}

// endBlock ends the file after its finished blocklets, if it has any.
func (p *placer) endBlock() error {
	if len(p.footer.Blocklets) == 0 {
		return nil
	}
	p.footer.Sorted = p.inOrder()
	offset, block := p.size, Block{Rows: p.footer.Rows, Footer: format.Append(nil, p.footer)}
	block.Size = offset + int64(len(block.Footer)) + trailerSize
	for _, blocklet := range p.footer.Blocklets {
		block.Pages += int(blocklet.Pages)
	}
	p.finished = append(p.finished, block)
	p.startBlock()
	if err := p.output.Wait(); err != nil {
		return err
	}
	return p.output.Go(func() error {
		_, _ = p.buffer.Write(binary.BigEndian.AppendUint64(slices.Clip(block.Footer), uint64(offset)))
		if err := p.buffer.Flush(); err != nil {
			return err
		}
		if err := p.closeFile(); err != nil {
			return err
		}
		p.options.Finished(block)
		return nil
	})
}

func (p *placer) flush() (blocks []Block, err error) {
	if len(p.open.pageRows) > 0 {
		err = p.endBlocklet()
	}
	if err == nil {
		err = p.endBlock()
	}
	if waitErr := p.output.Wait(); err != nil || waitErr != nil {
		return nil, cmp.Or(err, waitErr)
	}
	clear(p.seen)
	p.resumeKeys()
	blocks, p.finished = p.finished, nil
	return blocks, nil
}

func (p *placer) closeFile() error {
	file := p.file
	if p.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

// close may be called only once output is idle.
func (p *placer) close() error { return errors.Join(p.closeFile(), p.open.spool.close()) }
