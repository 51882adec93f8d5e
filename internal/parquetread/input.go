package parquetread

import (
	"encoding/binary"
	"errors"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/scratch"
)

var (
	errShort    = errors.New("its values are cut short")
	errEncoding = errors.New("its values are not in the encoding that its header names")
)

// scratchFile is a scratch file whose errors are never taken for damage, or for a missing input file.
type scratchFile struct {
	file *scratch.File
	size int64
}

func newScratchFile(dir string) *scratchFile { return &scratchFile{file: scratch.New(dir)} }

func (f *scratchFile) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	f.size += int64(n)
	return n, scratchError(err)
}

func (f *scratchFile) readAt(data []byte, offset int64) error {
	if len(data) == 0 {
		return nil
	}
	_, err := f.file.ReadAt(data, offset)
	return scratchError(err)
}

func (f *scratchFile) reset() {
	f.file.Reset()
	f.size = 0
}

func (f *scratchFile) close() {
	if f != nil {
		_ = f.file.Close() // nothing in it is needed any more
	}
}

func scratchError(err error) error {
	if err == nil {
		return nil
	}
	return passOn{failure.Environment.Errorf("a part of the Parquet file does not fit in memory: %w", err)}
}

// body is bytes to decode, such as a decompressed page. They lie in file if it is not nil, and otherwise in data.
type body struct {
	data []byte
	file *scratchFile
	// window is how many bytes to read from file at a time.
	window int
	memory *budget
}

func (b *body) whole() extent {
	if b.file != nil {
		return extent{0, b.file.size}
	}
	return extent{0, int64(len(b.data))}
}

// input reads a part of a body from front to back. It lets one decoder serve pages in memory and in scratch.
type input struct {
	body *body
	// data is the next bytes: all that are left, if the body is in memory. rest is what follows them.
	data []byte
	rest extent
	// bit is how many bits of data[0] have been unpacked.
	bit    uint
	buffer []byte
}

func (in *input) open(b *body, part extent) {
	in.body, in.data, in.rest, in.bit = b, nil, part, 0
	if b.file == nil {
		in.data, in.rest.start = b.data[part.start:part.end], part.end
	}
}

// unread returns the part of the body that is left.
func (in *input) unread() extent { return extent{in.rest.start - int64(len(in.data)), in.rest.end} }

// need makes data hold at least n bytes. It may overwrite the bytes that were read before.
func (in *input) need(n int64) error {
	if n <= int64(len(in.data)) {
		return nil
	}
	return in.refill(n)
}

func (in *input) refill(n int64) error {
	unread := in.unread()
	if n > unread.len() {
		return errShort
	}
	size := min(max(n, int64(in.body.window)), unread.len())
	if err := resize(in.body.memory, &in.buffer, int(size)); err != nil {
		return err
	}
	in.data, in.rest.start = in.buffer, unread.start+size
	return in.body.file.readAt(in.buffer, unread.start)
}

// next returns n bytes, valid until the next call.
func (in *input) next(n int64) ([]byte, error) {
	if err := in.need(n); err != nil {
		return nil, err
	}
	part := in.data[:n]
	in.data = in.data[n:]
	return part, nil
}

// read fills dst. However long that is, the buffer does not grow past a window.
func (in *input) read(dst []byte) error {
	if len(dst) <= max(len(in.data), in.body.window) {
		part, err := in.next(int64(len(dst)))
		copy(dst, part)
		return err
	}
	part, err := in.skip(int64(len(dst)))
	if err != nil {
		return err
	}
	return in.body.file.readAt(dst, part.start)
}

// skip steps over n bytes and returns their place.
func (in *input) skip(n int64) (extent, error) {
	unread := in.unread()
	if n < 0 || n > unread.len() {
		return extent{}, errShort
	}
	if in.bit = 0; n <= int64(len(in.data)) {
		in.data = in.data[n:]
	} else {
		in.data, in.rest.start = nil, unread.start+n
	}
	return extentOf(unread.start, n), nil
}

// skipPrefixed steps over bytes that follow their length in four bytes, and returns their place.
func (in *input) skipPrefixed() (extent, error) {
	length, err := in.next(lengthSize)
	if err != nil {
		return extent{}, err
	}
	return in.skip(int64(binary.LittleEndian.Uint32(length)))
}

func (in *input) uvarint() (uint64, error) {
	if len(in.data) < binary.MaxVarintLen64 {
		if err := in.need(min(binary.MaxVarintLen64, in.unread().len())); err != nil {
			return 0, err
		}
	}
	value, n := binary.Uvarint(in.data)
	if n <= 0 {
		return 0, errShort
	}
	in.data = in.data[n:]
	return value, nil
}

func (in *input) varint() (int64, error) {
	zigzag, err := in.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1), err
}
