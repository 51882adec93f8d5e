package blockwriter

import (
	"errors"
	"hash/crc32"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/codec"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/spill"
)

// spoolWriteSize is how much compressed output is gathered before it goes to the spool.
const spoolWriteSize = 8 << 10

var errPageTooLarge = errors.New("a page passes Parquet's limit of 2 GiB: lower TABLE_PAGE_SIZE_INMB")

// pageStore compresses page bodies into the spool, one at a time, and makes their headers.
type pageStore struct {
	compressor codec.Compressor
	spool      *spill.Spool

	page    storedPage
	crc     uint32
	pending []byte
}

// start begins a body of the given size, which is then written to s.compressor.
func (s *pageStore) start(size int64, effort codec.Effort) error {
	if size > math.MaxInt32 {
		return errPageTooLarge
	}
	s.page, s.crc, s.pending = storedPage{rawSize: size}, 0, s.pending[:0]
	return s.compressor.Start(s, size, effort)
}

// put takes a whole body.
func (s *pageStore) put(body []byte, effort codec.Effort) error {
	if err := s.start(int64(len(body)), effort); err != nil {
		return err
	}
	_, err := s.compressor.Write(body)
	return err
}

// putCompressed takes a whole body of some size, as codec.Snappy.Append has compressed it.
func (s *pageStore) putCompressed(size int, compressed []byte) error {
	if err := s.start(int64(size), codec.Quick); err != nil {
		return err
	}
	_, err := s.Write(compressed)
	return err
}

// Write takes the compressor's output.
func (s *pageStore) Write(compressed []byte) (int, error) {
	if len(s.pending)+len(compressed) < spoolWriteSize {
		s.pending = append(s.pending, compressed...)
		return len(compressed), nil
	}
	if err := s.drain(); err != nil {
		return 0, err
	}
	return len(compressed), s.append(compressed)
}

func (s *pageStore) drain() error {
	err := s.append(s.pending)
	s.pending = s.pending[:0]
	return err
}

func (s *pageStore) append(compressed []byte) error {
	s.crc = crc32.Update(s.crc, crc32.IEEETable, compressed)
	s.page.size += int64(len(compressed))
	return s.spool.Append(&s.page.body, compressed)
}

// finish ends the body, and completes its header with the sizes and the checksum.
func (s *pageStore) finish(header format.PageHeader) (storedPage, error) {
	if err := s.compressor.Close(); err != nil {
		return storedPage{}, err
	}
	if err := s.drain(); err != nil {
		return storedPage{}, err
	}
	p := s.page
	if p.size > math.MaxInt32-maxHeaderSize {
		return storedPage{}, errPageTooLarge
	}
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(p.rawSize), int32(p.size), int32(s.crc)
	p.header = marshal(&header)
	p.size += int64(len(p.header))
	p.rawSize += int64(len(p.header))
	return p, nil
}

// marshal serializes one of package format's structures.
func marshal(v any) []byte {
	data, err := thrift.Marshal(new(thrift.CompactProtocol), v)
	if err != nil {
		panic(err) // it writes to memory, so only a malformed structure can fail
	}
	return data
}
