// Package table says what a table holds, and makes each atomic change to it.
//
// Open gives a Snapshot, which never changes. An Edit starts from a snapshot and becomes the
// log's next version, unless the rows that it read have changed since. docs/format.md describes what is stored.
//
// Below this package, delta keeps the log and loaddir the folders of loads. Above it, compact chooses
// segments to merge, and gc deletes files.
package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Errors to test for with errors.Is.
var (
	ErrExists        = failure.TableExists.Mark(errors.New("the table already exists"))
	ErrNotFound      = failure.TableNotFound.Mark(errors.New("the table does not exist"))
	ErrAlreadyLoaded = failure.Usage.Mark(errors.New("already loaded"))
	// ErrConflict means that another change got in the way and nothing was committed.
	ErrConflict = failure.Conflict.Mark(errors.New("conflict with another change"))
)

// Snapshot is a table as it was at one version of its log. It is safe for concurrent use.
type Snapshot struct {
	Location string
	Version  int64
	// Definition names stored columns in lower case, as statements do. BlockSchema has the log's spelling.
	Definition schema.Table
	// Blocks are the live blocks, in order of segment, range and index.
	Blocks []Block

	log    delta.Log
	state  *delta.State
	stored BlockSchema
	// history returns the record of each segment. It is read on first use, since an append does not need it.
	history func() history
	// records saves a snapshot and its successors from decoding one segment's record twice.
	records *sync.Map
}

// Create makes an empty table, or fails with ErrExists.
func Create(ctx context.Context, store storage.Store, location string, definition schema.Table) error {
	return explainTaken(location, delta.Log{Store: store, Table: location}.Create(ctx, delta.Draft(newMetadata(definition))))
}

// Draft returns a table that does not exist until a load into it commits, so that it appears with its rows
// or not at all. It fails with ErrExists if the location holds a table, and so does that commit.
func Draft(ctx context.Context, store storage.Store, location string, definition schema.Table) (*Snapshot, error) {
	log := delta.Log{Store: store, Table: location}
	if err := log.CheckVacant(ctx); err != nil {
		return nil, explainTaken(location, err)
	}
	return newSnapshot(log, delta.Draft(newMetadata(definition)), &sync.Map{})
}

// IsDraft reports whether the snapshot came from Draft.
func (s *Snapshot) IsDraft() bool { return s.state.IsDraft() }

func explainTaken(location string, err error) error {
	switch {
	case errors.Is(err, delta.ErrDropped):
		return failure.Transient.Errorf("%q: the old table is still being dropped; if DROP TABLE was interrupted, run it again", location)
	case errors.Is(err, delta.ErrExists):
		return fmt.Errorf("%q: %w", location, ErrExists)
	}
	return err
}

// Exists reports whether a location holds a table, even one that is damaged, unsupported or half dropped.
func Exists(ctx context.Context, store storage.Store, location string) (bool, error) {
	return delta.Log{Store: store, Table: location}.Exists(ctx)
}

// Open reads the newest version of a table, or fails with ErrNotFound.
func Open(ctx context.Context, store storage.Store, location string) (*Snapshot, error) {
	log := delta.Log{Store: store, Table: location}
	state, err := readLog(ctx, log)
	if err != nil {
		return nil, err
	}
	return newSnapshot(log, state, &sync.Map{})
}

func readLog(ctx context.Context, log delta.Log) (*delta.State, error) {
	state, err := log.Read(ctx)
	switch {
	case errors.Is(err, delta.ErrNoLog):
		return nil, fmt.Errorf("%q: %w", log.Table, ErrNotFound)
	case errors.Is(err, delta.ErrDropped):
		return nil, fmt.Errorf("%q: %w: it is being dropped (if DROP TABLE was interrupted, run it again)", log.Table, ErrNotFound)
	}
	return state, err
}

func newSnapshot(log delta.Log, state *delta.State, records *sync.Map) (*Snapshot, error) {
	s := &Snapshot{Location: log.Table, Version: state.Version, log: log, state: state, records: records}
	err := errors.Join(state.CheckSupported(), checkFormat(state.Metadata))
	if err == nil {
		s.Definition, s.stored, err = definitionOf(state.Metadata)
	}
	if err != nil {
		return nil, failure.TableUnsupported.Errorf("%q: %w", s.Location, err)
	}
	s.Blocks, s.history = blocksOf(state), sync.OnceValue(s.readHistory)
	return s, nil
}

// at returns the same table in a state that is not older.
func (s *Snapshot) at(state *delta.State) (*Snapshot, error) {
	if state == s.state {
		return s, nil
	}
	return newSnapshot(s.log, state, s.records)
}

// Refresh returns the newest version of this table, for which it reads only the newer commits.
// It fails with ErrConflict if the table was dropped.
func (s *Snapshot) Refresh(ctx context.Context) (*Snapshot, error) {
	state, err := s.log.Refresh(ctx, s.state)
	if err != nil {
		return nil, conflictIfDropped(s.Location, err)
	}
	return s.at(state)
}

// Locate returns the absolute location of a block.
func (s *Snapshot) Locate(block Block) string { return storage.Join(s.Location, block.Path) }

// commit is delta.Log.Commit for a table whose rules are kept.
func (s *Snapshot) commit(ctx context.Context, operation string, prepare func(current *Snapshot) ([]delta.Action, error)) error {
	explain := conflictIfDropped
	if s.state.IsDraft() {
		explain = explainTaken
	}
	return explain(s.Location, s.log.Commit(ctx, s.state, operation, func(state *delta.State) ([]delta.Action, error) {
		current, err := s.at(state)
		if err != nil {
			return nil, err
		}
		actions, err := prepare(current)
		if err == nil && state.Metadata.AppendOnly() && slices.ContainsFunc(actions, removesRows) {
			err = failure.Usage.Errorf("%q: rows cannot be removed while the table has %s=true", s.Location, delta.AppendOnlyKey)
		}
		return actions, err
	}))
}

func removesRows(a delta.Action) bool { return a.Remove != nil && a.Remove.DataChange }

func (s *Snapshot) conflict(reason string) error {
	return fmt.Errorf("%q: %w: %s", s.Location, ErrConflict, reason)
}

func conflictIfDropped(location string, err error) error {
	if errors.Is(err, delta.ErrDropped) {
		return fmt.Errorf("%q: %w: %w", location, ErrConflict, err)
	}
	return err
}
