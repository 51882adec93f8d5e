// Package compact chooses the segments that a compaction merges.
package compact

import (
	"context"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Choice is some segments to merge into one.
type Choice = table.Compaction

// Policy chooses the next segments to merge, or returns nil.
type Policy func(*table.Snapshot, schema.Settings) *Choice

// Minor is the Policy of COMPACT 'MINOR'.
func Minor(s *table.Snapshot, settings schema.Settings) *Choice { return s.PickMinor(settings) }

// Major is the Policy of COMPACT 'MAJOR'.
func Major(s *table.Snapshot, settings schema.Settings) *Choice { return s.PickMajor(settings) }

// Custom chooses exactly these segments, which must all be live.
func Custom(s *table.Snapshot, ids []string) (*Choice, error) { return s.PickCustom(ids) }

// Repeat has merge commit one choice after another, since a merged segment may complete the next level.
func Repeat(ctx context.Context, snapshot *table.Snapshot, policy Policy, merge func(*table.Snapshot, *Choice) error) error {
	// Each merge leaves fewer segments, so this bound only keeps a stream of new loads from holding the job forever.
	for range snapshot.Segments() {
		settings, err := snapshot.Definition.Settings()
		if err != nil {
			return failure.Usage.Mark(err)
		}
		choice := policy(snapshot, settings)
		if choice == nil {
			break
		}
		if err := merge(snapshot, choice); err != nil {
			return err
		}
		if snapshot, err = snapshot.Refresh(ctx); err != nil {
			return err
		}
	}
	return nil
}
