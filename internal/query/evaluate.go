package query

import (
	"context"
	"fmt"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/pkg/row"
)

// evaluateSplit is readSplit for a query with expressions. A row that fails ends it, after the rows before that one.
func (q *Query) evaluateSplit(ctx context.Context, block openBlock, s split, emit func(*matches) error) error {
	evaluator := q.program.NewEvaluator()
	evaluator.SetFile(q.from.Table.Locate(*s.block))
	var results row.Batch
	flush := func(next int64) error {
		defer results.Reset()
		if results.Len() == 0 {
			return nil
		}
		return copyOrLend(ctx, &matches{rows: results, count: int64(results.Len()), next: next}, emit)
	}
	// Rows are numbered in their batch, so the conditions only prune here, and the program filters.
	_, err := block.file.Scan(ctx, s.pages.from(s.firstRow), func(batch *parquetread.Batch) error {
		if err := q.checkStored(batch); err != nil {
			return err
		}
		for i := range batch.Len() {
			number := batch.First + int64(i)
			fault := q.appendResult(evaluator, &results, batch.Row(i))
			if fault != nil || len(results.Data) >= maxCopy/2 {
				if err := flush(number + 1); err != nil {
					return err
				}
			}
			if fault != nil {
				return fmt.Errorf("row %d: %w", number+1, fault)
			}
		}
		return flush(batch.First + int64(batch.Len()))
	})
	return err
}

// evaluateOnce serves a query without FROM.
func (q *Query) evaluateOnce(take func(*matches) error) error {
	var result row.Batch
	if err := q.appendResult(q.program.NewEvaluator(), &result, nil); err != nil || result.Len() == 0 {
		return err
	}
	return take(&matches{rows: result, count: 1})
}

// appendResult adds what the program makes of a row, unless the filter drops it.
func (q *Query) appendResult(evaluator *expr.Evaluator, results *row.Batch, values []byte) error {
	data, kept, faults := evaluator.Append(results.Data, values)
	if len(faults) > 0 {
		fault, column := faults[0], ""
		if fault.Output == expr.Filter {
			fault.Reason += ", in WHERE"
		} else {
			column = q.columns[fault.Output].Name
		}
		return failure.BadInput.Errorf("%s", explainFault(column, fault.Reason, fault.Value, fault.Hint))
	}
	if kept {
		results.Data, results.Ends = data, append(results.Ends, uint32(len(data)))
	}
	return nil
}

func explainFault(column, reason, value, hint string) string {
	text := fmt.Sprintf("%s: %q", reason, value)
	if column != "" {
		text = fmt.Sprintf("column %.80q: %s", column, text)
	}
	if hint != "" {
		text += "; " + hint
	}
	return text
}
