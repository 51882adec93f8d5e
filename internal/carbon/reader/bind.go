package reader

import (
	"slices"
	"strconv"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Column is a column of the rows that are wanted.
type Column struct {
	// Node is the column as its table has it now. A file may have it with an older name or a narrower type, or not at all.
	format.Node
	// Constant, if not nil, is the packed value of a column that is not read.
	Constant []byte
}

// Scanner reads some columns of a File.
type Scanner struct {
	file    *File
	fields  []field
	columns []Column
	// leaves are in the order of the file.
	leaves  []*leaf
	byName  bool
	deleted deletions
	fetcher fetcher
}

// Bind finds the columns in the file. They are known by their ids, or if byName is set by their names.
func (f *File) Bind(columns []Column, byName bool) (*Scanner, error) {
	s := &Scanner{file: f, columns: columns, byName: byName, deleted: deletions{}, fetcher: fetcher{file: f}}
	stored := s.index(f.Columns)
	for _, column := range columns {
		var made field = constant(column.Constant)
		if column.Constant == nil {
			var err error
			if made, err = s.bindAmong(stored, column.Node, leaf{}); err != nil {
				return nil, err
			}
		}
		s.fields = append(s.fields, made)
	}
	slices.SortStableFunc(s.leaves, func(a, b *leaf) int { return a.node.Place - b.node.Place })
	return s, nil
}

// identity is a column's id, or else its name.
type identity struct{ id, name string }

// index lets columns be found.
func (s *Scanner) index(stored []format.Node) map[identity]format.Node {
	found := make(map[identity]format.Node, len(stored))
	for _, node := range stored {
		if node.Dropped {
			continue
		}
		if !s.byName {
			found[identity{id: strings.ToLower(node.ID)}] = node
		}
		if s.byName || node.GoesByName() {
			found[identity{name: node.OwnName()}] = node
		}
	}
	return found
}

// bindAmong takes, in where, the nesting that a leaf would have.
func (s *Scanner) bindAmong(stored map[identity]format.Node, wanted format.Node, where leaf) (field, error) {
	for _, key := range []identity{{id: strings.ToLower(wanted.ID)}, {name: wanted.OwnName()}} {
		if node, ok := stored[key]; ok {
			return s.bind(node, wanted, where)
		}
	}
	packed, ok := defaultOf(wanted)
	if !ok {
		return nil, failure.BadInput.Errorf("the file lacks the column %.80q, and the table's default for it, %.80q, is not a %s", wanted.Name, wanted.Default, wanted.SchemaType())
	}
	return constant(packed), nil
}

func (s *Scanner) bind(stored, wanted format.Node, where leaf) (field, error) {
	from, to := stored.Type.Kind(), wanted.Type.Kind()
	if from != to && (from < schema.Byte || to > schema.Long || from > to) {
		return nil, failure.BadInput.Errorf("column %.80q is %s in the file, which cannot be read as the table's %s", wanted.Name, stored.SchemaType(), wanted.SchemaType())
	}
	if to == schema.Struct {
		where.nested = true
		return s.bindMembers(stored, wanted, where)
	}
	l := &leaf{node: stored, nested: where.nested, repeated: where.repeated}
	s.leaves = append(s.leaves, l)
	switch {
	case to.Complex():
		return s.bindList(l, stored.Parts, wanted.Parts)
	case to == schema.String || to == schema.Binary:
		return text{l}, nil
	case to == schema.Date:
		return date{l}, nil
	case to == schema.Decimal && l.nested:
		return &nestedDecimal{l, wanted.SchemaType()}, nil
	}
	return newNumber(l, wanted.SchemaType()), nil
}

func (s *Scanner) bindMembers(stored, wanted format.Node, where leaf) (field, error) {
	var members structure
	index, before := s.index(stored.Parts), len(s.leaves)
	for _, member := range wanted.Members() {
		made, err := s.bindAmong(index, member, where)
		if err != nil {
			return nil, err
		}
		members = append(members, made)
	}
	if len(s.leaves) == before && where.repeated { // Nothing would bound the count of elements.
		return nil, failure.BadInput.Errorf("column %.80q has none of the table's members in the file", wanted.Name)
	}
	return members, nil
}

func (s *Scanner) bindList(l *leaf, stored, wanted []format.Node) (field, error) {
	if l.node.Type == format.TypeMap {
		stored, wanted = stored[0].Parts, wanted[0].Parts
	}
	made := &list{leaf: l}
	for i := range stored {
		part, err := s.bind(stored[i], wanted[i], leaf{nested: true, repeated: true})
		if err != nil {
			return nil, err
		}
		made.parts = append(made.parts, part)
	}
	return made, nil
}

// defaultOf packs the value of a column in the files that are older than it.
func defaultOf(column format.Node) (packed []byte, ok bool) {
	stored, t := column.Default, column.SchemaType()
	switch {
	case stored == nil || t.Kind.Complex() || string(stored) == format.NullText || len(stored) == 0 && t.Kind != schema.String:
		return row.AppendNull(nil), true
	case t.Kind == schema.String || t.Kind == schema.Binary:
		return row.AppendBytes(nil, stored), true
	case t.Kind == schema.Decimal:
		return appendScaled(nil, stored, &t)
	case t.Kind == schema.Boolean:
		if strings.EqualFold(string(stored), "true") {
			return row.AppendInt(nil, 1), true
		}
		return row.AppendInt(nil, 0), true
	case t.Kind == schema.Timestamp:
		_, flipped := bigEndian(stored)
		return row.AppendInt(nil, int64(flipped^1<<63)*1000), len(stored) == 8
	case t.Kind == schema.Date:
		key, err := strconv.ParseInt(string(stored), 10, 32)
		if key == format.NullKey {
			return row.AppendNull(nil), true
		}
		return row.AppendInt(nil, key-format.DateKeyOffset), err == nil && key > 0
	}
	packed, err := value.Parse(nil, t, string(stored))
	return packed, err == nil
}
