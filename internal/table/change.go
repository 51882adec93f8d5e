package table

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"
)

// Change is what a load or a compaction commits.
type Change struct {
	Blocks []Block
	// Label, if not empty, can be committed only once in a table.
	Label string
	// Partial says that the load met bad records.
	Partial bool
	Started time.Time

	// Overwrite replaces all of an unpartitioned table. Otherwise it replaces the partitions
	// that Blocks are in, and the one in Scope if that has a value for every partition column.
	Overwrite bool
	Scope     map[string]*string

	// A compaction sets the rest, best through Compaction.Change. Its Blocks hold the very rows of Replaces.
	Replaces      []Block
	MergedSegment string
	// MergedFrom lists the merged segments. Only those without blocks need to be given.
	MergedFrom []string
	// Major keeps the merged segment out of MINOR compactions.
	Major bool
}

func (c Change) compacts() bool { return c.MergedSegment != "" || len(c.Replaces) > 0 }

func (c Change) operation() string {
	if c.compacts() {
		return "OPTIMIZE"
	}
	return "WRITE"
}

// checkBlocks refuses a change that would damage the table.
func (l *Load) checkBlocks(change Change) error {
	seen := map[string]bool{}
	for _, block := range change.Blocks {
		// Only in the load's own folders does a fence protect a block from Clean.
		if _, err := decodePath(encodePath(block.Path)); err != nil || path.Base(path.Dir(block.Path)) != loadFolderPrefix+l.id {
			return fmt.Errorf("the block %q is not in a folder of load %s", block.Path, l.id)
		}
		if seen[block.Path] {
			return fmt.Errorf("the block %q is given twice", block.Path)
		}
		seen[block.Path] = true
		if len(block.PartitionValues) != len(l.base.Definition.PartitionBy) || !l.namesPartition(block.PartitionValues) {
			return fmt.Errorf("the block %q does not have one value for each partition column", block.Path)
		}
	}
	if !change.compacts() {
		return nil
	}
	before, _ := totals(change.Replaces)
	if after, _ := totals(change.Blocks); before >= 0 && after != before {
		return fmt.Errorf("the compaction wrote %d rows in place of %d", after, before)
	}
	if change.MergedSegment == "" {
		return fmt.Errorf("the compaction of %d blocks has no segment id", len(change.Replaces))
	}
	return nil
}

// namesPartition reports whether there is a value for every partition column.
func (l *Load) namesPartition(values map[string]*string) bool {
	for _, column := range l.base.Definition.PartitionBy {
		if _, ok := values[column.Name]; !ok {
			return false
		}
	}
	return true
}

// prepare returns the actions that make a change on top of the current state.
func (l *Load) prepare(current *state, change Change) (segment string, actions []action, err error) {
	if err := current.checkLabel(change.Label); err != nil {
		return "", nil, err
	}
	if current.has(fenceTxn(l.id)) {
		return "", nil, l.base.log.conflict("the load stalled, so CLEAN FILES took it for dead and fenced it")
	}
	if err := l.base.checkUnaltered(current); err != nil {
		return "", nil, err
	}
	if change.compacts() {
		segment = change.MergedSegment
		actions, err = l.prepareCompaction(current, change)
	} else {
		segment, actions, err = l.prepareLoad(current, change)
	}
	now := current.now()
	actions = append(actions, change.record(segment, l.id, now))
	for _, block := range change.Blocks {
		if current.indexesOtherColumns() {
			block.Stats = string(mustJSON(fileStats{NumRecords: jsonInt(block.Rows)}))
		}
		actions = append(actions, block.add(segment, now, !change.compacts()))
	}
	return segment, actions, err
}

func (l *Load) prepareLoad(current *state, change Change) (segment string, actions []action, err error) {
	var number int64
	if last := current.txns[lastSegmentTxn]; last != nil {
		number = last.Version + 1
	}
	actions = []action{{Txn: &txn{AppID: lastSegmentTxn, Version: number}}}
	if change.Label != "" {
		actions = append(actions, action{Txn: &txn{AppID: labelTxn(change.Label), Version: number}})
	}
	if change.Overwrite {
		inScope := l.overwriteScope(change)
		replaced := current.filesWhere(inScope)
		if !slices.Equal(replaced, l.base.state.filesWhere(inScope)) {
			return "", nil, l.base.log.conflict("the data to overwrite changed meanwhile")
		}
		ended := current.emptiedBy(replaced)
		if len(l.base.Definition.PartitionBy) == 0 {
			ended = func(string) bool { return true } // Segments without blocks go too.
		}
		actions = slices.Concat(actions, current.removals(replaced, true), current.endSegments(ended, MarkedForDelete))
	}
	return strconv.FormatInt(number, 10), actions, nil
}

func (l *Load) overwriteScope(change Change) func(*addFile) bool {
	columns := l.base.Definition.PartitionBy
	partitions := map[string]bool{}
	if l.namesPartition(change.Scope) { // as it always does in an unpartitioned table
		partitions[partitionKey(columns, change.Scope)] = true
	}
	for _, block := range change.Blocks {
		partitions[partitionKey(columns, block.PartitionValues)] = true
	}
	return func(add *addFile) bool { return partitions[partitionKey(columns, add.PartitionValues)] }
}

func (l *Load) prepareCompaction(current *state, change Change) ([]action, error) {
	for _, segment := range current.segmentRecords() {
		if segment.ID == change.MergedSegment {
			return nil, l.base.log.conflict("another compaction made segment %s meanwhile", segment.ID)
		}
	}
	replaced := make([]string, len(change.Replaces))
	for i, block := range change.Replaces {
		if current.files[block.Path] == nil {
			return nil, l.base.log.conflict("segment %s was changed or removed meanwhile", block.Segment)
		}
		replaced[i] = block.Path
	}
	emptied := current.emptiedBy(replaced, change.MergedFrom...)
	return append(current.removals(replaced, false), current.endSegments(emptied, Compacted)...), nil
}
