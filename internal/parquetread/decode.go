package parquetread

import (
	"bytes"
	"errors"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// read decompresses a page whose values will go into v.
func (c *cursor) read(page *storedPage, v *values) ([]byte, error) {
	buffer := &v.page
	if c.hasWords() || usesDictionary(page) {
		buffer = &c.pages.shared.raw
	}
	err := c.pages.body(page, buffer)
	return *buffer, err
}

func valueEncoding(page *storedPage) format.Encoding {
	if page.Type == format.DataPageV2 {
		return page.DataPageHeaderV2.V.Encoding
	}
	return page.DataPageHeader.V.Encoding
}

func usesDictionary(page *storedPage) bool {
	encoding := valueEncoding(page)
	return encoding == format.RLEDictionary || encoding == format.PlainDictionary //nolint:staticcheck // older writers use it
}

// load decodes a data page and takes it in hand.
func (c *cursor) load(page *storedPage) error {
	raw, err := c.read(page, &c.plain)
	if err != nil {
		return err
	}
	c.decoded++
	c.entries, c.entry, c.value, c.keys = page.entries(), 0, 0, c.keys[:0]
	if raw, err = c.decodeLevels(page, raw, &c.reps, c.rep, true); err != nil {
		return err
	}
	if raw, err = c.decodeLevels(page, raw, &c.defs, c.def, false); err != nil {
		return err
	}
	if !c.agreesWithIndex() {
		return errors.New("a page does not hold the rows that the index says")
	}
	count := c.entries
	if c.def > 0 {
		count = bytes.Count(c.defs, []byte{c.def})
	}
	if count == c.entries {
		c.defs = c.defs[:0]
	}
	if count > 0 && usesDictionary(page) {
		return c.decodeKeys(raw, count)
	}
	return c.plain.decode(c.leaf, valueEncoding(page), raw, count, &c.pages.shared.budget)
}

// decodeLevels reads the repetition or the definition levels off raw.
func (c *cursor) decodeLevels(page *storedPage, raw []byte, levels *[]byte, most byte, repetition bool) (rest []byte, err error) {
	v1, v2 := &page.DataPageHeader.V, &page.DataPageHeaderV2.V
	encoding, size := v1.DefinitionLevelEncoding, v2.DefinitionLevelsByteLength
	if repetition {
		encoding, size = v1.RepetitionLevelEncoding, v2.RepetitionLevelsByteLength
	}
	var runs []byte
	switch {
	case page.Type == format.DataPageV2:
		runs, rest = raw[:size], raw[size:]
	case most == 0:
		rest = raw
	case encoding != format.RLE:
		err = errors.New("its levels are not RLE-encoded")
	default:
		runs, rest, err = cutPrefixed(raw)
	}
	if err != nil || most == 0 {
		return rest, err
	}
	if err := resize(&c.pages.shared.budget, levels, c.entries); err != nil {
		return nil, err
	}
	if err := decodeRuns(*levels, runs, uint(bits.Len8(most))); err != nil {
		return nil, err
	}
	if most&(most+1) != 0 && slices.Max(*levels) > most { // otherwise no level of that width is too great
		return nil, errLevels
	}
	return rest, nil
}

func (c *cursor) agreesWithIndex() bool {
	pages := c.index.Pages
	if len(pages) == 0 {
		return true
	}
	end, rows := c.rows, c.entries
	if c.nextPage < len(pages) {
		end = pages[c.nextPage].FirstRowIndex
	}
	if c.rep > 0 {
		rows = bytes.Count(c.reps, []byte{0})
	}
	return c.nextPage <= len(pages) && end-pages[c.nextPage-1].FirstRowIndex == int64(rows)
}

func (c *cursor) decodeKeys(raw []byte, count int) error {
	if len(raw) == 0 {
		return errShort
	}
	if err := resize(&c.pages.shared.budget, &c.keys, count); err != nil {
		return err
	}
	if err := decodeRuns(c.keys, raw[1:], uint(raw[0])); err != nil {
		return err
	}
	if int64(slices.Max(c.keys)) >= int64(c.dictionarySize) {
		return errors.New("a page refers to a value that its dictionary lacks")
	}
	return nil
}
