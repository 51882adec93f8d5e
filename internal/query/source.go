package query

import (
	"io"

	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Source is what a query reads: a table, some files, or else one row without columns.
type Source struct {
	Columns []schema.Column
	Table   *table.Contents
	Files   *Files
}

// Files are read as LOAD DATA reads them. There may be none.
type Files struct {
	// Paths are the absolute locations of files, folders and globs.
	Paths []string
	// Stdin, if not nil, is one more file.
	Stdin   io.Reader
	Options schema.LoadOptions
	// Guessed says that the columns' types were inferred from text, so that a column may as well be read as another type.
	Guessed bool
}

// Table returns a table's rows as a source.
func Table(contents *table.Contents) Source {
	return Source{Columns: contents.Columns, Table: contents}
}
