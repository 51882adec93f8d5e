package parquetread

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"os"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/row"
)

// A scratch file holds each column's packed values in turn. No value starts
// with faultMark, which is a zero spelt at length: it stands for a fault, and
// the fault's value and reason follow as strings.
const faultMark = "\x80\x00"

// readThroughScratch reads one column at a time into a scratch file, and makes rows from there.
func (s *scan) readThroughScratch(ctx context.Context, part *blockletPart) error {
	scratch, err := os.CreateTemp(s.options.Scratch, "carbonload-columns-*")
	if err != nil {
		return scratchError(err)
	}
	if os.Remove(scratch.Name()) != nil { // at once where the system allows, so that a kill leaves nothing
		defer os.Remove(scratch.Name())
	}
	defer scratch.Close()

	places := make([]span, len(s.columns))
	var end int64
	for i, column := range s.columns {
		if column.constant != nil {
			continue
		}
		s.release()
		size, err := s.spillColumn(ctx, part, column, scratch)
		if err != nil {
			return err
		}
		places[i] = spanOf(end, size)
		end += size
	}
	s.release()
	spilled := make([]*bufio.Reader, len(s.columns))
	size := min(s.limit/readShare/int64(len(s.columns)), batchSize)
	for i, place := range places {
		if place.len() > 0 {
			spilled[i] = bufio.NewReaderSize(io.NewSectionReader(scratch, place.start, place.len()), int(size))
			s.used += size
		}
	}
	for _, rows := range part.ranges {
		if err := s.emitRows(ctx, part, rows, spilled); err != nil {
			return err
		}
	}
	return nil
}

// spillColumn writes the wanted values of a column and returns their size.
func (s *scan) spillColumn(ctx context.Context, part *blockletPart, column *field, scratch io.Writer) (size int64, err error) {
	if err := s.startLeaves(part, column.firstLeaf, column.endLeaf); err != nil {
		return 0, err
	}
	var data []byte
	var at int64
	for _, rows := range part.ranges {
		if err := seekAll(s.cursors[column.firstLeaf:column.endLeaf], at, rows.Start); err != nil {
			return 0, err
		}
		for at = rows.Start; at < rows.End; {
			for data = data[:0]; at < rows.End && len(data) < batchSize; at++ {
				if data, err = s.appendColumn(data, column); err != nil {
					return 0, err
				}
				if s.fault != nil {
					data = append(data[:len(data)-len(null)], faultMark...)
					data = row.AppendBytes(row.AppendBytes(data, []byte(s.fault.Value)), []byte(s.fault.Reason))
					s.fault = nil
				}
			}
			if err := cmp.Or(ctx.Err(), s.chargeRows(data)); err != nil {
				return 0, err
			}
			if _, err := scratch.Write(data); err != nil {
				return 0, scratchError(err)
			}
			size += int64(len(data))
		}
	}
	return size, nil
}

// appendSpilled is appendColumn for a column in a scratch file.
func (s *scan) appendSpilled(dst []byte, column *bufio.Reader) ([]byte, error) {
	if head, _ := column.Peek(len(faultMark)); string(head) != faultMark {
		return copyValue(dst, column)
	}
	var texts []byte
	var err error
	for i := 0; i < 3 && err == nil; i++ { // the mark reads as a NULL
		texts, err = copyValue(texts, column)
	}
	if err != nil {
		return dst, err
	}
	value, rest := row.Next(row.Skip(texts, 1))
	reason, _ := row.Next(rest)
	s.fault = &Fault{Value: string(value), Reason: string(reason)}
	return append(dst, null...), nil
}

func copyValue(dst []byte, from *bufio.Reader) ([]byte, error) {
	header, err := binary.ReadUvarint(from)
	if dst = binary.AppendUvarint(dst, header); err == nil && header > 1 {
		start, size := len(dst), int(header-1)
		dst = slices.Grow(dst, size)[:start+size]
		_, err = io.ReadFull(from, dst[start:])
	}
	if err != nil {
		return dst, scratchError(err)
	}
	return dst, nil
}

func scratchError(err error) error {
	return failure.Environment.Errorf("the columns of the Parquet file do not fit in memory together, and local scratch space failed: %w", err)
}
