package globalsort

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/s2"
)

// A run holds one slice for each partition, and then an index of them:
//
//	run     = slice... index
//	slice   = frame... marks
//	frame   = size:u32 checksum:u32 record...      (the records are one S2 block if compressed)
//	record  = shared:uvarint keySize:uvarint rowSize:uvarint tailSize:uvarint key row
//	marks   = checksum:u32 mark...                 (nothing if there is no mark)
//	mark    = offset:uvarint keySize:uvarint key
//	index   = for each partition: version:u32 checksum:u32 start:u64 end:u64 marksEnd:u64 rows:u64
//
// A record leaves out the bytes that its key shares with the one before it in
// the slice. That saves space, and tells the merge where to start comparing.
// It also leaves out a tail of its row that equals the end of the frame's last
// whole row: partition values, a source file's name and unused columns stand there.
// A mark gives a frame's offset and the key before it, so reading can start there.
// Index entries have one size, so a reader fetches only its own. Checksums are
// CRC-32C seeded with the file offset, which also catches data in the wrong place.
const (
	runVersion     = 3
	frameHeader    = 8
	frameSize      = 32 << 10
	indexEntrySize = 40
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

// slice is one partition's part of a run. Its frames lie from start to end, and its marks from there to marksEnd.
type slice struct{ start, end, marksEnd, rows int64 }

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
	marker    marker
	// pending holds the bytes from offset run.Size on; the open frame starts at pending[frame].
	pending    []byte
	frame      int
	encoder    recordEncoder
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

// add appends a record, which is a key of some size and then its row. It keeps the key until the next call, unless that call is for another partition.
func (w *runWriter) add(partition int, record []byte, keySize int) error {
	if partition != w.partition {
		if err := w.endSlice(); err != nil {
			return err
		}
		w.partition = partition
	}
	key, last, rows := record[:keySize], w.lastKey, &w.index[partition].rows
	shared := sharedPrefix(last, key)
	if shared < len(last) && (shared == len(key) || key[shared] < last[shared]) || shared == len(last) && shared < len(key) && *rows > 0 {
		return disorder(key, last)
	}
	w.lastKey = key
	*rows++

	w.pending = w.encoder.append(w.pending, shared, keySize-shared, record[shared:])
	if len(w.pending)-w.frame >= frameSize {
		return w.endFrame()
	}
	return nil
}

// addBundle appends the rows of a bundle, whose key is that of the last record.
func (w *runWriter) addBundle(bundle []byte) error {
	if len(w.pending)-w.frame+len(bundle) > frameSize { // A larger frame would take more memory to read.
		if err := w.endFrame(); err != nil {
			return err
		}
	}
	w.index[w.partition].rows += int64(binary.LittleEndian.Uint32(bundle))
	w.pending, w.encoder = append(w.pending, bundle[bundleHeader:]...), recordEncoder{}
	return nil
}

func disorder(key, last []byte) error {
	return fmt.Errorf("key %.64q cannot follow %.64q: it is smaller, or one is a prefix of the other", key, last)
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
	w.marker.offer(s.end, s.end-s.start, w.lastKey)
	return w.startFrame()
}

// endSlice ends the last frame of the current partition, and writes its marks.
func (w *runWriter) endSlice() error {
	w.lastKey = nil // its memory may be another sorter's by now, and the slice's end gets no mark
	if err := w.endFrame(); err != nil {
		return err
	}
	s := &w.index[w.partition]
	w.pending = w.marker.finish(w.pending[:w.frame], s.end)
	s.marksEnd = s.end + int64(len(w.pending)-w.frame)
	return w.startFrame()
}

func (w *runWriter) startFrame() (err error) {
	if len(w.pending) >= writeSize {
		err = w.flush()
	}
	w.frame, w.encoder = len(w.pending), recordEncoder{}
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
	if err := w.endSlice(); err != nil {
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
	binary.LittleEndian.PutUint64(data[24:], uint64(s.marksEnd))
	binary.LittleEndian.PutUint64(data[32:], uint64(s.rows))
	binary.LittleEndian.PutUint32(data, runVersion)
	binary.LittleEndian.PutUint32(data[4:], checksum(offset, data[8:]))
	return data
}
