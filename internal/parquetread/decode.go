package parquetread

import (
	"bytes"
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// groupEntries is how many entries of a page are decoded at a time.
const groupEntries = 1024

var errIndex = errors.New("a page does not hold the rows that the index says")

// pageDecoder decodes one data page, a group of entries at a time.
type pageDecoder struct {
	node *node
	page body
	// left counts the entries that are yet to be decoded, and rowsLeft the rows that the index says they hold.
	left     int
	rowsLeft int64
	indexed  bool

	repRuns, defRuns runDecoder[byte]
	keyRuns          runDecoder[uint32]
	direct           valueDecoder
	encoding         format.Encoding
	// valuePart is the page's values. They are opened at the first that is not NULL, since writers may leave them out.
	valuePart  extent
	valuesOpen bool

	// These hold the group in hand. reps, defs and keys are what has not been handed out of them.
	repBuffer, defBuffer []byte
	keyBuffer            []uint32
	reps, defs           []byte
	keys                 []uint32
	// groupLeft counts the entries of the group that have not been handed out, and valuesLeft their values.
	groupLeft, valuesLeft int
	plain                 values
}

func (d *pageDecoder) exhausted() bool { return d.left == 0 && d.groupLeft == 0 }

func (d *pageDecoder) drop() { d.left, d.groupLeft = 0, 0 }

// releaseLongValues frees the buffers that grew to hold one long value, to make room for the next page's decompressor.
func (d *pageDecoder) releaseLongValues(memory *budget) {
	for _, buffer := range []*[]byte{&d.direct.in.buffer, &d.direct.rebuilt} {
		if cap(*buffer) > 2*max(d.page.window, maxRebuilt) {
			memory.release(*buffer)
			*buffer, d.direct.in.data, d.plain.data = nil, nil, nil
		}
	}
}

func (d *pageDecoder) usesDictionary() bool {
	return d.encoding == format.RLEDictionary || d.encoding == format.PlainDictionary //nolint:staticcheck // older writers use it
}

// open finds the levels and the values in the page, which has just been read.
func (d *pageDecoder) open(header *format.PageHeader) (err error) {
	in := &d.direct.in
	in.open(&d.page, d.page.whole())
	var reps, defs extent
	var repErr, defErr error
	if v1, v2 := &header.DataPageHeader.V, &header.DataPageHeaderV2.V; header.Type == format.DataPageV2 {
		d.encoding, d.left = v2.Encoding, int(v2.NumValues)
		reps, repErr = in.skip(int64(v2.RepetitionLevelsByteLength))
		defs, defErr = in.skip(int64(v2.DefinitionLevelsByteLength))
	} else {
		d.encoding, d.left = v1.Encoding, int(v1.NumValues)
		reps, repErr = skipLevels(in, d.node.rep, v1.RepetitionLevelEncoding)
		defs, defErr = skipLevels(in, d.node.def, v1.DefinitionLevelEncoding)
	}
	d.repRuns.open(&d.page, reps, uint(bits.Len8(d.node.rep)))
	d.defRuns.open(&d.page, defs, uint(bits.Len8(d.node.def)))
	d.valuePart, d.valuesOpen, d.groupLeft = in.unread(), false, 0
	if d.indexed && d.node.rep == 0 && d.rowsLeft != int64(d.left) {
		err = errIndex
	}
	return cmp.Or(repErr, defErr, err)
}

// skipLevels steps over one kind of levels in a page of version 1, and returns their place.
func skipLevels(in *input, highest byte, encoding format.Encoding) (extent, error) {
	switch {
	case highest == 0:
		return extent{}, nil
	case encoding != format.RLE:
		return extent{}, errors.New("its levels are not RLE-encoded")
	}
	return in.skipPrefixed()
}

// next replaces e with at least one more entry. It hands out less than a group if the values are long.
func (d *pageDecoder) next(e *entries, dict *dictionary) (err error) {
	if d.groupLeft == 0 {
		if err := d.startGroup(dict.size); err != nil {
			return err
		}
	}
	*e = entries{reps: d.reps, defs: d.defs, values: &d.plain, count: d.groupLeft}
	read := d.valuesLeft
	switch {
	case read == 0:
	case !d.usesDictionary():
		if read, err = d.direct.read(&d.plain, d.valuesLeft); err == nil && d.left == 0 && read == d.valuesLeft {
			err = d.direct.finish()
		}
	case dict.inScratch():
		read, err = dict.gather(d.node, d.keys, &d.direct, &d.plain)
		d.keys = d.keys[read:]
	default:
		e.values, e.keys = &dict.values, d.keys
	}
	if read < d.valuesLeft {
		e.count = d.entriesBefore(read)
	}
	d.reps, d.defs = d.reps[min(e.count, len(d.reps)):], d.defs[min(e.count, len(d.defs)):]
	d.groupLeft, d.valuesLeft = d.groupLeft-e.count, d.valuesLeft-read
	return err
}

// entriesBefore returns how many entries come before a value.
func (d *pageDecoder) entriesBefore(value int) int {
	for i, level := range d.defs {
		if level == d.node.def {
			if value--; value < 0 {
				return i
			}
		}
	}
	return value // there are no levels, so every entry is a value
}

// startGroup decodes the levels of the next group, and its keys if it has any.
func (d *pageDecoder) startGroup(dictionarySize int) (err error) {
	count := min(d.left, groupEntries)
	d.left, d.groupLeft, d.valuesLeft = d.left-count, count, count
	if d.reps, err = d.readLevels(&d.repRuns, &d.repBuffer, d.node.rep); err != nil {
		return err
	}
	if d.defs, err = d.readLevels(&d.defRuns, &d.defBuffer, d.node.def); err != nil {
		return err
	}
	if d.indexed && d.node.rep > 0 {
		if d.rowsLeft -= int64(bytes.Count(d.reps, []byte{0})); d.rowsLeft < 0 || d.left == 0 && d.rowsLeft > 0 {
			return errIndex
		}
	}
	if d.node.def > 0 {
		d.valuesLeft = bytes.Count(d.defs, []byte{d.node.def})
	}
	if d.valuesLeft == count {
		d.defs = nil
	}
	if d.valuesLeft > 0 && !d.valuesOpen {
		d.valuesOpen, err = true, d.openValues()
	}
	switch {
	case err != nil || !d.valuesOpen:
		return err
	case d.usesDictionary():
		return d.readKeys(dictionarySize)
	case d.left == 0 && d.valuesLeft == 0:
		return d.direct.finish()
	}
	return nil
}

func (d *pageDecoder) readLevels(runs *runDecoder[byte], buffer *[]byte, highest byte) ([]byte, error) {
	if highest == 0 {
		return nil, nil
	}
	if err := resize(d.page.memory, buffer, d.groupLeft); err != nil {
		return nil, err
	}
	if err := runs.read(*buffer); err != nil {
		return nil, err
	}
	if widthAllowsHigher := highest&(highest+1) != 0; widthAllowsHigher && slices.Max(*buffer) > highest {
		return nil, errLevels
	}
	return *buffer, nil
}

func (d *pageDecoder) openValues() error {
	if !d.usesDictionary() {
		return d.direct.open(d.node, d.encoding, &d.page, d.valuePart)
	}
	d.keyRuns.open(&d.page, d.valuePart, 0)
	width, err := d.keyRuns.in.next(1)
	if err == nil {
		d.keyRuns.width = uint(width[0])
	}
	return err
}

func (d *pageDecoder) readKeys(dictionarySize int) error {
	if err := resize(d.page.memory, &d.keyBuffer, d.valuesLeft); err != nil {
		return err
	}
	d.keys = d.keyBuffer
	if err := d.keyRuns.read(d.keys); err != nil {
		return err
	}
	if len(d.keys) > 0 && int64(slices.Max(d.keys)) >= int64(dictionarySize) {
		return errors.New("a page refers to a value that its dictionary lacks")
	}
	return nil
}
