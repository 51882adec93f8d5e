package format

import (
	"encoding/binary"
	"errors"
	"math"
)

// ValueType is a type in a Meta. Its codes are not those of Type.
type ValueType int8

// The value types.
const (
	ValueTimestamp ValueType = 2
	ValueBoolean   ValueType = 3
	ValueInt16     ValueType = 4
	ValueInt32     ValueType = 5
	ValueFloat32   ValueType = 6
	ValueInt64     ValueType = 7
	ValueFloat64   ValueType = 8
	ValueDecimal   ValueType = 10
	ValueInt8      ValueType = 14
	ValueBytes     ValueType = 15
	ValueInt24     ValueType = 16
)

// Width returns the bytes of a value, or 0 if the type does not say.
func (t ValueType) Width() int {
	switch t {
	case ValueBoolean, ValueInt8:
		return 1
	case ValueInt16:
		return 2
	case ValueInt24:
		return 3
	case ValueInt32, ValueFloat32:
		return 4
	case ValueTimestamp, ValueInt64, ValueFloat64:
		return 8
	}
	return 0
}

// Role is what a page is to its table.
type Role int8

// The roles.
const (
	RoleDimension      Role = 2
	RoleMeasure        Role = 4
	RoleStruct         Role = 5
	RoleArray          Role = 6
	RoleLeaf           Role = 7
	RoleLongDictionary Role = 8
)

// Meta says how the values of a page are stored.
type Meta struct {
	Column           string
	Value            ValueType
	Role             Role
	Scale, Precision int32
	Stored           ValueType
	// Places is the power of ten by which the floating encodings multiply.
	Places int32
	// Max and Min are big-endian, in the Width of Value. A DECIMAL's are decimal bytes, and ValueBytes has none.
	Max, Min   []byte
	Compressor string
}

// Append appends the encoded Meta.
func (m Meta) Append(dst []byte) []byte {
	be := binary.BigEndian
	sized := func(text string) { dst = append(be.AppendUint16(dst, uint16(len(text))), text...) }
	sized(m.Column)
	dst = be.AppendUint32(be.AppendUint32(append(dst, byte(m.Value), byte(m.Role)), uint32(m.Scale)), uint32(m.Precision))
	dst = append(be.AppendUint32(append(dst, byte(m.Stored)), uint32(m.Places)), 0)
	if m.Value == ValueDecimal {
		sized(string(m.Max))
		sized(string(m.Min))
		sized("\x00\x00")
		dst = be.AppendUint32(be.AppendUint32(dst, uint32(m.Scale)), uint32(m.Precision))
	} else {
		dst = append(append(append(dst, m.Max...), m.Min...), make([]byte, m.padding())...)
	}
	sized(m.Compressor)
	return dst
}

// padding returns the size of a statistic that is no longer kept.
func (m Meta) padding() int {
	switch {
	case m.Value == ValueFloat32:
		return 4
	case m.Value.Width() > 0:
		return 8
	}
	return 0
}

// ParseMeta decodes a Meta, whose Max and Min alias the data.
func ParseMeta(data []byte) (m Meta, err error) {
	take := func(n int) []byte {
		if n > len(data) {
			data, err = nil, errors.New("the description of a page is cut short")
			return make([]byte, n)
		}
		taken := data[:n]
		data = data[n:]
		return taken
	}
	sized := func() []byte { return take(int(binary.BigEndian.Uint16(take(2)))) }
	number := func() int32 { return int32(binary.BigEndian.Uint32(take(4))) }
	m.Column, m.Value, m.Role = string(sized()), ValueType(take(1)[0]), Role(take(1)[0])
	m.Scale, m.Precision, m.Stored, m.Places = number(), number(), ValueType(take(1)[0]), number()
	take(1)
	if m.Value == ValueDecimal {
		m.Max, m.Min, _ = sized(), sized(), sized()
		m.Scale, m.Precision = number(), number()
	} else {
		m.Max, m.Min, _ = take(m.Value.Width()), take(m.Value.Width()), take(m.padding())
	}
	if len(data) > 0 { // Before CarbonData 1.5 there was only snappy.
		m.Compressor = string(sized())
	}
	return m, err
}

// DecimalWidth returns the bytes in which a page stores each DECIMAL of a precision over 18.
func DecimalWidth(precision int) int {
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}
