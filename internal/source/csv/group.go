package csv

import (
	"math/bits"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
)

// readGroup reads some records that start before end, and reports whether the scanner may have more.
// Most are finished rows once the packer has staged them. Only the others are looked at one by one.
func (s *scan) readGroup(scanner *lex.Scanner, end int64) (more bool, err error) {
	group, unfinished := s.packer.Stage(scanner, end-s.origin)
	decodable := group.Len > 0 && s.format.rules.Decodable(group.Text)
	unusual := ^uint64(0)
	if decodable && group.Fields == s.layout.Fields && !s.layout.TrailingDelimiter {
		unusual = unfinished | s.suspects(group)
	}
	passed := 0 // the records that the scanner has moved past
	recordAt := func(place int) *lex.Record {
		scanner.Skip(place - passed)
		passed = place + 1
		return scanner.Next()
	}
	more = true
	for i := 0; i < max(group.Len, 1) && more && err == nil; i++ {
		if usual := min(bits.TrailingZeros64(unusual>>i), group.Len-i); usual > 0 && s.projector == nil {
			s.keepStaged(group, i, i+usual)
			i += usual - 1
		} else if usual > 0 {
			var fault *source.BadRecord
			if i, fault = s.projectStaged(group, i, i+usual); fault != nil {
				err = s.reject(recordAt(i), fault, nil)
			}
		} else if record := recordAt(i); record == nil {
			more = false
		} else if s.suspect[record.FirstByte()] {
			more, err = s.take(record, decodable, i, scanner)
		} else {
			err = s.convert(record, decodable, i)
		}
		if err == nil && len(s.batch.rows.Data) >= batchSize {
			err = s.flush()
		}
	}
	if more && err == nil {
		scanner.Skip(group.Len - passed)
	}
	return more, err
}

// suspects returns the records that may be no rows, or have bad quotes in a field that the packer does not read.
func (s *scan) suspects(group *lex.Group) (records uint64) {
	for i, start := range group.Starts[:group.Len] {
		if s.suspect[group.Text[start]] {
			records |= 1 << i
		}
	}
	if len(s.unused) > 0 {
		records |= group.Irregular
	}
	return records
}

// keepStaged is convert for the records from first up to end, which the packer has finished.
func (s *scan) keepStaged(group *lex.Group, first, end int) {
	s.report.Records += int64(end - first)
	s.packer.AppendStaged(&s.batch.rows, first, end)
	offsets, origin := s.batch.offsets, s.origin+group.Offset
	for _, start := range group.Starts[first:end] {
		offsets = append(offsets, origin+int64(start))
	}
	s.batch.offsets = offsets
}

// projectStaged is keepStaged under a query. It stops early at a full batch, or at a fault, which it
// leaves to the caller. It returns the last record that it took.
func (s *scan) projectStaged(group *lex.Group, first, end int) (last int, fault *source.BadRecord) {
	rows := &s.batch.rows
	for last = first; ; last++ {
		data, fault, keep := s.projector.Append(rows.Data, s.packer.Staged(last), &s.report)
		if keep {
			rows.Data = data
			s.endRow(group.Offset + int64(group.Starts[last]))
		}
		if fault != nil || last+1 == end || len(data) >= batchSize {
			s.report.Records += int64(last + 1 - first)
			return last, fault
		}
	}
}
