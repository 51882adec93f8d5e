package parquetread

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

const maxThriftDepth = 32

var errThriftShape = errors.New("it has a shape that Parquet does not use")

// decodeThrift fills value from the start of data, which it may alias, and returns the bytes used.
func decodeThrift(data []byte, value any) (int, error) {
	reader := &guardedReader{thriftReader: new(thrift.CompactProtocol).NewReaderFromBytes(data), size: len(data)}
	err := thrift.NewDecoder(reader).Decode(value)
	return reader.BytesRead(), err
}

// thriftReader lets a thrift.Reader be embedded without hiding its own method Reader.
type thriftReader = thrift.Reader

// guardedReader stops damaged bytes from exhausting the heap or the stack, which no recover could catch.
type guardedReader struct {
	thriftReader
	size int
	// open holds, for each level of nesting, how many structs have yet to end.
	open []int32
}

func (g *guardedReader) ReadField() (thrift.Field, error) {
	field, err := g.thriftReader.ReadField()
	if err != nil {
		return field, err
	}
	switch last := len(g.open) - 1; {
	case field.Type == thrift.STRUCT:
		err = g.enter(1)
	case field.Type == thrift.SET || field.Type == thrift.MAP:
		err = errThriftShape
	case field.Type == thrift.STOP && last >= 0:
		if g.open[last]--; g.open[last] == 0 {
			g.open = g.open[:last]
		}
	}
	return field, err
}

func (g *guardedReader) ReadList() (thrift.List, error) {
	list, err := g.thriftReader.ReadList()
	switch {
	case err != nil || list.Size == 0:
	case int(list.Size) > g.size-g.BytesRead():
		err = io.ErrUnexpectedEOF
	case list.Type == thrift.STRUCT:
		err = g.enter(list.Size)
	case list.Type == thrift.LIST || list.Type == thrift.SET || list.Type == thrift.MAP:
		err = errThriftShape
	}
	return list, err
}

func (g *guardedReader) enter(structs int32) error {
	if g.open = append(g.open, structs); len(g.open) > maxThriftDepth {
		return errThriftShape
	}
	return nil
}

// Discard is how the decoder steps over the bytes of a field that it does not know.
func (g *guardedReader) Discard(n int) (int, error) {
	return g.thriftReader.(interface{ Discard(int) (int, error) }).Discard(n)
}

// readStructList reads the start of a list of structs, and returns its length.
func (g *guardedReader) readStructList() (int, error) {
	list, err := g.ReadList()
	if err == nil && list.Size > 0 && list.Type != thrift.STRUCT {
		err = errThriftShape
	}
	return int(list.Size), err
}

// skip steps over the value of a field.
func (g *guardedReader) skip(kind thrift.Type) (err error) {
	switch kind {
	case thrift.TRUE, thrift.FALSE: // the value is part of the field's header
	case thrift.I8:
		_, err = g.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = g.ReadInt64()
	case thrift.BINARY:
		_, err = g.ReadBytes()
	case thrift.STRUCT:
		err = thrift.NewDecoder(g).Decode(new(struct{}))
	case thrift.LIST:
		err = thrift.NewDecoder(g).Decode(new(thrift.Slice[struct{}]))
	default:
		err = errThriftShape
	}
	return err
}
