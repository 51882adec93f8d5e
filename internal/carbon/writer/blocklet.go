package writer

import (
	"io"
	"runtime"
	"slices"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/pipeline"
)

// headerBound is the most that the numbers and fixed words of a page's or a dictionary's header take.
const headerBound = 160

// blocklet collects pages.
type blocklet struct {
	*layout
	pageRows []int32
	chunks   []chunk
	spool    spool
	// sizeBound is no less than the size of the pages with their headers.
	sizeBound int64
}

// chunk is one node's share of a blocklet. Either all its parts have keys, or none.
type chunk struct {
	parts      []part
	dictionary *dictionary
	// entries is the size of the dictionary before the last page.
	entries int
	// full says that the last page did not go with the dictionary.
	full bool
}

// add appends a page. It reports false if a dictionary cannot take it, and the page must then be removed.
func (b *blocklet) add(p page) (ok bool, err error) {
	b.pageRows = append(b.pageRows, p.rows)
	var unfinished []*node
	for _, n := range b.nodes {
		c := &b.chunks[n.place]
		if c.parts = append(c.parts, p.parts[n.place]); n.mayKey {
			unfinished = append(unfinished, n)
		}
	}
	err = pipeline.ForEach(len(unfinished), runtime.GOMAXPROCS(0), func(i int) error {
		b.finishStrings(unfinished[i])
		return nil
	})
	for _, c := range b.chunks {
		last := &c.parts[len(c.parts)-1]
		h := &last.header
		b.sizeBound += last.data.size + int64(headerBound+len(h.Nulls.Bitmap)+2*maxBound+len(slices.Concat(h.Meta...)))
	}
	return !slices.ContainsFunc(b.chunks, func(c chunk) bool { return c.full }), err
}

// finishStrings settles a node's last part. The first of a chunk decides whether it has a dictionary.
// A node that once goes without keeps to that until the next Flush.
func (b *blocklet) finishStrings(n *node) {
	c := &b.chunks[n.place]
	p := &c.parts[len(c.parts)-1]
	if len(c.parts) == 1 && n.keyed.Load() && p.distinct != nil && p.repeatsEnough() {
		c.dictionary = newDictionary(p.distinct.len(), nil)
		c.dictionary.add(nullText)
	}
	if c.dictionary != nil {
		if c.entries = c.dictionary.len(); p.distinct != nil {
			b.giveKeys(n, p, c.dictionary)
		}
		c.full = len(c.parts) > 1 && (p.distinct == nil || c.dictionary.len()-1 > b.maxEntries || c.dictionary.memory() > b.maxBytes)
	} else if p.distinct != nil {
		b.spellOut(n, p)
	}
	if c.dictionary == nil || c.full {
		n.keyed.Store(false)
	}
	p.distinct, p.keys = nil, nil
}

// repeatsEnough reports whether a dictionary pays, if more pages like this one follow.
func (p *part) repeatsEnough() bool { return 8*p.distinct.len() <= 7*len(p.keys) }

// removeLast undoes add. The blocklet can then only be sealed.
func (b *blocklet) removeLast() {
	b.pageRows = b.pageRows[:len(b.pageRows)-1]
	for i := range b.chunks {
		c := &b.chunks[i]
		if c.parts = c.parts[:len(b.pageRows)]; c.dictionary != nil {
			c.dictionary.truncate(c.entries)
		}
	}
}

// keepLast settles that the last page stays.
func (b *blocklet) keepLast() error {
	for _, c := range b.chunks {
		if err := b.spool.keep(&c.parts[len(c.parts)-1].data); err != nil {
			return err
		}
	}
	return nil
}

// bound returns no less than the size of the blocklet, at little cost.
func (b *blocklet) bound() int64 {
	size := b.sizeBound
	for i, c := range b.chunks {
		if d := c.dictionary; d != nil {
			size += compressedBound(len(d.data)+4*d.len()) + compressedBound(d.len()/8+1) + int64(headerBound+len(b.nodes[i].Name))
		}
	}
	return size
}

// sealed is a blocklet with all that describes it.
type sealed struct {
	*blocklet
	// heads has each node's Chunk, encoded.
	heads  [][]byte
	bounds []bounds
	// sizes has the size of each head with its pages.
	sizes []int64
}

// seal leaves the blocklet as it is, so it also serves to measure one.
func (b *blocklet) seal() (sealed, error) {
	count := len(b.chunks)
	s := sealed{blocklet: b, heads: make([][]byte, count), bounds: make([]bounds, count), sizes: make([]int64, count)}
	return s, pipeline.ForEach(count, runtime.GOMAXPROCS(0), func(i int) error {
		var head format.Chunk
		for _, p := range b.chunks[i].parts {
			head.Pages = append(head.Pages, p.header)
			head.Offsets, head.Sizes = append(head.Offsets, int32(s.sizes[i])), append(head.Sizes, int32(p.data.size))
			s.sizes[i] += p.data.size
			s.bounds[i].merge(p.bounds)
		}
		if d := b.chunks[i].dictionary; d != nil {
			head.Dictionary = b.encodeDictionary(b.nodes[i], d)
		}
		s.heads[i] = format.Append(nil, head)
		s.sizes[i] += int64(len(s.heads[i]))
		return nil
	})
}

func (l *layout) encodeDictionary(n *node, d *dictionary) *format.Dictionary {
	meta, lengthSize := l.meta(n, format.ValueBytes, format.ValueBytes), 2
	if meta.Role = format.RoleDimension; n.Type == format.TypeLongString {
		meta.Role, lengthSize = format.RoleLongDictionary, 4
	}
	var keys []byte
	for number := range d.len() {
		keys = withBit(keys, number+format.NullKey)
	}
	return &format.Dictionary{
		Encoding: format.DictionaryEncoding{Encodings: []format.Encoding{format.EncodingDirect}, Meta: [][]byte{meta.Append(nil)}},
		Values:   compress(l.settings.Compressor, d.appendValues(nil, lengthSize), d.len()),
		Keys:     compress(l.settings.Compressor, keys, len(keys)),
	}
}

// describe returns what a footer says of the blocklet, if it starts at an offset.
func (s sealed) describe(offset int64) (format.Blocklet, format.Index) {
	place := format.Blocklet{Pages: int32(len(s.pageRows)), PageRows: s.pageRows, DimensionsEnd: offset}
	index := format.Index{Keys: format.Keys{Start: make([]byte, 8), End: make([]byte, 8)}}
	for _, rows := range s.pageRows {
		place.Rows += rows
	}
	for i, n := range s.nodes {
		place.Offsets, place.ChunkSizes = append(place.Offsets, offset), append(place.ChunkSizes, int32(len(s.heads[i])))
		if offset += s.sizes[i]; n.Dimension {
			place.DimensionsEnd = offset
		}
		s.bounds[i].appendTo(&index.Bounds, n)
	}
	place.End = offset
	return place, index
}

func (s sealed) writeTo(w io.Writer) error {
	for i, c := range s.chunks {
		if _, err := w.Write(s.heads[i]); err != nil {
			return err
		}
		for _, p := range c.parts {
			if err := s.spool.copy(w, p.data); err != nil {
				return err
			}
		}
	}
	return nil
}
