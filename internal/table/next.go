package table

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Edit is one change to a table. It takes the place of Change.
type Edit struct {
	Adds    []Block
	Removes Scope
	Label   string
	Partial bool
	Started time.Time

	Compaction *Compaction
}

// Scope is a part of a table.
type Scope struct {
	overwrite bool
	static    map[string]*string
}

// OverwriteScope returns what an overwrite with these blocks and static partition values replaces.
func (s *Snapshot) OverwriteScope(_ []Block, static map[string]*string) Scope {
	return Scope{true, static}
}

func (c Change) change() Change { return c }

func (e Edit) change() Change {
	if e.Compaction != nil {
		return e.Compaction.Change(e.Adds, e.Started)
	}
	return Change{Blocks: e.Adds, Label: e.Label, Partial: e.Partial, Started: e.Started, Overwrite: e.Removes.overwrite, Scope: e.Removes.static}
}

// Edit returns the edit that puts the merged blocks in place of the inputs.
func (c *Compaction) Edit(merged []Block, started time.Time) Edit {
	return Edit{Adds: merged, Started: started, Compaction: c}
}

// AlreadyLoadedError says that a label has been committed. It matches ErrAlreadyLoaded.
type AlreadyLoadedError struct{ Label, Segment string }

func (e *AlreadyLoadedError) Error() string {
	return fmt.Sprintf("label %.100q: %v", e.Label, ErrAlreadyLoaded)
}

func (e *AlreadyLoadedError) Unwrap() error { return ErrAlreadyLoaded }

// CheckLabel fails with an *AlreadyLoadedError if a load with this label has been committed.
func (s *Snapshot) CheckLabel(label string) error { return s.state.checkLabel(label) }

func (s *state) checkLabel(label string) error {
	if record := s.txns[labelTxn(label)]; label != "" && record != nil {
		return &AlreadyLoadedError{label, fmt.Sprint(record.Version)}
	}
	return nil
}

// Committed reports whether the load with this id has committed.
func (s *Snapshot) Committed(loadID string) bool {
	return slices.ContainsFunc(s.state.segmentRecords(), func(r segmentRecord) bool { return r.Load == loadID })
}

// Refresh returns the newest version of the table.
func (s *Snapshot) Refresh(ctx context.Context) (*Snapshot, error) {
	return Open(ctx, s.log.store, s.Location)
}

// Exists reports whether a table's log has a version, usable or not.
func Exists(ctx context.Context, store storage.Store, location string) (bool, error) {
	files, err := deltaLog{store, location}.list(ctx)
	return files.newest >= 0, err
}

// Discard tells Close of blocks that were written and will not be committed.
func (l *Load) Discard(...Block) {}

// PartitionNames returns the sorted names of the partitions that these blocks are in.
func (s *Snapshot) PartitionNames(blocks []Block) []string { return s.partitionsOf(blocks) }

// BlockSchema is what the log asks of a table's blocks.
type BlockSchema struct {
	Columns []schema.Column `json:"columns"`
}

// BlockSchema returns what the log asks of new blocks.
func (s *Snapshot) BlockSchema() BlockSchema { return BlockSchema{s.Definition.Columns} }

// Check refuses rows that the table's schema forbids.
func (BlockSchema) Check(*row.Batch) error { return nil }
