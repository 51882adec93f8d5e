package blockwriter

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/codec"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/spill"
)

// maxHeaderSize bounds the header of a dictionary page.
const maxHeaderSize = 48

// chunk is a Parquet column chunk: one leaf's part of the open blocklet.
type chunk struct {
	leaf  *node
	pages []dataPage

	// entries are those of the dictionary. Any that no page uses come after those that some do.
	entries encode.Values
	// To seal a chunk is to encode its dictionary page, which makes its size exact.
	// sealed is the last such page, and holds sealedEntries entries.
	sealed        *storedPage
	sealedEntries int
}

func newChunks(l *layout) []chunk {
	chunks := make([]chunk, len(l.leaves))
	for i, leaf := range l.leaves {
		chunks[i].leaf, chunks[i].entries.Type = leaf, leaf.physical
	}
	return chunks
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
	dictionarySize    int64 // in PLAIN
	dataSize          int64
	indexBound        int64
}

// encodedPage is a data page, and what it does to its chunk's dictionary.
type encodedPage struct {
	page dataPage
	// entries replaces the chunk's unless it is empty.
	entries encode.Values
	// sealed is the dictionary page, if the dictionary became too large to keep.
	sealed *storedPage
}

var noPage dataPage

// last returns the last page, or the zero page.
func (c *chunk) last() *dataPage {
	if len(c.pages) == 0 {
		return &noPage
	}
	return &c.pages[len(c.pages)-1]
}

func (c *chunk) add(encoded *encodedPage) {
	p, before := encoded.page, c.last()
	p.dictionaryEntries = max(p.dictionaryEntries, before.dictionaryEntries)
	p.dictionarySize = max(p.dictionarySize, before.dictionarySize)
	p.dataSize = before.dataSize + p.size
	p.indexBound = before.indexBound + pageIndexBound(p.stats)
	c.pages = append(c.pages, p)
	if encoded.entries.Len() > 0 {
		c.entries = encoded.entries
	}
	if encoded.sealed != nil {
		c.sealed, c.sealedEntries = encoded.sealed, p.dictionaryEntries
	}
}

// seal makes the dictionary page of the entries that the pages use.
func (c *chunk) seal(e *encoder) error {
	used := c.last().dictionaryEntries
	sealed, err := e.packDictionary(c.entries.Slice(0, used))
	c.sealed, c.sealedEntries = &sealed, used
	return err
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
		return last.dataSize + maxHeaderSize + codec.Bound(last.dictionarySize)
	case c.hasDictionary():
		return last.dataSize + c.sealed.size
	default:
		return last.dataSize
	}
}

// likelySize guesses what sizeBound would be after sealing.
func (c *chunk) likelySize() int64 {
	last := c.last()
	if c.sealed == nil {
		return last.dataSize + last.dictionarySize/2
	}
	return last.dataSize + c.sealed.size*int64(last.dictionaryEntries)/int64(max(c.sealedEntries, 1))
}

func (c *chunk) stats() (total stats) {
	for i := range c.pages {
		total.merge(c.leaf.physical, c.pages[i].stats)
	}
	return total
}
