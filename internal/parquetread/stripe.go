package parquetread

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/carbonload/carbonload/pkg/row"
)

// Rows without complex columns are made a stripe at a time. Each column packs its values into cells of one size,
// in a loop whose look-ups in a dictionary do not wait for one another. The cells are then joined row by row,
// with no call and no branch on a value's type or length.

const (
	// stripeCells stay in the processor's first cache.
	stripeCells = 768
	// leastStripeRows is the fewest for which a stripe pays, and so decides how many cells a wide row takes.
	leastStripeRows = 16
	// stripeShare is the part of the free memory, as a divisor, that the cells may take.
	stripeShare = 32
	// longestStriped keeps a row short enough to be charged for once it is whole.
	longestStriped = 1 << 10

	cellSize = 32
	// longValue, which no short value starts with, marks a cell that holds only the place of its value.
	longValue = 0xff
)

// cell starts with a packed value. Its first byte is then its size, or 0 for NULL.
type cell [cellSize]byte

// prepareStripes leaves s.cells empty if rows must be made one by one.
func (s *scan) prepareStripes() error {
	columns := s.reader.columns
	count := max(stripeCells/max(len(columns), 1), leastStripeRows) * len(columns)
	if s.cells != nil || int64(count)*cellSize > s.shared.memory.free()/stripeShare ||
		slices.ContainsFunc(columns, func(f *field) bool { return f.constant == nil && f.kind.Complex() || len(f.constant) > cellSize }) {
		return nil
	}
	if err := resize(&s.shared.memory, &s.cells, count); err != nil {
		return err
	}
	for i := range s.cells {
		copy(s.cells[i][:], columns[i%len(columns)].constant)
	}
	return nil
}

// appendRows appends at least one row, and at most so many. It stops once the batch is full.
func (s *scan) appendRows(most int) (err error) {
	if len(s.cells) == 0 {
		return s.appendRow()
	}
	width := len(s.reader.columns)
	count := min(most, len(s.cells)/width)
	for _, c := range s.cursors {
		if err := c.ready(); err != nil {
			return c.leaf.explain(err)
		}
		count = min(count, c.held.count-c.entry)
	}
	for i, column := range s.reader.columns {
		if column.constant == nil && !s.cursors[column.firstLeaf].fill(s.cells[i:], width, count) {
			for ; count > 0 && len(s.batch.Data) < batchSize && err == nil; count-- {
				err = s.appendRow()
			}
			return err
		}
	}
	count, err = s.joinCells(s.cells[:count*width], width)
	for _, c := range s.cursors {
		c.skipHeld(count)
	}
	return err
}

// joinCells returns how many rows it has appended.
func (s *scan) joinCells(cells []cell, width int) (rows int, err error) {
	data, ends := s.batch.Data, s.batch.Ends
	for ; len(cells) > 0 && len(data) < batchSize && err == nil; cells, rows = cells[width:], rows+1 {
		data = slices.Grow(data, width*cellSize)
		at, room := len(data), data[:cap(data)]
		for i := range cells[:width] {
			from := &cells[i]
			if from[0] == longValue {
				values := s.cursors[s.reader.columns[i].firstLeaf].held.values
				data = row.AppendBytes(room[:at], values.bytes(int(binary.LittleEndian.Uint32(from[1:]))))
				data = slices.Grow(data, (width-i)*cellSize)
				at, room = len(data), data[:cap(data)]
				continue
			}
			copyCell((*cell)(room[at:]), from)
			at += max(int(from[0]), 1)
		}
		if data, ends = room[:at], append(ends, uint32(at)); cap(data) > s.rowMemory {
			err = s.chargeRows(data)
		}
	}
	s.batch.Data, s.batch.Ends = data, ends
	return rows, err
}

// copyCell goes by halves, each of which is one instruction.
func copyCell(to, from *cell) {
	const half = cellSize / 2
	*(*[half]byte)(to[:half]) = [half]byte(from[:half])
	*(*[half]byte)(to[half:]) = [half]byte(from[half:])
}

// fill packs the next entries, which are in hand, into every width'th cell. It does not step over them.
// It reports false if one has a fault or is too long.
func (c *cursor) fill(cells []cell, width, count int) bool {
	converter, v, keys, next := &c.leaf.converter, c.held.values, c.held.keys, c.value
	var defs []byte
	if len(c.held.defs) > 0 {
		defs = c.held.defs[c.entry:]
	}
	for entry := range count {
		to := &cells[entry*width]
		if defs != nil && defs[entry] != c.def {
			to[0] = 0
			continue
		}
		i := next
		if next++; len(keys) > 0 {
			i = int(keys[i])
		}
		switch converter.method {
		case asInteger:
			word := v.words[i]
			if word < converter.least || word > converter.most {
				return false
			}
			to[0] = byte(bits.Len64(uint64(word^word>>63))>>3 + 2) // as in row.AppendInt
			binary.LittleEndian.PutUint64(to[1:], uint64(word))
		case asBytes:
			start := int(v.offsets[i] + v.gap)
			switch size := int(v.offsets[i+1]) - start; {
			case size > longestStriped:
				return false
			case size >= cellSize:
				to[0] = longValue
				binary.LittleEndian.PutUint32(to[1:], uint32(i))
			case start > 0 && start-1+cellSize <= len(v.data):
				copyCell(to, (*cell)(v.data[start-1:]))
				to[0] = byte(size + 1)
			default:
				to[0] = byte(copy(to[1:], v.bytes(i)) + 1)
			}
		default: // The other methods make numbers, all of which fit.
			packed, fault := converter.pack(to[:0], v, i)
			if fault != nil {
				return false
			}
			if &packed[0] != &to[0] { // It needed more room on the way.
				copy(to[:], packed)
			}
		}
	}
	return true
}

// skipHeld steps over entries that are in hand.
func (c *cursor) skipHeld(count int) {
	if len(c.held.defs) == 0 {
		c.entry, c.value = c.entry+count, c.value+count
		return
	}
	for range count {
		c.skip()
	}
}
