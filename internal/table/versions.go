package table

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table/delta"
)

// Version is one commit in a table's history. What its writer did not say is zero.
type Version struct {
	Number            int64
	Time              time.Time
	Operation, Engine string
	// Segment is the one that it made, if any, and Label that of its load.
	Segment, Label string
	// RowsBefore and RowsAfter are the table's, or -1 while it has a file whose rows are unknown.
	RowsBefore, RowsAfter      int64
	BlocksAdded, BlocksRemoved int64
}

// Versions returns this version and those before it, newest first, as far as the log has them. A negative limit is none.
func (s *Snapshot) Versions(ctx context.Context, limit int64) ([]Version, error) {
	var first int64
	if limit >= 0 {
		first = max(0, s.Version-limit+1)
	}
	var versions []Version
	var rows rowCount
	err := s.log.Walk(ctx, first, s.Version, func(before *delta.State, change delta.Change) {
		if len(versions) == 0 || versions[len(versions)-1].Number != before.Version {
			rows = rowCount{}
			for _, add := range before.Files {
				rows.add(add, 1)
			}
		}
		versions = append(versions, describeChange(before, change, &rows))
	})
	if errors.Is(err, delta.ErrExpired) {
		err = failure.TableDamaged.Errorf("%q: %w", s.Location, err)
	}
	slices.Reverse(versions)
	return versions, err
}

// rowCount follows a table's rows from commit to commit.
type rowCount struct{ known, unknownFiles int64 }

func (c *rowCount) add(file *delta.Add, sign int64) {
	if rows := rowsOf(file); rows < 0 {
		c.unknownFiles += sign
	} else {
		c.known += sign * rows
	}
}

func (c *rowCount) total() int64 {
	if c.unknownFiles > 0 {
		return -1
	}
	return c.known
}

func describeChange(before *delta.State, change delta.Change, rows *rowCount) Version {
	version := Version{Number: change.Version, RowsBefore: rows.total()}
	version.Time, version.Operation, version.Engine = change.Info()
	after, label := map[string]*delta.Add{}, ""
	for _, a := range change.Actions {
		switch {
		case a.Add != nil:
			path, _ := delta.DecodePath(a.Add.Path) // A table with a bad path has no snapshot.
			after[path] = a.Add
		case a.Remove != nil:
			path, _ := delta.DecodePath(a.Remove.Path)
			after[path] = nil
		case a.Txn != nil:
			var record segmentRecord
			if text, ok := strings.CutPrefix(a.Txn.AppID, segmentTxnPrefix); ok && !before.Has(a.Txn.AppID) && json.Unmarshal([]byte(text), &record) == nil {
				version.Segment = record.ID
			} else if escaped, ok := strings.CutPrefix(a.Txn.AppID, labelTxn("")); ok {
				label, _ = url.PathUnescape(escaped)
			}
		}
	}
	if version.Segment != "" { // A RESTORE restates labels too.
		version.Label = label
	}
	for path, is := range after {
		was := before.Files[path]
		if was != nil {
			rows.add(was, -1)
		}
		if is != nil {
			rows.add(is, 1)
		}
		if was == nil && is != nil {
			version.BlocksAdded++
		} else if was != nil && is == nil {
			version.BlocksRemoved++
		}
	}
	version.RowsAfter = rows.total()
	return version
}
