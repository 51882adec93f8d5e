// Package task holds what a coordinator and its workers tell each other.
//
// What is the same for a whole load lies in files of its work folder, each
// written once: the Plan, the bounds of its ranges and the list of runs. Tasks and
// Reports travel over NATS and stay small. All locations are absolute.
package task

import (
	"cmp"
	"context"
	"encoding/json"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Plan is what every task of a load needs to know.
type Plan struct {
	Table      string            `json:"table"`
	WorkDir    string            `json:"work_dir"`
	Definition schema.Table      `json:"definition"`
	Schema     table.BlockSchema `json:"schema"`
	// Settings are the table's, with the load's options applied.
	Settings schema.Settings `json:"settings"`
	Input    source.Spec     `json:"input"`
	Files    Files           `json:"files"`

	// Omit, if set, names rows of the Files that are read and left out.
	Omit *Omissions `json:"omit,omitempty"`

	// ExportStamp is set if the blocks are to be in CarbonData's own format. Table is then the folder of the export.
	ExportStamp int64 `json:"export_stamp,omitempty"`

	// SortKey orders the rows of a range, and RangeKey decides which one
	// they go to. Both hold places in Input.Columns, and either may be empty.
	SortKey  []int `json:"sort_key"`
	RangeKey []int `json:"range_key"`

	// MaxBadRecords is the count past which reading on is pointless. Negative means none.
	MaxBadRecords int64 `json:"max_bad_records"`
	// KeepBadRecords asks for a spool of them.
	KeepBadRecords bool `json:"keep_bad_records"`
	// CountFileRows asks for Tally.FileRows.
	CountFileRows bool `json:"count_file_rows,omitempty"`

	// Resumable says that what tasks make must outlive their process, and that a Write offers its blocks as it goes.
	Resumable bool `json:"resumable,omitempty"`
	// RunDir, if set, holds the runs in place of WorkDir.
	RunDir string `json:"run_dir,omitempty"`
	// Load is the id in the names of block folders, if that is not the tasks' own.
	Load string `json:"load,omitempty"`
}

// Files is the input, in order.
type Files []source.File

// storedFile carries a name that is not UTF-8 as bytes, since JSON would alter it.
type storedFile struct {
	source.File
	RawLocation []byte `json:"raw_location,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (f Files) MarshalJSON() ([]byte, error) {
	stored := make([]storedFile, len(f))
	for i, file := range f {
		if stored[i].File = file; !utf8.ValidString(file.Location) {
			stored[i].RawLocation = []byte(file.Location)
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *Files) UnmarshalJSON(data []byte) error {
	var stored []storedFile
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*f = make(Files, len(stored))
	for i, file := range stored {
		if (*f)[i] = file.File; file.RawLocation != nil {
			(*f)[i].Location = string(file.RawLocation)
		}
	}
	return nil
}

// RunFolder returns where the files of runs are.
func (p *Plan) RunFolder() string { return cmp.Or(p.RunDir, p.WorkDir) }

// TooManyBadRecords reports whether this many end the load.
func (p *Plan) TooManyBadRecords(count int64) bool {
	return p.MaxBadRecords >= 0 && count > p.MaxBadRecords
}

// Save writes a value to a new file.
func Save(ctx context.Context, store storage.Store, location string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return storage.WriteFile(ctx, store, location, data)
}

// Read reads what Save wrote.
func Read[T any](ctx context.Context, store storage.Store, location string) (*T, error) {
	data, err := storage.ReadFile(ctx, store, location)
	if err != nil {
		return nil, err
	}
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		// A network file system may show a new file short for a while.
		return nil, failure.Transient.Errorf("%q is damaged: %w", location, err)
	}
	return value, nil
}
