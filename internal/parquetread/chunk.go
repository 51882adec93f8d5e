package parquetread

import (
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// chunkReader decodes the pages of one leaf in one blocklet.
type chunkReader struct {
	pages pageReader
	index offsetIndex
	// rows is how many the blocklet has, and entriesLeft how many lie in pages not yet reached.
	rows, entriesLeft int64
	// nextPage is the place in index of the next data page.
	nextPage   int
	dictionary dictionary
	decoder    pageDecoder
}

// start points the reader at a chunk, of which it will read the given rows.
func (c *chunkReader) start(chunk *chunk, index offsetIndex, rows int64, ranges []Range) {
	c.index, c.rows, c.entriesLeft = index, rows, chunk.Meta.Values
	c.nextPage, c.dictionary.size = 0, 0
	c.decoder.drop()
	whole := chunk.pages()
	c.pages.chunk, c.pages.next, c.pages.wanted = chunk, whole.start, []extent{whole}
	if !c.indexed() {
		return
	}
	wanted := []extent{{whole.start, index.place(0).start}} // the dictionary
	for _, r := range ranges {
		wanted = append(wanted, extent{index.place(index.find(r.Start)).start, index.place(index.find(r.End - 1)).end})
	}
	c.pages.wanted, _ = merge(slices.DeleteFunc(wanted, func(e extent) bool { return e.len() == 0 }), 0)
}

func (c *chunkReader) indexed() bool { return len(c.index.Pages) > 0 }

// close frees the reader's scratch files.
func (c *chunkReader) close() {
	c.dictionary.page.file.close()
	c.decoder.page.file.close()
}

// jump goes by the index to the page that holds a row, and returns that page's first row.
// It reports false if there is no index, or if the page has been reached already.
func (c *chunkReader) jump(row int64) (first int64, jumped bool, err error) {
	if !c.indexed() {
		return 0, false, nil
	}
	if c.pages.next < c.index.place(0).start {
		if _, err := c.nextHeader(); err != nil { // the dictionary
			return 0, false, err
		}
	}
	page := c.index.find(row)
	if page < c.nextPage {
		return 0, false, nil
	}
	c.nextPage, c.pages.next = page, c.index.place(page).start
	c.decoder.drop()
	return c.index.Pages[page].FirstRowIndex, true, nil
}

// skipPages steps over pages of at most so many entries in all, and opens the next one if it holds
// more of them. It returns how many entries are still to be skipped.
func (c *chunkReader) skipPages(entries int64) (int64, error) {
	for entries > 0 && c.decoder.exhausted() {
		page, err := c.nextHeader()
		switch {
		case err != nil:
			return 0, err
		case !page.isData():
		case int64(page.entries()) <= entries:
			entries -= int64(page.entries())
		default:
			return entries, c.open(page)
		}
	}
	return entries, nil
}

// rowMayGoOn reports whether entries that are not yet handed out may belong to the row in hand.
func (c *chunkReader) rowMayGoOn() bool {
	return !c.decoder.exhausted() || !c.indexed() && c.entriesLeft > 0 // with an index, every page starts a row
}

// next replaces e with at least one more entry.
func (c *chunkReader) next(e *entries) error {
	for c.decoder.exhausted() {
		page, err := c.nextHeader()
		if err == nil && page.isData() && page.entries() > 0 {
			err = c.open(page)
		}
		if err != nil {
			return err
		}
	}
	return c.decoder.next(e, &c.dictionary)
}

// nextHeader steps to the next page. It reads a dictionary, and leaves a data page to the caller.
func (c *chunkReader) nextHeader() (*storedPage, error) {
	page, err := c.pages.header()
	switch {
	case err != nil:
		return nil, err
	case page.isData():
		c.nextPage++
		c.entriesLeft -= int64(page.entries())
	case page.header.Type == format.DictionaryPage:
		return page, c.readDictionary(page)
	case page.header.Type != format.IndexPage:
		return nil, errors.New("it has a page of an unknown kind")
	}
	return page, nil
}

func (c *chunkReader) readDictionary(page *storedPage) error {
	n, count := c.decoder.node, page.entries()
	// A dictionary in scratch costs a read for each value, so it is better to give it the memory of the other leaves.
	mayUseScratch := c.pages.shared.strategy != sideBySide && n.physical != format.Boolean
	inScratch := mayUseScratch && !c.pages.fits(page, &c.dictionary.page, decodedSize(n, count))
	if err := c.pages.read(page, &c.dictionary.page, inScratch); err != nil {
		return err
	}
	return c.dictionary.index(n, count, &c.decoder.direct)
}

// open starts to decode a data page.
func (c *chunkReader) open(page *storedPage) error {
	d := &c.decoder
	d.releaseLongValues(&c.pages.shared.memory)
	if err := c.pages.read(page, &d.page, !c.pages.fits(page, &d.page, 0)); err != nil {
		return err
	}
	c.pages.shared.decoded++
	if d.indexed = c.indexed(); d.indexed {
		pages, end := c.index.Pages, c.rows
		if c.nextPage > len(pages) {
			return errIndex
		} else if c.nextPage < len(pages) {
			end = pages[c.nextPage].FirstRowIndex
		}
		d.rowsLeft = end - pages[c.nextPage-1].FirstRowIndex
	}
	return d.open(&page.header)
}
