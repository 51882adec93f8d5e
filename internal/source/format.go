package source

import (
	"context"
	"errors"
	"io"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/value"
)

// Driver describes a format of files. A new one is a package that exports a Driver, one line in
// package formats, and a test that calls sourcetest.Run.
type Driver struct {
	Name string
	// Extensions are the endings, in any case, of the names of its files.
	// The ending of a codec may follow them.
	Extensions []string
	// Magic, if not empty, starts every file of the format, and no text. It tells those that have no known extension.
	Magic string
	// RandomAccess says that the format cannot read a Stream, so a compressed file is first decompressed into a copy.
	RandomAccess bool
	// BadRecordsExtension ends the name of a file of redirected bad records.
	BadRecordsExtension string
	// New checks and compiles the options that concern the format.
	New func(Spec) (Format, error)
}

// Format reads the files of one format as the rows of one Spec. It is safe for concurrent use.
//
// A method that cannot keep to its memory returns a *MemoryError, and may be called again with more.
// Messages do not name the file.
type Format interface {
	// Inspect checks that a file has the columns that are needed, and learns what its scans must know.
	Inspect(ctx context.Context, in *Input, memory int64) (Inspection, error)
	// Scan does the work of Reader.Scan. The request has its defaults filled in, and ends within the file.
	Scan(ctx context.Context, in *Input, request Request, sink Sink) (Report, error)
	// Header does the work of Reader.Header.
	Header(ctx context.Context, in *Input, memory int64) ([]byte, error)
}

// Footed is a Format that drops something from the end of each file.
type Footed interface {
	// Footer does the work of Reader.Footer.
	Footer(ctx context.Context, in *Input, memory int64) ([]byte, error)
}

// Inspection is what a Format learns of a file. Its scans, in any process, find it in the File.
type Inspection struct {
	Access        Access
	DecoderMemory int64
	SortedBy      []string
	// Layout is nil, or something small for json.Marshal.
	Layout any
	// Warnings that several files share are shown once.
	Warnings []string
}

// Input is an open file.
type Input struct {
	File File
	// Columns are those of each row that is made of it.
	Columns []Column
	// Store is for a format whose files have others beside them.
	Store storage.Store

	projection *projection
	spec       *Spec
	stored     storage.File
	// folders holds the name=value folders that may supply columns.
	folders     map[string]string
	folderTimes []*value.Notation
}

// ReadAt reads the file as it is stored.
func (in *Input) ReadAt(p []byte, offset int64) (int, error) {
	n, err := io.NewSectionReader(in.stored, in.File.Offset, in.File.Size).ReadAt(p, offset)
	if errors.Is(err, io.EOF) && n < len(p) && offset >= 0 && offset+int64(n) < in.File.Size {
		err = changedError(in.File)
	}
	return n, err
}
