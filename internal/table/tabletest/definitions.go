package tabletest

import (
	"slices"

	"github.com/carbonload/carbonload/pkg/schema"
)

// Column returns a column of a kind, with these members.
func Column(name string, kind schema.Kind, fields ...schema.Column) schema.Column {
	return schema.Column{Name: name, Type: schema.Type{Kind: kind, Fields: fields}}
}

// Decimal returns a DECIMAL column.
func Decimal(name string, precision, scale int) schema.Column {
	return schema.Column{Name: name, Type: schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}}
}

// Plain has one column, and Partitioned has the partition column p as well.
var (
	Plain       = schema.Table{Columns: []schema.Column{Column("id", schema.Long)}}
	Partitioned = schema.Table{Columns: Plain.Columns, PartitionBy: []schema.Column{Column("p", schema.String)}}
)

// EveryType has a column of each kind.
var EveryType = []schema.Column{
	Column("bool", schema.Boolean), Column("i8", schema.Byte), Column("i16", schema.Short), Column("i32", schema.Int),
	Column("i64", schema.Long), Column("f64", schema.Double), Decimal("d9", 9, 2), Decimal("d18", 18, 0), Decimal("d38", 38, 10),
	Column("text", schema.String), Column("bytes", schema.Binary), Column("day", schema.Date), Column("at", schema.Timestamp),
	{Name: "list", Type: schema.ArrayOf(schema.Type{Kind: schema.Int})},
	{Name: "pairs", Type: schema.MapOf(schema.Type{Kind: schema.String}, schema.Type{Kind: schema.Long})},
	Column("nested", schema.Struct, Column("n", schema.Int), Column("inner", schema.Struct, Column("s", schema.String))),
}

// Widened returns a definition with more columns.
func Widened(definition schema.Table, added ...schema.Column) schema.Table {
	definition.Columns = slices.Concat(definition.Columns, added)
	return definition
}
