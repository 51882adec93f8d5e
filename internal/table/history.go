package table

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/carbonload/carbonload/internal/table/delta"
)

// What must outlive checkpoints is kept in txn actions, under these application ids.
const (
	// lastSegmentTxn has the newest load's segment id as its version.
	lastSegmentTxn = "carbonload.last_segment"
	// segmentTxnPrefix is followed by a segmentRecord in JSON. The version is a Status.
	segmentTxnPrefix = "carbonload.segment:"
)

// labelTxn has the labeled load's segment id as its version, or undoneLabel.
func labelTxn(label string) string { return "carbonload.label:" + url.PathEscape(label) }

// rewriteTxn says that a load has put blocks into older segments, and so has committed even if it has none of its own.
func rewriteTxn(loadID string) string { return "carbonload.rewrite:" + loadID }

// fenceTxn bars a load from committing.
func fenceTxn(loadID string) string { return "carbonload.fence:" + loadID }

// segmentRecord is what never changes about a segment. It is part of a txn's application id,
// the one free text that every engine's checkpoints keep for good.
type segmentRecord struct {
	ID      string `json:"id"`
	Load    string `json:"load"`
	Started int64  `json:"started"`
	Took    int64  `json:"took"`
	Rows    int64  `json:"rows"`
	Size    int64  `json:"size"`
	Major   bool   `json:"major,omitempty"`
	// Files names the load's list in the ledger, if it took new files only.
	Files string        `json:"files,omitempty"`
	Input *InputSummary `json:"input,omitempty"`

	key segmentKey
}

func (r segmentRecord) appID() string {
	text, _ := json.Marshal(r) // Strings and integers never fail.
	return segmentTxnPrefix + string(text)
}

// recordedSegment is a segment's record, with the txn that holds it and its status.
type recordedSegment struct {
	*segmentRecord
	txn *delta.Txn
}

func (r recordedSegment) status() Status { return Status(r.txn.Version) }

// history is every segment that a table has had.
type history struct {
	// segments are in order.
	segments []recordedSegment
	// loads returns the ids of the loads that made them.
	loads func() map[string]bool
}

func (h history) find(id string) (recordedSegment, bool) {
	i, ok := slices.BinarySearchFunc(h.segments, id, func(r recordedSegment, id string) int { return compareSegments(r.ID, id) })
	if !ok {
		return recordedSegment{}, false
	}
	return h.segments[i], true
}

func (s *Snapshot) readHistory() history {
	segments := make([]recordedSegment, 0, len(s.state.Txns))
	for appID, txn := range s.state.Txns {
		text, ok := strings.CutPrefix(appID, segmentTxnPrefix)
		if !ok {
			continue
		}
		known, _ := s.records.Load(appID)
		record, ok := known.(*segmentRecord)
		if !ok {
			if record = new(segmentRecord); json.Unmarshal([]byte(text), record) != nil {
				continue
			}
			record.key = keyOf(record.ID)
			s.records.Store(appID, record)
		}
		segments = append(segments, recordedSegment{record, txn})
	}
	slices.SortFunc(segments, func(a, b recordedSegment) int { return a.key.compare(b.key) })
	return history{segments, sync.OnceValue(func() map[string]bool {
		loads := make(map[string]bool, len(segments))
		for _, segment := range segments {
			loads[segment.Load] = true
		}
		return loads
	})}
}

// Committed reports whether the load with this id has committed, whatever became of its segment.
func (s *Snapshot) Committed(loadID string) bool {
	return s.history().loads()[loadID] || s.state.Has(rewriteTxn(loadID))
}

// Fenced reports whether the load with this id has been barred from committing.
func (s *Snapshot) Fenced(loadID string) bool { return s.state.Has(fenceTxn(loadID)) }

// AlreadyLoadedError says which segment a label was committed as. It matches ErrAlreadyLoaded.
type AlreadyLoadedError struct{ Label, Segment string }

func (e *AlreadyLoadedError) Error() string {
	return fmt.Sprintf("label %.100q: %v", e.Label, ErrAlreadyLoaded)
}

func (e *AlreadyLoadedError) Unwrap() error { return ErrAlreadyLoaded }

// CheckLabel fails with an *AlreadyLoadedError if a load with this label has been committed, and not undone.
// A commit does so too; asking before the load starts only saves its work.
func (s *Snapshot) CheckLabel(label string) error {
	if txn := s.state.Txns[labelTxn(label)]; txn != nil && label != "" && txn.Version != undoneLabel {
		return &AlreadyLoadedError{label, strconv.FormatInt(txn.Version, 10)}
	}
	return nil
}
