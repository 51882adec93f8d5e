package reader

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/carbonload/carbonload/internal/carbon/format"
)

// deletions has a bitmap of the deleted rows of each page that has some.
type deletions map[Position][]byte

// pageDelta is what a delete delta says of one page.
type pageDelta struct {
	Blocklet *int     `json:"id,string"`
	Page     *int     `json:"pageId"`
	Rows     []uint16 `json:"deletedRows"`
}

// longestPageDelta is ample for every row of a page.
const longestPageDelta = 16 * format.PageRows

// Delete leaves the rows of a delete delta out of the scans that follow. It holds only a page's part of the text at a time.
// Errors of the delta's reader come back as they are; those of its content have no class.
func (s *Scanner) Delete(delta io.Reader) error {
	window := &io.LimitedReader{R: delta, N: longestPageDelta}
	decoder, found := json.NewDecoder(window), false
	err := eachMember(decoder, func(name json.Token) error {
		if name != "blockletDetailsMap" {
			return decoder.Decode(new(json.RawMessage))
		}
		found = true
		return eachMember(decoder, func(json.Token) error {
			var page pageDelta
			window.N = longestPageDelta
			if err := decoder.Decode(&page); err != nil {
				return err
			}
			return s.deleteRows(page)
		})
	})
	if err == nil && !found {
		return errors.New("it lists no rows")
	}
	return err
}

// eachMember reads a JSON object, whose values visit must read.
func eachMember(decoder *json.Decoder, visit func(name json.Token) error) error {
	open, err := decoder.Token()
	if err == nil && open != json.Delim('{') {
		return errors.New("a JSON object is missing")
	}
	for err == nil && decoder.More() {
		var name json.Token
		if name, err = decoder.Token(); err == nil {
			err = visit(name)
		}
	}
	if err == nil {
		_, err = decoder.Token()
	}
	return err
}

func (s *Scanner) deleteRows(delta pageDelta) error {
	if delta.Blocklet == nil || delta.Page == nil || delta.Rows == nil {
		return errors.New("an entry lacks its blocklet, its page or its rows")
	}
	at, blocklets := Position{*delta.Blocklet, *delta.Page}, s.file.blocklets
	if uint(at.Blocklet) >= uint(len(blocklets)) || uint(at.Page) >= uint(blocklets[at.Blocklet].pages()) {
		return fmt.Errorf("the data file has no page %d in blocklet %d", at.Page, at.Blocklet)
	}
	firstRows := blocklets[at.Blocklet].firstRows
	rows, bitmap := firstRows[at.Page+1]-firstRows[at.Page], s.deleted[at]
	if bitmap == nil {
		if err := resize(&s.file.memory, &bitmap, int(rows/8+1), 1); err != nil {
			return err
		}
		s.deleted[at] = bitmap
	}
	for _, row := range delta.Rows {
		if int64(row) >= rows {
			return fmt.Errorf("the data file has no row %d in page %d of blocklet %d", row, at.Page, at.Blocklet)
		}
		bitmap[row>>3] |= 1 << (row & 7)
	}
	return nil
}
