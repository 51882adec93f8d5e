package parquetread

import (
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Describe returns a file's columns, named as it spells them, with the narrowest types that take
// all their values. The kind is 0 for a column that can hold nothing but NULL.
func Describe(source io.ReaderAt, size, memory int64) ([]schema.Column, error) {
	file, err := openFile(source, size, memory)
	if err != nil {
		return nil, err
	}
	return describeAll(file.root.children, "")
}

func describeAll(nodes []*node, prefix string) (columns []schema.Column, _ error) {
	for _, n := range nodes {
		t, err := describe(n, prefix+n.name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, schema.Column{Name: n.name, Type: t})
	}
	return columns, nil
}

// describe is the inverse of Reader.bind.
func describe(n *node, path string) (t schema.Type, err error) {
	var parts []*node
	switch {
	case n.repeated:
		t.Kind, parts = schema.Array, []*node{asItem(n)}
	case is[*format.NullType](n):
		return t, nil
	case is[*format.MapType](n) && hasOnlyKeys(n):
		t.Kind, parts = schema.Array, n.children[0].children
	case is[*format.ListType](n) && wrapsItems(n):
		t.Kind, parts = schema.Array, []*node{listElement(n)}
	case is[*format.MapType](n) && wrapsItems(n) && len(n.children[0].children) == 2:
		t.Kind, parts = schema.Map, n.children[0].children
	case len(n.children) > 0 && n.logical == nil:
		t.Kind, parts = schema.Struct, n.children
	default:
		for _, t := range scalarTypes(n) {
			if _, ok := converterFor(n, t); ok {
				return t, nil
			}
		}
		return t, failure.BadInput.Errorf("column %q is %s in the Parquet file, which no type here takes; give a schema without it, or cast it when writing the file", path, n)
	}
	t.Fields, err = describeAll(parts, path+".")
	return t, err
}

// scalarTypes returns those that a leaf might load into, the narrowest first.
func scalarTypes(n *node) (types []schema.Type) {
	const mostDigits, unsignedDigits = 38, 20
	switch logical := n.logical.(type) {
	case *format.DecimalType:
		return []schema.Type{{Kind: schema.Decimal, Precision: min(int(logical.Precision), mostDigits), Scale: int(logical.Scale)}}
	case *format.IntType:
		if logical.BitWidth == 64 && !logical.IsSigned {
			return []schema.Type{{Kind: schema.Decimal, Precision: unsignedDigits}}
		}
	}
	for kind := schema.Boolean; kind <= schema.Timestamp; kind++ {
		if kind != schema.Decimal && (kind != schema.String || n.logical != nil) { // unmarked bytes need not be text
			types = append(types, schema.Type{Kind: kind})
		}
	}
	return types
}
