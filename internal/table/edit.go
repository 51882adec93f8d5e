package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/ledger"
)

// Kind says what an edit does to a table's rows.
type Kind int

// The kinds of edit.
const (
	// Write adds a segment of new rows, and may remove others: an append or an overwrite.
	Write Kind = iota
	// Compaction moves the rows of some segments, unchanged, into a new one.
	Compaction
	// Deletion adds no segment: it only removes or replaces blocks.
	Deletion
)

// operation is the kind's name in a table's history.
func (k Kind) operation() string { return [...]string{"WRITE", "OPTIMIZE", "DELETE"}[k] }

// Edit is one change to a table's rows. It commits unless, since the snapshot that it started from,
// the rows in Removes or Reads have changed, or the table's columns have changed so that Adds no longer fit them.
type Edit struct {
	Kind Kind
	// Operation, if set, names the edit in the table's history in place of its Kind.
	Operation string
	// Adds are the blocks of the new segment. Keeps are blocks of a compaction's inputs that join them as they are.
	Adds, Keeps []Block
	// Replaces changes rows within their segments. Reads must take in the old blocks.
	Replaces []Replacement
	// Removes is taken out of the table, in whichever blocks it lies by then.
	Removes Scope
	// Reads is what else the edit depends on. An append depends on nothing.
	Reads Scope

	// Label, if not empty, can be committed only once in a table. It is for a Write.
	Label string
	// Files go on the table's record, unless one of their paths has got there meanwhile. They are for a Write too.
	Files []ledger.Entry
	// fileList names the list that holds them.
	fileList string
	// The rest goes into the new segment's record. Partial says that the load met bad records,
	// and Major keeps a merged segment out of MINOR compactions.
	Started        time.Time
	Partial, Major bool
	Input          *InputSummary
}

// DeleteSegments takes segments out of the table; their files stay until they are cleaned.
// One id that is not of a live segment refuses the whole list.
func (s *Snapshot) DeleteSegments(ctx context.Context, ids []string) error {
	if _, err := s.LiveSegments(ids); err != nil {
		return err
	}
	_, err := s.apply(ctx, Edit{Kind: Deletion, Removes: Scope{Segments: ids}}, "")
	return err
}

// apply commits an edit that started from this snapshot, with the blocks of this load, and returns the new segment's id.
func (s *Snapshot) apply(ctx context.Context, edit Edit, loadID string) (segment string, err error) {
	err = s.commit(ctx, cmp.Or(edit.Operation, edit.Kind.operation()), func(current *Snapshot) ([]delta.Action, error) {
		if err := s.checkApplies(ctx, edit, loadID, current); err != nil {
			return nil, err
		}
		actions := slices.Concat(current.removals(edit), current.replacements(edit, loadID, s))
		if edit.Kind == Deletion {
			return actions, nil
		}
		var claims []delta.Action
		segment, claims = current.claimSegment(edit)
		return slices.Concat(claims, actions, current.additions(edit, segment, loadID, s)), nil
	})
	return segment, err
}

// checkApplies says why an edit that started from this snapshot cannot follow the current one.
func (s *Snapshot) checkApplies(ctx context.Context, edit Edit, loadID string, current *Snapshot) error {
	if err := current.CheckLabel(edit.Label); err != nil {
		return err
	}
	if err := s.checkFilesFree(ctx, edit.Files, current); err != nil {
		return err
	}
	if current.Fenced(loadID) {
		return s.fenced()
	}
	if !sameColumns(current.Definition.PartitionBy, s.Definition.PartitionBy) || len(edit.Adds)+len(edit.Replaces) > 0 && !current.stored.admits(s.stored) {
		return s.conflict("the table's columns were changed meanwhile")
	}
	if err := s.checkUnchanged(ctx, edit.Removes, current); err != nil {
		return err
	}
	return s.checkUnchanged(ctx, edit.Reads, current)
}

// removals returns the actions that take an edit's Removes out of the table, and end the segments that this empties.
func (s *Snapshot) removals(edit Edit) []delta.Action {
	if edit.Removes.isEmpty() {
		return nil
	}
	now, removed := s.state.Now(), s.blocksIn(edit.Removes)
	actions, kept := make([]delta.Action, 0, len(removed)), Among(edit.Keeps)
	for _, block := range removed {
		if !kept(block) {
			actions = append(actions, delta.Action{Remove: s.state.Files[block.Path].Removal(now, edit.Kind != Compaction)})
		}
	}
	end := MarkedForDelete
	if edit.Kind == Compaction {
		end = Compacted
	}
	had, loses, named := bySegment(s.Blocks), bySegment(removed), setOf(edit.Removes.Segments)
	for _, record := range s.history().segments {
		ends := len(loses[record.ID]) == len(had[record.ID])
		if had[record.ID] == nil {
			ends = record.status().Live() && (edit.Removes.Whole || named[record.ID])
		}
		if ends {
			actions = append(actions, delta.Action{Txn: &delta.Txn{AppID: record.txn.AppID, Version: int64(end), LastUpdated: now}})
		}
	}
	return actions
}

// claimSegment returns an id that no segment has had, and the actions that take it and the edit's label.
func (s *Snapshot) claimSegment(edit Edit) (id string, claims []delta.Action) {
	if edit.Kind == Compaction {
		// The next level is taken only if another engine has restored the inputs of an earlier compaction.
		number, level := splitSegment(slices.MinFunc(edit.Removes.Segments, compareSegments))
		for taken := true; taken; _, taken = s.history().find(id) {
			level++
			id = fmt.Sprintf("%d.%d", number, level)
		}
		return id, nil
	}
	var number int64
	if last := s.state.Txns[lastSegmentTxn]; last != nil {
		number = last.Version + 1
	}
	claims = []delta.Action{{Txn: &delta.Txn{AppID: lastSegmentTxn, Version: number}}}
	if edit.Label != "" {
		claims = append(claims, delta.Action{Txn: &delta.Txn{AppID: labelTxn(edit.Label), Version: number}})
	}
	return strconv.FormatInt(number, 10), claims
}

// additions returns the actions that record a segment and add its blocks, which were written for the columns of base.
func (s *Snapshot) additions(edit Edit, segment, loadID string, base *Snapshot) []delta.Action {
	now, status := s.state.Now(), Success
	if edit.Partial {
		status = PartialSuccess
	}
	record := segmentRecord{ID: segment, Load: loadID, Started: now, Major: edit.Major, Files: edit.fileList, Input: edit.Input}
	if !edit.Started.IsZero() {
		record.Started, record.Took = edit.Started.UnixMilli(), time.Since(edit.Started).Milliseconds()
	}
	record.Rows, record.Size = totals(slices.Concat(edit.Adds, edit.Keeps))
	actions := []delta.Action{{Txn: &delta.Txn{AppID: record.appID(), Version: int64(status), LastUpdated: now}}}
	for _, block := range edit.Adds {
		block.Segment = segment
		actions = append(actions, s.addition(block, now, edit.Kind != Compaction, base))
	}
	for _, block := range edit.Keeps {
		block.Segment = segment
		actions = append(actions, s.restated(block))
	}
	return actions
}

func (s *Snapshot) addition(block Block, now int64, dataChange bool, base *Snapshot) delta.Action {
	if s.state.Metadata.IndexesOtherColumns() {
		block.Stats = delta.Stats{NumRecords: delta.Count(block.Rows)}.String()
	} else if s.state.Metadata.SchemaString != base.state.Metadata.SchemaString {
		block.Stats = delta.WidenStats(block.Stats, base.stored.Columns, s.stored.Columns)
	}
	return delta.Action{Add: block.add(now, dataChange)}
}
