package datagen

import (
	"fmt"
	"strings"
)

// Shape is a kind of table together with the data that fills it.
type Shape struct {
	Name  string `json:"name"`
	About string `json:"about"`
	// Rows is the row count at full size.
	Rows        int64    `json:"rows"`
	Columns     []Column `json:"columns"`
	SortColumns []string `json:"sort_columns"`
	// EmptyFields and QuotedNewlines say what the data holds, for engines that must be told.
	EmptyFields    bool `json:"empty_fields"`
	QuotedNewlines bool `json:"quoted_newlines"`

	start func(random, Spec) rowFunc
}

// Column is a name and a type, as CREATE TABLE spells them.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Shapes lists every shape.
func Shapes() []Shape {
	return []Shape{
		Sales, Lineitem, prefixes, timestamps, doubles, nonASCII, unique, multiline, fewKeys, events,
		salesInOrder(Sorted), salesInOrder(Reversed),
	}
}

// ShapeNamed returns the shape with the given name.
func ShapeNamed(name string) (Shape, error) {
	var names []string
	for _, shape := range Shapes() {
		if shape.Name == name {
			return shape, nil
		}
		names = append(names, shape.Name)
	}
	return Shape{}, fmt.Errorf("unknown shape %q; choose from %s", name, strings.Join(names, ", "))
}

// CreateTable returns a CREATE TABLE statement for the shape, with its
// SORT_COLUMNS and any further properties, each written as 'key'='value'.
func (s Shape) CreateTable(table string, properties ...string) string {
	columns := make([]string, len(s.Columns))
	for i, column := range s.Columns {
		columns[i] = column.Name + " " + column.Type
	}
	all := append([]string{"'SORT_COLUMNS'='" + strings.Join(s.SortColumns, ",") + "'"}, properties...)
	return fmt.Sprintf("CREATE TABLE %s (%s) STORED AS carbondata TBLPROPERTIES (%s)",
		table, strings.Join(columns, ", "), strings.Join(all, ", "))
}
