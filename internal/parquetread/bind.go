package parquetread

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// field says how to make a value of a wanted type from the file's leaves.
type field struct {
	kind schema.Kind
	// constant, when not nil, is the packed value, and there are no leaves.
	constant []byte
	// firstLeaf and endLeaf bound the field's part of Reader.leaves.
	firstLeaf, endLeaf int
	// def is the least definition level at which the value is not NULL.
	def byte
	// itemDef and itemRep are the levels of an ARRAY's or a MAP's items.
	itemDef, itemRep byte
	children         []*field
}

// leaf is a column of the file, with the way to pack its values.
type leaf struct {
	node      *node
	converter converter
	path      string
	// nested says that the leaf is a part of a complex column.
	nested bool
}

var null = row.AppendNull(nil)

// bindMembers matches the children of a group with the wanted columns, by name.
func (r *Reader) bindMembers(group *node, wanted []Column, prefix string) ([]*field, error) {
	byName := make(map[string][]*node, len(group.children))
	for _, child := range group.children {
		name := strings.ToLower(child.name)
		byName[name] = append(byName[name], child)
	}
	if r.options.Aliases != nil && prefix != "" {
		byName = withAliases(byName, group, r.options.Aliases)
	}
	fields := make([]*field, len(wanted))
	used := make(map[*node]bool, len(wanted))
	for i, column := range wanted {
		var err error
		switch path, found := prefix+column.Name, byName[strings.ToLower(column.Name)]; {
		case column.Constant != nil:
			fields[i] = &field{constant: column.Constant}
		case len(found) == 1:
			used[found[0]] = true
			fields[i], err = r.bind(found[0], column.Type, path)
		case len(found) > 1:
			err = failure.BadInput.Errorf("the Parquet file has %d columns named %q, ignoring case; rename all but one", len(found), path)
		case r.options.MissingIsNull:
			fields[i] = &field{constant: null}
		default:
			err = failure.BadInput.Mark(&MissingColumnError{Column: path, present: listNames(group, prefix)})
		}
		if err != nil {
			return nil, err
		}
	}
	for _, child := range group.children {
		if !used[child] {
			r.unused = append(r.unused, prefix+child.name)
		}
	}
	return fields, nil
}

func withAliases(byName map[string][]*node, group *node, aliases func(string) []string) map[string][]*node {
	all := map[string][]*node{}
	for _, child := range group.children {
		for _, alias := range aliases(child.name) {
			all[alias] = append(all[alias], child)
		}
	}
	maps.Copy(all, byName)
	return all
}

func (r *Reader) bind(n *node, t schema.Type, path string) (*field, error) {
	if is[*format.NullType](n) && !n.repeated && t.Kind.Complex() && n.rep == 0 {
		return &field{constant: null}, nil
	}
	f := &field{kind: t.Kind, def: n.def, firstLeaf: len(r.leaves)}
	var err error
	switch {
	case n.repeated && t.Kind == schema.Array: // the oldest form of list, which is never NULL
		f.def--
		err = r.bindItems(f, n, t, path, asItem(n))
	case n.repeated:
		err = mismatch(n, t, path)
	case is[*format.NullType](n) && n.isLeaf:
		// The leaf is still read, since it tells the lengths of the lists around it.
		f.kind = schema.Boolean
		err = r.addLeaf(n, converter{method: asNull}, path)
	case t.Kind == schema.Array && is[*format.MapType](n) && hasOnlyKeys(n):
		err = r.bindItems(f, n.children[0], t, path, n.children[0].children...)
	case t.Kind == schema.Map && is[*format.MapType](n) && hasOnlyKeys(n):
		err = r.bindItems(f, n.children[0], t, path, n.children[0].children...)
		f.children = append(f.children, &field{constant: null})
	case t.Kind == schema.Array && is[*format.ListType](n) && wrapsItems(n):
		err = r.bindItems(f, n.children[0], t, path, listElement(n))
	case t.Kind == schema.Map && is[*format.MapType](n) && wrapsItems(n) && len(n.children[0].children) == 2:
		err = r.bindItems(f, n.children[0], t, path, n.children[0].children...)
	case t.Kind == schema.Struct && !n.isLeaf && n.logical == nil:
		f.children, err = r.bindMembers(n, members(t), path+".")
	default:
		convert, ok := r.newConverter(n, t)
		if !ok {
			return nil, mismatch(n, t, path)
		}
		err = r.addLeaf(n, convert, path)
	}
	if f.endLeaf = len(r.leaves); err == nil && f.endLeaf == f.firstLeaf {
		err = r.bindPresence(f, n, path)
	}
	return f, err
}

// bindItems binds the parts of each item of a list or a map: an element, or a key and a value.
func (r *Reader) bindItems(f *field, repeated *node, t schema.Type, path string, parts ...*node) error {
	f.itemDef, f.itemRep = repeated.def, repeated.rep
	for i, part := range parts {
		child, err := r.bind(part, t.Fields[i].Type, path+"."+t.Fields[i].Name)
		if err != nil {
			return err
		}
		f.children = append(f.children, child)
	}
	return nil
}

// bindPresence serves a struct none of whose members are stored: some other leaf must tell whether it is NULL.
func (r *Reader) bindPresence(f *field, group *node, path string) error {
	n := group
	for len(n.children) > 0 {
		n = n.children[0]
	}
	if !n.isLeaf || n.rep != group.rep {
		return failure.BadInput.Errorf("column %q of the Parquet file has none of the table's struct members", path)
	}
	f.children[0] = &field{kind: schema.Boolean, firstLeaf: f.firstLeaf, endLeaf: f.firstLeaf + 1}
	f.endLeaf++
	return r.addLeaf(n, converter{method: asNull}, path)
}

func (r *Reader) addLeaf(n *node, convert converter, path string) error {
	if n.encrypted {
		return failure.BadInput.Errorf("column %q of the Parquet file is encrypted, which is not supported; read the file with a program "+
			"that has its keys and write it again without encryption, or load it into a table without that column", path)
	}
	r.leaves = append(r.leaves, &leaf{node: n, converter: convert, path: path})
	r.file.memory += sizeOf[leaf]() + sizeOf[field]() + int64(len(path))
	return nil
}

func wrapsItems(n *node) bool { return len(n.children) == 1 && n.children[0].repeated }

// hasOnlyKeys reports whether a map leaves out its values, which the specification allows for a set.
func hasOnlyKeys(n *node) bool { return wrapsItems(n) && len(n.children[0].children) == 1 }

// listElement follows the specification's rules for lists of two levels as well as three.
func listElement(list *node) *node {
	item := list.children[0]
	if len(item.children) != 1 || item.children[0].repeated || item.name == "array" || item.name == list.name+"_tuple" {
		return asItem(item)
	}
	return item.children[0]
}

// asItem returns a repeated node as one of its repetitions.
func asItem(repeated *node) *node {
	item := *repeated
	item.repeated = false
	return &item
}

func members(t schema.Type) []Column {
	columns := make([]Column, len(t.Fields))
	for i, member := range t.Fields {
		columns[i] = Column{Name: member.Name, Type: member.Type}
	}
	return columns
}

func mismatch(n *node, t schema.Type, path string) error {
	fix := "change the column's type in the table, or cast it when writing the file"
	if _, ok := castConverter(n, t); ok {
		fix = "CAST='true' loads each value that fits, or change the column's type in the table"
	}
	return failure.BadInput.Errorf("column %q is %s in the Parquet file, which does not widen safely to %s; %s", path, n, t, fix)
}

func listNames(group *node, prefix string) string {
	const most = 12
	var names []string
	for _, child := range group.children[:min(len(group.children), most)] {
		names = append(names, fmt.Sprintf("%.60q", prefix+child.name))
	}
	if more := len(group.children) - most; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// MissingColumnError says that a file lacks a wanted column, or a member of one.
type MissingColumnError struct {
	Column  string
	present string
}

func (e *MissingColumnError) Error() string {
	return fmt.Sprintf("the Parquet file has no column %q (columns are matched by name; it has %s)", e.Column, e.present)
}
