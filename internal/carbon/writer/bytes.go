package writer

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	// keySize is the bytes of a dictionary's key, and dateSize those of a date's.
	keySize, dateSize = 3, 4
	// A page with more distinct strings than maxPageEntries gets no dictionary, and neither does one
	// whose first trialValues are all but trialRepeats distinct. A blocklet of such pages has too many.
	maxPageEntries            = 28000
	trialValues, trialRepeats = 4096, 64
	// runWorth is the mean size in bytes from which runs take less room than the compressor leaves of them.
	runWorth = 64
	// runTrial is how many bytes of keys show that runs are far shorter than that.
	runTrial = 8 << 10
)

var nullText = []byte(format.NullText)

func (e *encoder) text(s span) []byte {
	if s.isNull() {
		return nullText
	}
	return e.payload(s)
}

// encodeStrings only numbers the values if the blocklet may give them keys.
func (e *encoder) encodeStrings(n *node, p *part, values []span) {
	if n.keyed.Load() {
		p.distinct, p.keys = e.number(n, values)
	}
	if p.distinct != nil {
		p.bounds = boundsOf(p.distinct.len(), p.distinct.value)
		return
	}
	p.bounds = boundsOf(len(values), func(i int) []byte { return e.text(values[i]) })
	raw, lengthSize := e.raw[:0], n.lengthSize()
	for _, value := range values {
		raw = appendWithLength(raw, e.text(value), lengthSize)
	}
	e.raw = raw
	e.finishBytes(n, p, raw)
}

// number returns the distinct values and the number of each value among them, or nil if they are too many.
func (e *encoder) number(n *node, values []span) (*dictionary, []uint16) {
	distinct, keys := newDictionary(min(int(n.lastEntries.Load()), len(values)), e.slots), make([]uint16, len(values))
	defer func() {
		e.slots, distinct.slots = distinct.slots, nil
		n.lastEntries.Store(int32(distinct.len()))
	}()
	limit := min(maxPageEntries, e.maxEntries)
	for i, value := range values {
		keys[i] = uint16(distinct.add(e.text(value)))
		if distinct.len() > limit || distinct.memory() > e.maxBytes || i == trialValues && distinct.len() > trialValues-trialRepeats {
			return nil, nil
		}
	}
	return distinct, keys
}

func boundsOf(count int, text func(i int) []byte) (b bounds) {
	if count == 0 {
		return b
	}
	low, high := text(0), text(0)
	for i := range count {
		value := text(i)
		b.hasNull = b.hasNull || string(value) == format.NullText
		// The first byte nearly always shows that a value lies between the two.
		if len(value) > 0 && len(low) > 0 && low[0] < value[0] && value[0] < high[0] {
			continue
		}
		if bytes.Compare(value, high) > 0 {
			high = value
		} else if bytes.Compare(value, low) < 0 {
			low = value
		}
	}
	b.min, b.max = cutBound(low), cutBound(high)
	return b
}

// spellOut finishes a part of numbered values without a dictionary.
func (l *layout) spellOut(n *node, p *part) {
	var raw []byte
	for _, key := range p.keys {
		raw = appendWithLength(raw, p.distinct.value(int(key)), n.lengthSize())
	}
	l.finishBytes(n, p, raw)
}

// giveKeys finishes a part of numbered values with the keys of a blocklet's dictionary, which gains those that it lacks.
func (l *layout) giveKeys(n *node, p *part, blocklet *dictionary) {
	keyOf := make([]uint32, p.distinct.len())
	for i := range keyOf {
		keyOf[i] = uint32(blocklet.add(p.distinct.value(i))) + format.NullKey
	}
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.raw = resized(e.raw, keySize*len(p.keys)+1)
	raw := e.raw
	for i, number := range p.keys {
		binary.BigEndian.PutUint32(raw[keySize*i:], keyOf[number]<<8)
	}
	if raw = raw[:len(raw)-1]; n.nested() {
		l.finishBytes(n, p, raw)
		return
	}
	raw, runs := findRuns(raw, keySize)
	l.finish(n, p, raw, nil, runs, n.byteEncodings()...)
}

// findRuns keeps one key of each run and describes the runs, if they are long enough. Otherwise it changes nothing.
func findRuns(keys []byte, size int) (kept, runs []byte) {
	for start, end := 0, 0; start < len(keys); start = end {
		if len(runs)/4*runWorth >= min(len(keys), 2*start+runTrial) {
			return keys, nil
		}
		for end = start + size; end < len(keys) && keys[end] == keys[end-size]; {
			end++
		}
		end -= (end - start) % size
		kept = append(kept, keys[start:start+size]...)
		runs = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(runs, uint16(start/size)), uint16((end-start)/size))
	}
	return kept, runs
}

// encodeBytes takes BINARY, and the dates and decimals in complex columns. NULL is empty.
func (e *encoder) encodeBytes(n *node, p *part, values []span) {
	e.raw = e.raw[:0]
	var buffer [17]byte
	for _, value := range values {
		stored := e.payload(value)
		switch {
		case value.isNull():
		case n.kind == schema.Date:
			stored = binary.BigEndian.AppendUint32(buffer[:0], dateKey(stored)^1<<31)
		case n.kind == schema.Decimal:
			high, low := row.Int128(stored)
			stored = appendDecimal(buffer[:0], n, high, low)
		}
		e.raw = appendWithLength(e.raw, stored, n.lengthSize())
	}
	e.finishBytes(n, p, e.raw)
}

// finishBytes finishes a part that holds neither numbers nor a column of dates.
func (l *layout) finishBytes(n *node, p *part, raw []byte) {
	if n.nested() {
		p.header.Meta = [][]byte{l.meta(n, format.ValueBytes, format.ValueBytes).Append(nil)}
	}
	l.finish(n, p, raw, nil, nil, n.byteEncodings()...)
}

func (n *node) byteEncodings() []format.Encoding {
	switch {
	case n.nested():
		return []format.Encoding{format.EncodingDirect}
	case n.Type == format.TypeString:
		return nil
	}
	return []format.Encoding{format.EncodingLongString}
}

func dateKey(payload []byte) uint32 { return uint32(row.Int(payload) + format.DateKeyOffset) }

func (e *encoder) encodeDates(n *node, p *part, values []span) {
	raw := resized(e.raw, dateSize*len(values))
	var low, high uint32 = math.MaxUint32, 0
	for i, value := range values {
		var key uint32 = format.NullKey
		if !value.isNull() {
			key = dateKey(e.payload(value))
		}
		binary.BigEndian.PutUint32(raw[dateSize*i:], key)
		low, high = min(low, key), max(high, key)
	}
	e.raw, p.bounds = raw, bounds{min: bigEndian(uint64(low), dateSize), max: bigEndian(uint64(high), dateSize)}
	raw, runs := findRuns(raw, dateSize)
	e.finish(n, p, raw, nil, runs, format.EncodingDictionary)
}
