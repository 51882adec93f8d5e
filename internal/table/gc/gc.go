// Package gc deletes what a table no longer needs, or the whole of it.
package gc

import (
	"context"
	"time"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
)

// Options say what Clean deletes.
type Options struct{ DryRun, Force, StaleInProgress bool }

// Report says what Clean deleted, or would delete.
type Report struct {
	table.CleanReport
	Retention time.Duration
}

// Clean deletes expired blocks, and the leftovers of killed loads.
func Clean(ctx context.Context, _ storage.Store, snapshot *table.Snapshot, options Options) (Report, error) {
	report, err := snapshot.Clean(ctx, table.CleanOptions{DryRun: options.DryRun, Force: options.Force})
	return Report{report, table.Retention}, err
}

// Drop deletes a table.
func Drop(ctx context.Context, store storage.Store, location string) error {
	return table.Drop(ctx, store, location)
}
