package parquet

import (
	"cmp"
	"context"
	"strings"

	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/typed"
)

// Scan needs no guess at where a chunk starts, since the file's footer alone decides its rows.
func (f *format) Scan(ctx context.Context, in *source.Input, request source.Request, sink source.Sink) (source.Report, error) {
	request.End = max(request.Start, request.End)
	reader, err := f.open(in, request.Memory, request.Scratch)
	if err = explain(err); err == nil && len(in.File.Layout) > 0 {
		_, err = in.JudgeExtra(reader.Unused())
	}
	if err != nil {
		return source.Report{Start: request.Start, End: request.End}, err
	}
	rows := parquetread.Range{Start: reader.RowAt(request.Start), End: reader.RowAt(request.End)}
	scan := typed.NewScan(in, request, sink, typed.Rules{Force: f.force, KeepsAll: f.keepsAll}, rows.Start, rows.End)

	var takeErr error
	var numbers []int64
	_, err = reader.Scan(ctx, []parquetread.Range{rows}, func(batch *parquetread.Batch) error {
		numbers = numbers[:0]
		for i := range int64(batch.Len()) {
			numbers = append(numbers, batch.First+i)
		}
		faults := make([]typed.Fault, len(batch.Faults))
		for i, fault := range batch.Faults {
			faults[i] = typed.Fault{Row: fault.Row, Column: fault.Column, Record: storedFault(fault, in.Columns[fault.Column].Name)}
		}
		takeErr = scan.Take(&batch.Batch, numbers, faults)
		return takeErr
	})
	return scan.Finish(cmp.Or(takeErr, explain(err)))
}

// storedFault explains a value that did not survive the change to its column's type.
func storedFault(fault parquetread.Fault, column string) *source.BadRecord {
	hint := "give the column a wider type, or mend the value where the file is written"
	switch {
	case fault.Reason == parquetread.ReasonTooExact:
		hint = "a TIMESTAMP holds microseconds; round the values to that where the file is written"
	case strings.Contains(fault.Reason, "legacy calendar"):
		hint = "write the file again with Spark 3, with its rebase modes set to CORRECTED"
	}
	return &source.BadRecord{Column: column, Value: fault.Value, Reason: fault.Reason, Hint: hint}
}
