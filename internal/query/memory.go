package query

const (
	// minShare is the least memory for which another reader is started.
	minShare = 4 << 20
	// maxCopy is the size of the largest batch of matches that is copied, so that its reader can go on.
	maxCopy = 256 << 10
	// A split may queue one copy for each sharePerCopy of its reader's memory, up to maxQueueLength.
	sharePerCopy   = 2 << 20
	maxQueueLength = 32
	// queuesPerReader counts the split that a reader is at, and the one before, which may still wait for its turn.
	queuesPerReader = 2
)

// memoryShares divides a query's memory equally among its readers. A share is copies plus decoding.
type memoryShares struct {
	readers     int
	share       int64
	queueLength int
}

// shareMemory provides for as many of the wanted readers as fit, and at least one.
func shareMemory(memory int64, wanted int) memoryShares {
	readers := max(min(int64(wanted), memory/minShare), 1)
	shares := memoryShares{readers: int(readers), share: memory / readers}
	if readers > 1 { // A lone reader never waits for another, so it needs no queue.
		shares.queueLength = int(min(shares.share/sharePerCopy, maxQueueLength))
	}
	return shares
}

// copies is what a reader's matches may take while they wait. Without a queue they are the
// batch that is being emitted and the next.
func (s memoryShares) copies() int64 { return queuesPerReader * int64(max(s.queueLength, 1)) * maxCopy }

// decoding is what is left for a reader's pages and buffers.
func (s memoryShares) decoding() int64 { return s.share - s.copies() }
