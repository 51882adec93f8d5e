package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/pkg/schema"
)

// Type is the type of a Column.
type Type int32

// The types.
const (
	TypeString     Type = 0
	TypeShort      Type = 1
	TypeInt        Type = 2
	TypeLong       Type = 3
	TypeDouble     Type = 4
	TypeDecimal    Type = 5
	TypeTimestamp  Type = 6
	TypeDate       Type = 7
	TypeBoolean    Type = 8
	TypeArray      Type = 20
	TypeStruct     Type = 21
	TypeLongString Type = 22
	TypeMap        Type = 23
	TypeFloat      Type = 24
	TypeByte       Type = 25
	TypeBinary     Type = 26
)

var typeOfKind = [...]Type{
	schema.Boolean: TypeBoolean, schema.Byte: TypeByte, schema.Short: TypeShort, schema.Int: TypeInt, schema.Long: TypeLong,
	schema.Double: TypeDouble, schema.Decimal: TypeDecimal, schema.String: TypeString, schema.Binary: TypeBinary,
	schema.Date: TypeDate, schema.Timestamp: TypeTimestamp, schema.Array: TypeArray, schema.Struct: TypeStruct, schema.Map: TypeMap,
}

// Kind returns the kind that holds the type's values, or 0 for an unknown type.
func (t Type) Kind() schema.Kind {
	switch t {
	case TypeLongString:
		return schema.String
	case TypeFloat:
		return schema.Double
	}
	return schema.Kind(slices.Index(typeOfKind[1:], t) + 1)
}

// Node is a Column with its children. A MAP has one child: a STRUCT of the key and the value.
type Node struct {
	*Column
	// Place is that of the Column in its list, and so of its Chunk in a blocklet.
	Place int
	Parts []Node

	nested bool
}

// Tree returns the columns of a table or of a file that are not children, with their children.
func Tree(columns []Column) ([]Node, error) {
	var roots []Node
	for next := 0; next < len(columns); {
		root, err := subtree(columns, &next, 0)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	return roots, nil
}

func subtree(columns []Column, next *int, depth int) (Node, error) {
	if *next == len(columns) {
		return Node{}, errors.New("the last column lacks some of its parts")
	}
	node := Node{Column: &columns[*next], Place: *next, nested: depth > 0}
	*next++
	kind := node.Type.Kind()
	switch {
	case kind == 0:
		return node, fmt.Errorf("column %.80q has the unknown type %d", node.Name, node.Type)
	case depth > 2*schema.MaxNesting: // A MAP takes two levels.
		return node, fmt.Errorf("column %.80q is past the type nesting limit of %d", node.Name, schema.MaxNesting)
	case kind == schema.Decimal && (node.Precision < 1 || node.Precision > 38 || node.Scale < 0 || node.Scale > node.Precision):
		return node, fmt.Errorf("column %.80q is a DECIMAL(%d,%d)", node.Name, node.Precision, node.Scale)
	case !kind.Complex():
		return node, nil
	}
	for range node.Children {
		part, err := subtree(columns, next, depth+1)
		if err != nil {
			return node, err
		}
		node.Parts = append(node.Parts, part)
	}
	if len(node.Members()) == 0 && !node.Dropped || len(node.Parts) == 0 || kind != schema.Struct && len(node.Parts) > 1 ||
		kind == schema.Map && (node.Parts[0].Type != TypeStruct || len(node.Parts[0].Parts) != 2) {
		return node, fmt.Errorf("column %.80q lacks the parts of a %s", node.Name, kind)
	}
	return node, nil
}

// Members returns the parts that are not dropped.
func (n Node) Members() []Node {
	return slices.DeleteFunc(slices.Clone(n.Parts), func(part Node) bool { return part.Dropped })
}

// OwnName returns the name without those of any parents, in lower case.
func (n Node) OwnName() string {
	if !n.nested {
		return strings.ToLower(n.Name)
	}
	return strings.ToLower(n.Name[strings.LastIndexByte(n.Name, '.')+1:])
}

// SchemaType returns the type that holds the column's values.
func (n Node) SchemaType() schema.Type {
	t := schema.Type{Kind: n.Type.Kind()}
	switch t.Kind {
	case schema.Decimal:
		t.Precision, t.Scale = int(n.Precision), int(n.Scale)
	case schema.Array:
		return schema.ArrayOf(n.Parts[0].SchemaType())
	case schema.Map:
		return schema.MapOf(n.Parts[0].Parts[0].SchemaType(), n.Parts[0].Parts[1].SchemaType())
	case schema.Struct:
		for _, member := range n.Members() {
			t.Fields = append(t.Fields, schema.Column{Name: member.OwnName(), Type: member.SchemaType()})
		}
	}
	return t
}

// ColumnsOf returns a table's columns in the order of the files, each followed by its children. The Ordinal of
// one that is no child is its place in AllColumns. Ids are names, without which ADD SEGMENT would read NULLs.
func ColumnsOf(table schema.Table, settings schema.Settings) []Column {
	var groups [][]Column
	for place, column := range table.AllColumns() {
		group := flatten(nil, column.Name, column.Type)
		top := &group[0]
		top.Ordinal = int32(place)
		switch kind := column.Type.Kind; {
		case slices.Contains(settings.SortColumns, place):
			top.Properties = Properties{"sort_columns": "true"}
		case slices.Contains(settings.LongStringColumns, place) && kind == schema.String:
			top.Type = TypeLongString
		case kind <= schema.Decimal:
			top.Dimension = false
		}
		groups = append(groups, group)
	}
	rank := func(column Column) int {
		switch sorted := slices.Index(settings.SortColumns, int(column.Ordinal)); {
		case sorted >= 0:
			return sorted - len(settings.SortColumns)
		case !column.Dimension:
			return 3
		case column.Children > 0:
			return 2
		case column.Type == TypeLongString:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(groups, func(a, b []Column) int { return cmp.Compare(rank(a[0]), rank(b[0])) })
	return slices.Concat(groups...)
}

func flatten(dst []Column, name string, t schema.Type) []Column {
	column := Column{Type: typeOfKind[t.Kind], Name: name, ID: name, ReferenceID: name, Columnar: true, Dimension: true, Scale: -1, Precision: -1, Ordinal: -1}
	parts := t.Fields
	switch t.Kind {
	case schema.Decimal:
		column.Scale, column.Precision = int32(t.Scale), int32(t.Precision)
	case schema.Date:
		if len(dst) == 0 { // A child is stored as bytes.
			column.Encodings = []Encoding{EncodingDictionary, EncodingDirectDictionary}
		}
	case schema.Array:
		parts = []schema.Column{{Name: "val", Type: t.Fields[0].Type}}
	case schema.Map:
		parts = []schema.Column{{Name: "val", Type: schema.Type{Kind: schema.Struct, Fields: t.Fields}}}
	}
	column.Children = int32(len(parts))
	dst = append(dst, column)
	for _, part := range parts {
		dst = flatten(dst, name+"."+part.Name, part.Type)
	}
	return dst
}

// GoesByName reports whether a file's column has its name for an id, as the SDK's have. Any table then knows it by that name.
func (c *Column) GoesByName() bool { return strings.EqualFold(c.ID, c.Name) }
