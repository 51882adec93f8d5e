package parquetread

import (
	"math/bits"

	"github.com/carbonload/carbonload/pkg/schema"
)

// RowAt maps a byte offset to the first row of the split that starts there. It never decreases as the
// offset grows, and gives 0 and Rows at the two ends of the file, so however the bytes are cut, each
// row is in one split. It takes rows to be spread evenly over their blocklet's bytes, and rounds up to a page.
func (r *Reader) RowAt(offset int64) int64 {
	if offset >= r.file.size {
		return r.Rows()
	}
	for i, rows := range r.file.blocklets {
		size := r.file.groups[i].size + 1
		if offset < size {
			high, low := bits.Mul64(uint64(offset), uint64(rows.Len()))
			before, _ := bits.Div64(high, low, uint64(size))
			return rows.Start + int64(min((before+schema.PageRows-1)/schema.PageRows*schema.PageRows, uint64(rows.Len())))
		}
		offset -= size
	}
	return r.Rows()
}
