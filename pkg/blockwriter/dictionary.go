package blockwriter

import (
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/codec"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/dict"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
)

const (
	// dictionaryMemory is shared equally between the leaves, up to maxDictionaryMemory each.
	// It cannot follow Options.Memory, because it shapes the output.
	dictionaryMemory    = 64 << 20
	maxDictionaryMemory = 16 << 20
)

// dictionaryFor returns the dictionary that the chunk's next page should extend.
func (e *encoder) dictionaryFor(c *chunk) *dict.Dictionary {
	if c.dictionary != nil {
		return c.dictionary
	}
	e.fresh.Reset(c.leaf.physical)
	return &e.fresh
}

// encodeByDictionary appends the values' indexes to e.body, or ends the dictionary if it does not pay.
func (e *encoder) encodeByDictionary(p *dataPage, c *chunk, v encode.Values, ctx pageContext) (pays bool, err error) {
	d, half := e.dictionaryFor(c), v.Len()/2
	e.indexes = encode.Resize(e.indexes, v.Len())
	g := growth{before: d.Len()}
	first, second := v.Split(half)
	d.Index(e.indexes, first)
	g.halfway = d.Len()
	d.Index(e.indexes[half:], second)
	g.after = d.Len()

	levels := len(e.body)
	e.appendIndexes(d)
	if d.Len() > ctx.maxEntries || !e.dictionaryPays(c, d, v, g, len(e.body)-levels, ctx) {
		e.body = e.body[:levels]
		c.endDictionary()
		return false, nil
	}
	if encode.IsBytes(v.Type) {
		p.stats = e.statsOfIndexes(d, v.Type)
	} else {
		p.stats = statsOf(v)
	}
	return true, e.keepDictionary(p, c, d, ctx)
}

// encodeLargeByDictionary is encodeByDictionary for values that are too large to load together.
// Here a dictionary pays if it stays small enough to hold.
func (e *encoder) encodeLargeByDictionary(p *dataPage, c *chunk, l *leafPage, ctx pageContext) (pays bool, err error) {
	d := e.dictionaryFor(c)
	limit := d.Memory() + maxLoadedData/2
	e.indexes = encode.Resize(e.indexes, l.values())
	w := e.windows(c.leaf.physical, l)
	var s stats
	for done := 0; done < l.values(); {
		v, long, err := w.next()
		if err != nil {
			return false, err
		}
		if long == 0 {
			d.Index(e.indexes[done:], v)
			s.merge(v.Type, statsOf(v))
			done += v.Len()
		}
		if long > 0 || d.Len() > ctx.maxEntries || d.Memory() > limit {
			c.endDictionary()
			return false, nil
		}
	}
	e.appendIndexes(d)
	p.stats = s
	return true, e.keepDictionary(p, c, d, ctx)
}

func indexWidth(entries int) int { return bits.Len(uint(max(entries-1, 1))) }

func (e *encoder) appendIndexes(d *dict.Dictionary) {
	width := indexWidth(d.Len())
	e.body = encode.AppendHybrid(append(e.body, byte(width)), e.indexes, width)
}

// statsOfIndexes compares each entry that the page uses once, however many rows use it. It overwrites e.indexes.
func (e *encoder) statsOfIndexes(d *dict.Dictionary, t format.Type) stats {
	if len(e.indexes) == 0 {
		return stats{}
	}
	used := encode.Resize(e.used, d.Len())
	clear(used)
	for _, index := range e.indexes {
		used[index] = 1
	}
	// Listing them needs no branch: an unused entry is overwritten by the next.
	distinct, n := append(e.indexes, 0), 0 //nolint:gocritic // the indexes are no longer needed
	for index, isUsed := range used {
		distinct[n] = int32(index)
		n += int(isUsed)
	}
	e.used, e.indexes = used, distinct
	x := newExtremes(t, d.Bytes(distinct[0]))
	for _, index := range distinct[:n] {
		if value := d.Bytes(index); x.mayChange(value) {
			x.add(value)
		}
	}
	return x.stats()
}

// keepDictionary makes d the chunk's dictionary, now that page p uses it.
func (e *encoder) keepDictionary(p *dataPage, c *chunk, d *dict.Dictionary, ctx pageContext) error {
	p.encoding, p.dictionaryEntries = format.RLEDictionary, d.Len()
	if d.Memory() > ctx.maxMemory {
		// Too large to keep, so it goes to the spool now. Only the entries of the earlier pages stay, in case this one is taken back.
		err := e.seal(c, d, d.Len())
		c.endDictionary()
		return err
	}
	if c.dictionary == nil {
		c.dictionary = d.Head(d.Len())
	}
	c.dictionary.Trim(ctx.maxMemory)
	return nil
}

// endDictionary frees all of the dictionary but the entries that the chunk's pages use.
func (c *chunk) endDictionary() {
	c.dictionaryEnded = true
	if c.dictionary != nil {
		c.dictionary = c.dictionary.Head(c.last().dictionaryEntries)
	}
}

// seal makes the chunk's dictionary page from the first entries of d.
func (e *encoder) seal(c *chunk, d *dict.Dictionary, entries int) error {
	if err := e.store.start(d.Entries(0, entries).PlainSize(), codec.Quick); err != nil {
		return err
	}
	for first := 0; first < entries; first += windowEntries {
		e.trial = encode.AppendPlain(e.trial[:0], d.Entries(first, min(first+windowEntries, entries)))
		if _, err := e.store.compressor.Write(e.trial); err != nil {
			return err
		}
	}
	sealed, err := e.store.finish(format.PageHeader{
		Type:                 format.DictionaryPage,
		DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(entries), Encoding: format.Plain}),
	})
	c.sealed, c.sealedEntries = &sealed, entries
	return err
}
