package table

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/carbonload/carbonload/internal/table/delta"
)

// Scope is a part of a table: the rows that any of its fields takes in. The zero Scope has none.
type Scope struct {
	Whole bool
	// Partitions has names from PartitionName, and Segments has ids.
	Partitions []string
	Segments   []string
	// Blocks, if set, passes the blocks of any version that hold the rows. A compaction of those counts as a change.
	Blocks func(Block) bool
}

// OverwriteScope returns what an overwrite replaces: all of an unpartitioned table, and otherwise the partitions
// that its blocks are in, and the one that static names if that has a value for every partition column.
func (s *Snapshot) OverwriteScope(blocks []Block, static map[string]*string) Scope {
	if len(s.Definition.PartitionBy) == 0 {
		return Scope{Whole: true}
	}
	scope := Scope{Partitions: s.PartitionNames(blocks)}
	if s.namesPartition(static) {
		scope.Partitions = append(scope.Partitions, PartitionName(s.Definition.PartitionBy, static))
	}
	return scope
}

// namesPartition reports whether there is a value for every partition column.
func (s *Snapshot) namesPartition(values map[string]*string) bool {
	for _, column := range s.Definition.PartitionBy {
		if _, ok := values[column.Name]; !ok {
			return false
		}
	}
	return true
}

func (sc Scope) isEmpty() bool {
	return !sc.Whole && len(sc.Partitions) == 0 && len(sc.Segments) == 0 && sc.Blocks == nil
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// matcher returns the test of whether a block is in a scope.
func (s *Snapshot) matcher(scope Scope) func(Block) bool {
	partitions, segments, nameOf := setOf(scope.Partitions), setOf(scope.Segments), s.partitionNamer()
	return func(block Block) bool {
		return scope.Whole || segments[block.Segment] || len(partitions) > 0 && partitions[nameOf(block.PartitionValues)] ||
			scope.Blocks != nil && scope.Blocks(block)
	}
}

// blocksIn returns the live blocks of a scope, in order.
func (s *Snapshot) blocksIn(scope Scope) (blocks []Block) {
	if scope.isEmpty() {
		return nil
	}
	matches := s.matcher(scope)
	for _, block := range s.Blocks {
		if matches(block) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// checkUnchanged is the conflict rule: a scope must hold the same rows in a later version as it does in this one.
// A compaction leaves rows in their partitions, but takes them out of their segments.
func (s *Snapshot) checkUnchanged(ctx context.Context, scope Scope, later *Snapshot) error {
	if later == s {
		return nil
	}
	if differIn(s, later, scope.Blocks) {
		return s.outdated("the blocks that it changes or depends on changed meanwhile")
	}
	segments := Scope{Segments: scope.Segments}
	if !samePaths(s.blocksIn(segments), later.blocksIn(segments)) || slices.ContainsFunc(scope.Segments, func(id string) bool {
		was, recorded := s.history().find(id)
		is, stillRecorded := later.history().find(id)
		return recorded && stillRecorded && was.status() != is.status() // This is all that shows in an empty one.
	}) {
		return s.conflict("one of its segments was changed or removed meanwhile")
	}
	partitions := Scope{Whole: scope.Whole, Partitions: scope.Partitions}
	if same, err := s.sameRows(ctx, partitions, later); same || err != nil {
		return err
	}
	return s.conflict("the data that it replaces or depends on changed meanwhile")
}

func samePaths(a, b []Block) bool {
	return slices.EqualFunc(a, b, func(a, b Block) bool { return a.Path == b.Path })
}

// sameRows reports whether some partitions have the same blocks in a later version,
// or else the commits in between say that they only moved rows from block to block.
func (s *Snapshot) sameRows(ctx context.Context, partitions Scope, later *Snapshot) (bool, error) {
	before := s.blocksIn(partitions)
	if samePaths(before, later.blocksIn(partitions)) {
		return true, nil
	}
	actions, err := s.log.ActionsBetween(ctx, s.state, later.state)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	// Another engine's removal need not say which partition its file was in.
	matches, inScope := s.matcher(partitions), map[string]bool{}
	for _, block := range before {
		inScope[block.Path] = true
	}
	for _, a := range actions {
		uri, dataChange := "", false
		if a.Add != nil {
			uri, dataChange = a.Add.Path, a.Add.DataChange
		} else if a.Remove != nil {
			uri, dataChange = a.Remove.Path, a.Remove.DataChange
		}
		path, _ := delta.DecodePath(uri) // A table with a bad path has no snapshot.
		if a.Add != nil && matches(blockOf(path, a.Add)) {
			inScope[path] = true
		}
		if dataChange && inScope[path] {
			return false, nil
		}
	}
	return err == nil, err
}
