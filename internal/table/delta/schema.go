package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/carbonload/carbonload/pkg/schema"
)

// maxPrecision is the most digits that a Delta decimal has.
const maxPrecision = 38

var typeNames = map[schema.Kind]string{
	schema.Boolean: "boolean", schema.Byte: "byte", schema.Short: "short", schema.Int: "integer",
	schema.Long: "long", schema.Double: "double", schema.String: "string", schema.Binary: "binary",
	schema.Date: "date", schema.Timestamp: "timestamp",
}

// complexType is an ARRAY, MAP or STRUCT in a schema's JSON. Other types are plain strings.
type complexType struct {
	Type              string          `json:"type"`
	Fields            []field         `json:"fields,omitzero"`
	ElementType       json.RawMessage `json:"elementType,omitempty"`
	ContainsNull      bool            `json:"containsNull,omitempty"`
	KeyType           json.RawMessage `json:"keyType,omitempty"`
	ValueType         json.RawMessage `json:"valueType,omitempty"`
	ValueContainsNull bool            `json:"valueContainsNull,omitempty"`
}

type field struct {
	Name     string          `json:"name"`
	Type     json.RawMessage `json:"type"`
	Nullable bool            `json:"nullable"`
	Metadata struct {
		Comment    string          `json:"comment,omitempty"`
		Invariants json.RawMessage `json:"delta.invariants,omitempty"`
	} `json:"metadata"`
}

// EncodeSchema returns the SchemaString of a table with these columns, all of them nullable.
func EncodeSchema(columns []schema.Column) string {
	return string(encodeType(schema.Type{Kind: schema.Struct, Fields: columns}))
}

// InsertColumns returns a SchemaString with more columns from a place on. The other columns keep all that it says of them.
func InsertColumns(schemaString string, place int, columns []schema.Column) (string, error) {
	var whole Unknown
	var fields []json.RawMessage
	if err := errors.Join(json.Unmarshal([]byte(schemaString), &whole), json.Unmarshal(whole["fields"], &fields)); err != nil {
		return "", err
	}
	for i, column := range columns {
		fields = slices.Insert(fields, place+i, mustJSON(encodeField(column)))
	}
	whole["fields"] = mustJSON(fields)
	return string(mustJSON(whole)), nil
}

func encodeField(column schema.Column) field {
	f := field{Name: column.Name, Type: encodeType(column.Type), Nullable: true}
	f.Metadata.Comment = column.Comment
	return f
}

func encodeType(t schema.Type) json.RawMessage {
	switch t.Kind {
	case schema.Decimal:
		return mustJSON(fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale))
	case schema.Array:
		return mustJSON(complexType{Type: "array", ElementType: encodeType(t.Fields[0].Type), ContainsNull: true})
	case schema.Map:
		return mustJSON(complexType{
			Type: "map", KeyType: encodeType(t.Fields[0].Type), ValueType: encodeType(t.Fields[1].Type), ValueContainsNull: true,
		})
	case schema.Struct:
		fields := make([]field, len(t.Fields))
		for i, column := range t.Fields {
			fields[i] = encodeField(column)
		}
		return mustJSON(complexType{Type: "struct", Fields: fields})
	default:
		return mustJSON(typeNames[t.Kind])
	}
}

// Schema is what a SchemaString asks of rows.
type Schema struct {
	// Columns are in the log's order and spelling, which may have capitals.
	Columns []schema.Column
	// NotNull lists the columns, members, elements and map values that cannot be NULL.
	// Each is a path of names through Columns and their Fields.
	NotNull [][]string
}

type schemaDecoder struct {
	notNull [][]string
	// readOnly admits what can be read but not written.
	readOnly bool
}

// readAs gives the types that are read as one of ours, which holds all their values.
var readAs = map[string]string{"float": "double", "timestamp_ntz": "timestamp"}

// DecodeSchema reads a SchemaString. It refuses types and rules that carbonload does not support.
func DecodeSchema(schemaString string) (Schema, error) {
	return new(schemaDecoder).decode(schemaString)
}

// DecodeSchemaToRead is DecodeSchema for a table that will not be written to, whose rules therefore do not matter.
func DecodeSchemaToRead(schemaString string) (Schema, error) {
	return (&schemaDecoder{readOnly: true}).decode(schemaString)
}

func (s *schemaDecoder) decode(schemaString string) (Schema, error) {
	whole, err := s.decodeType([]byte(schemaString), nil)
	if err == nil && whole.Kind != schema.Struct {
		err = errors.New("it is not a struct")
	}
	return Schema{Columns: whole.Fields, NotNull: s.notNull}, err
}

func (s *schemaDecoder) decodeType(data json.RawMessage, path []string) (schema.Type, error) {
	var name string
	if json.Unmarshal(data, &name) == nil {
		if ours, ok := readAs[name]; ok && s.readOnly {
			name = ours
		}
		return scalarNamed(name)
	}
	var t complexType
	if err := json.Unmarshal(data, &t); err != nil {
		return schema.Type{}, err
	}
	switch t.Type {
	case "array":
		element, err := s.decodePart(t.ElementType, t.ContainsNull, path, "element")
		return schema.ArrayOf(element), err
	case "map":
		key, keyErr := s.decodePart(t.KeyType, true, path, "key") // No table has NULL keys, so that needs no rule.
		value, valueErr := s.decodePart(t.ValueType, t.ValueContainsNull, path, "value")
		return schema.MapOf(key, value), errors.Join(keyErr, valueErr)
	case "struct":
		return s.decodeStruct(t.Fields, path)
	default:
		return schema.Type{}, unsupportedType(t.Type)
	}
}

func (s *schemaDecoder) decodePart(data json.RawMessage, nullable bool, parent []string, name string) (schema.Type, error) {
	path := append(slices.Clip(parent), name)
	if !nullable {
		s.notNull = append(s.notNull, path)
	}
	return s.decodeType(data, path)
}

func (s *schemaDecoder) decodeStruct(fields []field, path []string) (schema.Type, error) {
	columns := make([]schema.Column, len(fields))
	for i, f := range fields {
		t, err := s.decodePart(f.Type, f.Nullable, path, f.Name)
		if f.Metadata.Invariants != nil && !s.readOnly {
			err = errors.New("carbonload cannot enforce delta.invariants")
		}
		if err != nil {
			return schema.Type{}, fmt.Errorf("column %.100q: %w", f.Name, err)
		}
		columns[i] = schema.Column{Name: f.Name, Type: t, Comment: f.Metadata.Comment}
	}
	return schema.Type{Kind: schema.Struct, Fields: columns}, nil
}

func scalarNamed(name string) (schema.Type, error) {
	for kind, known := range typeNames {
		if name == known {
			return schema.Type{Kind: kind}, nil
		}
	}
	t := schema.Type{Kind: schema.Decimal}
	_, err := fmt.Sscanf(name, "decimal(%d,%d)", &t.Precision, &t.Scale)
	if err != nil || t.Scale < 0 || t.Precision < max(1, t.Scale) || t.Precision > maxPrecision {
		return schema.Type{}, unsupportedType(name)
	}
	return t, nil
}

func unsupportedType(name string) error {
	return fmt.Errorf("carbonload does not support the type %.100q", name)
}
