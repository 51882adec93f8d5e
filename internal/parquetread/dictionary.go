package parquetread

import (
	"bufio"
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
)

// dictionary is the dictionary of a chunk. In memory it is decoded whole. In scratch it stays as it is stored,
// followed by the offset of each value if they differ in length, and a value is read each time that it is used.
type dictionary struct {
	size   int
	page   body
	values values
	// offsets is where the offsets start in the scratch file.
	offsets int64
	// gathered holds values that were read from scratch, one after another.
	gathered body
}

// offsetSize is the size of an offset in a dictionary, in memory or in scratch.
const offsetSize = 4

func (d *dictionary) inScratch() bool { return d.page.file != nil }

// decodedSize returns the memory that a dictionary of count values takes beside its page.
func decodedSize(n *node, count int) int64 {
	if n.hasWords() {
		return int64(count) * sizeOf[int64]()
	}
	return int64(count) * offsetSize
}

// index makes the page, which has just been read, ready for looking up its count values.
func (d *dictionary) index(n *node, count int, decoder *valueDecoder) error {
	d.size, d.offsets = count, d.page.whole().end
	switch {
	case int64(count)*int64(n.size) > d.offsets:
		return errShort
	case count == 0, d.inScratch() && n.size > 0:
		return nil
	case d.inScratch():
		return d.appendOffsets()
	}
	read, err := decoder.readPlain(n, &d.page, &d.values, count)
	if err == nil && read < count {
		return errShort
	}
	if n.hasWords() { // they do not alias the page
		d.page.memory.release(d.page.data)
		d.page.data, decoder.in.data = nil, nil
	}
	return err
}

func (d *valueDecoder) readPlain(n *node, b *body, v *values, count int) (int, error) {
	if err := d.open(n, format.Plain, b, b.whole()); err != nil {
		return 0, err
	}
	return d.read(v, count)
}

func (d *dictionary) appendOffsets() error {
	var in input
	in.open(&d.page, d.page.whole())
	out := bufio.NewWriter(d.page.file)
	for i := 0; ; i++ {
		if _, err := out.Write(binary.LittleEndian.AppendUint32(out.AvailableBuffer(), uint32(in.unread().start))); err != nil {
			return err
		}
		if i == d.size {
			d.page.memory.release(in.buffer)
			return out.Flush()
		}
		if _, err := in.skipPrefixed(); err != nil {
			return err
		}
	}
}

// gather reads into v the values of the first keys, at least one, from a dictionary in scratch.
func (d *dictionary) gather(n *node, keys []uint32, decoder *valueDecoder, v *values) (count int, err error) {
	d.gathered.data, d.gathered.memory = d.gathered.data[:0], d.page.memory
	for _, key := range keys {
		place, err := d.find(n, key)
		if err != nil {
			return 0, err
		}
		if count > 0 && int64(len(d.gathered.data))+place.len() > maxRebuilt {
			break
		}
		value, err := extend(d.page.memory, &d.gathered.data, int(place.len()))
		if err != nil {
			return 0, err
		}
		if err := d.page.file.readAt(value, place.start); err != nil {
			return 0, err
		}
		count++
	}
	return decoder.readPlain(n, &d.gathered, v, count)
}

// find returns the place of a value in the scratch file.
func (d *dictionary) find(n *node, key uint32) (extent, error) {
	if n.size > 0 {
		return extentOf(int64(key)*int64(n.size), int64(n.size)), nil
	}
	var pair [2 * offsetSize]byte
	err := d.page.file.readAt(pair[:], d.offsets+int64(key)*offsetSize)
	return extent{int64(binary.LittleEndian.Uint32(pair[:])), int64(binary.LittleEndian.Uint32(pair[offsetSize:]))}, err
}
