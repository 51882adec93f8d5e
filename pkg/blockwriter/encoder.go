package blockwriter

import (
	"bytes"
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
	snappy *codec.Snappy
	// fresh takes the first page of each chunk, so that a dictionary that does not pay allocates nothing.
	fresh *dict.Dictionary

	// Vectors that were spilled are read into these.
	levels, data []byte
	numbers      []int64
	lengths      []int32

	body, trial   []byte
	wide, indexes []int32
	used          []byte
}

func newEncoder(compression format.CompressionCodec, goroutines int) *encoder {
	e := &encoder{fresh: new(dict.Dictionary), snappy: codec.NewSnappy(goroutines)}
	if e.store.compressor = e.snappy; compression != format.Snappy {
		e.store.compressor = codec.New(compression, goroutines)
	}
	return e
}

// pack carries out a decision: it encodes and compresses a leaf's part of a page, and finds its statistics.
func (e *encoder) pack(leaf *node, job *leafJob, plan *pagePlan) (err error) {
	l, p := job.leaf, &job.result.page
	p.encoding, p.rows, p.entries = plan.encoding, job.page.rows, l.entries()
	if l.large() && plan.encoding == format.Plain {
		err = e.streamPlain(p, leaf, l)
	} else if plan.compressed != nil {
		p.stats = statsOf(plan.values)
		err = e.store.putCompressed(len(e.body), plan.compressed)
	} else if err = e.startBody(leaf, l); err == nil {
		p.stats = e.appendValues(l, plan)
		err = e.store.put(e.body, plan.effort)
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
	return err
}

// appendValues appends the values or their indexes to e.body, and returns their statistics.
func (e *encoder) appendValues(l *leafPage, plan *pagePlan) stats {
	v := plan.values
	if plan.encoding != format.RLEDictionary {
		e.body = e.direct.Append(e.body, v, plan.encoding)
		return statsOf(v)
	}
	width := indexWidth(plan.dictionary.Len())
	e.body = encode.AppendHybrid(append(e.body, byte(width)), plan.indexes, width)
	switch {
	case l.large():
		return plan.stats
	case encode.IsBytes(v.Type):
		return e.statsOfIndexes(&plan.dictionary, v.Type, plan.indexes)
	default:
		return statsOf(v)
	}
}

// statsOfIndexes compares each entry that the page uses once, however many rows use it.
func (e *encoder) statsOfIndexes(d *dict.Snapshot, t format.Type, indexes []int32) stats {
	if len(indexes) == 0 {
		return stats{}
	}
	used := encode.Resize(e.used, d.Len())
	clear(used)
	for _, index := range indexes {
		used[index] = 1
	}
	e.used = used
	low, high := indexes[0], indexes[0]
	var sign uint64 // flipping it makes decimals compare as their bytes do
	if t == format.FixedLenByteArray {
		sign = 1 << 63
	}
	lowPrefix, highPrefix := d.Prefix(low)^sign, d.Prefix(high)^sign
	for i, isUsed := range used {
		// Few entries pass the first test, and so it is the one that is easy to predict.
		index := int32(i)
		prefix := d.Prefix(index) ^ sign
		if prefix > lowPrefix && prefix < highPrefix || isUsed == 0 {
			continue
		}
		if prefix < lowPrefix || prefix == lowPrefix && bytes.Compare(d.Bytes(index), d.Bytes(low)) < 0 {
			low, lowPrefix = index, prefix
		}
		if prefix > highPrefix || prefix == highPrefix && bytes.Compare(d.Bytes(index), d.Bytes(high)) > 0 {
			high, highPrefix = index, prefix
		}
	}
	return stats{min: boundOf(d.Bytes(low)), max: boundOf(d.Bytes(high))}
}

// packDictionary makes a dictionary page.
func (e *encoder) packDictionary(entries encode.Values) (storedPage, error) {
	if err := e.store.start(entries.PlainSize(), codec.Quick); err != nil {
		return storedPage{}, err
	}
	for rest := entries; rest.Len() > 0; {
		var window encode.Values
		window, rest = rest.Split(min(windowEntries, rest.Len()))
		e.trial = encode.AppendPlain(e.trial[:0], window)
		if _, err := e.store.compressor.Write(e.trial); err != nil {
			return storedPage{}, err
		}
	}
	return e.store.finish(format.PageHeader{
		Type:                 format.DictionaryPage,
		DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(entries.Len()), Encoding: format.Plain}),
	})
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
