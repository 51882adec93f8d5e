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
	reader := &guardedReader{BytesReader: new(thrift.CompactProtocol).NewReaderFromBytes(data), size: len(data)}
	err := thrift.NewDecoder(reader).Decode(value)
	return reader.BytesRead(), err
}

// guardedReader stops damaged bytes from exhausting the heap or the stack, which no recover could catch.
type guardedReader struct {
	thrift.BytesReader
	size int
	// open holds, for each level of nesting, how many structs have yet to end.
	open []int32
}

func (g *guardedReader) ReadField() (thrift.Field, error) {
	field, err := g.BytesReader.ReadField()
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
	list, err := g.BytesReader.ReadList()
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
	return g.BytesReader.(interface{ Discard(int) (int, error) }).Discard(n)
}
