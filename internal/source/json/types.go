package json

import (
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// valueType says how JSON becomes a value of one type, at one place in a record.
type valueType struct {
	// shortcut is the kind for which appendValue may take one: Long for every integer, or 0 for none.
	shortcut    schema.Kind
	emptyIsNull bool
	scalar      value.Scalar
	// levels is how deeply the value may nest.
	levels int
	// parts holds an ARRAY's element, or a MAP's key and value.
	parts []valueType
	// object is set for a STRUCT, and for the record.
	object *object
	// column is the one that the value lies in, and path what stands before its keys in a warning.
	column, path string
}

// object holds the members of a STRUCT or the columns of the record. Types do not recur, so
// it also holds the state of the one object of its type that is being read.
type object struct {
	members []member
	// start is no key; the first follows it.
	start key
	// keys holds those that are remembered, by their spelling.
	keys          map[string]*key
	byName, plain map[string]*member
}

type member struct {
	typ valueType
	// place is among the object's members, and id among those of all objects.
	place, id int
	// start and end bound its packed value in the row. End is 0 until the object has given one.
	start, end int
	// absent is the packed value if the object lacks the key, and absentError fails the scan in its place.
	absent      []byte
	absentError error
	name        string
}

var null = row.AppendNull(nil)

// recordType compiles the columns.
func (p *packer) recordType(columns []source.Column) *valueType {
	v := &valueType{levels: maxLevels, object: newObject(len(columns))}
	for i, column := range columns {
		m := p.addMember(v, column.Name, column.Type, column.Name)
		m.typ.scalar.Long, m.typ.emptyIsNull = column.Long, column.EmptyIsNull
		if column.Guessed {
			m.typ.keepUnaltered()
		}
		if column.Constant != nil {
			v.object.members[i].absent, p.unused[column.Name] = column.Constant, column.Unused
			delete(v.object.byName, strings.ToLower(column.Name))
		}
	}
	return v
}

// keepUnaltered serves a guessed type, in all its parts.
func (v *valueType) keepUnaltered() {
	v.scalar.Unaltered = v.scalar.Type.Kind != schema.String
	for i := range v.parts {
		v.parts[i].keepUnaltered()
	}
	for i := 0; v.object != nil && i < len(v.object.members); i++ {
		v.object.members[i].typ.keepUnaltered()
	}
}

func newObject(members int) *object {
	return &object{
		members: make([]member, 0, members), start: key{next: &unknownKey},
		keys: map[string]*key{}, byName: make(map[string]*member, members),
	}
}

func (p *packer) addMember(v *valueType, name string, t schema.Type, column string) *member {
	o, id := v.object, p.members
	p.members++
	o.members = append(o.members, member{
		typ: p.newValueType(t, v.levels-1, column, v.path+name+"."), place: len(o.members), id: id, absent: null, name: name,
	})
	m := &o.members[len(o.members)-1]
	o.byName[strings.ToLower(name)] = m
	return m
}

func (p *packer) newValueType(t schema.Type, levels int, column, path string) valueType {
	v := valueType{scalar: value.NewScalar(t), levels: levels, column: column, path: path}
	switch options := &p.format.options; {
	case t.Kind == schema.Struct:
		v.object = newObject(len(t.Fields))
		for _, field := range t.Fields {
			p.addMember(&v, field.Name, field.Type, column)
		}
	case t.Kind.Complex():
		for _, field := range t.Fields {
			v.parts = append(v.parts, p.newValueType(field.Type, levels-1, column, path))
		}
	case t.Kind == schema.String && options.Trim, t.Kind != schema.String && len(options.NullIf) > 0:
	case v.scalar.Largest > 0:
		v.shortcut = schema.Long
	default:
		v.shortcut = t.Kind
	}
	return v
}

// byPlainName returns the members by source.PlainName, with nil for a name that several share.
func (o *object) byPlainName() map[string]*member {
	if o.plain == nil {
		o.plain = make(map[string]*member, len(o.byName))
		for name, m := range o.byName {
			plain := source.PlainName(name)
			if _, shared := o.plain[plain]; shared {
				m = nil
			}
			o.plain[plain] = m
		}
	}
	return o.plain
}

// takeFolderValues lets name=value folders stand in for the keys that the file's first records lack.
func (p *packer) takeFolderValues(in *source.Input) {
	for place, column := range in.Columns {
		if column.Constant != nil || slices.Contains(p.layout.Own, place) {
			continue
		}
		m := &p.record.object.members[place]
		var packed []byte
		if packed, m.absentError = in.FolderValue(column); packed != nil {
			m.absent = packed
		}
	}
}
