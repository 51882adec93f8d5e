package blockwriter

import (
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	// maxDepth keeps definition levels within a byte.
	maxDepth        = 100
	wideDecimalSize = 16
)

// layout is a table's schema as Parquet has it.
type layout struct {
	columns []*node
	// leaves are the scalars, each of which is a Parquet column.
	leaves   []*node
	nodes    int
	elements []format.SchemaElement
	sorting  []format.SortingColumn
	codec    format.CompressionCodec
	// delta says that the delta encodings may be used.
	delta bool
}

// node is a column or a part of one.
type node struct {
	id       int
	kind     schema.Kind
	path     []string
	children []*node
	required bool
	// def is the definition level of a value that is present, and rep the number of lists around it.
	def, rep byte

	// The rest is set for leaves only.
	leaf         int
	physical     format.Type
	noDictionary bool
	// encodings are those that a page may take when it does without the dictionary.
	encodings []format.Encoding
}

func newLayout(columns []schema.Column, settings schema.Settings) (*layout, error) {
	l := &layout{elements: []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}}}
	switch settings.Compressor {
	case schema.Snappy, "":
		l.codec = format.Snappy
	case schema.Zstd:
		l.codec = format.Zstd
	case schema.Gzip:
		l.codec = format.Gzip
	default:
		return nil, fmt.Errorf("unknown compressor %q: use snappy, zstd or gzip", settings.Compressor)
	}
	switch settings.WriterVersion {
	case schema.WriterV2, "":
		l.delta = true
	case schema.WriterV1:
	default:
		return nil, fmt.Errorf("unknown writer version %q: use v1 or v2", settings.WriterVersion)
	}
	for i, column := range columns {
		n := &node{path: []string{column.Name}, def: 1, noDictionary: slices.Contains(settings.NoDictionary, i)}
		if err := l.add(n, column.Type, 0); err != nil {
			return nil, fmt.Errorf("column %q: %w", column.Name, err)
		}
		l.columns = append(l.columns, n)
	}
	for _, i := range settings.SortColumns {
		if settings.SortScope == schema.NoSort || i >= len(columns) {
			continue
		}
		if i < 0 || l.columns[i].kind.Complex() {
			return nil, fmt.Errorf("sort column %d is not a scalar column", i)
		}
		l.sorting = append(l.sorting, format.SortingColumn{ColumnIdx: int32(l.columns[i].leaf), NullsFirst: true})
	}
	return l, nil
}

// add completes a node whose place is already set, and adds it and all below it to the layout.
func (l *layout) add(n *node, t schema.Type, depth int) error {
	if err := checkType(t, depth); err != nil {
		return err
	}
	n.id, n.kind = l.nodes, t.Kind
	l.nodes++
	element := annotate(t)
	element.Name, element.RepetitionType = n.path[len(n.path)-1], thrift.New(format.Optional)
	if n.required {
		element.RepetitionType = thrift.New(format.Required)
	}
	l.elements = append(l.elements, element)
	if !t.Kind.Complex() {
		n.leaf, n.physical = len(l.leaves), element.Type.V
		n.encodings = encode.DirectEncodings(n.physical, l.delta)
		l.leaves = append(l.leaves, n)
		return nil
	}

	path, def, rep := n.path, n.def, n.rep
	names, repeated := repeatedNames[t.Kind]
	if repeated {
		l.elements = append(l.elements, format.SchemaElement{
			Name: names[0], RepetitionType: thrift.New(format.Repeated), NumChildren: thrift.New(int32(len(t.Fields))),
		})
		path, def, rep = append(slices.Clip(path), names[0]), def+1, rep+1
	}
	for i, field := range t.Fields {
		if repeated {
			field.Name = names[i+1]
		}
		child := &node{path: append(slices.Clip(path), field.Name), def: def + 1, rep: rep, noDictionary: n.noDictionary}
		if t.Kind == schema.Map && i == 0 {
			child.required, child.def = true, def
		}
		if err := l.add(child, field.Type, depth+1); err != nil {
			return err
		}
		n.children = append(n.children, child)
	}
	return nil
}

// repeatedNames holds the standard names of a repeated group and of its fields.
var repeatedNames = map[schema.Kind][]string{
	schema.Array: {"list", "element"},
	schema.Map:   {"key_value", "key", "value"},
}

func checkType(t schema.Type, depth int) error {
	names, repeated := repeatedNames[t.Kind]
	switch {
	case depth > maxDepth:
		return fmt.Errorf("its type is nested more than %d deep", maxDepth)
	case t.Kind < schema.Boolean || t.Kind > schema.Map,
		t.Kind == schema.Decimal && (t.Precision < 1 || t.Precision > 38 || t.Scale < 0 || t.Scale > t.Precision),
		t.Kind == schema.Struct && len(t.Fields) == 0,
		repeated && len(t.Fields) != len(names)-1:
		return fmt.Errorf("%s is not a valid type", t)
	}
	return nil
}

// annotate returns a type's schema element, with both the logical type and the older converted type.
func annotate(t schema.Type) (e format.SchemaElement) {
	means := func(logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.LogicalType.Value, e.ConvertedType = logical, thrift.New(converted)
	}
	switch t.Kind {
	case schema.Byte:
		means(&format.IntType{BitWidth: 8, IsSigned: true}, deprecated.Int8)
	case schema.Short:
		means(&format.IntType{BitWidth: 16, IsSigned: true}, deprecated.Int16)
	case schema.String:
		means(&format.StringType{}, deprecated.UTF8)
	case schema.Date:
		means(&format.DateType{}, deprecated.Date)
	case schema.Timestamp:
		micros := format.TimeUnit{Value: &format.MicroSeconds{}}
		means(&format.TimestampType{IsAdjustedToUTC: true, Unit: micros}, deprecated.TimestampMicros)
	case schema.Decimal:
		e.Precision, e.Scale = thrift.New(int32(t.Precision)), thrift.New(int32(t.Scale))
		means(&format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}, deprecated.Decimal)
	case schema.Array:
		means(&format.ListType{}, deprecated.List)
	case schema.Map:
		means(&format.MapType{}, deprecated.Map)
	}
	switch t.Kind {
	case schema.Struct:
		e.NumChildren = thrift.New(int32(len(t.Fields)))
	case schema.Array, schema.Map:
		e.NumChildren = thrift.New(int32(1))
	default:
		e.Type = thrift.New(physicalType(t))
	}
	if e.Type.V == format.FixedLenByteArray {
		e.TypeLength = thrift.New(int32(wideDecimalSize))
	}
	return e
}

func physicalType(t schema.Type) format.Type {
	switch t.Kind {
	case schema.Boolean:
		return format.Boolean
	case schema.Long, schema.Timestamp:
		return format.Int64
	case schema.Double:
		return format.Double
	case schema.String, schema.Binary:
		return format.ByteArray
	case schema.Decimal:
		if t.Precision > 18 {
			return format.FixedLenByteArray
		} else if t.Precision > 9 {
			return format.Int64
		}
	}
	return format.Int32
}
