package format

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

var compact = new(thrift.CompactProtocol)

// Append appends one of this package's structures, in Thrift's compact protocol.
func Append(dst []byte, structure any) []byte {
	data, err := thrift.Marshal(compact, structure)
	if err != nil {
		panic(err) // Only a list of over 2^31 items can fail.
	}
	return append(dst, data...)
}

// ErrShort says that the bytes end within a structure.
var ErrShort = errors.New("it is cut short")

// MemoryError says that a structure is sound, but would take more memory than was allowed.
type MemoryError struct{ Need int64 }

func (e *MemoryError) Error() string { return fmt.Sprintf("it needs %d bytes of memory", e.Need) }

// Unmarshal fills a structure from the start of data, which it may alias, and returns the bytes used.
// It allocates no more than memory, whatever the bytes are.
func Unmarshal(data []byte, structure any, memory int64) (used int, err error) {
	used, need, err := Measure(data)
	switch {
	case err != nil:
		return 0, err
	case need > memory:
		return 0, &MemoryError{Need: need}
	}
	return used, Decode(data[:used], structure)
}

// Measure returns the size of the structure that starts data, and no less than the memory that Decode takes for it.
func Measure(data []byte) (size int, memory int64, err error) {
	s := survey{reader: compact.NewReaderFromBytes(data), size: len(data)}
	switch err := s.value(thrift.STRUCT, 0); {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return 0, 0, ErrShort
	case err != nil:
		return 0, 0, err
	case s.memory > int64(s.reader.BytesRead()+64)*mostGrowth:
		return 0, 0, errors.New("it is made of empty structures")
	}
	return s.reader.BytesRead(), s.memory, nil
}

// Decode fills a structure from bytes that have passed Measure, and may alias them.
func Decode(data []byte, structure any) error {
	return thrift.NewDecoder(compact.NewReaderFromBytes(data)).Decode(structure)
}

const (
	maxDepth = 16
	// mostGrowth is how many times larger than its bytes a real structure can be.
	mostGrowth = 32
)

// survey walks a structure before the decoder does, which trusts the lengths of lists and the depth of nesting.
type survey struct {
	reader thrift.Reader
	size   int
	// memory is no less than what decoding takes.
	memory int64
}

func (s *survey) value(kind thrift.Type, depth int) (err error) {
	if depth > maxDepth {
		return errors.New("it is nested too deeply")
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = s.reader.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = s.reader.ReadInt64()
	case thrift.DOUBLE:
		_, err = s.reader.ReadFloat64()
	case thrift.BINARY:
		_, err = s.reader.ReadBytes()
	case thrift.STRUCT:
		err = s.fields(depth)
	case thrift.LIST, thrift.SET:
		var list thrift.List
		if list, err = s.reader.ReadList(); err == nil {
			err = s.items(list.Size, depth, list.Type)
		}
	case thrift.MAP:
		var entries thrift.Map
		if entries, err = s.reader.ReadMap(); err == nil {
			err = s.items(entries.Size, depth, entries.Key, entries.Value)
		}
	default:
		err = fmt.Errorf("it has a field of the unknown type %d", kind)
	}
	return err
}

func (s *survey) fields(depth int) error {
	for {
		field, err := s.reader.ReadField()
		if err != nil || field.Type == thrift.STOP {
			return err
		}
		if field.Type != thrift.TRUE && field.Type != thrift.FALSE { // The field's header is all there is of those.
			if err := s.value(field.Type, depth+1); err != nil {
				return err
			}
		}
	}
}

func (s *survey) items(count int32, depth int, kinds ...thrift.Type) error {
	if int(count) > s.size {
		return io.ErrUnexpectedEOF
	}
	for range count {
		for _, kind := range kinds {
			if s.memory += 24; kind == thrift.STRUCT {
				s.memory += int64(reflect.TypeFor[Page]().Size()) // the largest
			}
			if err := s.value(kind, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// Properties is a map that is written in the order of its keys, so that equal tables have equal bytes.
type Properties map[string]string

// Type implements thrift.Value.
func (Properties) Type() thrift.Type { return thrift.MAP }

// NullFunc implements thrift.Value.
func (Properties) NullFunc() thrift.NullFunc { return func(reflect.Value) bool { return false } }

// DecodeFunc implements thrift.Value.
func (Properties) DecodeFunc(cache thrift.DecodeFuncCache) thrift.DecodeFunc {
	return thrift.DecodeFuncFor[map[string]string](cache)
}

// EncodeFunc implements thrift.Value.
func (Properties) EncodeFunc(thrift.EncodeFuncCache) thrift.EncodeFunc {
	return func(w thrift.Writer, v reflect.Value, _ thrift.Flags) error {
		properties := v.Interface().(Properties)
		err := w.WriteMap(thrift.Map{Size: int32(len(properties)), Key: thrift.BINARY, Value: thrift.BINARY})
		for _, key := range slices.Sorted(maps.Keys(properties)) {
			err = errors.Join(err, w.WriteString(key), w.WriteString(properties[key]))
		}
		return err
	}
}
