package blockwriter

import (
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/codec"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/spill"
)

// A page that is too large to load is read in windows of at most these sizes.
const (
	windowEntries = 1 << 16
	windowBytes   = 1 << 20
)

// windows reads a leaf's values a few at a time.
type windows struct {
	encoder      *encoder // lends its buffers and its compressor
	physical     format.Type
	numberReader *spill.Reader[int64]
	lengthReader *spill.Reader[int32]
	dataReader   *spill.Reader[byte]
	// pending holds the lengths that were read ahead of their data.
	pending []int32
}

func (e *encoder) windows(t format.Type, l *leafPage) *windows {
	if encode.IsBytes(t) {
		e.data = encode.Resize(e.data, windowBytes+encode.Padding)
	}
	return &windows{encoder: e, physical: t, numberReader: l.numbers.Reader(), lengthReader: l.lengths.Reader(), dataReader: l.data.Reader()}
}

// next returns the next values. If the very next is longer than a window, it returns
// only that length, and the caller must read the value from dataReader.
func (w *windows) next() (v encode.Values, long int, err error) {
	v.Type = w.physical
	if !encode.IsBytes(v.Type) {
		v.Numbers, err = w.numberReader.Next(&w.encoder.numbers, windowEntries)
		return v, 0, err
	}
	if len(w.pending) == 0 {
		if w.pending, err = w.lengthReader.Next(&w.encoder.lengths, windowEntries); err != nil {
			return v, 0, err
		}
	}
	n, size := 0, 0
	for n < len(w.pending) && size+int(w.pending[n]) <= windowBytes {
		n, size = n+1, size+int(w.pending[n])
	}
	if n == 0 {
		long, w.pending = int(w.pending[0]), w.pending[1:]
		return v, long, nil
	}
	v.Lengths, w.pending = w.pending[:n], w.pending[n:]
	v.Data, err = w.dataReader.Next(&w.encoder.data, size)
	return v, 0, err
}

// streamPlain compresses a page of any size in PLAIN, and holds only a window of it.
func (e *encoder) streamPlain(p *dataPage, leaf *node, l *leafPage) error {
	p.encoding = format.Plain
	sections := []levelSection{{levels: &l.reps, highest: leaf.rep}, {levels: &l.defs, highest: leaf.def}}
	if leaf.rep == 0 {
		sections = sections[1:]
	}
	// Sizes come before what they measure, so the levels are encoded twice.
	size := encode.PlainSize(leaf.physical, l.values(), l.data.Len())
	for i := range sections {
		if err := e.streamLevels(io.Discard, &sections[i]); err != nil {
			return err
		}
		size += 4 + sections[i].size
	}
	if err := e.store.start(size, codec.Quick); err != nil {
		return err
	}
	for _, section := range sections {
		if err := binary.Write(e.store.compressor, binary.LittleEndian, uint32(section.size)); err != nil {
			return err
		}
		if err := e.streamLevels(e.store.compressor, &section); err != nil {
			return err
		}
	}
	return e.windows(leaf.physical, l).streamValues(&p.stats, l.values())
}

// levelSection is the repetition or the definition levels of a page.
type levelSection struct {
	levels  *spill.Vector[byte]
	highest byte
	size    int64
}

// streamLevels writes a section and sets its size.
func (e *encoder) streamLevels(dst io.Writer, section *levelSection) error {
	section.size = 0
	for reader := section.levels.Reader(); reader.Left() > 0; {
		levels, err := reader.Next(&e.levels, windowEntries)
		if err != nil {
			return err
		}
		e.body = e.appendHybrid(e.body[:0], levels, section.highest)
		section.size += int64(len(e.body))
		if _, err := dst.Write(e.body); err != nil {
			return err
		}
	}
	return nil
}

func (w *windows) streamValues(s *stats, count int) error {
	for count > 0 {
		v, long, err := w.next()
		if err != nil {
			return err
		}
		if long > 0 {
			count--
			err = w.streamLongValue(s, long)
		} else {
			count -= v.Len()
			s.merge(v.Type, statsOf(v))
			w.encoder.body = encode.AppendPlain(w.encoder.body[:0], v)
			_, err = w.encoder.store.compressor.Write(w.encoder.body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *windows) streamLongValue(s *stats, length int) error {
	if err := binary.Write(w.encoder.store.compressor, binary.LittleEndian, uint32(length)); err != nil {
		return err
	}
	for done := 0; done < length; done += windowBytes {
		part, err := w.dataReader.Next(&w.encoder.data, min(windowBytes, length-done))
		if err != nil {
			return err
		}
		if done == 0 {
			s.merge(w.physical, stats{min: boundOf(part), max: boundOf(part)})
		}
		if _, err := w.encoder.store.compressor.Write(part); err != nil {
			return err
		}
	}
	return nil
}
