package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/pkg/schema"
)

// ErrOutdated is the ErrConflict of an edit whose rows have changed. Made afresh, it may well commit.
var ErrOutdated = fmt.Errorf("%w", ErrConflict)

// Replacement puts new blocks in the place of some that follow one another in one range and partition.
type Replacement struct{ Old, New []Block }

// Adjacent reports whether a Replacement may hold two blocks that follow one another in a Snapshot.
// Nothing is known of the order of another engine's.
func Adjacent(a, b Block) bool {
	return a.Segment != ExternalSegment && a.Segment == b.Segment && a.Range == b.Range && samePartition(a, b)
}

func samePartition(a, b Block) bool {
	return maps.EqualFunc(a.PartitionValues, b.PartitionValues, func(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b })
}

// Among returns a test for Scope.Blocks that passes just these.
func Among(blocks []Block) func(Block) bool {
	paths := make(map[string]bool, len(blocks))
	for _, block := range blocks {
		paths[block.Path] = true
	}
	return func(block Block) bool { return paths[block.Path] }
}

// IsEmpty reports whether the edit would change nothing.
func (e *Edit) IsEmpty() bool {
	return e.Kind == Deletion && e.Removes.isEmpty() && len(e.Replaces) == 0
}

// written returns all the blocks that the edit brings into the table.
func (e *Edit) written() []Block {
	blocks := slices.Clone(e.Adds)
	for _, replacement := range e.Replaces {
		blocks = append(blocks, replacement.New...)
	}
	return blocks
}

// Delete commits a Deletion that has no Replaces, and so needs no Load.
func (s *Snapshot) Delete(ctx context.Context, edit Edit) error {
	if edit.Kind != Deletion || len(edit.Replaces) > 0 {
		return errors.New("only a load can commit new blocks")
	}
	_, err := s.apply(ctx, edit, "")
	return err
}

// CheckCurrent fails with ErrOutdated if a part of the table is no longer as in this snapshot.
func (s *Snapshot) CheckCurrent(ctx context.Context, scope Scope) error {
	current, err := s.Refresh(ctx)
	if err != nil {
		return err
	}
	return s.checkUnchanged(ctx, scope, current)
}

func (s *Snapshot) outdated(reason string) error {
	return fmt.Errorf("%q: %w: %s", s.Location, ErrOutdated, reason)
}

// differIn reports whether a block that passes a test is in only one of two snapshots.
func differIn(a, b *Snapshot, test func(Block) bool) bool {
	onlyIn := func(one, other *Snapshot) bool {
		return slices.ContainsFunc(one.Blocks, func(block Block) bool { return other.state.Files[block.Path] == nil && test(block) })
	}
	return test != nil && (onlyIn(a, b) || onlyIn(b, a))
}

// replacements returns the actions of an edit's Replaces, whose blocks were written for the columns of base.
//
// Only the last page of a range or partition is short. So a replacement ends its range, and the rest of the
// segment is restated with higher numbers.
func (s *Snapshot) replacements(edit Edit, loadID string, base *Snapshot) []delta.Action {
	if len(edit.Replaces) == 0 {
		return nil
	}
	now := s.state.Now()
	actions := []delta.Action{{Txn: &delta.Txn{AppID: rewriteTxn(loadID), LastUpdated: now}}}
	successors := map[string][]Block{}
	for _, replacement := range edit.Replaces {
		for _, old := range replacement.Old {
			successors[old.Path] = nil
		}
		successors[replacement.Old[0].Path] = replacement.New
	}
	removed, numbers := s.matcher(edit.Removes), numbering{mayCut: s.rangesMayBeCut()}
	for _, block := range s.Blocks {
		if removed(block) {
			continue
		}
		fresh, replaced := successors[block.Path]
		if !replaced || fresh != nil {
			numbers.reach(block)
		}
		if replaced {
			actions = append(actions, delta.Action{Remove: s.state.Files[block.Path].Removal(now, true)})
			for _, successor := range fresh {
				actions = append(actions, s.addition(numbers.place(successor), now, true, base))
			}
			numbers.endsRange = true
		} else if moved := numbers.place(block); moved.Range != block.Range || moved.Index != block.Index {
			actions = append(actions, s.restated(moved))
		}
	}
	return actions
}

// rangesMayBeCut reports whether the two parts of a range would still be apart in the RANGE_COLUMN.
func (s *Snapshot) rangesMayBeCut() bool {
	settings, _ := s.Definition.Settings() // Whoever wrote the blocks has read them.
	return settings.RangeColumn < 0 || settings.SortScope != schema.NoSort && slices.Index(settings.SortColumns, settings.RangeColumn) == 0
}

// numbering gives blocks their ranges and indexes, in order. It keeps those that they have where it can.
type numbering struct {
	mayCut bool
	// last is the old block that was reached last, and endsRange says that it was replaced.
	last      Block
	endsRange bool
	// cuts counts the ranges that the segment has gained, and next is the least index that is free.
	cuts, next int
}

// reach moves on to an old block that stays, or to the first of a replacement.
func (n *numbering) reach(block Block) {
	switch {
	case block.Segment != n.last.Segment:
		n.cuts, n.next = 0, 0
	case block.Range != n.last.Range:
		n.next = 0
	case n.endsRange && n.mayCut && Adjacent(n.last, block):
		n.cuts, n.next = n.cuts+1, 0
	}
	n.last, n.endsRange = block, false
}

// place numbers a block that stands where the last one reached did.
func (n *numbering) place(block Block) Block {
	if block.Segment, block.Range, block.Index = n.last.Segment, n.last.Range+n.cuts, n.last.Index; block.Segment == ExternalSegment {
		return block
	}
	if n.cuts > 0 || block.Index < n.next {
		block.Index = n.next
	}
	n.next = block.Index + 1
	return block
}

// restated returns the action that gives a live block another segment, range or index.
func (s *Snapshot) restated(block Block) delta.Action {
	add := *s.state.Files[block.Path]
	add.DataChange, add.Tags = false, maps.Clone(add.Tags)
	add.Tags[segmentTag], add.Tags[rangeTag], add.Tags[indexTag] = block.Segment, strconv.Itoa(block.Range), strconv.Itoa(block.Index)
	return delta.Action{Add: &add}
}
