package task

import (
	"bufio"
	"context"
	"encoding/gob"
	"fmt"
	"io"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/storage"
)

// FirstBadRecords is how many bad records are shown as examples.
const FirstBadRecords = 5

// Tally is what a task found in its split. None of it counts until Start is
// seen to equal the End of the split before.
//
// A task cannot know how many lines came before it, so in a file that it
// entered midway its line numbers count from Start.
type Tally struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
	// StartUnknown says that the task could not find where its first record starts.
	StartUnknown bool `json:"start_unknown,omitempty"`
	// Lines counts the line ends passed in the file that End is in.
	Lines int64 `json:"lines"`

	// Records counts the good and the bad, and Rows those that were kept.
	Records  int64           `json:"records"`
	Rows     int64           `json:"rows"`
	Warnings source.Warnings `json:"warnings,omitempty"`

	// FileRows divides Rows by the number of their file, if the plan asks for that.
	FileRows map[int]int64 `json:"file_rows,omitempty"`

	// Omitted counts those of Rows that the plan omits, and Dropped the bad records that not even FORCE kept.
	Omitted int64 `json:"omitted,omitempty"`
	Dropped int64 `json:"dropped,omitempty"`
	// Filtered counts the records that the plan's query dropped.
	Filtered int64 `json:"filtered,omitempty"`

	BadRecords int64       `json:"bad_records,omitempty"`
	Causes     []Cause     `json:"causes,omitempty"`
	First      []Rejection `json:"first,omitempty"`
	// Spool is the location of a gob stream of every Rejection, if the plan keeps them.
	Spool string `json:"spool,omitempty"`

	// Flaw, if set, ended the task before the end of its split.
	Flaw *Flaw `json:"flaw,omitempty"`
	// Lost does so too. It is one of the runs that say which rows to omit.
	Lost *LostRun `json:"lost,omitempty"`
}

// Cause counts the bad records that share a column and a reason.
type Cause struct {
	Column string `json:"column"`
	Reason string `json:"reason"`
	Count  int64  `json:"count"`
}

// Rejection is a bad record and the number of its file.
type Rejection struct {
	File   int
	Record source.BadRecord
}

// Flaw is a place in the input past which it cannot be read.
type Flaw struct {
	File int `json:"file"`
	// Line is 0 if the flaw has none.
	Line    int64  `json:"line"`
	Message string `json:"message"`
}

// ReadSpool passes on the bad records of a tally that has a Spool.
func (t *Tally) ReadSpool(ctx context.Context, store storage.Store, each func(Rejection) error) error {
	file, err := store.Open(ctx, t.Spool)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := gob.NewDecoder(bufio.NewReaderSize(io.NewSectionReader(file, 0, file.Info().Size), 256<<10))
	for range t.BadRecords {
		var record Rejection
		if err := decoder.Decode(&record); err != nil {
			return fmt.Errorf("reading bad records back from %q: %w", t.Spool, err)
		}
		if err := each(record); err != nil {
			return err
		}
	}
	return nil
}
