package exec

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/row"
)

// maxOffer is the most bytes of blocks that one report describes.
const maxOffer = task.MaxMessage / 2

// Offers holds the blocks that an attempt has finished so far, for a coordinator that notes them for its
// successor. Once one may have been noted it is the load's, and Discard leaves it. It is safe for concurrent use.
type Offers struct {
	mutex   sync.Mutex
	waiting []offer
	// given holds the locations of the blocks that are the load's.
	given map[string]bool
	ready chan struct{}
}

type offer struct {
	block    task.FinishedBlock
	location string
	size     int
}

func newOffers() *Offers { return &Offers{given: map[string]bool{}, ready: make(chan struct{}, 1)} }

// Ready has a value when there may be blocks to Give.
func (o *Offers) Ready() <-chan struct{} { return o.ready }

func (o *Offers) signal() {
	select {
	case o.ready <- struct{}{}:
	default:
	}
}

func (o *Offers) add(block task.FinishedBlock, location string) {
	encoded, err := json.Marshal(block)
	if err != nil || len(encoded) > maxOffer {
		return // a rerun would write it again
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.waiting = append(o.waiting, offer{block, location, len(encoded)})
	o.signal()
}

// Give returns as many blocks as fit in a report. takeBack is for when that report is sure not to have been accepted.
func (o *Offers) Give() (blocks []task.FinishedBlock, takeBack func()) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	size := 0
	for _, next := range o.waiting {
		if size += next.size; size > maxOffer {
			o.signal()
			break
		}
		blocks, o.given[next.location] = append(blocks, next.block), true
	}
	given := slices.Clip(o.waiting[:len(blocks)])
	o.waiting = o.waiting[len(blocks):]
	return blocks, func() {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		for _, back := range given {
			delete(o.given, back.location)
		}
		o.waiting = append(given, o.waiting...)
	}
}

// withdraw ends the offers of an attempt whose files are being deleted, and returns those that must stay.
func (o *Offers) withdraw() (stays func(location string) bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.waiting = nil
	given := maps.Clone(o.given)
	return func(location string) bool { return given[location] }
}

// resume has the blocks follow those that a range already has, and offers each once it is durable.
func (b *blocks) resume(kept task.Kept) { b.kept, b.offering = kept, true }

// offer waits in the background for the last file to be durable.
func (b *blocks) offer(finished task.FinishedBlock) {
	durable := b.durable
	_ = b.closing.Go(func() error { // an earlier file's error comes back at the next Close
		if <-durable {
			b.x.attempt.Offers.add(finished, storage.Join(b.x.plan.Table, finished.Path))
		}
		return nil
	})
}

// skipRows drops up to n rows from the start of a batch, and returns how many more are to be dropped.
func skipRows(batch *row.Batch, n int64) int64 {
	if n == 0 {
		return 0
	}
	var rest row.Batch
	dropped := int(min(n, int64(batch.Len())))
	if dropped == batch.Len() {
		batch.Reset()
		return n - int64(dropped)
	}
	for i := dropped; i < batch.Len(); i++ {
		rest.Append(batch.Row(i))
	}
	*batch = rest
	return 0
}
