package blockwriter

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/dict"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/spill"
)

// draft encodes pages on the assumption that they all belong to one blocklet.
type draft struct {
	crew    *crew
	spool   *spill.Spool
	columns []column
	// abandoned says that the blocklet has ended, so the steps that are left need do nothing.
	abandoned atomic.Bool
}

// column takes one leaf of a draft's pages through look-up, decision and packing.
// Decisions are made one at a time in page order. The other steps run in any order.
type column struct {
	draft *draft
	// history belongs to the decision that is being made.
	history history

	mu sync.Mutex
	// undecided holds the leaf's pages in order. The first released of them have been given to the crew.
	undecided         []*leafJob
	released, decided int
	// snapshot is the dictionary after the last decision.
	snapshot dict.Snapshot
}

// leafJob is one leaf's part of a page, on its way through a draft.
type leafJob struct {
	page *page
	leaf *leafPage
	// waiting says that the crew has left the job until its turn comes.
	waiting bool
	// lookedUp says that leaf.indexes holds what a snapshot knew, and complete that it knew every value.
	lookedUp, complete bool
	result             encodedPage
}

func newDraft(l *layout, crew *crew, spool *spill.Spool, use *usage) *draft {
	d := &draft{crew: crew, spool: spool, columns: make([]column, len(l.leaves))}
	use.dictionaries.Store(0)
	for i, leaf := range l.leaves {
		d.columns[i].draft, d.columns[i].history = d, history{leaf: leaf, use: use}
	}
	return d
}

// start begins to encode the page after the last. pg.encoded is done when pg.jobs hold the results.
func (d *draft) start(pg *page) {
	pg.encoded = newCountdown(len(d.columns))
	for i := range d.columns {
		c := &d.columns[i]
		pg.jobs[i] = leafJob{page: pg, leaf: &pg.leaves[i]}
		c.mu.Lock()
		c.undecided = append(c.undecided, &pg.jobs[i])
		c.release()
		c.mu.Unlock()
	}
	d.crew.dispatch()
}

// release lets look-ups run only as many pages ahead as have been decided. Against a younger dictionary
// most values would be missing, and so be looked up again in order.
func (c *column) release() {
	for ; c.released < min(len(c.undecided), max(1, c.decided)); c.released++ {
		job := c.undecided[c.released]
		c.draft.crew.add(func(e *encoder) error { return c.lookUp(e, job) })
	}
}

// lookUp does what can be done for a job before its turn, and goes on with it if that has come.
func (c *column) lookUp(e *encoder, job *leafJob) error {
	c.mu.Lock()
	early, snapshot := c.undecided[0] != job, c.snapshot
	c.mu.Unlock()
	if early && snapshot.CanFind() && job.page.roomForIndexes && !job.leaf.large() && !c.draft.abandoned.Load() {
		if err := e.lookUp(job, c.history.leaf, &snapshot); err != nil {
			return err
		}
	}

	c.mu.Lock()
	early = c.undecided[0] != job
	job.waiting = early
	c.mu.Unlock()
	if early {
		return nil
	}
	return c.finish(e, job)
}

// finish decides how a job is encoded, lets the next take its turn, and packs it.
func (c *column) finish(e *encoder, job *leafJob) (err error) {
	e.store.spool = c.draft.spool
	var plan pagePlan
	wanted := !c.draft.abandoned.Load()
	if wanted {
		plan, err = e.decide(&c.history, job)
	}
	if err == nil {
		c.passTurn()
	}
	if err == nil && wanted {
		err = e.pack(c.history.leaf, job, &plan)
	}
	if err != nil {
		return encodeError(c.history.leaf, err)
	}
	job.page.encoded.tick()
	return nil
}

func (c *column) passTurn() {
	c.mu.Lock()
	c.snapshot = c.history.snapshot()
	c.undecided, c.released, c.decided = c.undecided[1:], c.released-1, c.decided+1
	if len(c.undecided) > 0 && c.undecided[0].waiting {
		next := c.undecided[0]
		c.draft.crew.addUrgent(func(e *encoder) error { return c.finish(e, next) })
	}
	c.release()
	c.mu.Unlock()
	c.draft.crew.dispatch()
}

func encodeError(leaf *node, err error) error {
	return fmt.Errorf("encode column %q: %w", leaf.path[0], err)
}
