package reader

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/carbonload/carbonload/internal/carbon/format"
)

// leaf reads the pages of one column of the file, one at a time. The counts and places of an ARRAY or a MAP are a leaf too.
type leaf struct {
	node format.Node
	// nested says that the column is part of another, and repeated that it is within an ARRAY or a MAP.
	nested, repeated bool

	// chunk and dictionary belong to the blocklet.
	chunk      format.Chunk
	dictionary dictionary

	// The rest belongs to the page.
	form
	stored values
	count  int
	nulls  []byte
	// places, unless it is empty, holds the stored value of each row.
	places, spare []uint16
}

// form is how a page's values are stored.
type form struct {
	// width is the size of a value. If it is 0, each value follows a length of lengthSize bytes.
	width, lengthSize int
	// keyed says that the values are keys of the dictionary, and numeric that they are numbers as the numbering says.
	keyed, numeric bool
	numbering
}

// values are byte strings, end to end.
type values struct {
	data []byte
	// starts, for those of varying size, has the offset of each one's length, and then the end.
	starts []uint32
}

// split finds the values, each of which follows its length, and counts them.
func (v *values) split(memory *budget, lengthSize int) (count int, err error) {
	next := func(at int) int {
		switch {
		case at+lengthSize > len(v.data):
			return len(v.data) + 1
		case lengthSize == 2:
			return at + 2 + int(binary.BigEndian.Uint16(v.data[at:]))
		}
		return at + 4 + int(binary.BigEndian.Uint32(v.data[at:]))
	}
	at := 0
	for ; at < len(v.data); at = next(at) {
		count++
	}
	if at != len(v.data) {
		return 0, errors.New("a value reaches past the end")
	}
	if err := resize(memory, &v.starts, count+1, 4); err != nil {
		return 0, err
	}
	at = 0
	for i := range v.starts {
		v.starts[i], at = uint32(at), next(at)
	}
	return count, nil
}

const keyWidth = 3

// formOf finds how a page is stored, and refuses what does not suit the column's type.
func (l *leaf) formOf(page *format.Page) (f form, err error) {
	kind := l.node.Type
	text := kind == format.TypeString || kind == format.TypeLongString || kind == format.TypeBinary
	if slices.Contains(l.node.Encodings, format.EncodingDictionary) && kind != format.TypeDate {
		return f, unsupported("column %.80q has a global or direct dictionary of CarbonData 1, which is not read", l.node.Name)
	}
	switch {
	case len(l.node.Parts) > 0:
		return form{width: 8}, nil
	case l.chunk.Dictionary != nil && text:
		return form{width: keyWidth, keyed: true}, nil
	case l.nested && (text || kind == format.TypeDate || kind == format.TypeDecimal):
		if slices.Contains(page.Encodings, format.EncodingIntLengths) {
			return form{lengthSize: 4}, nil
		}
		return form{lengthSize: 2}, nil
	case kind == format.TypeString:
		return form{lengthSize: 2}, nil
	case text:
		return form{lengthSize: 4}, nil
	case kind == format.TypeDate:
		return form{width: 4}, nil
	case len(page.Meta) == 0 || len(page.Encodings) == 0:
		return f, unsupported("column %.80q has an encoding from before CarbonData 1.5, which is not read", l.node.Name)
	}
	f.numeric = true
	f.numbering, f.width, err = numberingOf(l.node, page)
	return f, err
}

// load decodes a page of so many rows.
func (l *leaf) load(memory *budget, page *format.Page, stored []byte, rows int) (err error) {
	codec, err := codecOf(page.Compression)
	if err != nil {
		return err
	}
	if l.form, err = l.formOf(page); err != nil {
		return err
	}
	data, rowIDs, runs, err := partsOf(page, stored)
	if err != nil {
		return err
	}
	most := anySize
	if l.width > 0 && !l.repeated {
		most = rows * l.width
	}
	if err := codec.inflate(memory, &l.stored.data, data, most); err != nil {
		return err
	}
	if l.width == 0 {
		l.count, err = l.stored.split(memory, l.lengthSize)
	} else if l.count = len(l.stored.data) / l.width; len(l.stored.data)%l.width != 0 {
		err = errors.New("its last value is cut short")
	}
	if err == nil {
		err = l.placeRows(memory, rowIDs, runs, rows)
	}
	if err != nil {
		return err
	}
	if l.count != rows && !l.repeated {
		return fmt.Errorf("it has %d values for %d rows", l.count, rows)
	}
	if l.nulls = l.nulls[:0]; len(page.Nulls.Bitmap) == 0 || !l.numeric {
		return nil
	}
	return codec.inflate(memory, &l.nulls, page.Nulls.Bitmap, l.count/8+8)
}

func partsOf(page *format.Page, stored []byte) (data, rowIDs, runs []byte, err error) {
	take := func(size int32, present bool) (part []byte) {
		if size < 0 || present && int(size) > len(stored) {
			err = errors.New("its parts do not fit its size")
		} else if present {
			part, stored = stored[:size], stored[size:]
		}
		return part
	}
	data = take(page.DataSize, true)
	rowIDs = take(page.RowIDsSize, slices.Contains(page.Encodings, format.EncodingRowIDs))
	runs = take(page.RunsSize, slices.Contains(page.Encodings, format.EncodingRuns))
	return data, rowIDs, runs, err
}

// unplaced is more than a page has rows.
const unplaced = 0xffff

var errRowIDs = errors.New("its row ids do not give each row once")

// placeRows sets places. Runs repeat stored values, and row ids then undo the sorting of an inverted index.
func (l *leaf) placeRows(memory *budget, rowIDs, runs []byte, rows int) error {
	if l.places = l.places[:0]; len(rowIDs) == 0 && len(runs) == 0 {
		return nil
	}
	if err := errors.Join(resize(memory, &l.places, rows, 2), resize(memory, &l.spare, rows, 2)); err != nil {
		return err
	}
	if len(runs) > 0 && len(runs) != 4*l.count || l.count > rows {
		return errors.New("its runs do not match its values")
	}
	expanded := l.spare[:0]
	for stored := range l.count {
		repeats := 1
		if len(runs) > 0 {
			repeats = int(binary.BigEndian.Uint16(runs[4*stored+2:]))
		}
		for range min(repeats, rows-len(expanded)) {
			expanded = append(expanded, uint16(stored))
		}
		l.count += repeats - 1
	}
	if l.count != rows {
		return fmt.Errorf("it has %d values for %d rows", l.count, rows)
	}
	if len(rowIDs) == 0 {
		l.places, l.spare = expanded, l.places
		return nil
	}
	return unsort(l.places, expanded, rowIDs)
}

// unsort gives each of the sorted values to its row. The rows are a list, and then the places in it at which two entries stand for a range.
func unsort(places, sorted []uint16, rowIDs []byte) error {
	if len(rowIDs) < 4 || len(rowIDs)%2 != 0 {
		return errRowIDs
	}
	size := int(binary.BigEndian.Uint32(rowIDs))
	if size > len(rowIDs)-4 || size%2 != 0 {
		return errRowIDs
	}
	list, ranges := rowIDs[4:4+size], rowIDs[4+size:]
	for i := range places {
		places[i] = unplaced
	}
	for at := 0; at < len(list); at += 2 {
		first := int(binary.BigEndian.Uint16(list[at:]))
		last := first
		if len(ranges) > 0 && 2*int(binary.BigEndian.Uint16(ranges)) == at && at+2 < len(list) {
			at, ranges = at+2, ranges[2:]
			last = int(binary.BigEndian.Uint16(list[at:]))
		}
		for row := first; row <= last; row++ {
			if row >= len(places) || places[row] != unplaced {
				return errRowIDs
			}
			places[row], sorted = sorted[0], sorted[1:]
		}
	}
	if len(sorted) > 0 {
		return errRowIDs
	}
	return nil
}

// at returns the stored bytes of a value, or false for a number that is NULL.
func (l *leaf) at(i int) ([]byte, bool) {
	if i>>3 < len(l.nulls) && l.nulls[i>>3]&(1<<(i&7)) != 0 {
		return nil, false
	}
	if len(l.places) > 0 {
		i = int(l.places[i])
	}
	if l.width > 0 {
		return l.stored.data[i*l.width : (i+1)*l.width], true
	}
	return l.stored.data[int(l.stored.starts[i])+l.lengthSize : l.stored.starts[i+1]], true
}
