package writer

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// page is the same rows in every node.
type page struct {
	rows  int32
	parts []part
}

// part is one node's share of a page.
type part struct {
	header format.Page
	data   blob
	bounds bounds
	// If distinct is set, the part has only its bounds so far, and keys holds the number of each value there.
	distinct *dictionary
	keys     []uint16
}

// span locates a payload among a page's rows. NULL starts at zero, where no payload can.
type span struct{ start, end uint32 }

func (s span) isNull() bool { return s.start == 0 }

// encoder turns rows into a page, one column after another. Its slices are kept for the next page.
type encoder struct {
	*layout
	rows []byte
	page page
	// cursors has the place of each row's next value.
	cursors []uint32
	spans   []span
	numbers []int64
	raw     []byte
	slots   []slot
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func (l *layout) encode(rows *row.Batch) page {
	e := encoders.Get().(*encoder)
	e.layout, e.rows, e.page = l, rows.Data, page{rows: int32(rows.Len()), parts: make([]part, len(l.nodes))}
	e.cursors = append(append(e.cursors[:0], 0), rows.Ends[:rows.Len()-1]...)
	e.spans = resized(e.spans, rows.Len())
	for _, column := range l.columns {
		e.advance()
		e.encodeNode(column, e.spans)
	}
	encoded := e.page
	e.layout, e.rows, e.page = nil, nil, page{}
	encoders.Put(e)
	return encoded
}

// advance puts each row's next value into spans.
func (e *encoder) advance() {
	rows, cursors := e.rows, e.cursors
	spans := e.spans[:len(cursors)]
	for i, at := range cursors {
		if size := uint32(rows[at]); size-1 < 0x7f { // nearly always
			spans[i], cursors[i] = span{at + 1, at + size}, at+size
		} else {
			spans[i], cursors[i] = e.next(at)
		}
	}
}

func resized[T any](s []T, size int) []T { return slices.Grow(s[:0], size)[:size] }

// next returns the value at a place, and the place after it.
func (e *encoder) next(at uint32) (span, uint32) {
	size, start := uint64(e.rows[at]), at+1
	if size == 0 {
		return span{}, start
	}
	if size >= 0x80 {
		var n int
		size, n = binary.Uvarint(e.rows[at:])
		start = at + uint32(n)
	}
	end := start + uint32(size) - 1
	return span{start, end}, end
}

func (e *encoder) payload(s span) []byte { return e.rows[s.start:s.end] }

// encodeNode may change the values.
func (e *encoder) encodeNode(n *node, values []span) {
	p := &e.page.parts[n.place]
	p.header.Values = int32(len(values))
	switch kind := n.kind; {
	case kind == schema.Struct:
		e.encodeStruct(n, p, values)
	case kind.Complex():
		e.encodeArray(n, p, values)
	case kind == schema.String:
		e.encodeStrings(n, p, values)
	case kind == schema.Binary || n.nested() && (kind == schema.Date || kind == schema.Decimal):
		e.encodeBytes(n, p, values)
	case kind == schema.Date:
		e.encodeDates(n, p, values)
	case kind == schema.Double:
		e.encodeDoubles(n, p, values)
	case kind == schema.Decimal && n.Precision > maxShortDecimal:
		e.encodeLongDecimals(n, p, values)
	default:
		e.encodeIntegers(n, p, values)
	}
}

// encodeStruct stores NULL as a STRUCT of NULLs.
func (e *encoder) encodeStruct(n *node, p *part, values []span) {
	e.raw = e.raw[:0]
	for range values {
		e.raw = binary.BigEndian.AppendUint16(e.raw, uint16(len(n.parts)))
	}
	e.finishBytes(n, p, e.raw)
	members := make([]span, len(values))
	for _, member := range n.parts {
		for i := range values {
			if members[i] = (span{}); !values[i].isNull() {
				members[i], values[i].start = e.next(values[i].start)
			}
		}
		e.encodeNode(member, members)
	}
}

// encodeArray stores NULL as one NULL element. The element of a MAP is a key with its value, which is packed as a STRUCT is.
func (e *encoder) encodeArray(n *node, p *part, values []span) {
	e.raw = e.raw[:0]
	elements := make([]span, 0, len(values))
	for _, value := range values {
		first := len(elements)
		if value.isNull() {
			elements = append(elements, span{})
		}
		for at := value.start; at < value.end; {
			element, next := e.next(at)
			if n.kind == schema.Map {
				_, next = e.next(next)
				element = span{at, next}
			}
			elements, at = append(elements, element), next
		}
		count := len(elements) - first
		if count == 0 {
			first = 0
		}
		e.raw = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(e.raw, uint32(count)), uint32(first))
	}
	e.finishBytes(n, p, e.raw)
	e.encodeNode(n.parts[0], elements)
}

// finish compresses a part's values and NULLs, and completes its header. Runs may follow the values.
func (l *layout) finish(n *node, p *part, raw, nulls, runs []byte, encodings ...format.Encoding) {
	data, h := compress(l.settings.Compressor, raw, int(p.header.Values)), &p.header
	h.Compression = format.Compression{
		Codec: format.NamedCodec, RawSize: int64(len(raw)), CompressedSize: int64(len(data)), Compressor: string(l.settings.Compressor),
	}
	h.DataSize, h.RunsSize, h.Encodings, h.Nulls.Bitmap = int32(len(data)), int32(len(runs)), encodings, l.noNulls
	if len(nulls) > 0 {
		h.Nulls.Bitmap = compress(l.settings.Compressor, nulls, len(nulls))
	}
	if len(runs) > 0 {
		h.Encodings = append(h.Encodings, format.EncodingRuns)
	}
	if n.nested() {
		h.Encodings = append(h.Encodings, format.EncodingIntLengths)
	}
	p.bounds.appendTo(&h.Bounds, n)
	p.data = blobOf(append(data, runs...))
}

// withBit sets a bit that is higher than those set so far, so that the bitmap never ends with a zero byte.
func withBit(bitmap []byte, bit int) []byte {
	for len(bitmap) <= bit/8 {
		bitmap = append(bitmap, 0)
	}
	bitmap[bit/8] |= 1 << (bit % 8)
	return bitmap
}
