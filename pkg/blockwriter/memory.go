package blockwriter

import "sync/atomic"

// shares is the division of Options.Memory.
type shares struct {
	// filling is for the page that the caller fills.
	filling int64
	// encoding is for the pages in flight, their encoders and the dictionaries.
	encoding int64
	// blocklets is for the encoded pages of the open blocklet, and of the one that is being written.
	blocklets int64
}

// usage is what the encoding share holds beside pages.
type usage struct {
	encoders, dictionaries atomic.Int64
	// Once the dictionaries pass tableLimit, those over their own limit build their tables again for each page.
	tableLimit int64
}

// divideMemory gives three twelfths to filling and up to five to blocklets, which hold one of the default size from 154 MiB on.
func divideMemory(options Options) shares {
	twelfth := options.Memory / 12
	blocklets := min(5*twelfth, 2*max(min(options.Settings.BlockletSize, options.Memory/2), 2*maxLoadedData))
	return shares{filling: 3 * twelfth, encoding: 9*twelfth - blocklets, blocklets: blocklets}
}

const (
	// maxConcurrency is the most goroutines for which pages are put in flight.
	maxConcurrency = 256

	// vectorSlack is how many times what it holds a vector may have allocated, since it grows by doubling.
	vectorSlack = 2
	// minPageBudget keeps a tiny share from spilling value by value.
	minPageBudget = 64 << 10
	// maxPageBudget keeps a page's counts within an int of 32 bits.
	maxPageBudget = 1 << 30

	// An encoder needs encoderBaseMemory, and leafCopies of the leaf that it encodes:
	// loaded, in a fresh dictionary, in a trial encoding and in the final one.
	encoderBaseMemory = 2 << 20
	leafCopies        = 4
)

// pageBudget returns how many bytes a page may hold before it spills.
func (s shares) pageBudget() int {
	return int(min(max(s.filling/vectorSlack, minPageBudget), maxPageBudget))
}

func encoderMemory(largestLeaf int64) int64 {
	return encoderBaseMemory + leafCopies*min(largestLeaf, maxLoadedData)
}

// encoders returns how many fit beside a page, and leave half of the share to pages. There is always one.
func (s shares) encoders(page, largestLeaf int64, concurrency int) int {
	room := s.encoding - max(page, s.encoding/2)
	return int(max(1, min(room/encoderMemory(largestLeaf), int64(concurrency))))
}

// pagesInFlight returns what is left for the pages between the caller and the placer.
func (s shares) pagesInFlight(use *usage) int64 {
	encoders := use.encoders.Load()
	if encoders == 0 { // no page has been measured yet
		encoders = s.encoding / 2
	}
	return s.encoding - encoders - use.dictionaries.Load()
}
