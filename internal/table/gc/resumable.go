package gc

import (
	"context"
	"slices"
	"time"

	"github.com/carbonload/carbonload/internal/table"
)

// Resumable is a load that has stopped, and whose work is kept for a rerun.
type Resumable struct {
	LoadID, Label string
	Until         time.Time
}

// findResumable returns those of the loads that are not running which a rerun may still take over.
func (c *cleaner) findResumable(ctx context.Context, snapshot *table.Snapshot) (found []Resumable, err error) {
	for _, id := range c.workFolders {
		if c.options.grace() == 0 || slices.Contains(c.running, id) || snapshot.Fenced(id) {
			continue
		}
		term, err := c.tree.LastTerm(ctx, id)
		var until time.Time
		if term != nil && snapshot.CheckLabel(term.Label) == nil {
			until, err = term.KeptUntil(ctx)
		}
		if err != nil {
			return nil, err
		}
		if time.Now().Before(until) {
			found = append(found, Resumable{id, term.Label, until})
		}
	}
	return found, nil
}

// spares reports whether all of a load's files stay.
func (c *cleaner) spares(loadID string) bool {
	return slices.Contains(c.running, loadID) || slices.ContainsFunc(c.resumable, func(r Resumable) bool { return r.LoadID == loadID })
}
