package parquetread

import "math"

// strategy is a way to read a blocklet. A scan starts with the fastest, and when that runs out of
// memory, it goes on with the next from the row that it has reached.
type strategy int

const (
	// sideBySide holds a page and a dictionary of every leaf. A page that is too large goes to scratch.
	sideBySide strategy = iota
	// leafByLeaf copies one leaf at a time to scratch, and makes the rows from there. A dictionary
	// that is too large goes to scratch as well.
	leafByLeaf
	// leastMemory is leafByLeaf with all but small pages and dictionaries in scratch, and with little
	// read ahead. It leaves nearly all of the memory to a long row.
	leastMemory
)

const (
	// readAheadShare is the part of the budget, as a divisor, that goes to reading ahead.
	readAheadShare = 8
	// leastReadAhead is how much is read ahead under leastMemory.
	leastReadAhead = 128 << 10
	// heldPageShare is the part of the free memory, as a divisor, that one page may take.
	heldPageShare = 2

	// A page in scratch is read in windows of the budget divided by scratchWindowShare.
	// So the budget runs out before a scan has many files open.
	scratchWindowShare = 128
	minScratchWindow   = 4 << 10
	maxScratchWindow   = 1 << 20
)

// tuning is what tests change, to take small files down the paths of large ones.
type tuning struct {
	first strategy
	// maxHeld is the largest page that is held in memory, and maxWindow the most that is read of one in scratch.
	maxHeld, maxWindow int64
}

var defaultTuning = tuning{first: sideBySide, maxHeld: math.MaxInt32, maxWindow: maxScratchWindow}

// workspace is what the leaves of a scan share.
type workspace struct {
	memory   budget
	strategy strategy
	tuning   *tuning
	// scratchDir is the folder for pages that are not held in memory.
	scratchDir string
	// prefetched holds the wanted pages of all leaves, when they are small enough to read at once.
	prefetched buffers
	prefetch   []byte
	// windowSize is otherwise how much each leaf reads at a time. stored takes what is larger than that.
	windowSize int64
	stored     []byte
	// decoded counts the data pages that were opened.
	decoded int64
}

// readAhead returns how many bytes the leaves may read together before they need them.
func (w *workspace) readAhead() int64 {
	if w.strategy == leastMemory {
		return min(w.memory.limit/readAheadShare, leastReadAhead)
	}
	return w.memory.limit / readAheadShare
}

// pageAllowance returns how much more memory may go to holding a page rather than putting it in scratch.
func (w *workspace) pageAllowance() int64 {
	if w.strategy == leastMemory {
		return 0
	}
	return w.memory.free() / heldPageShare
}

// scratchWindow returns how many bytes of a page in scratch are read at a time.
func (w *workspace) scratchWindow() int {
	return int(min(max(w.memory.limit/scratchWindowShare, minScratchWindow), w.readAhead(), w.tuning.maxWindow))
}
