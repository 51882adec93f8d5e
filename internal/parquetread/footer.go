package parquetread

import (
	"bufio"
	"encoding/binary"
	"io"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/internal/failure"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 8 // the footer's length, and the magic
	// tailSize is read first, in the hope that it holds the footer and the indexes.
	tailSize = 64 << 10
	// keptFooterShare is the part of the budget, as a divisor, that may go to keeping a longer footer.
	keptFooterShare = 16
	// maxFooterWindow is the most that is read at a time of a footer that is not kept.
	maxFooterWindow = 1 << 20
)

// The fields of FileMetaData that we use, by their numbers in Thrift.
const (
	schemaField    = 2
	rowsField      = 3
	rowGroupsField = 4
	keyValuesField = 5
	createdByField = 6
)

// file is a Parquet file whose footer has been checked. A footer grows with the number of
// columns times that of row groups, so the chunks of a row group are decoded only when needed.
type file struct {
	source io.ReaderAt
	size   int64
	tail   buffer

	root   *node
	leaves []*node
	origin origin
	rows   int64
	// blocklets and groups describe the row groups that have rows.
	blocklets []Range
	groups    []groupSummary
	// order is what the first of them declares.
	order []format.SortingColumn
	// latest is the row group last decoded.
	latest atomic.Pointer[decodedGroup]
	// memory is about how many bytes all this takes, less leafMemory for each leaf.
	memory int64
}

// groupSummary is what is kept of each row group.
type groupSummary struct {
	// metadata is its part of the footer, and size that of its pages.
	metadata extent
	size     int64
}

func openFile(source io.ReaderAt, size, memory int64) (*file, error) {
	f := &file{source: source, size: size}
	place, err := f.findFooter()
	if err != nil {
		return nil, err
	}
	if place.start < f.tail.start && place.len() <= memory/keptFooterShare {
		whole := make([]byte, size-place.start)
		if err := f.readAt(whole, place.start); err != nil {
			return nil, err
		}
		f.tail = buffer{place.start, whole}
	}
	window := min(place.len(), max(memory/keptFooterShare, tailSize), maxFooterWindow)
	p := &footerParser{file: f, memory: budget{used: int64(len(f.tail.data)), limit: memory}}
	p.stream = &footerStream{file: f, place: place, at: place.start, memory: &p.memory}
	p.stream.buffered = bufio.NewReaderSize(p.stream, int(window))
	p.stream.thriftReader = new(thrift.CompactProtocol).NewReader(p.stream.buffered)
	p.in = &guardedReader{thriftReader: p.stream, size: int(place.len())}
	switch err := p.parse(); {
	case p.stream.err != nil:
		return nil, p.stream.err
	case err != nil && failure.ClassOf(err) != failure.BadInput && !isMemoryError(err):
		return nil, damaged("its footer cannot be decoded: %w", err)
	case err != nil:
		return nil, err
	}
	f.memory = p.memory.used
	return f, nil
}

// findFooter reads the end of the file.
func (f *file) findFooter() (place extent, err error) {
	notParquet := failure.BadInput.Errorf("the file is not Parquet, or is cut short: it does not end in %q", magic)
	if f.size < int64(len(magic))+trailerSize {
		return place, notParquet
	}
	tail := make([]byte, min(f.size, tailSize))
	tailStart := f.size - int64(len(tail))
	if err := f.readAt(tail, tailStart); err != nil {
		return place, err
	}
	f.tail = buffer{tailStart, tail}
	trailer := tail[len(tail)-trailerSize:]
	switch string(trailer[4:]) {
	case magic:
	case encryptedMagic:
		return place, failure.BadInput.Errorf("the Parquet file is encrypted, footer and all, which is not supported; " +
			"read it with a program that has its keys, and write it again without encryption")
	default:
		return place, notParquet
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	if place = extentOf(f.size-trailerSize-length, length); !f.holds(place) {
		return place, damaged("its footer is longer than the file")
	}
	return place, nil
}

// footerParser passes over a footer once, and holds one element of its lists at a time.
type footerParser struct {
	file   *file
	stream *footerStream
	in     *guardedReader
	memory budget

	// encrypted has a place for each chunk of the first row group, and largestGroup is the most metadata of one.
	encrypted    []bool
	largestGroup int64
}

func (p *footerParser) decode(value any) error { return thrift.NewDecoder(p.in).Decode(value) }

func (p *footerParser) parse() error {
	var id int16
	for {
		field, err := p.in.ReadField()
		if err != nil {
			return err
		}
		if field.Type == thrift.STOP {
			return p.finish()
		}
		if !field.Delta {
			id = 0
		}
		id += field.ID
		if err := p.parseField(id, field.Type); err != nil {
			return err
		}
	}
}

func (p *footerParser) parseField(id int16, kind thrift.Type) (err error) {
	f := p.file
	switch {
	case id == schemaField && kind == thrift.LIST:
		f.root, f.leaves, err = parseSchema(p.in, &p.memory)
	case id == rowsField && kind == thrift.I64:
		f.rows, err = p.in.ReadInt64()
	case id == rowGroupsField && kind == thrift.LIST:
		err = p.eachStruct(p.parseRowGroup)
	case id == keyValuesField && kind == thrift.LIST:
		err = p.eachStruct(p.parseKeyValue)
	case id == createdByField && kind == thrift.BINARY:
		f.origin.createdBy, err = p.in.ReadString()
	default:
		err = p.in.skip(kind)
	}
	return err
}

func (p *footerParser) eachStruct(parse func() error) error {
	count, err := p.in.readStructList()
	for ; count > 0 && err == nil; count-- {
		err = parse()
	}
	return err
}

func (p *footerParser) parseKeyValue() error {
	var pair struct {
		Key   string `thrift:"1,optional"`
		Value string `thrift:"2,optional"`
	}
	if err := p.decode(&pair); err != nil || !p.file.origin.note(pair.Key, pair.Value) {
		return err
	}
	return p.memory.take(int64(len(pair.Value)))
}

// chunkSummary is the part of a chunk's metadata that is needed before its row group is read.
type chunkSummary struct {
	Meta struct {
		StoredSize int64 `thrift:"7,optional"`
	} `thrift:"3,optional"`
	Encryption *struct{} `thrift:"8,optional"`
}

func (p *footerParser) parseRowGroup() error {
	var group struct {
		Chunks thrift.Slice[chunkSummary]         `thrift:"1,required"`
		Rows   int64                              `thrift:"3,required"`
		Order  thrift.Slice[format.SortingColumn] `thrift:"4,optional"`
	}
	f, start := p.file, p.stream.offset()
	if err := p.decode(&group); err != nil || group.Rows == 0 {
		return err
	}
	var first int64
	if len(f.blocklets) == 0 {
		p.encrypted, f.order = make([]bool, len(group.Chunks)), group.Order
	} else {
		first = f.blocklets[len(f.blocklets)-1].End
	}
	if group.Rows < 0 || first+group.Rows < first || len(group.Chunks) != len(p.encrypted) {
		return damaged("row group %d does not agree with the schema", len(f.blocklets))
	}
	summary := groupSummary{metadata: extent{start, p.stream.offset()}}
	for i, c := range group.Chunks {
		summary.size += min(max(c.Meta.StoredSize, 0), f.size)
		p.encrypted[i] = p.encrypted[i] || c.Encryption != nil
	}
	f.blocklets, f.groups = append(f.blocklets, Range{first, first + group.Rows}), append(f.groups, summary)
	p.largestGroup = max(p.largestGroup, summary.metadata.len())
	return p.memory.take(sizeOf[Range]() + sizeOf[groupSummary]())
}

// finish checks the footer's parts against one another, and reserves the memory for a decoded row group.
func (p *footerParser) finish() error {
	f := p.file
	if f.root == nil {
		return damaged("its footer has no schema")
	}
	var rows int64
	if len(f.blocklets) > 0 {
		if rows = f.blocklets[len(f.blocklets)-1].End; len(p.encrypted) != len(f.leaves) {
			return damaged("its row groups do not agree with the schema")
		}
	}
	if rows != f.rows {
		return damaged("its footer counts %d rows, but its row groups hold %d", f.rows, rows)
	}
	for i, encrypted := range p.encrypted {
		f.leaves[i].encrypted = encrypted
	}
	return p.memory.take(p.largestGroup + int64(len(f.leaves))*sizeOf[chunk]())
}

// footerStream reads Thrift from a footer, a window at a time.
type footerStream struct {
	thriftReader
	buffered *bufio.Reader
	file     *file
	place    extent
	// at is where the next window starts.
	at     int64
	memory *budget
	// err is an error of the source, kept since the decoder may report it as damage.
	err error
}

func (s *footerStream) Read(dst []byte) (int, error) {
	if dst = dst[:min(int64(len(dst)), s.place.end-s.at)]; len(dst) == 0 {
		return 0, io.EOF
	}
	if s.err = s.file.readAt(dst, s.at); s.err != nil {
		return 0, s.err
	}
	s.at += int64(len(dst))
	return len(dst), nil
}

// offset returns the place in the file of the next byte to be decoded.
func (s *footerStream) offset() int64 { return s.at - int64(s.buffered.Buffered()) }

func (s *footerStream) BytesRead() int { return int(s.offset() - s.place.start) }

func (s *footerStream) Discard(n int) (int, error) { return s.buffered.Discard(n) }

// ReadString checks a length before it allocates, which the library does not.
func (s *footerStream) ReadString() (string, error) {
	length, err := s.ReadLength()
	if err != nil {
		return "", err
	}
	if int64(length) > s.place.end-s.offset() {
		return "", io.ErrUnexpectedEOF
	}
	if err := s.memory.check(int64(length)); err != nil {
		return "", err
	}
	text := make([]byte, length)
	_, err = io.ReadFull(s.buffered, text)
	return string(text), err
}

func (s *footerStream) ReadBytes() ([]byte, error) {
	text, err := s.ReadString()
	return []byte(text), err
}
