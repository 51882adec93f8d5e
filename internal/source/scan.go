package source

import "github.com/carbonload/carbonload/pkg/row"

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
	// Needed, if set, holds the places of the only columns that matter. The others may be left NULL, and unchecked.
	Needed []int
	// Scratch is the local folder for what does not fit Memory. Empty means the system's.
	Scratch string
	// Concurrency is how many goroutines the scan may keep busy, within Memory. Zero means one.
	// The Sink is still called from one at a time, in the order of the file.
	Concurrency int
	// Progress, if set, is called with the number of stored bytes read since the last call.
	Progress func(bytes int64)
}

const (
	// MaxRecordSize is the limit of a record in bytes, without its line end.
	MaxRecordSize = 64 << 20
	// DefaultMemory is enough for any decompressor.
	DefaultMemory = 512 << 20
)

// Sink takes what a scan finds. An error from it stops the scan and comes back from Scan.
type Sink interface {
	// Rows takes about 128 KiB of packed rows, valid only during the call. To keep them without a copy it
	// may swap the batch's storage for an empty batch's, so the caller must hold no slice of that storage
	// across the call, and afterwards may only reset the batch.
	// offsets[i] places record i in its file, whatever the chunks: it is an offset in the decoded text, or a row's number.
	Rows(batch *row.Batch, offsets []int64) error
	// Reject takes each bad record, in order.
	Reject(BadRecord) error
}

// BadRecord is a record that could not be converted, with its first fault.
type BadRecord struct {
	// Line counts from 1 at the scan's Report.Start. In a format without lines it counts rows.
	Line int64
	// Offset places the record among the offsets of Sink.Rows.
	Offset int64 `json:"-"`
	// Column is empty when the whole record is at fault.
	Column string
	// Value is the bad field or record, cut to about 200 characters. It may hold any bytes.
	Value string
	// Reason is a short phrase out of a small fixed set. Hint is the fix, if one is known.
	Reason, Hint string
	// Computed says that an expression failed, and that Column is therefore the result's and not the file's.
	Computed bool `json:"-"`
	// Dropped says that not even Force could keep the record.
	Dropped bool `json:"-"`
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
	Records    int64
	BadRecords int64
	// Filtered counts the records that Spec.Query dropped. Under Force some of them may be bad ones too.
	Filtered int64
	Warnings Warnings
}
