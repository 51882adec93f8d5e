package format

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/carbonload/carbonload/pkg/schema"
)

func TestStructuresSurviveTheTrip(t *testing.T) {
	want := Root{Aggregates: []struct{}{}, Table: Table{
		Columns:    []Column{{Name: "a", Encodings: []Encoding{}, Default: []byte{}, Properties: Properties{"k": "v"}, Ordinal: -1}},
		Evolution:  Evolution{History: []Change{{Time: 7}}},
		Properties: Properties{"c": "3", "a": "1", "b": "2"},
	}}
	data := Append(nil, want)
	if !bytes.Contains(data, []byte("\x01a\x011\x01b\x012\x01c\x013")) {
		t.Errorf("the properties are out of order: %q", data)
	}
	var got Root
	if used, err := Unmarshal(append(data, "rest"...), &got, 1<<20); err != nil || used != len(data) || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %d of %d bytes, %v", got, used, len(data), err)
	}
	for size := range data {
		if _, err := Unmarshal(data[:size], new(Root), 1<<20); !errors.Is(err, ErrShort) {
			t.Errorf("the first %d bytes: %v", size, err)
		}
	}
	if _, err := Unmarshal(data, new(Root), 100); !errors.As(err, new(*MemoryError)) {
		t.Errorf("with 100 bytes of memory: %v", err)
	}
	if _, err := Unmarshal(Append(nil, Chunk{Pages: make([]Page, 1)}), new(Chunk), 1<<20); err != nil {
		t.Errorf("required fields that are zero were left out: %v", err)
	}
}

func TestUnmarshalDistrustsLengths(t *testing.T) {
	for name, data := range map[string][]byte{
		"a huge list":   {0x19, 0xfc, 0xff, 0xff, 0xff, 0xff, 0x07, 0},
		"a huge map":    {0x1b, 0xff, 0xff, 0xff, 0xff, 0x07, 0x88, 0},
		"deep nesting":  bytes.Repeat([]byte{0x1c}, 1<<20),
		"empty structs": append([]byte{0x19, 0xfc, 0x80, 0x80, 0x01}, make([]byte, 1<<14+1)...),
	} {
		if _, err := Unmarshal(data, new(Chunk), 1<<40); err == nil {
			t.Errorf("%s was taken", name)
		}
	}
}

func TestMetaSurvivesTheTrip(t *testing.T) {
	for _, want := range []Meta{
		{Column: "n", Value: ValueInt16, Role: RoleMeasure, Stored: ValueInt8, Max: []byte{0, 9}, Min: []byte{0, 1}, Compressor: "zstd"},
		{Column: "d", Value: ValueDecimal, Scale: 2, Precision: 9, Stored: ValueInt24, Places: 2, Max: []byte{2, 9}, Min: []byte{2, 1}, Compressor: "gzip"},
	} {
		data := want.Append(nil)
		if got, err := ParseMeta(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
		if _, err := ParseMeta(data[:len(data)-1]); err == nil {
			t.Error("a short meta was taken")
		}
	}
}

func TestColumnsAreInTheOrderOfFiles(t *testing.T) {
	text, number := schema.Type{Kind: schema.String}, schema.Type{Kind: schema.Int}
	table := schema.Table{Columns: []schema.Column{
		{Name: "n", Type: number}, {Name: "m", Type: schema.MapOf(text, schema.ArrayOf(number))}, {Name: "long", Type: text},
		{Name: "s", Type: text}, {Name: "k2", Type: text}, {Name: "k1", Type: number},
	}}
	columns := ColumnsOf(table, schema.Settings{SortColumns: []int{5, 4}, LongStringColumns: []int{2}})
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	if want := []string{"k1", "k2", "s", "long", "m", "m.val", "m.val.key", "m.val.value", "m.val.value.val", "n"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
	roots, err := Tree(columns)
	if err != nil || len(roots) != len(table.Columns) {
		t.Fatalf("got %d columns, %v", len(roots), err)
	}
	for _, root := range roots {
		if want := table.Columns[root.Ordinal]; !reflect.DeepEqual(root.SchemaType(), want.Type) {
			t.Errorf("%s came back as %s", want.Name, root.SchemaType())
		}
	}
}
