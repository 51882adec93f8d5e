package infer

import (
	"slices"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
)

// mostMembers is how many keys the objects at one place may have between them and be a STRUCT, not a MAP.
const mostMembers = 200

// Shape sums up the values at one place in the records, or the records themselves. The zero value has seen none.
// Shapes form a lattice: adding a value or merging another only ever leads to a wider type, in any order to the same.
type Shape struct {
	scalars scalars
	// long says that the text of some value is too long for a plain STRING.
	long bool
	// element is set by an array, object by an object, and entry by one that is a MAP.
	element *Shape
	object  *object
	entry   *entry
	// stored holds the types that files declare for this place, one of each.
	stored []storedType
}

type object struct {
	members    []*member
	bySpelling map[string]*member
}

type member struct {
	shape Shape
	// spelling is what a load matches, and label what the file shows.
	spelling, label string
	// clashes says that another member of the same file has the same source.LegalName.
	clashes bool
}

type entry struct{ key, value Shape }

type storedType struct {
	typ  schema.Type
	file string
}

// Measure takes the text of a value, which is what a STRING would hold.
func (s *Shape) Measure(text []byte) { s.long = s.long || value.IsLong(text) }

// Element notes an array, and returns the shape of its elements.
func (s *Shape) Element() *Shape {
	if s.element == nil {
		s.element = new(Shape)
	}
	return s.element
}

// Object notes an object, which may be empty.
func (s *Shape) Object() {
	if s.object == nil {
		s.object = &object{bySpelling: map[string]*member{}}
	}
}

// Column returns the shape of a field of the records, or of a member that a file declares.
func (s *Shape) Column(spelling, label string) *Shape {
	s.Object()
	m := s.object.bySpelling[spelling]
	if m == nil {
		m = &member{spelling: spelling, label: label}
		s.object.members, s.object.bySpelling[spelling] = append(s.object.members, m), m
	}
	return &m.shape
}

// Field is Column for a key of a record.
func (s *Shape) Field(key []byte) *Shape {
	s.Object()
	if m := s.object.bySpelling[string(key)]; m != nil {
		return &m.shape
	}
	return s.Column(string(key), string(key))
}

// Key is Field for a nested object, which turns into a MAP once it has very many.
func (s *Shape) Key(key []byte) *Shape {
	if s.Object(); s.entry != nil || len(s.object.members) > mostMembers {
		return &s.asMap().value
	}
	return s.Field(key)
}

// asMap gives up telling the keys apart.
func (s *Shape) asMap() *entry {
	if s.Object(); s.entry == nil {
		s.entry = new(entry)
	}
	if len(s.object.members) > 0 {
		for _, m := range s.object.members {
			s.entry.value.merge(&m.shape)
		}
		s.object.members, s.object.bySpelling = nil, map[string]*member{}
	}
	return s.entry
}

// Declare takes the type that a file stores. The names of its members are as the file spells them.
func (s *Shape) Declare(t schema.Type, file string) {
	outline := schema.Type{Kind: t.Kind, Precision: t.Precision, Scale: t.Scale}
	switch t.Kind {
	case 0: // nothing but NULL
		return
	case schema.Array:
		s.Element().Declare(t.Fields[0].Type, file)
	case schema.Map:
		s.asMap().key.Declare(t.Fields[0].Type, file)
		s.entry.value.Declare(t.Fields[1].Type, file)
	case schema.Struct:
		for _, field := range t.Fields {
			s.Column(field.Name, field.Name).Declare(field.Type, file)
		}
	}
	s.addStored(storedType{outline, file})
}

func (s *Shape) addStored(added storedType) {
	if !slices.ContainsFunc(s.stored, func(t storedType) bool { return t.typ.String() == added.typ.String() }) {
		s.stored = append(s.stored, added)
	}
}

// merge adds all that another shape has seen.
func (s *Shape) merge(other *Shape) {
	s.scalars.merge(&other.scalars)
	s.long = s.long || other.long
	for _, t := range other.stored {
		s.addStored(t)
	}
	if other.element != nil {
		s.Element().merge(other.element)
	}
	if other.object != nil {
		s.Object()
		for _, m := range other.object.members {
			s.Column(m.spelling, m.label).merge(&m.shape)
			own := s.object.bySpelling[m.spelling]
			own.clashes = own.clashes || m.clashes
		}
	}
	if other.entry != nil {
		s.asMap().key.merge(&other.entry.key)
		s.entry.value.merge(&other.entry.value)
	}
}

// noteClashes keeps apart the members, at any depth, that would get one name. Only those of one file
// need that: Unit Price in one and unit_price in another are the same column.
func (s *Shape) noteClashes() {
	if s.element != nil {
		s.element.noteClashes()
	}
	if s.entry != nil {
		s.entry.value.noteClashes()
	}
	if s.object == nil {
		return
	}
	first := make(map[string]*member, len(s.object.members))
	for _, m := range s.object.members {
		m.shape.noteClashes()
		if name := source.LegalName(m.spelling); first[name] == nil {
			first[name] = m
		} else {
			first[name].clashes, m.clashes = true, true
		}
	}
}

// countMembers counts those of all the objects in a shape.
func (s *Shape) countMembers() (count int) {
	if s.element != nil {
		count += s.element.countMembers()
	}
	if s.entry != nil {
		count += s.entry.value.countMembers()
	}
	for i := 0; s.object != nil && i < len(s.object.members); i++ {
		count += 1 + s.object.members[i].shape.countMembers()
	}
	return count
}

func (m *member) name() string {
	name := source.LegalName(m.spelling)
	if m.clashes && name != m.spelling {
		return source.DistinctName(m.spelling)
	}
	return name
}

// named returns the members under their names, with those merged that share one.
func (s *Shape) named() []*member {
	var all Shape
	all.Object()
	for _, m := range s.object.members {
		all.Column(m.name(), m.label).merge(&m.shape)
	}
	return all.object.members
}

// IsEmpty reports whether records have shown no column.
func (s *Shape) IsEmpty() bool { return s.object == nil }

// NamesOf returns the names that the fields of one file get by themselves.
func NamesOf(spellings []string) (names []string) {
	var record Shape
	for _, spelling := range spellings {
		record.Column(spelling, "")
	}
	record.noteClashes()
	for _, m := range record.object.members {
		names = append(names, m.name())
	}
	return names
}
