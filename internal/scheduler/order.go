package scheduler

import (
	"encoding/json"
	"fmt"

	"github.com/carbonload/carbonload/internal/task"
)

// Order is some work, and what to do with its result.
type Order struct {
	kind task.Kind
	work json.RawMessage
	done func(result []byte) error
	// offered is nil unless the order was made WithOffers.
	offered func([]task.FinishedBlock)
}

// WithOffers has Run call offered with the blocks that any attempt finishes on its way. The worker then leaves
// them to the load, whatever becomes of the attempt. offered must not wait on storage.
func (o Order) WithOffers(offered func([]task.FinishedBlock)) Order {
	o.offered = offered
	return o
}

// NewOrder returns an Order. done is called once, from Run. It may add more orders, and must not wait on storage.
func NewOrder[R any](work task.Work[R], done func(R) error) Order {
	encoded, err := json.Marshal(work)
	if err != nil {
		panic(err) // the kinds of work are plain data
	}
	return Order{kind: work.Kind(), work: encoded, done: func(data []byte) error {
		var result R
		if err := json.Unmarshal(data, &result); err != nil {
			return fmt.Errorf("the result of a %s task cannot be read: %w", work.Kind(), err)
		}
		return done(result)
	}}
}
