package parquetread

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// maxSchemaDepth allows for 32 nested lists, each of two levels, many times over, and keeps levels within a byte.
const maxSchemaDepth = 200

// node is an element of a file's schema.
type node struct {
	*format.SchemaElement
	children []*node
	// logical is the annotation, in its modern form; nil if there is none.
	logical format.LogicalTypeValue
	// def and rep are the greatest definition and repetition levels down to here.
	def, rep byte
	repeated bool
	// chunk is a leaf's place among the chunks of a row group.
	chunk int
}

func (n *node) isLeaf() bool { return len(n.children) == 0 && n.Type.Valid }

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
	case n.isLeaf():
		return n.Type.V.String()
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
	rest   []format.SchemaElement
	leaves int
}

func parseSchema(elements []format.SchemaElement) (root *node, leaves int, err error) {
	parser := schemaParser{rest: elements}
	root, err = parser.parse(nil, 0)
	return root, parser.leaves, err
}

func (p *schemaParser) parse(parent *node, depth int) (*node, error) {
	if len(p.rest) == 0 || depth > maxSchemaDepth {
		return nil, damaged("its schema is cut short or nested too deeply")
	}
	n := &node{SchemaElement: &p.rest[0], logical: annotation(&p.rest[0]), chunk: p.leaves}
	p.rest = p.rest[1:]
	if parent != nil {
		n.def, n.rep = parent.def, parent.rep
		if n.RepetitionType.V != format.Required {
			n.def++
		}
		if n.repeated = n.RepetitionType.V == format.Repeated; n.repeated {
			n.rep++
		}
	}
	for range n.NumChildren.V {
		child, err := p.parse(n, depth+1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	if parent != nil && n.isLeaf() {
		p.leaves++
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
