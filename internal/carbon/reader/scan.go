package reader

import (
	"context"
	"errors"
	"slices"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/pkg/row"
)

// batchSize keeps rows in the cache until they are used.
const batchSize = 128 << 10

// Request asks for the rows of the pages from From up to, but without, To.
type Request struct {
	From, To Position
	// LongestRow is the size past which a row is not completed. Such a row, which is longer than this
	// but not whole, is the last of the last batch, and Take must fail for it.
	LongestRow int
	// Take gets batches, with the number in the file of each row. It may swap the batch's storage.
	Take func(batch *row.Batch, numbers []int64) error
}

// scan is one call of Scan.
type scan struct {
	*Scanner
	Request
	ctx     context.Context
	batch   row.Batch
	numbers []int64
	// chunks holds a copy of the blocklet's chunk structures, which take chunkMemory once they are decoded.
	chunks      []byte
	chunkMemory int64
}

// Scan may be called once.
func (s *Scanner) Scan(ctx context.Context, request Request) error {
	run := &scan{Scanner: s, Request: request, ctx: ctx}
	for i := request.From.Blocklet; i <= request.To.Blocklet && i < len(s.file.blocklets); i++ {
		first, end := 0, s.file.blocklets[i].pages()
		if i == request.From.Blocklet {
			first = request.From.Page
		}
		if i == request.To.Blocklet {
			end = request.To.Page
		}
		if first < end {
			if err := run.readBlocklet(i, first, end); err != nil {
				return err
			}
		}
	}
	return run.flush()
}

// fetchRoom is how much may be held as it is stored. The rest is for the pages that are decoded.
func (s *scan) fetchRoom() int64 { return s.file.memory.limit / 2 }

// spans returns one for each leaf.
func (s *scan) spans(of func(l *leaf, column int) span) []span {
	spans := make([]span, len(s.leaves))
	for i, l := range s.leaves {
		spans[i] = of(l, l.node.Place)
	}
	return spans
}

// readBlocklet takes one request if it reads all of a blocklet and that fits. Otherwise it reads as many pages at once as fit.
func (s *scan) readBlocklet(number, first, end int) error {
	b := &s.file.blocklets[number]
	whole := s.spans(func(_ *leaf, column int) span { return span{b.starts[column], b.starts[column+1]} })
	if size := total(whole); end-first == b.pages() && size <= s.fetchRoom() {
		if err := s.fetcher.fetch(whole, s.fetchRoom()-size); err != nil {
			return err
		}
	}
	if err := s.readChunks(number); err != nil {
		return err
	}
	pages := func(first, last int) []span {
		return s.spans(func(l *leaf, column int) span {
			base := b.starts[column] + int64(b.chunkSizes[column])
			return span{base + int64(l.chunk.Offsets[first]), base + int64(l.chunk.Offsets[last]) + int64(l.chunk.Sizes[last])}
		})
	}
	for page := first; page < end; page++ {
		stored := s.fetcher.views(pages(page, page))
		if stored == nil {
			last := page
			for last+1 < end && total(pages(page, last+1)) <= s.fetchRoom() {
				last++
			}
			if err := s.fetcher.fetch(pages(page, last), s.fetchRoom()-total(pages(page, last))); err != nil {
				return err
			}
			stored = s.fetcher.views(pages(page, page))
		}
		if err := s.readPage(Position{number, page}, stored); err != nil {
			return err
		}
	}
	return nil
}

// readChunks gives each leaf the description of its pages, and its dictionary.
func (s *scan) readChunks(number int) error {
	b, memory := &s.file.blocklets[number], &s.file.memory
	spans := s.spans(func(_ *leaf, column int) span {
		return span{b.starts[column], b.starts[column] + int64(b.chunkSizes[column])}
	})
	stored, err := s.fetcher.get(spans, s.fetchRoom()-total(spans))
	if err != nil {
		return err
	}
	if err := resize(memory, &s.chunks, int(total(spans)), 1); err != nil {
		return err
	}
	memory.used, s.chunkMemory = memory.used-s.chunkMemory, 0
	kept := s.chunks[:0]
	for i, l := range s.leaves {
		kept, l.chunk = append(kept, stored[i]...), format.Chunk{}
		before := memory.used
		_, err := memory.unmarshal(kept[len(kept)-len(stored[i]):], &l.chunk)
		if s.chunkMemory += memory.used - before; err == nil {
			err = checkChunk(&l.chunk, b.pages(), b.starts[l.node.Place+1]-spans[i].end)
		}
		if err != nil {
			return within(err, "column %.80q in blocklet %d", l.node.Name, number)
		}
		if l.chunk.Dictionary != nil {
			if err := l.dictionary.load(memory, l.chunk.Dictionary, l.chunk.Pages[0].Compression); err != nil {
				return within(err, "the dictionary of column %.80q in blocklet %d", l.node.Name, number)
			}
		}
	}
	return nil
}

// checkChunk fails unless so many pages lie in order within size bytes.
func checkChunk(chunk *format.Chunk, pages int, size int64) error {
	if slices.ContainsFunc([]int{len(chunk.Pages), len(chunk.Offsets), len(chunk.Sizes)}, func(n int) bool { return n != pages }) {
		return errors.New("it has another number of pages than its blocklet")
	}
	end := int64(0)
	for i, offset := range chunk.Offsets {
		if int64(offset) < end || chunk.Sizes[i] < 0 || int64(offset)+int64(chunk.Sizes[i]) > size {
			return errors.New("its pages are out of place")
		}
		end = int64(offset) + int64(chunk.Sizes[i])
	}
	return nil
}

func (s *scan) readPage(at Position, stored [][]byte) error {
	const place = "column %.80q in page %d of blocklet %d"
	firstRows := s.file.blocklets[at.Blocklet].firstRows
	first, rows := firstRows[at.Page], int(firstRows[at.Page+1]-firstRows[at.Page])
	for i, l := range s.leaves {
		if err := l.load(&s.file.memory, &l.chunk.Pages[at.Page], stored[i], rows); err != nil {
			return within(err, place, l.node.Name, at.Page, at.Blocklet)
		}
	}
	for i, column := range s.fields {
		if err := column.check(rows); err != nil {
			return within(err, place, s.columns[i].Name, at.Page, at.Blocklet)
		}
	}
	deleted, state := s.deleted[at], new(assembly)
	for i := range rows {
		if deleted != nil && deleted[i>>3]&(1<<(i&7)) != 0 {
			continue
		}
		data := s.batch.Data
		state.limit = len(data) + s.LongestRow
		for column := 0; column < len(s.fields) && len(data) <= state.limit; column++ {
			data = s.fields[column].append(state, data, i)
		}
		if state.broken != nil {
			return damaged(place+": row %d has a value that its type cannot have", state.broken.node.Name, at.Page, at.Blocklet, i)
		}
		s.batch.Data, s.batch.Ends, s.numbers = data, append(s.batch.Ends, uint32(len(data))), append(s.numbers, first+int64(i))
		if len(data) >= batchSize || len(data) > state.limit || len(s.numbers) == format.PageRows {
			if err := s.flush(); err != nil {
				return err
			}
		}
	}
	return s.ctx.Err()
}

func (s *scan) flush() error {
	if err := s.ctx.Err(); err != nil || len(s.numbers) == 0 {
		return err
	}
	err := s.Take(&s.batch, s.numbers)
	s.batch.Reset()
	s.numbers = s.numbers[:0]
	return err
}
