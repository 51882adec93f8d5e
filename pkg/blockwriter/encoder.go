package blockwriter

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/codec"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/dict"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/spill"
)

const (
	// A leaf's values are loaded together only up to these sizes.
	maxLoadedData    = 8 << 20
	maxLoadedEntries = 1 << 19
	// maxIndexedEntries is the most for which levels and dictionary indexes are held.
	maxIndexedEntries = 1 << 21
)

// encoder is what one goroutine needs to encode pages. Nothing in it outlasts a page but its memory.
type encoder struct {
	store  pageStore
	direct encode.Direct
	snappy codec.Snappy
	// fresh takes the first page of each chunk, so that a dictionary that does not pay allocates nothing.
	fresh dict.Dictionary

	// Vectors that were spilled are read into these.
	levels, data []byte
	numbers      []int64
	lengths      []int32

	body, trial   []byte
	wide, indexes []int32
	used          []byte
}

// pageContext is what encoding a leaf must know about the table and the page.
type pageContext struct {
	rows int
	// horizon is how many more pages are likely to share the blocklet.
	horizon int
	// A dictionary never passes maxEntries, and takes no further page once past maxMemory.
	maxEntries, maxMemory int
}

// encodePage adds a leaf's part of a page to its chunk.
func (e *encoder) encodePage(c *chunk, l *leafPage, ctx pageContext) error {
	p := dataPage{rows: ctx.rows, entries: l.entries()}
	fits, err := e.encodeInMemory(&p, c, l, ctx)
	if err != nil {
		return err
	}
	if fits {
		err = e.store.put(e.body, c.effortFor(p.encoding))
	} else {
		c.dictionaryEnded = true
		err = e.streamPlain(&p, c.leaf, l)
	}
	if err != nil {
		return err
	}
	p.stats.nulls = int64(l.entries() - l.values())
	p.storedPage, err = e.store.finish(format.PageHeader{
		Type: format.DataPage,
		DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues:               int32(p.entries),
			Encoding:                p.encoding,
			DefinitionLevelEncoding: format.RLE,
			RepetitionLevelEncoding: format.RLE,
			Statistics:              format.Statistics{NullCount: p.stats.nulls},
		}),
	})
	if err != nil {
		return err
	}
	c.add(p)
	return nil
}

// encodeInMemory leaves the page's levels and values in e.body, unless they are too large for that.
func (e *encoder) encodeInMemory(p *dataPage, c *chunk, l *leafPage, ctx pageContext) (fits bool, err error) {
	tryDictionary := !c.dictionaryEnded && !c.leaf.noDictionary && c.leaf.physical != format.Boolean
	large := l.data.Len() > maxLoadedData || l.entries() > maxLoadedEntries
	if large && (!tryDictionary || l.entries() > maxIndexedEntries) {
		return false, nil
	}
	if err := e.startBody(c.leaf, l); err != nil {
		return false, err
	}
	if large {
		return e.encodeLargeByDictionary(p, c, l, ctx)
	}
	v, err := e.load(c.leaf.physical, l)
	if err != nil {
		return false, err
	}
	if tryDictionary {
		if pays, err := e.encodeByDictionary(p, c, v, ctx); pays || err != nil {
			return true, err
		}
	}
	p.encoding, p.stats = e.chooseDirect(c, v).encoding, statsOf(v)
	if v.Len() == 0 {
		p.encoding = format.Plain
	}
	e.body = e.direct.Append(e.body, v, p.encoding)
	return true, nil
}

func (e *encoder) load(t format.Type, l *leafPage) (v encode.Values, err error) {
	v.Type = t
	if !encode.IsBytes(t) {
		v.Numbers, err = l.numbers.Load(&e.numbers, 0)
		return v, err
	}
	if v.Lengths, err = l.lengths.Load(&e.lengths, 0); err != nil {
		return v, err
	}
	v.Data, err = l.data.Load(&e.data, encode.Padding)
	return v, err
}

// startBody puts the page's levels in e.body.
func (e *encoder) startBody(leaf *node, l *leafPage) error {
	e.body = e.body[:0]
	if leaf.rep > 0 {
		if err := e.appendLevels(&l.reps, leaf.rep, false); err != nil {
			return err
		}
	}
	return e.appendLevels(&l.defs, leaf.def, l.values() == l.entries())
}

// appendLevels appends levels after their size. If all are known to be the highest, they are not even read.
func (e *encoder) appendLevels(levels *spill.Vector[byte], highest byte, allHighest bool) error {
	start := len(e.body)
	e.body = append(e.body, 0, 0, 0, 0)
	if allHighest {
		e.body = encode.AppendRun(e.body, int32(highest), levels.Len(), bits.Len8(highest))
	} else {
		loaded, err := levels.Load(&e.levels, 0)
		if err != nil {
			return err
		}
		e.body = e.appendHybrid(e.body, loaded, highest)
	}
	binary.LittleEndian.PutUint32(e.body[start:], uint32(len(e.body)-start-4))
	return nil
}

func (e *encoder) appendHybrid(dst, levels []byte, highest byte) []byte {
	wide := encode.Resize(e.wide, len(levels))
	for i, level := range levels {
		wide[i] = int32(level)
	}
	e.wide = wide
	return encode.AppendHybrid(dst, wide, bits.Len8(highest))
}
