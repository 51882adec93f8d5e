package coordinator

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/schema"
)

// countBadRecords adds a split's bad records to the result, and fails if they are too many.
func (j *job) countBadRecords(split *provenSplit) error {
	if split.tally.BadRecords == 0 {
		return nil
	}
	bad := &j.result.BadRecords
	bad.Count += split.tally.BadRecords
	if j.result.RowsRejected += split.tally.Dropped; j.options.BadRecordsAction != schema.Force {
		j.result.RowsRejected = bad.Count
	}
	for _, rejection := range split.tally.First[:min(len(split.tally.First), task.FirstBadRecords-len(bad.First))] {
		bad.First = append(bad.First, j.locate(split, rejection))
	}
	bad.addCauses(split.tally.Causes)

	switch {
	case !j.plan.TooManyBadRecords(bad.Count):
		return nil
	case j.options.BadRecordsAction == schema.Fail && bad.First[0].Hint == "":
		return failure.BadRecords.Errorf("%s; mend it, or set BAD_RECORDS_ACTION to IGNORE, REDIRECT or FORCE", bad.First[0])
	case j.options.BadRecordsAction == schema.Fail:
		return failure.BadRecords.Errorf("%s (BAD_RECORDS_ACTION is FAIL)", bad.First[0])
	default:
		return failure.BadRecords.Errorf("more than %d bad records, the limit of MAX_BAD_RECORDS; the first is in %s", j.plan.MaxBadRecords, bad.First[0])
	}
}

func (b *BadRecords) addCauses(causes []task.Cause) {
	for _, cause := range causes {
		at := slices.IndexFunc(b.Causes, func(c Cause) bool { return c.Column == cause.Column && c.Reason == cause.Reason })
		if at < 0 {
			b.Causes = append(b.Causes, Cause(cause))
		} else {
			b.Causes[at].Count += cause.Count
		}
	}
	slices.SortFunc(b.Causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Reason, b.Reason))
	})
}

// judgeBadRecords applies the limits that depend on the number of rows.
func (j *job) judgeBadRecords() error {
	bad, read := j.result.BadRecords, j.result.RowsRead
	switch share := j.options.MaxBadShare; {
	case bad.Count == 0:
		return nil
	case j.result.RowsRejected == read:
		return failure.BadRecords.Errorf("every row (%d) is a bad record, so nothing was loaded; the first is in %s", read, bad.First[0])
	case share >= 0 && float64(bad.Count) > share*float64(read)*(1+1e-12): // the margin is for shares that binary cannot spell
		return failure.BadRecords.Errorf("%d of %d rows are bad records, more than the %.6g%% of MAX_BAD_RECORDS; the first is in %s", bad.Count, read, 100*share, bad.First[0])
	}
	return nil
}

// locate gives a bad record its file's name and its line in that file.
func (j *job) locate(split *provenSplit, rejection task.Rejection) BadRecord {
	record := rejection.Record
	return BadRecord{
		File: j.plan.Files[rejection.File].Location, Line: split.line(rejection.File, record.Line),
		Column: record.Column, Value: record.Value, Reason: record.Reason, Hint: record.Hint,
	}
}

// String says where the record is and what is wrong with it, on one line that is safe to print.
func (r BadRecord) String() string { return r.describe("line") }

// describe is String, with a word for what Line counts.
func (r BadRecord) describe(unit string) string {
	text := fmt.Sprintf("%q, %s %d", r.File, unit, r.Line)
	if r.Column != "" {
		text += ", column " + r.Column
	}
	text += fmt.Sprintf(": %s: %q", r.Reason, r.Value)
	if r.Hint != "" {
		text += "; " + r.Hint
	}
	return text
}
