package source

import (
	"errors"
	"fmt"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/row"
)

// Request asks for a chunk of a file: the records whose first byte lies in [Start, End).
// A file that is not Splittable is always scanned whole, as [0, Size).
type Request struct {
	Start, End int64
	// Proven says that a record is known to start at Start. Start 0 is always proven.
	Proven bool
	// MaxRecord is the longest record allowed, or 0 for MaxRecordSize. A scan may hold one twice over.
	MaxRecord int
	// Memory is the most that the scan may hold besides: decompressors, or the pages of a Parquet file.
	// Zero means DefaultMemory.
	Memory int64
	// Scratch is the local folder for what does not fit Memory. Empty means the system's.
	Scratch string
	// Progress, if set, is called with the number of stored bytes read since the last call.
	Progress func(bytes int64)
}

// DefaultMemory is enough for any decompressor.
const DefaultMemory = 512 << 20

// Split is the former name of Request.
type Split = Request

// MemoryError reports that a file cannot be read within Request.Memory.
type MemoryError struct {
	// Need is the Request.Memory that would get past this place. A later one may need more.
	Need int64
	// What names the thing that does not fit, such as "a zstd window of 128 MiB".
	What string
	// Remedy, if not empty, says how to write the file so that it needs less.
	Remedy string
}

func (e *MemoryError) Error() string {
	return fmt.Sprintf("%s does not fit the task's memory", e.What)
}

// Sink takes what a scan finds. An error from it stops the scan and comes back from Scan.
type Sink interface {
	// Rows takes about 128 KiB of packed rows, valid only during the call.
	// offsets[i] is where record i starts in the file's decoded text.
	Rows(batch *row.Batch, offsets []int64) error
	// Reject takes each bad record, in order.
	Reject(BadRecord) error
}

// BadRecord is a record that could not be converted, with its first fault.
type BadRecord struct {
	// Line counts from 1 at the scan's Report.Start. In a Parquet file it counts rows.
	Line int64
	// Column is empty when the whole record is at fault.
	Column string
	// Value is the bad field or record, cut to about 200 characters. It may hold any bytes.
	Value string
	// Reason is a short phrase out of a small fixed set. Hint is the fix, if one is known.
	Reason, Hint string
	// Raw is the record's original bytes with a line end, valid only during the call.
	Raw []byte
}

// Report sums up a scan.
type Report struct {
	// Start is where the first record started, and End where the one after the last starts.
	// They are 0 and Size at the two ends of any file.
	Start, End int64
	// Lines counts all line ends between Start and End.
	Lines int64
	// Records counts the good and the bad, but neither blank lines nor comments.
	Records              int64
	BadRecords           int64
	BlankLines           int64
	EmptyPartitionValues int64
}

// ErrUnproven ends a scan that cannot go on cheaply until it is told where its first record starts.
var ErrUnproven = errors.New("the start of the split could not be found")

// TooLargeError reports a record that is longer than Split.MaxRecord.
type TooLargeError struct {
	// Size is the length of a CSV record. A Parquet row may be longer still.
	Size int
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("a record of at least %d bytes does not fit the task's memory", e.Size)
}

// FormatError is a fault past which a file cannot be read.
type FormatError struct {
	// Line is as in BadRecord, or 0 if the fault has none.
	Line int64
	// Message names neither the file nor the line.
	Message string
}

func (e *FormatError) Error() string { return e.Message }

func formatErrorf(line int64, format string, args ...any) error {
	return failure.BadInput.Mark(&FormatError{Line: line, Message: fmt.Sprintf(format, args...)})
}
