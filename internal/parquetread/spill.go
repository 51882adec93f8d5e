package parquetread

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/carbonload/carbonload/pkg/row"
)

// When the leaves do not fit in memory together, a scratch file takes the entries of each in turn.
// A leaf that is a column has a packed value for each row. A nested one has, for each entry, its
// repetition level and its definition level, and then its packed value if it has one.
//
// No packed value starts with faultMark, a zero written in two bytes. It stands
// for a fault, whose value and reason follow as strings.
const faultMark = "\x80\x00"

const (
	// spilledPages is how many pages of a leaf go to the scratch file at a time. Values take their full
	// size there, so a whole blocklet could take any multiple of what it does in the Parquet file.
	spilledPages = 8
	// minSpillWindow is the least that is read of a spilled leaf at a time.
	minSpillWindow = 64
)

// readLeafByLeaf copies one leaf at a time to a scratch file, and makes rows from there.
func (s *scan) readLeafByLeaf(ctx context.Context, part *blockletPart) error {
	rounds, err := s.spillRounds(part)
	if err != nil {
		return err
	}
	file := newScratchFile(s.reader.options.Scratch)
	defer file.close()
	for _, rows := range rounds {
		round := *part
		if round.ranges = clip(part.ranges, rows, 0); len(round.ranges) == 0 {
			continue
		}
		file.reset()
		if err := s.readRound(ctx, &round, file); err != nil {
			return err
		}
	}
	return nil
}

// spillRounds cuts a blocklet into the rows that are spilled together, by the pages of the leaf with the
// shortest index. A leaf without an index can only be read from its start, so then there is one round.
func (s *scan) spillRounds(part *blockletPart) ([]Range, error) {
	rounds := []Range{{End: part.rows.Len()}}
	if len(part.chunks) == 0 {
		return rounds, nil
	}
	guide := slices.MinFunc(part.chunks, func(a, b *chunk) int { return int(a.OffsetIndexLength) - int(b.OffsetIndexLength) })
	s.release()
	indexes, err := s.reader.file.offsetIndexes(part.blocklet, []*chunk{guide}, &s.shared.memory)
	if err != nil {
		return nil, err
	}
	for i := spilledPages; i < len(indexes[0].Pages); i += spilledPages {
		start := indexes[0].Pages[i].FirstRowIndex
		rounds[len(rounds)-1].End = start
		rounds = append(rounds, Range{start, part.rows.Len()})
	}
	return rounds, nil
}

func (s *scan) readRound(ctx context.Context, part *blockletPart, file *scratchFile) error {
	leaves := s.reader.leaves
	starts := make([]int64, len(leaves)+1)
	for i := range leaves {
		s.release()
		if err := s.spillLeaf(ctx, part, i, file); err != nil {
			return err
		}
		starts[i+1] = file.size
	}
	s.release()
	if err := s.shared.memory.take(int64(len(leaves)) * (sizeOf[cursor]() + sizeOf[spilledLeaf]())); err != nil {
		return err
	}
	window := min(max(s.shared.readAhead()/int64(max(len(leaves), 1)), minSpillWindow), batchSize, s.reader.tuning.maxWindow)
	s.started = s.cursors
	spilled := &body{file: file, window: int(window), memory: &s.shared.memory}
	for i, l := range leaves {
		s.cursors[i] = &cursor{leaf: l, def: l.node.def, spilled: new(spilledLeaf)}
		s.cursors[i].spilled.in.open(spilled, extent{starts[i], starts[i+1]})
	}
	for _, rows := range part.ranges {
		if err := s.emitRows(ctx, part, rows); err != nil {
			return err
		}
	}
	return nil
}

// spillLeaf writes the wanted entries of a leaf.
func (s *scan) spillLeaf(ctx context.Context, part *blockletPart, leaf int, file *scratchFile) error {
	if err := s.startLeaves(part, leaf, leaf+1); err != nil {
		return err
	}
	c := s.cursors[leaf]
	var at int64
	for _, rows := range part.ranges {
		if err := c.seek(at, rows.Start); err != nil {
			return c.leaf.explain(err)
		}
		if err := s.spillRows(ctx, c, rows.Len(), file); err != nil {
			return c.leaf.explain(err)
		}
		at = rows.End
	}
	return nil
}

func (s *scan) spillRows(ctx context.Context, c *cursor, rows int64, file *scratchFile) error {
	data := s.batch.Data[:0]
	for rows > 0 {
		err := c.ready()
		if err != nil {
			return err
		}
		data = appendEntry(data, c)
		var rep byte
		if c.leaf.node.rep > 0 {
			if rep, err = c.nextRep(); err != nil {
				return err
			}
		}
		if rep == 0 {
			rows--
		}
		if len(data) < batchSize && rows > 0 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return passOn{err}
		}
		if err := s.chargeRows(data); err != nil {
			return err
		}
		if _, err := file.Write(data); err != nil {
			return err
		}
		data = data[:0]
	}
	s.batch.Data = data
	return nil
}

// appendEntry appends the entry in hand in the form of the scratch file, and steps over it.
func appendEntry(dst []byte, c *cursor) []byte {
	if c.leaf.nested {
		if dst = append(dst, c.rep(), c.level()); c.level() != c.def {
			c.skip()
			return dst
		}
	}
	dst, fault := c.take(dst)
	if fault != nil {
		dst = row.AppendBytes(row.AppendBytes(append(dst, faultMark...), []byte(fault.Value)), []byte(fault.Reason))
	}
	return dst
}

// spilledLeaf reads the entries of a leaf back from the scratch file. It never holds a value longer than its window.
type spilledLeaf struct {
	in     input
	levels [2]byte
}

func (l *spilledLeaf) exhausted() bool { return l.in.unread().len() == 0 }

// next replaces e with the levels of the next entry. A leaf that is not nested has none.
func (l *spilledLeaf) next(e *entries, nested bool) error {
	if !nested {
		e.count = math.MaxInt
		return nil
	}
	e.count, e.reps, e.defs = 1, l.levels[:1], l.levels[1:]
	return l.in.read(l.levels[:])
}

// takeSpilled is take for a cursor that reads from the scratch file.
func (c *cursor) takeSpilled(dst []byte) ([]byte, *Fault, error) {
	level, in := c.level(), &c.spilled.in
	if c.entry++; level != c.def {
		return append(dst, null...), nil, nil
	}
	if err := in.need(min(int64(len(faultMark)), in.unread().len())); err != nil {
		return dst, nil, err
	}
	if len(in.data) < len(faultMark) || string(in.data[:len(faultMark)]) != faultMark {
		dst, err := copyValue(dst, in)
		return dst, nil, err
	}
	in.data = in.data[len(faultMark):]
	texts, err := copyValue(nil, in)
	if err == nil {
		texts, err = copyValue(texts, in)
	}
	if err != nil {
		return dst, nil, err
	}
	value, rest := row.Next(texts)
	reason, _ := row.Next(rest)
	return dst, &Fault{Value: string(value), Reason: string(reason)}, nil
}

func copyValue(dst []byte, in *input) ([]byte, error) {
	header, err := in.uvarint()
	if dst = binary.AppendUvarint(dst, header); err != nil || header <= 1 {
		return dst, err
	}
	start, size := len(dst), int(header-1)
	dst = slices.Grow(dst, size)[:start+size]
	return dst, in.read(dst[start:])
}
