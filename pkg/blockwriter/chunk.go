package blockwriter

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/codec"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/dict"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/spill"
)

// maxHeaderSize bounds the header of a dictionary page.
const maxHeaderSize = 48

// chunk is a Parquet column chunk: one leaf's part of the open blocklet.
type chunk struct {
	leaf  *node
	pages []dataPage

	// dictionary may hold entries that no page uses, after those that some do.
	dictionary *dict.Dictionary
	// dictionaryEnded says that further pages do without it.
	dictionaryEnded bool
	// To seal a chunk is to encode its dictionary page, which makes its size exact.
	// sealed is the last such page, and holds sealedEntries entries.
	sealed        *storedPage
	sealedEntries int

	direct directChoice
}

// storedPage is a page that is ready to be written.
type storedPage struct {
	header []byte
	body   spill.Blob
	// size and rawSize include the header.
	size, rawSize int64
}

type dataPage struct {
	storedPage
	encoding      format.Encoding
	rows, entries int
	stats         stats

	// These totals cover the chunk up to and including this page, so that dropping
	// the page is all it takes to take it back.
	dictionaryEntries int
	dataSize          int64
	indexBound        int64
}

func (c *chunk) reset() {
	clear(c.pages)
	*c = chunk{leaf: c.leaf, pages: c.pages[:0]}
}

// last returns the last page, or the zero page.
func (c *chunk) last() dataPage {
	if len(c.pages) == 0 {
		return dataPage{}
	}
	return c.pages[len(c.pages)-1]
}

func (c *chunk) add(p dataPage) {
	before := c.last()
	p.dictionaryEntries = max(p.dictionaryEntries, before.dictionaryEntries)
	p.dataSize = before.dataSize + p.size
	p.indexBound = before.indexBound + pageIndexBound(p.stats)
	c.pages = append(c.pages, p)
}

// takeBack drops the last page and its dictionary entries. No page may be added afterwards.
func (c *chunk) takeBack() { c.pages = c.pages[:len(c.pages)-1] }

func (c *chunk) hasDictionary() bool {
	return len(c.pages) > 0 && c.pages[0].encoding == format.RLEDictionary
}

// needsSealing reports whether the dictionary page is missing or out of date.
func (c *chunk) needsSealing() bool {
	return c.hasDictionary() && (c.sealed == nil || c.sealedEntries != c.last().dictionaryEntries)
}

// sizeBound returns an upper bound of the chunk's size, which is exact unless it needs sealing.
func (c *chunk) sizeBound() int64 {
	last := c.last()
	switch {
	case c.needsSealing():
		return last.dataSize + maxHeaderSize + codec.Bound(c.dictionary.Entries(0, last.dictionaryEntries).PlainSize())
	case c.hasDictionary():
		return last.dataSize + c.sealed.size
	default:
		return last.dataSize
	}
}

func (c *chunk) stats() (total stats) {
	for i := range c.pages {
		total.merge(c.leaf.physical, c.pages[i].stats)
	}
	return total
}
