package blockwriter

import (
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/spill"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	// Rows are taken apart in groups that stay in the CPU's cache while each column passes over them.
	groupRows  = 256
	groupBytes = 256 << 10

	// rowOverhead is what each row adds to a column's raw size, as in CarbonData.
	rowOverhead = 4
)

// page holds the rows of one page, as a vector for each leaf.
type page struct {
	layout *layout
	rows   int
	leaves []leafPage
	// kept are further rows, which are not yet in the vectors.
	kept keptRows
	// nulls counts, for each complex node, the times that it or a parent was NULL.
	nulls []int64

	// raw is the raw size of each column that varies in size; the page is full when widest reaches rawLimit.
	raw              []int64
	widest, rawLimit int64

	// The vectors move to file when what they hold passes budget.
	held, budget int
	file         *spill.File

	cursors [groupRows]uint32
	decimal [wideDecimalSize]byte
	err     error // what went wrong while adding the current rows

	// The rest is for the page's way through the pipeline. charge is the memory that it counts for.
	charge int64
	// startsBlock says that the open block must end before the page.
	startsBlock bool
	transposed  chan struct{}
	encoded     *countdown
	// roomForIndexes says that the budget also holds leafPage.indexes.
	roomForIndexes bool
	context        pageContext
	jobs           []leafJob
}

// leafPage is one leaf's part of a page: a pair of levels for each entry, and the values that are present.
type leafPage struct {
	reps, defs spill.Vector[byte] // reps is empty outside lists
	numbers    spill.Vector[int64]
	lengths    spill.Vector[int32]
	data       spill.Vector[byte]
	// indexes holds the values' numbers in the dictionary, from their look-up until they are packed.
	indexes []int32
	// copyScale is how often takeBytes has doubled the width of its fixed copy.
	copyScale uint8
}

// vector is what the vectors of a leafPage have in common.
type vector interface {
	Allocated() int
	Expect(factor float64)
	Spill(*spill.File) error
	Reset()
	Release()
}

func (l *leafPage) entries() int { return l.defs.Len() }
func (l *leafPage) values() int  { return l.numbers.Len() + l.lengths.Len() }

// large reports whether the values are too many or too long to load together.
func (l *leafPage) large() bool {
	return l.data.Len() > maxLoadedData || l.entries() > maxLoadedEntries
}

// size returns the bytes that the vectors hold, spilled or not.
func (l *leafPage) size() int64 {
	return int64(l.reps.Len()+l.defs.Len()+l.data.Len()) + 8*int64(l.numbers.Len()) + 4*int64(l.lengths.Len())
}

func newPage(l *layout, options Options, memory shares) *page {
	return &page{
		layout:   l,
		leaves:   make([]leafPage, len(l.leaves)),
		jobs:     make([]leafJob, len(l.leaves)),
		nulls:    make([]int64, l.nodes),
		raw:      make([]int64, len(l.columns)),
		rawLimit: options.Settings.PageSize,
		budget:   memory.pageBudget(),
		file:     spill.NewFile(options.ScratchDir),
	}
}

// count returns the number of rows, transposed or not.
func (p *page) count() int { return p.rows + p.kept.rows }

func (p *page) full() bool { return p.count() == schema.PageRows || p.widest >= p.rawLimit }

// add takes a group of rows starting at first, and returns the row after them.
func (p *page) add(batch *row.Batch, first int) (next int, err error) {
	start := rowStart(batch, first)
	ends := p.group(batch.Ends[first:], start)
	cursors := p.cursors[:len(ends)]
	cursors[0] = start
	copy(cursors[1:], ends)
	size := int(ends[len(ends)-1] - start)

	for i, column := range p.layout.columns {
		var payloads int
		switch {
		case column.kind.Complex(), column.physical == format.FixedLenByteArray, size > groupBytes:
			payloads = p.shredColumn(column, batch.Data, cursors)
		case column.physical == format.ByteArray:
			payloads = p.leaves[column.leaf].takeBytes(batch.Data, cursors)
			p.held += payloads + 5*len(cursors)
		default:
			p.leaves[column.leaf].takeNumbers(batch.Data, cursors)
			p.held += 9 * len(cursors)
		}
		if column.kind.Complex() || column.physical == format.ByteArray {
			p.raw[i] += int64(payloads + rowOverhead*len(cursors))
			p.widest = max(p.widest, p.raw[i])
		}
	}
	p.rows += len(ends)
	p.spillIfOver()
	return first + len(ends), p.err
}

// group returns the ends of the rows to take together. No column can fill up
// before the last of them, so a page ends at the same row under any batching.
func (p *page) group(ends []uint32, start uint32) []uint32 {
	ends = ends[:min(len(ends), groupRows, schema.PageRows-p.rows)]
	room := min(groupBytes, p.rawLimit-p.widest)
	fit := sort.Search(len(ends), func(i int) bool { return int64(ends[i]-start)+rowOverhead*int64(i+1) > room })
	return ends[:max(fit, 1)]
}

func (p *page) spillIfOver() {
	if p.held <= p.budget {
		return
	}
	p.empty(func(v vector) {
		if p.err == nil {
			p.err = v.Spill(p.file)
		}
	})
}

// reset makes the page ready for other rows.
func (p *page) reset() {
	p.empty(vector.Reset)
	p.file.Reset()
	p.rows, p.widest = 0, 0
	clear(p.raw)
	clear(p.nulls)
	clear(p.jobs)
}

// empty clears each vector's memory with the given function. That memory is used again,
// unless columns that were large at different times have together kept too much.
func (p *page) empty(clearVector func(vector)) {
	for v := range p.vectors {
		clearVector(v)
	}
	if p.allocated()/vectorSlack > p.budget+groupBytes {
		for v := range p.vectors {
			v.Release()
		}
		for i := range p.leaves {
			p.leaves[i].indexes = nil
		}
	}
	p.held = 0
}

// allocated returns the bytes of memory that the vectors have, used or not.
func (p *page) allocated() (size int) {
	for v := range p.vectors {
		size += v.Allocated()
	}
	for i := range p.leaves {
		size += 4 * cap(p.leaves[i].indexes)
	}
	return size
}

// footprint returns about the most memory that the page takes on its way, with its kept batches.
func (p *page) footprint() int64 {
	return p.kept.storage + max(int64(p.allocated()), min(p.vectorsFor(p.kept), vectorSlack*int64(p.budget)))
}

func (p *page) vectors(yield func(vector) bool) {
	for i := range p.leaves {
		l := &p.leaves[i]
		for _, v := range [...]vector{&l.reps, &l.defs, &l.numbers, &l.lengths, &l.data} {
			if !yield(v) {
				return
			}
		}
	}
}

// sizes returns the bytes that the page holds in all, and in its largest leaf.
func (p *page) sizes() (total, largest int64) {
	for i := range p.leaves {
		size := p.leaves[i].size()
		total, largest = total+size, max(largest, size)
	}
	return total, largest
}
