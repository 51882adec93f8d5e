package parquetread

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// maxSchemaDepth allows for 32 nested lists, each of two levels, many times over, and keeps levels within a byte.
const maxSchemaDepth = 200

// node is an element of a file's schema.
type node struct {
	name     string
	children []*node
	// logical is the annotation, in its modern form; nil if there is none.
	logical format.LogicalTypeValue
	// def and rep are the greatest definition and repetition levels down to here.
	def, rep byte
	repeated bool
	isLeaf   bool

	// The rest is set for leaves only.
	encrypted, localInt96 bool
	physical              format.Type
	// size is the stored size of each value, or 0 if there is no one size in bytes.
	size int
	// chunk is the leaf's place among the chunks of a row group.
	chunk int
}

// hasWords reports whether a leaf's values are decoded into numbers, and not left as bytes.
func (n *node) hasWords() bool {
	return n.physical != format.Int96 && n.physical != format.ByteArray && n.physical != format.FixedLenByteArray
}

func (n *node) isUnsigned() bool {
	integer, ok := n.logical.(*format.IntType)
	return ok && !integer.IsSigned
}

func storedSize(element *format.SchemaElement) int {
	switch element.Type.V {
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return int96Size
	case format.FixedLenByteArray:
		return max(int(element.TypeLength.V), 0)
	}
	return 0
}

func is[T format.LogicalTypeValue](n *node) bool {
	_, ok := n.logical.(T)
	return ok
}

// String describes the node's type for an error message.
func (n *node) String() string {
	switch {
	case n.repeated:
		return "a repeated field"
	case n.logical != nil:
		if integer, ok := n.logical.(*format.IntType); ok {
			return integerName(integer)
		}
		return n.logical.String()
	case n.isLeaf:
		return n.physical.String()
	}
	return "STRUCT"
}

func integerName(t *format.IntType) string {
	if t.IsSigned {
		return fmt.Sprintf("INT%d", t.BitWidth)
	}
	return fmt.Sprintf("UINT%d", t.BitWidth)
}

// schemaParser makes a tree of the footer's depth-first list.
type schemaParser struct {
	decoder *thrift.Decoder
	memory  *budget
	// left counts the elements that are yet to be read.
	left   int
	leaves []*node
}

func parseSchema(in *guardedReader, memory *budget) (root *node, leaves []*node, err error) {
	p := schemaParser{decoder: thrift.NewDecoder(in), memory: memory}
	if p.left, err = in.readStructList(); err == nil {
		root, err = p.parse(nil, 0)
	}
	for ; p.left > 0 && err == nil; p.left-- {
		err = in.skip(thrift.STRUCT)
	}
	return root, p.leaves, err
}

func (p *schemaParser) parse(parent *node, depth int) (*node, error) {
	if p.left--; p.left < 0 || depth > maxSchemaDepth {
		return nil, damaged("its schema is cut short or nested too deeply")
	}
	var element format.SchemaElement
	if err := p.decoder.Decode(&element); err != nil {
		return nil, err
	}
	if err := p.memory.take(sizeOf[node]() + int64(len(element.Name))); err != nil {
		return nil, err
	}
	n := &node{name: element.Name, logical: annotation(&element)}
	if parent != nil {
		n.def, n.rep = parent.def, parent.rep
		if element.RepetitionType.V != format.Required {
			n.def++
		}
		if n.repeated = element.RepetitionType.V == format.Repeated; n.repeated {
			n.rep++
		}
	}
	for range element.NumChildren.V {
		child, err := p.parse(n, depth+1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	if n.isLeaf = parent != nil && len(n.children) == 0 && element.Type.Valid; n.isLeaf {
		if element.Type.V < format.Boolean || element.Type.V > format.FixedLenByteArray {
			return nil, damaged("column %q has the unknown type %d", n.name, element.Type.V)
		}
		n.physical, n.size, n.chunk = element.Type.V, storedSize(&element), len(p.leaves)
		if p.leaves = append(p.leaves, n); len(p.leaves) <= maxAllowedLeaves {
			p.memory.used -= leafMemory
		}
	}
	return n, nil
}

// otherType is an old annotation that has no modern form.
type otherType struct {
	format.NullType
	name string
}

func (t *otherType) String() string { return t.name }

var convertedTypes = map[deprecated.ConvertedType]format.LogicalTypeValue{
	deprecated.UTF8:            &format.StringType{},
	deprecated.Enum:            &format.EnumType{},
	deprecated.Json:            &format.JsonType{},
	deprecated.Bson:            &format.BsonType{},
	deprecated.Map:             &format.MapType{},
	deprecated.MapKeyValue:     &format.MapType{},
	deprecated.List:            &format.ListType{},
	deprecated.Date:            &format.DateType{},
	deprecated.TimeMillis:      &otherType{name: "TIME"},
	deprecated.TimeMicros:      &otherType{name: "TIME"},
	deprecated.Interval:        &otherType{name: "INTERVAL"},
	deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MilliSeconds{}}},
	deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MicroSeconds{}}},
	deprecated.Int8:            &format.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &format.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Int32:           &format.IntType{BitWidth: 32, IsSigned: true},
	deprecated.Int64:           &format.IntType{BitWidth: 64, IsSigned: true},
	deprecated.Uint8:           &format.IntType{BitWidth: 8},
	deprecated.Uint16:          &format.IntType{BitWidth: 16},
	deprecated.Uint32:          &format.IntType{BitWidth: 32},
	deprecated.Uint64:          &format.IntType{BitWidth: 64},
}

func annotation(element *format.SchemaElement) format.LogicalTypeValue {
	switch {
	case element.LogicalType.Value != nil || !element.ConvertedType.Valid:
		return element.LogicalType.Value
	case element.ConvertedType.V == deprecated.Decimal:
		return &format.DecimalType{Precision: element.Precision.V, Scale: element.Scale.V}
	}
	return convertedTypes[element.ConvertedType.V]
}
