package parquetread

import (
	"encoding/binary"
	"slices"

	"github.com/carbonload/carbonload/pkg/schema"
)

// appendColumn appends the next row's value of a column. After a fault, the value is NULL and s.fault is set.
func (s *scan) appendColumn(dst []byte, f *field) ([]byte, error) {
	start := len(dst)
	if f.kind.Complex() {
		if err := s.checkRowStart(f); err != nil {
			return dst, err
		}
	}
	dst, err := s.appendValue(dst, f)
	if s.fault != nil {
		dst = append(dst[:start], null...)
	}
	return dst, err
}

// checkRowStart finds leaves that are out of step with one another.
func (s *scan) checkRowStart(f *field) error {
	for _, c := range s.cursors[f.firstLeaf:f.endLeaf] {
		if err := c.ready(); err != nil {
			return c.leaf.explain(err)
		}
		if c.rep() != 0 {
			return c.leaf.explain(errLevels)
		}
	}
	return nil
}

func (s *scan) appendValue(dst []byte, f *field) (_ []byte, err error) {
	if f.constant != nil {
		return append(dst, f.constant...), nil
	}
	c := s.cursors[f.firstLeaf]
	if err := c.ready(); err != nil {
		return dst, c.leaf.explain(err)
	}
	if f.kind.Complex() {
		return s.appendComplex(dst, f, c)
	}
	var fault *Fault
	if c.chunk != nil {
		dst, fault = c.take(dst)
	} else if dst, fault, err = c.takeSpilled(dst); err != nil {
		return dst, c.leaf.explain(err)
	}
	if fault != nil && s.fault == nil {
		s.fault = fault
	}
	return dst, nil
}

// appendComplex rebuilds a nested value. Its first leaf tells its shape, which the others share.
func (s *scan) appendComplex(dst []byte, f *field, first *cursor) (_ []byte, err error) {
	switch level := first.level(); {
	case level < f.def:
		return append(dst, null...), s.skipEntry(f)
	case level < f.itemDef:
		return append(dst, 1), s.skipEntry(f) // an empty payload
	}
	start := len(dst)
	dst = append(dst, 0)
	for {
		for _, child := range f.children {
			if dst, err = s.appendValue(dst, child); err != nil {
				return dst, err
			}
		}
		if f.kind == schema.Struct {
			return closeValue(dst, start), nil
		}
		rep, err := first.nextRep()
		if err != nil || rep < f.itemRep {
			return closeValue(dst, start), first.leaf.explain(err)
		}
		if cap(dst) > s.rowMemory {
			if err := s.chargeRows(dst); err != nil {
				return dst, err
			}
		}
	}
}

// skipEntry steps over the one entry that a NULL or an empty list leaves in each leaf below it.
func (s *scan) skipEntry(f *field) error {
	for _, c := range s.cursors[f.firstLeaf:f.endLeaf] {
		if err := c.ready(); err != nil {
			return c.leaf.explain(err)
		}
		if c.level() == c.def {
			return c.leaf.explain(errLevels)
		}
		c.skip()
	}
	return nil
}

// closeValue writes the length of the value for which one byte was left at start.
func closeValue(dst []byte, start int) []byte {
	var buffer [binary.MaxVarintLen64]byte
	length := binary.AppendUvarint(buffer[:0], uint64(len(dst)-start))
	return slices.Replace(dst, start, start+1, length...)
}
