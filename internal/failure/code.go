package failure

import (
	"errors"
	"fmt"
)

// Code names a failure that a script may want to tell from the others of its class.
// A name is promised for good, and docs/errors.md lists them all.
type Code struct {
	Name  string
	Class Class
}

// The codes. A failure that has none goes by the name of its class.
var (
	InvalidSQL       = Code{"invalid_sql", Usage}
	TableNotFound    = Code{"table_not_found", Usage}
	TableExists      = Code{"table_exists", Usage}
	DatabaseNotFound = Code{"database_not_found", Usage}
	DatabaseExists   = Code{"database_exists", Usage}
	VersionNotFound  = Code{"version_not_found", Usage}

	InputNotFound     = Code{"input_not_found", BadInput}
	BadRecords        = Code{"bad_records", BadInput}
	TooFewRows        = Code{"too_few_rows", BadInput}
	LoadedFileChanged = Code{"loaded_file_changed", BadInput}

	InputChanged     = Code{"input_changed", Environment}
	NoWorkers        = Code{"no_workers", Environment}
	PermissionDenied = Code{"permission_denied", Environment}
	DiskFull         = Code{"disk_full", Environment}
	TableUnsupported = Code{"table_unsupported", Environment}
	TableDamaged     = Code{"table_damaged", Environment}
	VersionGone      = Code{"version_gone", Environment}

	Conflict    = Code{"conflict", Transient}
	Interrupted = Code{"interrupted", Transient}
	TimedOut    = Code{"timed_out", Transient}
)

type coded struct {
	error
	code Code
}

func (e coded) Unwrap() error { return e.error }

// Mark returns err with this code and its class, or nil if err is nil.
func (c Code) Mark(err error) error {
	if err == nil {
		return nil
	}
	return coded{c.Class.Mark(err), c}
}

// Errorf formats an error with this code and its class.
func (c Code) Errorf(format string, args ...any) error {
	return c.Mark(fmt.Errorf(format, args...))
}

// CodeOf returns the outermost code that err was marked with. If it has none, or has since been
// given another class, the code is named after its class. So a code always comes with the same exit code.
func CodeOf(err error) Code {
	class := ClassOf(err)
	if marked, ok := errors.AsType[coded](err); ok && marked.code.Class == class {
		return marked.code
	}
	return Code{string(class), class}
}
