package globalsort

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/klauspost/compress/s2"
)

// A run holds one slice for each partition, and then an index of them:
//
//	run     = slice... index
//	slice   = frame...
//	frame   = size:u32 checksum:u32 record...      (the records are one S2 block if compressed)
//	record  = shared:uvarint keySize:uvarint rowSize:uvarint key row
//	index   = for each partition: version:u32 checksum:u32 start:u64 end:u64 rows:u64
//
// A record leaves out the bytes that its key shares with the one before it in
// the slice. That saves space, and tells the merge where to start comparing.
// Index entries have one size, so a reader fetches only its own. Checksums are
// CRC-32C seeded with the file offset, which also catches data in the wrong place.
const (
	runVersion     = 1
	frameHeader    = 8
	frameSize      = 32 << 10
	indexEntrySize = 32
	// writeSize is large enough to make system calls cheap, and small enough to stay in cache.
	writeSize = 256 << 10
)

// Run describes a finished run. A reader needs it along with the bytes.
type Run struct {
	Size       int64 `json:"size"`
	Rows       int64 `json:"rows"`
	Partitions int   `json:"partitions"`
	// LargestFrame is the least buffer that can read the run.
	LargestFrame int  `json:"largest_frame"`
	Compressed   bool `json:"compressed,omitempty"`
}

// slice is one partition's part of a run.
type slice struct{ start, end, rows int64 }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(offset int64, data []byte) uint32 {
	return crc32.Update(uint32(offset), castagnoli, data)
}

// runWriter writes records that arrive in order.
type runWriter struct {
	w     io.Writer
	run   Run
	index []slice

	partition int
	lastKey   []byte
	// pending holds the bytes from offset run.Size on; the open frame starts at pending[frame].
	pending    []byte
	frame      int
	compressed []byte
}

func newRunWriter(w io.Writer, partitions int, compress bool) *runWriter {
	return &runWriter{
		w:       w,
		run:     Run{Partitions: partitions, Compressed: compress},
		index:   make([]slice, partitions),
		pending: make([]byte, frameHeader, writeSize+2*frameSize),
	}
}

// add appends a record. It keeps key until the next call, unless that call is for another partition.
func (w *runWriter) add(partition int, key, row []byte) error {
	if partition != w.partition {
		if err := w.endFrame(); err != nil {
			return err
		}
		w.partition, w.lastKey = partition, nil
	}
	shared := sharedPrefix(w.lastKey, key)
	rest := key[shared:]
	if shared < len(w.lastKey) && (len(rest) == 0 || rest[0] < w.lastKey[shared]) ||
		shared == len(w.lastKey) && len(rest) > 0 && w.index[partition].rows > 0 {
		return fmt.Errorf("key %.64q cannot follow %.64q: it is smaller, or one is a prefix of the other", key, w.lastKey)
	}
	w.lastKey = key
	w.index[partition].rows++

	out := w.pending
	if shared|len(rest)|len(row) < 0x80 {
		out = append(out, byte(shared), byte(len(rest)), byte(len(row)))
	} else {
		for _, size := range [...]int{shared, len(rest), len(row)} {
			out = binary.AppendUvarint(out, uint64(size))
		}
	}
	w.pending = append(append(out, rest...), row...)
	if len(w.pending)-w.frame >= frameSize {
		return w.endFrame()
	}
	return nil
}

// sharedPrefix counts the leading bytes that a and b have in common.
func sharedPrefix(a, b []byte) int {
	size, n := min(len(a), len(b)), 0
	for ; n+8 <= size; n += 8 {
		if differ := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differ != 0 {
			return n + bits.TrailingZeros64(differ)/8
		}
	}
	for n < size && a[n] == b[n] {
		n++
	}
	return n
}

func (w *runWriter) endFrame() error {
	body := w.frame + frameHeader
	if len(w.pending) == body {
		return nil
	}
	w.run.LargestFrame = max(w.run.LargestFrame, len(w.pending)-w.frame)
	if w.run.Compressed {
		w.compressed = s2.Encode(w.compressed[:cap(w.compressed)], w.pending[body:])
		w.pending = append(w.pending[:body], w.compressed...)
		w.run.LargestFrame = max(w.run.LargestFrame, len(w.pending)-w.frame)
	}
	start := w.run.Size + int64(w.frame)
	binary.LittleEndian.PutUint32(w.pending[w.frame:], uint32(len(w.pending)-body))
	binary.LittleEndian.PutUint32(w.pending[w.frame+4:], checksum(start, w.pending[body:]))

	s := &w.index[w.partition]
	if s.end == 0 {
		s.start = start
	}
	s.end = w.run.Size + int64(len(w.pending))

	var err error
	if len(w.pending) >= writeSize {
		err = w.flush()
	}
	w.frame = len(w.pending)
	w.pending = append(w.pending, make([]byte, frameHeader)...)
	return err
}

func (w *runWriter) flush() error {
	_, err := w.w.Write(w.pending)
	w.run.Size += int64(len(w.pending))
	w.pending = w.pending[:0]
	return err
}

// finish writes the index, unless the records ended in an error.
func (w *runWriter) finish(recordsErr error) (Run, error) {
	if recordsErr != nil {
		return Run{}, recordsErr
	}
	if err := w.endFrame(); err != nil {
		return Run{}, err
	}
	w.pending = w.pending[:w.frame]
	for _, s := range w.index {
		w.run.Rows += s.rows
		w.pending = append(w.pending, s.encode(w.run.Size+int64(len(w.pending)))...)
	}
	err := w.flush()
	return w.run, err
}

func (s slice) encode(offset int64) []byte {
	data := make([]byte, indexEntrySize)
	binary.LittleEndian.PutUint64(data[8:], uint64(s.start))
	binary.LittleEndian.PutUint64(data[16:], uint64(s.end))
	binary.LittleEndian.PutUint64(data[24:], uint64(s.rows))
	binary.LittleEndian.PutUint32(data, runVersion)
	binary.LittleEndian.PutUint32(data[4:], checksum(offset, data[8:]))
	return data
}

var errDamaged = errors.New("the run is damaged")

func readSlice(file io.ReaderAt, run Run, partition int) (slice, error) {
	if uint(partition) >= uint(run.Partitions) {
		return slice{}, fmt.Errorf("partition %d is not one of the run's %d", partition, run.Partitions)
	}
	offset := run.Size - int64(run.Partitions-partition)*indexEntrySize
	data := make([]byte, indexEntrySize)
	if err := readFull(file, data, offset); err != nil {
		return slice{}, err
	}
	if binary.LittleEndian.Uint32(data) != runVersion || binary.LittleEndian.Uint32(data[4:]) != checksum(offset, data[8:]) {
		return slice{}, fmt.Errorf("%w: bad index entry at byte %d", errDamaged, offset)
	}
	field := func(at int) int64 { return int64(binary.LittleEndian.Uint64(data[at:])) }
	return slice{start: field(8), end: field(16), rows: field(24)}, nil
}

func readFull(file io.ReaderAt, data []byte, offset int64) error {
	n, err := file.ReadAt(data, offset)
	switch {
	case n == len(data):
		return nil
	case err == io.EOF: // an error that only wraps EOF is a broken connection, not the file's end
		return fmt.Errorf("%w: it ends before byte %d", errDamaged, offset+int64(len(data)))
	}
	return err
}
