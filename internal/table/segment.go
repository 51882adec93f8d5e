package table

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table/loaddir"
)

// ExternalSegment holds the files that other engines added, which have no segment of their own.
const ExternalSegment = "external"

// Status is where a segment stands. The numbers are stored in the log.
type Status int64

// The statuses.
const (
	Success         Status = 1
	PartialSuccess  Status = 2
	MarkedForDelete Status = 3
	Compacted       Status = 4
	// undone is that of a segment which was made after the version that a RESTORE went back to. Segments shows it as MarkedForDelete.
	undone Status = 5
)

// String returns CarbonData's name for the status.
func (s Status) String() string {
	switch s {
	case Success:
		return "Success"
	case PartialSuccess:
		return "Partial Success"
	case MarkedForDelete:
		return "Marked for Delete"
	case Compacted:
		return "Compacted"
	default:
		return "Unknown"
	}
}

// Live reports whether a segment with this status is part of the table.
func (s Status) Live() bool { return s == Success || s == PartialSuccess }

// Segment is what one load or compaction added.
type Segment struct {
	ID     string
	Status Status
	// Started and Took are zero for ExternalSegment.
	Started time.Time
	Took    time.Duration
	// Rows and Size are those of Blocks while the segment lives, and then those that it was committed with.
	Rows, Size int64
	// Blocks are its live blocks.
	Blocks []Block
	// Major says that a MAJOR compaction made it.
	Major bool
	// Cleaned says that a dead segment's files have been deleted: only SHOW HISTORY SEGMENTS lists it.
	Cleaned bool
}

// Level returns how often the segment's rows were merged.
func (s Segment) Level() int {
	_, level := splitSegment(s.ID)
	return level
}

// splitSegment splits an id such as 4.1 into its load's number and its level.
func splitSegment(id string) (number, level int) {
	if id == ExternalSegment {
		return math.MaxInt, 0
	}
	whole, suffix, merged := strings.Cut(id, ".")
	number, _ = strconv.Atoi(whole)
	if merged {
		level, _ = strconv.Atoi(suffix)
	}
	return number, level
}

// segmentKey is an id taken apart, to be compared many times.
type segmentKey struct {
	number, level int
	id            string
}

func keyOf(id string) segmentKey {
	number, level := splitSegment(id)
	return segmentKey{number, level, id}
}

func (k segmentKey) compare(other segmentKey) int {
	if k.number != other.number {
		return cmp.Compare(k.number, other.number)
	}
	return cmp.Or(cmp.Compare(k.level, other.level), cmp.Compare(k.id, other.id))
}

func compareSegments(a, b string) int { return keyOf(a).compare(keyOf(b)) }

// bySegment cuts blocks that are in order into those of each segment.
func bySegment(blocks []Block) map[string][]Block {
	groups := map[string][]Block{}
	for start, end := 0, 0; start < len(blocks); start = end {
		for end < len(blocks) && blocks[end].Segment == blocks[start].Segment {
			end++
		}
		groups[blocks[start].Segment] = blocks[start:end:end]
	}
	return groups
}

// Segments returns every segment that the table has had, oldest first.
func (s *Snapshot) Segments() []Segment {
	records, blocks := s.history().segments, bySegment(s.Blocks)
	segments := make([]Segment, 0, len(records)+1)
	var deleted map[string]bool
	if blocks[ExternalSegment] != nil {
		deleted = s.loadsWithDeletedRows()
	}
	for _, record := range records {
		segment := Segment{
			ID: record.ID, Status: record.status(), Rows: record.Rows, Size: record.Size, Major: record.Major,
			Started: time.UnixMilli(record.Started), Took: time.Duration(record.Took) * time.Millisecond,
		}
		if segment.Status == undone {
			segment.Status = MarkedForDelete
		}
		// Other engines remove and restore blocks, but do not update the records.
		switch hasBlocks := blocks[record.ID] != nil; {
		case hasBlocks && !segment.Status.Live():
			segment.Status = Success
		case !hasBlocks && segment.Status.Live() && record.Rows > 0:
			segment.Status = MarkedForDelete
			if blocks[ExternalSegment] != nil && !deleted[record.Load] {
				segment.Status = Compacted
			}
		}
		segment.Cleaned = !segment.Status.Live() && record.txn.LastUpdated <= s.state.CleanedUntil()
		segments = append(segments, segment.with(blocks[record.ID]))
		delete(blocks, record.ID)
	}
	for id, unrecorded := range blocks {
		place, _ := findSegment(segments, id)
		segments = slices.Insert(segments, place, Segment{ID: id, Status: Success}.with(unrecorded))
	}
	return segments
}

func findSegment(segments []Segment, id string) (place int, found bool) {
	return slices.BinarySearchFunc(segments, id, func(s Segment, id string) int { return compareSegments(s.ID, id) })
}

func (s Segment) with(blocks []Block) Segment {
	if len(blocks) > 0 {
		s.Blocks = blocks
		s.Rows, s.Size = totals(blocks)
	}
	return s
}

// loadsWithDeletedRows returns the ids of the loads that lost a block other than by a compaction.
func (s *Snapshot) loadsWithDeletedRows() map[string]bool {
	loads := map[string]bool{}
	for path, remove := range s.state.Tombstones {
		if id, ours := loaddir.LoadOf(path); ours && remove.DataChange {
			loads[id] = true
		}
	}
	return loads
}

// LiveSegments returns the segments with these ids, oldest first, or refuses the whole list.
func (s *Snapshot) LiveSegments(ids []string) ([]Segment, error) {
	all := s.Segments()
	var found []Segment
	for _, id := range slices.Compact(slices.SortedFunc(slices.Values(ids), compareSegments)) {
		i, ok := findSegment(all, id)
		if !ok {
			return nil, failure.Usage.Errorf("the table has no segment %.40q; SHOW SEGMENTS lists them", id)
		}
		if !all[i].Status.Live() {
			return nil, failure.Usage.Errorf("segment %s is already %s", id, all[i].Status)
		}
		found = append(found, all[i])
	}
	return found, nil
}

// SegmentsStartedBefore returns the ids of the live segments whose loads started before a time.
func (s *Snapshot) SegmentsStartedBefore(limit time.Time) []string {
	var ids []string
	for _, segment := range s.Segments() {
		if segment.Status.Live() && !segment.Started.IsZero() && segment.Started.Before(limit) {
			ids = append(ids, segment.ID)
		}
	}
	return ids
}
