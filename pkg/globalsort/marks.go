package globalsort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
)

const (
	// maxMarks bounds the marks of a slice, however long it is.
	maxMarks = 1024
	// bytesPerMarkByte keeps the marks a small part of a slice, however long its keys are.
	bytesPerMarkByte = 64
	marksHeader      = 4
)

// mark is a place between two frames of a run.
type mark struct {
	// key is that of the record before the place.
	key    []byte
	run    int
	offset int64
}

// compare orders places as a merge passes them.
func (m mark) compare(other mark) int {
	if order := bytes.Compare(m.key, other.key); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(m.run, other.run), cmp.Compare(m.offset, other.offset))
}

// follows reports whether a merge passes the mark after a record of another run.
func (m mark) follows(key []byte, run int) bool {
	order := bytes.Compare(key, m.key)
	return order < 0 || order == 0 && run < m.run
}

// marker chooses the marks of the slice that is being written.
type marker struct {
	marks []mark
	// marked is the size that the slice had at the last mark, and stride the least that must follow.
	marked, stride int64
}

// offer takes the end of a frame, the slice's size up to there and its last key.
func (m *marker) offer(offset, size int64, key []byte) {
	if size-m.marked < max(m.stride, bytesPerMarkByte*int64(len(key))) {
		return
	}
	m.marks, m.marked = append(m.marks, mark{key: bytes.Clone(key), offset: offset}), size
	if len(m.marks) == maxMarks {
		for i := range maxMarks / 2 {
			m.marks[i] = m.marks[2*i+1]
		}
		m.marks, m.stride = m.marks[:maxMarks/2], size/(maxMarks/2)
	}
}

// finish appends the marks of a slice whose frames end at an offset, and starts afresh.
func (m *marker) finish(dst []byte, end int64) []byte {
	marks := m.marks
	*m = marker{marks: marks[:0]}
	if len(marks) == 0 || marks[0].offset == end {
		return dst
	}
	start := len(dst)
	dst = append(dst, make([]byte, marksHeader)...)
	for _, mark := range marks {
		if mark.offset < end {
			dst = append(binary.AppendUvarint(binary.AppendUvarint(dst, uint64(mark.offset)), uint64(len(mark.key))), mark.key...)
		}
	}
	binary.LittleEndian.PutUint32(dst[start:], checksum(end, dst[start+marksHeader:]))
	return dst
}

// readMarks returns the marks of the one open slice of the run with this number.
func (r *openRun) readMarks(run int) (marks []mark, err error) {
	s := r.slices[0]
	if s.marksEnd <= s.end {
		return nil, nil
	}
	data, err := r.readAll(s.end, s.marksEnd)
	if err != nil {
		return nil, err
	}
	if binary.LittleEndian.Uint32(data) != checksum(s.end, data[marksHeader:]) {
		return nil, fmt.Errorf("%w: bad checksum at byte %d", errDamaged, s.end)
	}
	for data = data[marksHeader:]; len(data) > 0; {
		offset, n := binary.Uvarint(data)
		keySize, rest := readVarint(data[n:])
		marks, data = append(marks, mark{key: rest[:keySize], run: run, offset: int64(offset)}), rest[keySize:]
	}
	return marks, nil
}
