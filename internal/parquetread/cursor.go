package parquetread

import (
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

var errLevels = errors.New("its nesting levels do not agree with its schema")

// cursor moves forward through the entries of one leaf in one blocklet.
// An entry is a value, or a NULL or an empty list at some level above it.
type cursor struct {
	*leaf
	pages pageReader
	index offsetIndex
	// rows is how many the blocklet has, and entriesLeft how many lie in pages not yet reached.
	rows, entriesLeft int64
	// nextPage is the place in index of the next data page.
	nextPage int
	// decoded counts the data pages that were decoded.
	decoded int64

	dictionary     values
	dictionarySize int

	// The page in hand. defs is empty if every entry is a value, and reps if the leaf is in no list.
	defs, reps            []byte
	plain                 values
	keys                  []uint32 // places in dictionary; empty if the page has its values in plain
	entries, entry, value int
}

// start points the cursor at a chunk, of which it will read the given rows.
func (c *cursor) start(chunk *chunk, index offsetIndex, rows int64, ranges []Range) {
	c.index, c.rows, c.entriesLeft = index, rows, chunk.Meta.Values
	c.nextPage, c.dictionarySize, c.entries, c.entry = 0, 0, 0, 0
	whole := chunk.pages()
	c.pages.chunk, c.pages.next, c.pages.wanted = chunk, whole.start, []span{whole}
	if len(index.Pages) == 0 {
		return
	}
	wanted := []span{{whole.start, index.place(0).start}} // the dictionary
	for _, r := range ranges {
		wanted = append(wanted, span{index.place(index.find(r.Start)).start, index.place(index.find(r.End - 1)).end})
	}
	c.pages.wanted, _ = merge(slices.DeleteFunc(wanted, func(s span) bool { return s.len() == 0 }), 0)
}

// seek moves from the start of one row to the start of a later one, decoding no page that it can step over.
func (c *cursor) seek(from, to int64) error {
	if len(c.index.Pages) > 0 {
		if c.pages.next < c.index.place(0).start {
			if _, err := c.nextHeader(); err != nil { // the dictionary
				return err
			}
		}
		if page := c.index.find(to); page >= c.nextPage {
			c.nextPage, c.pages.next, c.entry = page, c.index.place(page).start, c.entries
			from = c.index.Pages[page].FirstRowIndex
		}
	}
	if c.rep == 0 {
		return c.skipFlat(to - from)
	}
	for ; from < to; from++ {
		for more := true; more; {
			if err := c.ready(); err != nil {
				return err
			}
			c.skip()
			rep, err := c.nextRep()
			if err != nil {
				return err
			}
			more = rep > 0
		}
	}
	return nil
}

// skipFlat steps over rows where each is one entry.
func (c *cursor) skipFlat(rows int64) error {
	for rows > 0 {
		if c.entry < c.entries {
			c.skip()
			rows--
			continue
		}
		page, err := c.nextHeader()
		if err != nil {
			return err
		}
		if !page.isData() {
			continue
		}
		if entries := int64(page.entries()); entries <= rows {
			rows -= entries
		} else if err := c.load(page); err != nil {
			return err
		}
	}
	return nil
}

// ready makes sure that there is an entry in hand.
func (c *cursor) ready() error {
	if c.entry < c.entries {
		return nil
	}
	return c.turnPage()
}

func (c *cursor) turnPage() error {
	for {
		page, err := c.nextHeader()
		if err != nil {
			return err
		}
		if page.isData() && page.entries() > 0 {
			return c.load(page)
		}
	}
}

// level returns the definition level of the entry in hand.
func (c *cursor) level() byte {
	if len(c.defs) == 0 {
		return c.def
	}
	return c.defs[c.entry]
}

// nextRep returns the repetition level of the next entry: 0 when the row has ended.
func (c *cursor) nextRep() (byte, error) {
	if c.entry == c.entries {
		if len(c.index.Pages) > 0 || c.entriesLeft <= 0 { // with an index, no row spans pages
			return 0, nil
		}
		if err := c.turnPage(); err != nil {
			return 0, err
		}
	}
	return c.reps[c.entry], nil
}

// skip steps over the entry in hand.
func (c *cursor) skip() {
	if c.level() == c.def {
		c.value++
	}
	c.entry++
}

// take appends the entry in hand, packed, and steps over it.
func (c *cursor) take(dst []byte) ([]byte, *Fault) {
	level, i := c.level(), c.value
	if c.entry++; level != c.def {
		return append(dst, 0), nil
	}
	if c.value++; len(c.keys) > 0 {
		return c.pack(dst, &c.dictionary, int(c.keys[i]))
	}
	return c.pack(dst, &c.plain, i)
}

// nextHeader steps to the next page. It decodes a dictionary, and leaves a data page to the caller.
func (c *cursor) nextHeader() (*storedPage, error) {
	page, err := c.pages.header()
	switch {
	case err != nil:
		return nil, err
	case page.isData():
		c.nextPage++
		c.entriesLeft -= int64(page.entries())
	case page.Type == format.DictionaryPage:
		raw, err := c.read(page, &c.dictionary)
		if err != nil {
			return nil, err
		}
		c.dictionarySize = page.entries()
		return page, c.dictionary.decode(c.leaf, format.Plain, raw, c.dictionarySize, &c.pages.shared.budget)
	case page.Type != format.IndexPage:
		return nil, errors.New("it has a page of an unknown kind")
	}
	return page, nil
}
