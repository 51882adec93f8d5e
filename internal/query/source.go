package query

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Source is what a query reads: a table, some files, or else one row without columns.
type Source struct {
	Columns []schema.Column
	// PartitionBy repeats those of them that partition a table.
	PartitionBy []schema.Column
	// LongStrings names those of them that are known to need LONG_STRING_COLUMNS.
	LongStrings []string
	Table       *table.Contents
	Files       *Files
}

// Files are read as LOAD DATA reads them. There may be none.
type Files struct {
	// Paths are the absolute locations of files, folders and globs.
	Paths []string
	// Listed, if not nil, are the files to take of those that Paths have.
	Listed []source.File
	// Model is that of source.Spec. It comes with Listed, and no Paths.
	Model json.RawMessage
	// Stdin, if not nil, is one more file.
	Stdin   io.Reader
	Options schema.LoadOptions

	// Inference sets the rest. Settled holds what it added to the options, and Guess is nil if it saw every record.
	Settled map[string]string
	Guess   *source.Guess
	// Untyped says that the files hold only text, so that a column may as well be read as another type.
	Untyped bool
}

// List finds the files. Stdin comes last, as a copy in the spooler.
func (f *Files) List(ctx context.Context, store storage.Store, spooler *source.Spooler) (files []source.File, warnings []string, err error) {
	if files = slices.Clone(f.Listed); files == nil && len(f.Paths) > 0 {
		files, warnings, err = source.List(ctx, store, f.Paths)
	}
	if err != nil || f.Stdin == nil {
		return files, warnings, err
	}
	piped, err := spooler.CopyStandardInput(ctx, f.Stdin)
	return append(files, piped), warnings, err
}

// Table returns a table's rows as a source.
func Table(contents *table.Contents) Source {
	return Source{Columns: contents.Columns, PartitionBy: contents.PartitionBy, LongStrings: contents.LongStrings, Table: contents}
}
