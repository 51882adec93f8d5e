package blockwriter

// shares is the division of Options.Memory.
type shares struct {
	// filling is for the vectors of the page that the caller fills.
	filling int64
	// encoding is for the page before it, which takes at most as much, and for its encoders, which get the rest.
	encoding int64
	// blocklet is for the encoded pages of the open blocklet.
	blocklet int64
}

// divideMemory gives out twelve twelfths. Five of them hold a blocklet of the default size from 154 MiB on.
func divideMemory(memory int64) shares {
	twelfth := memory / 12
	return shares{filling: 3 * twelfth, encoding: 4 * twelfth, blocklet: 5 * twelfth}
}

const (
	// vectorSlack is how many times what it holds a vector may have allocated, since it grows by doubling.
	vectorSlack = 2
	// minPageBudget keeps a tiny share from spilling value by value.
	minPageBudget = 64 << 10
	// maxPageBudget keeps a page's counts within an int of 32 bits.
	maxPageBudget = 1 << 30

	// An encoder needs encoderBaseMemory, and leafCopies of the leaf that it encodes:
	// loaded, in a fresh dictionary, in a trial encoding and in the final one.
	encoderBaseMemory = 1 << 20
	leafCopies        = 4
)

// pageBudget returns how many bytes a page may hold before it spills.
func (s shares) pageBudget() int {
	return int(min(max(s.filling/vectorSlack, minPageBudget), maxPageBudget))
}

// encoders returns how many fit beside a page, given what it has allocated and the size of its largest leaf.
func (s shares) encoders(page, largestLeaf int64) int64 {
	return (s.encoding - page) / (encoderBaseMemory + leafCopies*min(largestLeaf, maxLoadedData))
}
