package source

import (
	"errors"
	"fmt"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source/codec"
)

// ErrUnproven ends a scan that cannot go on cheaply until it is told where its first record starts.
var ErrUnproven = errors.New("the start of the chunk could not be found")

// TooLargeError reports a record that is longer than Request.MaxRecord.
type TooLargeError struct {
	// Size is the length of a CSV record. A Parquet row may be longer still.
	Size int
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("a record of at least %d bytes does not fit the task's memory", e.Size)
}

// MemoryError reports that a file cannot be read within Request.Memory.
type MemoryError = codec.MemoryError

// FormatError is a fault past which a file cannot be read.
type FormatError struct {
	// Line is as in BadRecord, or 0 if the fault has none.
	Line int64
	// Message names neither the file nor the line.
	Message string
}

func (e *FormatError) Error() string { return e.Message }

// FormatErrorf returns a *FormatError of the class failure.BadInput.
func FormatErrorf(line int64, format string, args ...any) error {
	return failure.BadInput.Mark(&FormatError{Line: line, Message: fmt.Sprintf(format, args...)})
}

func changedError(file File) error {
	return failure.InputChanged.Errorf("the input %q changed during the load; load it again once nothing writes to it", file.Location)
}
